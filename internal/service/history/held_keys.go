package history

import (
	"context"
	"errors"

	"github.com/recado-dev/recado/internal/service/auth"
	"github.com/recado-dev/recado/internal/storage/store"
	"github.com/recado-dev/recado/internal/webhook"
)

const maxListedHeldKeys = 20

// HeldKey is an ordering key with deliveries that wait behind its head.
type HeldKey struct {
	Key          string
	WaitingCount int // at most [webhook.MaxResultCount]
	Head         *Delivery
}

// ListHeldKeys returns a subscription's held ordering keys, starting with those that have waited longest.
func (s *Service) ListHeldKeys(ctx context.Context, caller *auth.Caller, subscriptionID string) ([]HeldKey, error) {
	sub, err := caller.GetSubscription(webhook.ScopeRead, subscriptionID)
	if err != nil {
		return nil, err
	}
	reader := s.Store.Read(ctx)
	rows, err := reader.ListHeldKeys(sub.Subscription, maxListedHeldKeys, webhook.MaxResultCount)
	if err != nil {
		return nil, err
	}
	var keys []HeldKey
	var heads []*Delivery
	for _, row := range rows {
		stored, err := reader.GetDelivery(sub.Subscription, row.Seq)
		if errors.Is(err, store.ErrNotFound) {
			continue // deleted just now
		} else if err != nil {
			return nil, err
		}
		head := &Delivery{Delivery: stored, sub: sub.Subscription}
		heads = append(heads, head)
		keys = append(keys, HeldKey{row.OrderingKey, row.WaitingCount, head})
	}
	return keys, loadAttemptSummaries(reader, sub.Subscription, heads...)
}
