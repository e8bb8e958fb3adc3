// Package catalog manages the event types and retry policies that all workspaces share.
package catalog

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/recado-dev/recado/internal/apperror"
	"github.com/recado-dev/recado/internal/service"
	"github.com/recado-dev/recado/internal/service/auth"
	"github.com/recado-dev/recado/internal/storage/store"
	"github.com/recado-dev/recado/internal/webhook"
)

var errDryRun = errors.New("dry run")

// Service is safe for concurrent use.
type Service struct{ service.Dependencies }

// Change is an entry before and after Apply. Before is nil for a new entry.
type Change[T any] struct {
	Name          string
	Before, After *T
}

// Changes has every entry that Apply wrote, even an unchanged one.
type Changes struct {
	EventTypes []Change[webhook.EventType]
	Policies   []Change[webhook.Policy]
}

// Apply creates or replaces each entry, all or none. A field that a patch omits takes its default, and entries that
// are not named are kept. A dry run rolls back. It needs only Store.
func (s *Service) Apply(
	ctx context.Context, eventTypes map[string]EventTypePatch, policies map[string]PolicyPatch, isDryRun bool,
) (changes Changes, err error) {
	err = service.WriteCatalog(ctx, s.Store, func(tx *store.Tx) error {
		for _, name := range slices.Sorted(maps.Keys(eventTypes)) {
			change, err := putEventType(tx, name, eventTypes[name], true)
			if err != nil {
				return apperror.WithPathPrefix("event_types."+name, err)
			}
			changes.EventTypes = append(changes.EventTypes, change)
		}
		names := slices.Sorted(maps.Keys(policies))
		if i := slices.Index(names, webhook.PolicyStandard); i > 0 { // first, because new policies copy it
			names = slices.Insert(slices.Delete(names, i, i+1), 0, webhook.PolicyStandard)
		}
		for _, name := range names {
			change, err := putPolicy(tx, name, policies[name], true)
			if err != nil {
				return apperror.WithPathPrefix("policies."+name, err)
			}
			changes.Policies = append(changes.Policies, change)
		}
		if isDryRun {
			return errDryRun
		}
		return nil
	})
	if errors.Is(err, errDryRun) {
		err = nil
	}
	return changes, err
}

// WorkspaceEventType is an event type as one workspace sees it.
type WorkspaceEventType struct {
	*webhook.EventType
	IsAllowed bool // by the workspace's plan
}

// ListForCaller returns the event types of the caller's workspace, and all policies.
func (s *Service) ListForCaller(
	ctx context.Context, caller *auth.Caller,
) ([]WorkspaceEventType, []*webhook.Policy, error) {
	if err := caller.RequireScope(webhook.ScopeRead); err != nil {
		return nil, nil, err
	}
	catalog, err := s.Cache.GetLatestCatalog(ctx)
	if err != nil {
		return nil, nil, err
	}
	workspace := &caller.Workspace.Workspace
	return service.MapSlice(catalog.ListEventTypes(workspace), func(eventType *webhook.EventType) WorkspaceEventType {
		return WorkspaceEventType{eventType, eventType.IsInPlan(workspace)}
	}), catalog.ListPolicies(), nil
}
