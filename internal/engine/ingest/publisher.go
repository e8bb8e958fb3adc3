// Package ingest accepts events: it validates them, matches them to subscriptions, stores them by group commit and
// passes their tasks to the dispatcher.
package ingest

import (
	"context"
	"errors"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"github.com/recado-dev/recado/internal/apperror"
	"github.com/recado-dev/recado/internal/clock"
	"github.com/recado-dev/recado/internal/engine/configcache"
	"github.com/recado-dev/recado/internal/engine/scheduler"
	"github.com/recado-dev/recado/internal/storage/store"
	"github.com/recado-dev/recado/internal/webhook"
)

// maxMatchAttempts bounds how often a request is matched when its configuration changes concurrently.
const maxMatchAttempts = 10

// TaskSink receives tasks as soon as they are committed. It must not block.
type TaskSink interface {
	// EnqueueTasks receives the due tasks of one commit, the saved workspace states, and the number of events that the
	// commit added to each workspace.
	EnqueueTasks(items []*scheduler.Item, states []*webhook.WorkspaceState, eventCounts map[int64]int64)
}

// Receipt confirms that an event and its deliveries are on disk.
type Receipt struct {
	EventID     uuid.UUID
	CreatedAt   time.Time
	QueuedCount int
	IsDuplicate bool
}

// Result is the outcome of one EventRequest.
type Result struct {
	Receipt Receipt
	Err     error // an *apperror.Error
}

// Publisher is safe for concurrent use.
type Publisher struct {
	store      *store.Store
	cache      *configcache.Cache
	clock      *clock.Clock
	sink       TaskSink
	hasherPool sync.Pool

	// Requests start in skipLockedQueue. One whose workspace is locked by another node moves to blockingQueue, whose
	// writer waits for the lock, so that the rest of its batch is not delayed.
	skipLockedQueue, blockingQueue *commitQueue

	suspensionErr atomic.Pointer[apperror.Error]
	acceptedCount atomic.Int64
}

// New returns a publisher, which accepts nothing until Run is called.
func New(s *store.Store, cache *configcache.Cache, clk *clock.Clock, sink TaskSink) *Publisher {
	p := &Publisher{
		store: s, cache: cache, clock: clk, sink: sink,
		skipLockedQueue: newCommitQueue(), blockingQueue: newCommitQueue(),
	}
	p.hasherPool.New = func() any { return s.Cipher().NewDigest() }
	return p
}

// Run commits events until ctx is done, and then fails the requests that are still queued.
func (p *Publisher) Run(ctx context.Context) {
	var writers sync.WaitGroup
	writers.Go(func() { p.runWriter(ctx, p.skipLockedQueue) })
	writers.Go(func() { p.runWriter(ctx, p.blockingQueue) })
	writers.Wait()
}

// Suspend rejects new events with reason as the error message. An empty reason resumes publishing.
func (p *Publisher) Suspend(reason string) {
	if reason == "" {
		p.suspensionErr.Store(nil)
	} else {
		p.suspensionErr.Store(newUnavailableError(reason))
	}
}

// SuspensionError returns the error that publishing fails with while it is suspended, or nil.
func (p *Publisher) SuspensionError() error {
	if suspension := p.suspensionErr.Load(); suspension != nil {
		return suspension
	}
	return nil
}

// AcceptedCount returns how many events this node has stored since it started.
func (p *Publisher) AcceptedCount() int64 { return p.acceptedCount.Load() }

func newUnavailableError(message string) *apperror.Error {
	return &apperror.Error{Code: apperror.CodeUnavailable, Message: message, RetryAfter: time.Second}
}

// WithBatchIndex prefixes the field paths of an event's error with the event's index in its batch.
func WithBatchIndex(index int, err error) error {
	return apperror.WithPathPrefix("events."+strconv.Itoa(index), err)
}

// Publish returns once the event and its deliveries are on disk.
func (p *Publisher) Publish(ctx context.Context, event *EventRequest) (Receipt, error) {
	results, err := p.submitEvents(ctx, []*EventRequest{event}, true)
	if err != nil {
		return Receipt{}, err
	}
	return results[0].Receipt, results[0].Err
}

// PublishAll accepts the events atomically, in order.
func (p *Publisher) PublishAll(ctx context.Context, events []*EventRequest) ([]Receipt, error) {
	results, err := p.submitEvents(ctx, events, true)
	receipts := make([]Receipt, len(results))
	for i, result := range results {
		if result.Err != nil {
			return nil, WithBatchIndex(i, result.Err)
		}
		receipts[i] = result.Receipt
	}
	return receipts, err
}

// PublishEach accepts the valid events, in order, and returns a permanent error in the Result of each invalid one. If
// it returns an error itself, the whole call may be retried.
func (p *Publisher) PublishEach(ctx context.Context, events []*EventRequest) ([]Result, error) {
	return p.submitEvents(ctx, events, false)
}

func (p *Publisher) submitEvents(ctx context.Context, events []*EventRequest, isAtomic bool) ([]Result, error) {
	if err := p.SuspensionError(); err != nil {
		return nil, err
	}
	for attempt := range maxMatchAttempts {
		results := make([]Result, len(events))
		request, err := p.newCommitRequest(ctx, events, results, isAtomic, attempt > 0)
		if err == nil && len(request.candidates) > 0 {
			request.rematchUnderLock = attempt > 1
			if err = p.skipLockedQueue.enqueue(request); err == nil {
				err = <-request.done
			}
		}
		if err == nil {
			return results, nil
		} else if !errors.Is(err, errStaleConfig) {
			return nil, err
		}
	}
	return nil, newUnavailableError("The workspace's configuration changed concurrently too many times; try again")
}

func (p *Publisher) newCommitRequest(
	ctx context.Context, events []*EventRequest, results []Result, isAtomic, refreshCache bool,
) (*commitRequest, error) {
	r := &commitRequest{isAtomic: isAtomic, done: make(chan error, 1)}
	var refreshed map[string]bool
	if refreshCache {
		refreshed = map[string]bool{}
	}
	for i, event := range events {
		c, err := p.prepareCandidate(ctx, event, refreshCache && !refreshed[event.WorkspaceID])
		if refreshCache && err == nil { // an invalid event may fail before the cache is refreshed
			refreshed[event.WorkspaceID] = true
		}
		switch {
		case err == nil:
			c.result = &results[i]
			r.candidates = append(r.candidates, c)
			r.byteCount += c.event.Size()
			r.rowCount += 1 + len(c.recipients)
		case apperror.CodeOf(err) == apperror.CodeInternal:
			return nil, err
		case !refreshCache && p.cache.MayBeStale():
			return nil, errStaleConfig // another node may just have made it valid
		default:
			results[i].Err = err
			if isAtomic {
				return &commitRequest{}, nil
			}
		}
	}
	return r, nil
}
