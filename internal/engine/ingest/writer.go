package ingest

import (
	"context"
	"errors"
	"slices"

	"github.com/recado-dev/recado/internal/engine/scheduler"
	"github.com/recado-dev/recado/internal/storage/store"
	"github.com/recado-dev/recado/internal/webhook"
)

var (
	errStaleConfig     = errors.New("the configuration changed after the event was matched")
	errWorkspaceLocked = errors.New("the workspace is locked by another node")
)

// runWriter commits the batches of q until ctx is done.
func (p *Publisher) runWriter(ctx context.Context, q *commitQueue) {
	defer q.close()
	for requests := q.nextBatch(ctx); requests != nil; requests = q.nextBatch(ctx) {
		if err := p.commitRequests(ctx, q, requests); errors.Is(err, store.ErrUnavailable) {
			q.failAll(err) // otherwise each batch would wait for its own timeout
		}
	}
}

// commitRequests stores requests in one transaction, and then completes or requeues each of them.
func (p *Publisher) commitRequests(ctx context.Context, q *commitQueue, requests []*commitRequest) error {
	requestErrs := make([]error, len(requests))
	waitForLocks := q == p.blockingQueue
	err := p.store.Write(ctx, func(tx *store.Tx) error {
		batch, err := beginBatch(tx, requests, waitForLocks)
		if err != nil {
			return err
		}
		if err := batch.markErased(tx, requests, p.clock); err != nil {
			return err
		}
		batch.now = p.clock.Now()
		for i, r := range requests {
			if r.rematchUnderLock {
				if err := p.rematchUnderLock(tx, batch, r); err != nil {
					return err
				}
			}
			requestErrs[i] = batch.addRequest(r)
		}
		return p.saveBatch(tx, batch)
	})
	q.recordConcurrency(len(requests))
	for i, r := range requests {
		switch {
		case err != nil && len(requests) > 1 && !errors.Is(err, store.ErrUnavailable):
			// Retry each request alone, so that only the faulty one fails. The call completes r.
			_ = p.commitRequests(ctx, q, requests[i:i+1])
		case err != nil:
			r.done <- err
		case !errors.Is(requestErrs[i], errWorkspaceLocked):
			r.done <- requestErrs[i]
		case waitForLocks:
			r.done <- errStaleConfig // the state row is missing, so the workspace was deleted
		default:
			if err := p.blockingQueue.enqueue(r); err != nil {
				r.done <- err
			}
		}
	}
	return err
}

// saveBatch writes the new events with their deliveries, and passes the due tasks to the sink after the commit.
func (p *Publisher) saveBatch(tx *store.Tx, batch *commitBatch) error {
	events := make([]*webhook.Event, len(batch.accepted))
	eventCounts := map[int64]int64{} // by workspace
	for i, c := range batch.accepted {
		events[i] = c.event
		if c.isErased {
			events[i] = c.event.ErasedCopy()
		}
		eventCounts[c.event.Workspace]++
	}
	AppendEvents(tx, batch.States, batch.now, events...)

	items, skipped := batch.buildDeliveries(events)
	tasks := make([]*webhook.Task, len(items))
	for i, item := range items {
		tasks[i] = &item.Task
	}
	heads, err := tx.FindNewOrderingHeads(tasks)
	if err != nil {
		return err
	}
	for _, head := range heads {
		head.DueAt = batch.now
	}
	due := slices.DeleteFunc(items, func(item *scheduler.Item) bool { return item.IsHeld() })
	states := make([]*webhook.WorkspaceState, 0, len(eventCounts))
	for workspace := range eventCounts {
		states = append(states, batch.States[workspace])
	}
	tx.AddTasks(tasks...)
	tx.UpsertOutcomes(skipped...)
	tx.SaveWorkspaceStates(states...)
	tx.AfterCommit(func() {
		p.acceptedCount.Add(int64(len(events)))
		p.sink.EnqueueTasks(due, states, eventCounts)
	})
	return nil
}
