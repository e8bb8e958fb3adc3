// Package convert has the conversions between JSON types and models that several dialects share.
package convert

import (
	"cmp"
	"time"

	"github.com/recado-dev/recado/internal/api/route"
	"github.com/recado-dev/recado/internal/service"
	"github.com/recado-dev/recado/internal/service/subscriptions"
	"github.com/recado-dev/recado/internal/webhook"
	"github.com/recado-dev/recado/rest"
)

// NilIfZero returns nil, which encodes as null, for the zero value.
func NilIfZero[T cmp.Ordered](value T) *T {
	if value == *new(T) {
		return nil
	}
	return &value
}

// ToPatchField returns nil for an absent field, and a pointer to the zero value for null.
func ToPatchField[T any](field rest.Opt[T]) *T {
	if !field.Present {
		return nil
	}
	return cmp.Or(field.Value, new(T))
}

// ToTime returns nil for nil.
func ToTime(t *rest.Time) *time.Time {
	if t == nil {
		return nil
	}
	return &t.Time
}

// ToRecoveryQuery converts the body of a recover request.
func ToRecoveryQuery(input rest.RecoverInput) subscriptions.RecoveryQuery {
	query := subscriptions.RecoveryQuery{Since: ToTime(input.Since), Until: ToTime(input.Until)}
	if input.Statuses != nil {
		query.Statuses = service.MapSlice(input.Statuses, func(status string) webhook.Status {
			return webhook.Status(status)
		})
	}
	return query
}

// ToPolicyResponse converts a retry policy.
func ToPolicyResponse(_ *route.Request, p *webhook.Policy) rest.Policy {
	delays := service.MapSlice(p.Delays, func(d time.Duration) rest.Duration { return rest.Duration(d) })
	return rest.Policy{
		Name: p.Name, Timeout: rest.Duration(p.Timeout), Jitter: p.Jitter, Delays: delays,
		PauseAfterFailedDeliveries: p.PauseAfterFailedDeliveries, PauseAfterFailedAttempts: p.PauseAfterFailedAttempts,
		PauseAfterFailing: rest.Duration(p.PauseAfterFailing), PauseMinFailedEvents: p.PauseMinFailedEvents,
		PauseGrace: rest.Duration(p.PauseGrace), PauseOnGone: p.PauseOnGone,
		WarnAfterFailing: rest.Duration(p.WarnAfterFailing),
	}
}

// ToRecoveredResponse converts a started recovery.
func ToRecoveredResponse(_ *route.Request, recovery *subscriptions.Recovery) rest.Recovered {
	return rest.Recovered{Queued: recovery.Count}
}
