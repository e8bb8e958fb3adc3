package history

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/recado-dev/recado/internal/service"
	"github.com/recado-dev/recado/internal/service/auth"
	"github.com/recado-dev/recado/internal/storage/store"
	"github.com/recado-dev/recado/internal/webhook"
)

// Delivery is one event for one subscription, with a summary of its attempts.
type Delivery struct {
	*webhook.Delivery
	AttemptCount int
	// LastAttempt is nil before the first attempt. It has no request or response content, unless a method says so.
	LastAttempt *Attempt

	sub               *webhook.Subscription
	unredactedAttempt *webhook.Attempt
}

// ID returns the delivery's public id.
func (d *Delivery) ID() string { return webhook.DeliveryID(d.sub.ID, d.Event.Seq) }

// SubscriptionID returns the public id of the delivery's subscription.
func (d *Delivery) SubscriptionID() string { return d.sub.ID }

// NextAttemptAt returns the zero time unless the delivery is pending and not held behind its ordering key.
func (d *Delivery) NextAttemptAt() time.Time {
	if d.DueAt.Equal(webhook.MaxTime) {
		return time.Time{}
	}
	return d.DueAt
}

// ReadDelivery returns one delivery. Its status and its attempts are consistent only under the subscription's lock.
func ReadDelivery(reader store.Reader, sub *webhook.Subscription, seq int64) (*Delivery, error) {
	stored, err := reader.GetDelivery(sub, seq)
	if err != nil {
		return nil, err
	}
	delivery := &Delivery{Delivery: stored, sub: sub}
	return delivery, loadAttemptSummaries(reader, sub, delivery)
}

func loadAttemptSummaries(reader store.Reader, sub *webhook.Subscription, deliveries ...*Delivery) error {
	seqs := service.MapSlice(deliveries, func(d *Delivery) int64 { return d.Event.Seq })
	summaries, err := reader.GetAttemptSummaries(sub.Key, seqs)
	for _, delivery := range deliveries {
		if summary := summaries[delivery.Event.Seq]; summary != nil {
			delivery.AttemptCount, delivery.LastAttempt = summary.Count, &Attempt{Attempt: summary.Last}
			delivery.LastAttempt.ResponseExcerpt, delivery.LastAttempt.RedirectLocation = "", ""
			delivery.unredactedAttempt = &summary.Last
		}
	}
	return err
}

// rereadUntilConsistent rereads the delivery while it has an attempt after knownAttemptID, the last one that its status
// is sure to reflect. Otherwise a row could show a 200 response and the status pending.
func (d *Delivery) rereadUntilConsistent(reader store.Reader, knownAttemptID int64) error {
	for d.LastAttempt != nil && d.LastAttempt.ID > knownAttemptID {
		knownAttemptID = d.LastAttempt.ID
		current, err := ReadDelivery(reader, d.sub, d.Event.Seq)
		if err != nil {
			return store.IgnoreNotFound(err)
		}
		*d = *current
	}
	return nil
}

// getLastAttemptID returns a subscription's last attempt as of health. Every status read after health reflects it.
func getLastAttemptID(health map[int64]*webhook.Health, sub *webhook.Subscription) int64 {
	return cmp.Or(health[sub.Key], &webhook.Health{}).LastAttemptID
}

// ListDeliveries lists a subscription's deliveries, newest first.
func (s *Service) ListDeliveries(
	ctx context.Context, caller *auth.Caller, subscriptionID string, q Query,
) (page service.Page[*Delivery], err error) {
	config, err := caller.GetSubscription(webhook.ScopeRead, subscriptionID)
	if err != nil {
		return page, err
	}
	reader, sub := s.Store.Read(ctx), config.Subscription
	query, err := s.buildDeliveryQuery(reader, caller, q)
	if err != nil {
		return page, err
	}
	beforeSeq, err := q.DecodeDescendingCursor("deliveries")
	if err != nil {
		return page, err
	}
	health, err := reader.GetHealth(sub.Key)
	if err != nil {
		return page, err
	}
	after := listPosition{beforeSeq, sub.ID}
	deliveries, last, err := scanDeliveries(reader, []*webhook.Subscription{sub}, query, after, q)
	if err == nil {
		err = loadAttemptSummaries(reader, sub, deliveries...)
	}
	if err != nil {
		return page, err
	}
	for _, delivery := range deliveries {
		scanned := delivery.Delivery
		if err := delivery.rereadUntilConsistent(reader, getLastAttemptID(health, sub)); err != nil {
			return page, err
		}
		// One that has just left the requested status is shown as scanned: an empty page would suggest the list's end.
		if !q.matches(delivery.Event.Type, delivery.Status) {
			delivery.Delivery = scanned
		}
	}
	page.Items = deliveries
	if last != nil {
		page.NextCursor = service.EncodeCursor("deliveries", last.Event.Seq)
	}
	return page, nil
}

// buildDeliveryQuery validates q, and converts it to sequence numbers and statuses for any of the caller's
// subscriptions.
func (s *Service) buildDeliveryQuery(reader store.Reader, caller *auth.Caller, q Query) (store.DeliveryQuery, error) {
	var query store.DeliveryQuery
	seq, err := q.resolveEventSeq(reader, caller.Workspace.Key, DeliveryStatuses...)
	if err != nil {
		return query, err
	}
	query.AfterSeq, query.ThroughSeq, err = FindSeqRange(reader, caller.State, q.Since, q.Until, s.Clock.Now())
	if seq != 0 {
		query.AfterSeq, query.ThroughSeq = max(query.AfterSeq, seq-1), min(query.ThroughSeq, seq)
	}
	if q.Status != "" {
		query.Statuses = []webhook.Status{webhook.Status(q.Status)}
	}
	return query, err
}

// listPosition is a position in a list ordered by descending sequence number, then by subscription id.
type listPosition struct {
	seq            int64
	subscriptionID string
}

// scanDeliveries returns the page of deliveries after a position and, if the list continues, the one after which it
// does. subs must be sorted by id.
func scanDeliveries(
	reader store.Reader, subs []*webhook.Subscription, query store.DeliveryQuery, after listPosition, q Query,
) ([]*Delivery, *Delivery, error) {
	return service.ScanRows(q.PageSize(), q.getEffectiveOffset(), func(last *Delivery, count int) ([]*Delivery, error) {
		query.Limit = count
		if last != nil {
			after = listPosition{last.Event.Seq, last.sub.ID}
		}
		return mergeDeliveries(reader, subs, query, after)
	}, func(d *Delivery) bool { return q.matches(d.Event.Type, d.Status) })
}

// mergeDeliveries returns the deliveries that follow a position. Once it has query.Limit of them, it asks each further
// subscription only for those that would displace one, so the rows read barely grow with the number of subscriptions.
func mergeDeliveries(
	reader store.Reader, subs []*webhook.Subscription, query store.DeliveryQuery, after listPosition,
) (merged []*Delivery, err error) {
	for _, sub := range subs {
		q := query
		q.ThroughSeq = min(q.ThroughSeq, after.seq)
		if sub.ID <= after.subscriptionID {
			q.ThroughSeq = min(q.ThroughSeq, after.seq-1)
		}
		if len(merged) == q.Limit {
			q.AfterSeq = merged[q.Limit-1].Event.Seq
		}
		deliveries, err := reader.ListDeliveries(sub, q)
		if err != nil {
			return nil, err
		}
		for _, delivery := range deliveries {
			merged = append(merged, &Delivery{Delivery: delivery, sub: sub})
		}
		slices.SortStableFunc(merged, func(a, b *Delivery) int { return cmp.Compare(b.Event.Seq, a.Event.Seq) })
		merged = merged[:min(len(merged), q.Limit)]
	}
	return merged, nil
}
