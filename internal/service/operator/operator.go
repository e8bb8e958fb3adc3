// Package operator holds the operator's use cases across all workspaces: unhealthy subscriptions and outboxes.
package operator

import (
	"context"
	"slices"

	"github.com/recado-dev/recado/internal/apperror"
	"github.com/recado-dev/recado/internal/engine/egress"
	"github.com/recado-dev/recado/internal/engine/outboxrelay"
	"github.com/recado-dev/recado/internal/service"
	"github.com/recado-dev/recado/internal/storage/store"
)

// Service is safe for concurrent use.
type Service struct {
	service.Dependencies
	Relays []*outboxrelay.Relay
}

// Outbox is the state of one outbox table.
type Outbox struct {
	outboxrelay.Status
	Name         string
	RejectedRows []outboxrelay.RejectedRow
	Err          error // the platform's database may be unavailable while Recado's is not
}

// ListUnhealthySubscriptions returns the most recently paused subscriptions, then the most recently failing ones.
// Each URL is reduced to its origin, because a path may hold a token.
func (s *Service) ListUnhealthySubscriptions(ctx context.Context) ([]*store.UnhealthySubscription, error) {
	paused, failing, err := s.Store.Read(ctx).ListUnhealthySubscriptions(service.DefaultPageSize)
	unhealthy := slices.Concat(paused, failing)
	for _, sub := range unhealthy {
		sub.URL = egress.OriginOf(sub.URL)
	}
	return unhealthy, err
}

// ListOutboxes returns each outbox with its first rejected rows.
func (s *Service) ListOutboxes(ctx context.Context) []Outbox {
	return service.MapSlice(s.Relays, func(relay *outboxrelay.Relay) Outbox {
		outbox := Outbox{Name: relay.Name()}
		outbox.Status, outbox.Err = relay.GetStatus(ctx)
		if outbox.Err == nil {
			outbox.RejectedRows, outbox.Err = relay.ListRejectedRows(ctx, service.DefaultPageSize)
		}
		return outbox
	})
}

// RetryOutboxRow makes a rejected row pending again.
func (s *Service) RetryOutboxRow(ctx context.Context, outboxName string, rowID int64) error {
	for _, relay := range s.Relays {
		if relay.Name() == outboxName {
			return relay.RetryRow(ctx, rowID)
		}
	}
	return apperror.NotFound("Outbox row")
}
