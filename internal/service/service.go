// Package service holds what the use cases in its subpackages share: their dependencies, transactions and paging.
//
// The subpackages validate, authorize and audit everything that a caller can do, on model types. The APIs and the
// panel only translate. A method that takes an auth.Caller checks that caller's scopes. The others are the platform's:
// whoever calls them must have checked an admin key.
//
// In a patch, a nil field keeps the stored value, and a pointer to the zero value clears it.
package service

import (
	"errors"
	"slices"

	"github.com/recado-dev/recado/internal/apperror"
	"github.com/recado-dev/recado/internal/clock"
	"github.com/recado-dev/recado/internal/engine/configcache"
	"github.com/recado-dev/recado/internal/engine/egress"
	"github.com/recado-dev/recado/internal/storage/store"
	"github.com/recado-dev/recado/internal/webhook"
	"github.com/recado-dev/recado/internal/webhook/format"
)

// Dependencies is embedded by every service.
type Dependencies struct {
	Store   *store.Store
	Cache   *configcache.Cache
	Egress  *egress.Client
	Formats *format.Registry
	Clock   *clock.Clock
}

// Nullable is a patch field for which null differs from the zero value.
type Nullable[T any] struct {
	Present bool
	Value   *T // nil for null
}

// SetIfPresent overwrites a stored value with a patch field, unless that is nil.
func SetIfPresent[T any](stored, patch *T) {
	if patch != nil {
		*stored = *patch
	}
}

// MapNotFound converts store.ErrNotFound to the caller's error for that resource. It returns any other error unchanged.
func MapNotFound(err error, resourceName string) error {
	if errors.Is(err, store.ErrNotFound) {
		return apperror.NotFound(resourceName)
	}
	return err
}

// MapSlice returns the result of convert for each element. It never returns nil.
func MapSlice[From, To any](elements []From, convert func(From) To) []To {
	converted := make([]To, len(elements))
	for i, element := range elements {
		converted[i] = convert(element)
	}
	return converted
}

// CheckEventPattern adds an issue unless pattern selects one of eventTypes.
func CheckEventPattern(validator *webhook.Validator, path string, eventTypes []*webhook.EventType, pattern string) {
	names := MapSlice(eventTypes, func(eventType *webhook.EventType) string { return eventType.Name })
	if !slices.ContainsFunc(names, func(name string) bool { return webhook.MatchesPattern(pattern, name) }) {
		validator.CheckEnum(path, pattern, append([]string{"*"}, names...)...)
	}
}
