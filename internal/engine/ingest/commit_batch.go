package ingest

import (
	"bytes"
	"time"

	"github.com/google/uuid"

	"github.com/recado-dev/recado/internal/apperror"
	"github.com/recado-dev/recado/internal/clock"
	"github.com/recado-dev/recado/internal/engine/scheduler"
	"github.com/recado-dev/recado/internal/storage/store"
	"github.com/recado-dev/recado/internal/webhook"
)

// dedupKey identifies an event in its workspace, either by id or by idempotency key.
type dedupKey struct {
	workspace      int64
	id             uuid.UUID
	idempotencyKey string
}

func newIDKey(event *webhook.Event) dedupKey {
	return dedupKey{workspace: event.Workspace, id: event.ID}
}

func newIdempotencyKey(event *webhook.Event) dedupKey {
	return dedupKey{workspace: event.Workspace, idempotencyKey: event.IdempotencyKey}
}

// commitBatch is the state of one group commit.
type commitBatch struct {
	store.IngestSnapshot
	now        time.Time
	dedupIndex map[dedupKey]*webhook.Event // the stored events that a request may repeat, and the accepted ones
	accepted   []*candidate                // the new events, in order
}

// beginBatch locks the requests' workspaces and loads the stored events that the requests may duplicate.
func beginBatch(tx *store.Tx, requests []*commitRequest, waitForLocks bool) (*commitBatch, error) {
	var workspaces []int64
	var byID, byKey []*webhook.Event
	for _, r := range requests {
		for _, c := range r.candidates {
			workspaces = append(workspaces, c.event.Workspace)
			if c.hasStableID {
				byID = append(byID, c.event)
			}
			if c.event.IdempotencyKey != "" {
				byKey = append(byKey, c.event)
			}
		}
	}
	accepted := make([]*candidate, 0, len(workspaces))
	snapshot, err := tx.LockForIngest(workspaces, waitForLocks, byID, byKey)
	if err != nil {
		return nil, err
	}
	b := &commitBatch{IngestSnapshot: snapshot, dedupIndex: map[dedupKey]*webhook.Event{}, accepted: accepted}
	for _, event := range snapshot.ExistingEvents {
		b.indexEvent(event)
	}
	return b, nil
}

// markErased sets isErased on the outbox rows whose resource was erased after they were written.
func (b *commitBatch) markErased(tx *store.Tx, requests []*commitRequest, clk *clock.Clock) error {
	var candidates []*candidate
	var events []*webhook.Event
	for _, r := range requests {
		for _, c := range r.candidates {
			if c.writtenAt.IsZero() || c.event.ResourceID == "" {
				continue
			}
			if state := b.States[c.event.Workspace]; state != nil && state.ErasureRevision > 0 {
				candidates = append(candidates, c)
				events = append(events, c.event)
			}
		}
	}
	if len(events) == 0 {
		return nil
	}
	before := clk.Now()
	databaseTime, err := tx.GetDatabaseTime()
	if err != nil {
		return err
	}
	clocks := clock.Comparison{Before: before, Database: databaseTime, After: clk.Now()}
	erasedAt, err := tx.FindErasureTimes(events, databaseTime)
	for i, c := range candidates {
		c.isErased = !clocks.ToDatabaseTime(c.writtenAt).After(erasedAt[i])
	}
	return err
}

func (b *commitBatch) indexEvent(event *webhook.Event) {
	b.dedupIndex[newIDKey(event)] = event
	if event.IdempotencyKey != "" {
		b.dedupIndex[newIdempotencyKey(event)] = event
	}
}

// addRequest sets the results of r and accepts its new events. An error means that r must be retried.
func (b *commitBatch) addRequest(r *commitRequest) error {
	for _, c := range r.candidates {
		state := b.States[c.event.Workspace]
		if state == nil {
			return errWorkspaceLocked
		}
		if c.config.Revision < state.RoutingRevision || c.catalogRevision < b.CatalogRevision {
			return errStaleConfig
		}
	}
	firstIndex := len(b.accepted)
	for _, c := range r.candidates {
		event, err := b.deduplicate(c)
		*c.result = Result{Err: err}
		if err != nil && r.isAtomic {
			b.discardFrom(firstIndex)
			return nil
		} else if err != nil {
			continue
		}
		c.result.Receipt = Receipt{
			EventID: event.ID, CreatedAt: event.CreatedAt, QueuedCount: event.QueuedCount, IsDuplicate: event != c.event,
		}
		if event == c.event {
			b.accepted = append(b.accepted, c)
		}
	}
	return nil
}

// discardFrom removes accepted[index:] from the batch.
func (b *commitBatch) discardFrom(index int) {
	for _, c := range b.accepted[index:] {
		delete(b.dedupIndex, newIDKey(c.event))
		delete(b.dedupIndex, newIdempotencyKey(c.event))
	}
	b.accepted = b.accepted[:index]
}

// deduplicate returns the event that c duplicates, or c.event if that is new.
func (b *commitBatch) deduplicate(c *candidate) (*webhook.Event, error) {
	event := c.event
	if !c.hasStableID && event.IdempotencyKey == "" {
		return event, nil
	}
	existing, field := b.dedupIndex[newIDKey(event)], "id"
	if existing == nil && event.IdempotencyKey != "" {
		existing, field = b.dedupIndex[newIdempotencyKey(event)], "idempotency key"
	}
	switch {
	case existing == nil:
		b.indexEvent(event)
		return event, nil
	case !bytes.Equal(existing.Digest, event.Digest) || c.hasExplicitID && existing.ID != event.ID:
		return nil, apperror.NewError(apperror.CodeIdempotencyConflict,
			"That %s belongs to event %s, which has different content", field, existing.ID)
	default:
		return existing, nil
	}
}

// buildDeliveries returns a task or a skipped outcome for each recipient. events[i] is b.accepted[i] as stored.
func (b *commitBatch) buildDeliveries(events []*webhook.Event) (items []*scheduler.Item, skipped []*webhook.Outcome) {
	for i, event := range events {
		revision := b.States[event.Workspace].Revision
		for _, r := range b.accepted[i].recipients {
			if r.skipReason != "" {
				skipped = append(skipped, &webhook.Outcome{
					Subscription: r.Key, Seq: event.Seq,
					Status: webhook.StatusSkipped, SkipReason: r.skipReason, UndeliveredAt: b.now,
				})
				continue
			}
			task := webhook.NewTask(r.Subscription, event, event.Size(), b.now)
			items = append(items, &scheduler.Item{Task: task, Event: event, Limits: r.Limits, Revision: revision})
		}
	}
	return items, skipped
}
