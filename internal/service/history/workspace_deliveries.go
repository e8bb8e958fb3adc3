package history

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/recado-dev/recado/internal/service"
	"github.com/recado-dev/recado/internal/service/auth"
	"github.com/recado-dev/recado/internal/webhook"
)

const workspaceDeliveriesList = "workspace-deliveries"

// ListWorkspaceDeliveries lists the deliveries of one subscription or, with an empty subscriptionID, of all, newest
// first. Each LastAttempt has the content that the caller may see.
func (s *Service) ListWorkspaceDeliveries(
	ctx context.Context, caller *auth.Caller, subscriptionID string, q Query,
) (page service.Page[*Delivery], err error) {
	subs, err := selectSubscriptions(caller, subscriptionID)
	if err != nil {
		return page, err
	}
	reader := s.Store.Read(ctx)
	query, err := s.buildDeliveryQuery(reader, caller, q)
	if err != nil {
		return page, err
	}
	after, err := decodeListPosition(q.PageQuery)
	if err != nil {
		return page, err
	}
	health, err := reader.GetHealth(service.MapSlice(subs, func(sub *webhook.Subscription) int64 { return sub.Key })...)
	if err != nil {
		return page, err
	}
	deliveries, last, err := scanDeliveries(reader, subs, query, after, q)
	if err != nil {
		return page, err
	}
	// Bounded by size, because redaction reads the events.
	page.Items, last = service.TruncateBySize(deliveries, last, func(d *Delivery) int { return d.Size })
	if last != nil {
		page.NextCursor = service.EncodeCursor(workspaceDeliveriesList, last.ID())
	}
	return page, s.loadLastAttempts(ctx, caller, health, page.Items...)
}

// selectSubscriptions returns the subscription with that id or, for an empty id, all of them sorted by id.
func selectSubscriptions(caller *auth.Caller, id string) (subs []*webhook.Subscription, err error) {
	if id != "" {
		config, err := caller.GetSubscription(webhook.ScopeRead, id)
		if err != nil {
			return nil, err
		}
		return append(subs, config.Subscription), nil
	}
	for _, config := range caller.Workspace.Subscriptions {
		subs = append(subs, config.Subscription)
	}
	slices.SortFunc(subs, func(a, b *webhook.Subscription) int { return cmp.Compare(a.ID, b.ID) })
	return subs, caller.RequireScope(webhook.ScopeRead)
}

func decodeListPosition(q service.PageQuery) (listPosition, error) {
	deliveryID, err := q.DecodeCursor(workspaceDeliveriesList)
	if deliveryID == "" {
		return listPosition{seq: math.MaxInt64}, err
	}
	subscriptionID, seq, ok := webhook.ParseDeliveryID(deliveryID)
	if !ok {
		err = service.ErrInvalidCursor
	}
	return listPosition{seq, subscriptionID}, err
}

// GetDelivery returns one delivery. Its LastAttempt has the content that the caller may see.
func (s *Service) GetDelivery(ctx context.Context, caller *auth.Caller, deliveryID string) (*Delivery, error) {
	sub, seq, err := caller.ResolveDeliveryID(webhook.ScopeRead, deliveryID)
	if err != nil {
		return nil, err
	}
	stored, err := s.Store.Read(ctx).GetDelivery(sub, seq)
	if err != nil {
		return nil, service.MapNotFound(err, "Delivery")
	}
	delivery := &Delivery{Delivery: stored, sub: sub}
	return delivery, s.loadLastAttempts(ctx, caller, nil, delivery)
}

// loadLastAttempts sets each LastAttempt as ListAttempts would return it, so that both redact the same.
// health, if not nil, was read before the deliveries.
func (s *Service) loadLastAttempts(
	ctx context.Context, caller *auth.Caller, health map[int64]*webhook.Health, deliveries ...*Delivery,
) error {
	bySubscription := map[*webhook.Subscription][]*Delivery{}
	for _, delivery := range deliveries {
		bySubscription[delivery.sub] = append(bySubscription[delivery.sub], delivery)
	}
	reader := s.Store.Read(ctx)
	for sub, group := range bySubscription {
		if err := loadAttemptSummaries(reader, sub, group...); err != nil {
			return err
		}
		var stored []*webhook.Attempt
		bySeq := map[int64]*Delivery{}
		for _, delivery := range group {
			if err := delivery.rereadUntilConsistent(reader, getLastAttemptID(health, sub)); err != nil {
				return err
			}
			if delivery.LastAttempt != nil {
				stored = append(stored, delivery.unredactedAttempt)
				bySeq[delivery.Event.Seq] = delivery
			}
		}
		attempts, err := s.buildAttempts(ctx, caller, sub.ID, stored)
		if err != nil {
			return err
		}
		for _, attempt := range attempts {
			bySeq[attempt.Seq].LastAttempt = attempt
		}
	}
	return nil
}
