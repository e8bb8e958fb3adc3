// Package recorder commits the results of attempts in batches. It retries the write until it succeeds, so a database
// failure never repeats a request. What follows a failed attempt is decided by [retry.Decide].
package recorder

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/recado-dev/recado/internal/clock"
	"github.com/recado-dev/recado/internal/engine/lease"
	"github.com/recado-dev/recado/internal/engine/scheduler"
	"github.com/recado-dev/recado/internal/engine/uptime"
	"github.com/recado-dev/recado/internal/storage/store"
	"github.com/recado-dev/recado/internal/webhook"
)

const (
	// minBatchDelay applies even to urgent results, because their commits block publishing.
	minBatchDelay = 4 * time.Millisecond
	// After a batch smaller than smallBatchSize, batching gains little, so the next waits only smallBatchDelay.
	smallBatchSize  = 32
	smallBatchDelay = 10 * time.Millisecond
	writeRetryDelay = 250 * time.Millisecond
	// shutdownFlushTimeout is how long a stopping node keeps trying to record.
	shutdownFlushTimeout = 5 * time.Second
	// A result that the database rejects is dropped, and its task is attempted again after rejectedResultDelay.
	rejectedResultDelay = time.Minute
)

// Batching bounds a batch of simple successes. Nothing waits for those, so they are delayed to share a sync and a
// write of the subscription's health row.
type Batching struct {
	MaxDelay time.Duration
	MaxSize  int
}

var (
	// SingleWriterBatching is for SQLite, where publishing waits for as long as a batch takes.
	SingleWriterBatching = Batching{MaxDelay: 20 * time.Millisecond, MaxSize: 256}
	// ConcurrentWriterBatching is for PostgreSQL.
	ConcurrentWriterBatching = Batching{MaxDelay: 150 * time.Millisecond, MaxSize: 2048}
)

// Result is a task that was attempted or dropped, and is not yet recorded.
type Result struct {
	*scheduler.Item
	LeaseEpoch            int64
	Attempt               *webhook.Attempt      // nil if the task is dropped without a request
	SubscriptionAtAttempt *webhook.Subscription // as it was at the attempt
	Policy                *webhook.Policy
	DataRevision          int64 // of the workspace when the data was authorized
	EventID               uuid.UUID
	EventType             string
	RetryAfter            time.Duration
	EndedAt               time.Time
	BlockedUntil          time.Time // before a failed attempt: until when this node could not send to the subscription

	// NextDueAt is set by recording: when the subscription's queue must be read again.
	NextDueAt time.Time
}

func (r *Result) isSuccess() bool { return r.Attempt != nil && r.Attempt.Succeeded() }

// isSimpleSuccess reports whether the result affects only its own delivery. It is then recorded without reading its
// task or locking its workspace.
func (r *Result) isSimpleSuccess() bool { return r.isSuccess() && !r.IsManual() && r.OrderingKey == "" }

// Options holds a recorder's dependencies.
type Options struct {
	Store    *store.Store
	Leases   lease.Coordinator
	Uptime   *uptime.Tracker
	Clock    *clock.Clock
	Log      *slog.Logger
	Batching Batching
}

// Recorder is safe for concurrent use.
type Recorder struct {
	Options
	hasResults, flushNow clock.Signal

	// Only the goroutine of Run uses these.
	lastAttemptID   int64
	hasReleasedHead bool // the last batch made the next task of an ordering key due

	mu      sync.Mutex
	pending []*Result
}

// New returns a recorder, which writes nothing until Run is called.
func New(options Options) *Recorder {
	return &Recorder{Options: options, hasResults: clock.NewSignal(), flushNow: clock.NewSignal()}
}

// Add queues a result. It never blocks.
func (r *Recorder) Add(result *Result) {
	isUrgent := !result.isSimpleSuccess()
	r.mu.Lock()
	r.pending = append(r.pending, result)
	count := len(r.pending)
	r.mu.Unlock()
	if count == 1 {
		r.hasResults.Notify()
	}
	if isUrgent || count == r.Batching.MaxSize {
		r.flushNow.Notify()
	}
}

// Run records until ctx is done and nothing is pending. It passes each batch to onRecorded, with NextDueAt set.
func (r *Recorder) Run(ctx context.Context, onRecorded func([]*Result)) {
	writeCtx, cancelWrites := context.WithCancel(context.WithoutCancel(ctx))
	defer cancelWrites()
	context.AfterFunc(ctx, func() { time.AfterFunc(shutdownFlushTimeout, cancelWrites) })
	for isLastFlush := false; !isLastFlush; {
		select {
		case <-r.hasResults:
		case <-ctx.Done():
			isLastFlush = true
		}
		r.mu.Lock()
		results := r.pending
		r.pending = nil
		r.mu.Unlock()
		delay := r.Batching.MaxDelay
		if len(results) < smallBatchSize {
			delay = smallBatchDelay
		}
		for batch := range slices.Chunk(results, r.Batching.MaxSize) {
			r.recordBatch(writeCtx, batch, onRecorded)
		}
		if !r.hasReleasedHead { // otherwise an ordering key is probably waiting for the next batch too
			clock.Sleep(ctx, minBatchDelay)
		}
		select {
		case <-time.After(delay):
		case <-r.flushNow:
		case <-ctx.Done():
		}
	}
}

func (r *Recorder) recordBatch(ctx context.Context, results []*Result, onRecorded func([]*Result)) {
	write := func(tx *store.Tx) error { return r.writeResults(tx, results) }
	err := r.Store.Write(ctx, write)
	for errors.Is(err, store.ErrUnavailable) && clock.Sleep(ctx, writeRetryDelay) {
		r.Log.Warn("cannot record attempts; retrying", "error", err)
		err = r.Store.Write(ctx, write)
	}
	if err != nil && len(results) > 1 && ctx.Err() == nil {
		for i := range results { // so that one rejected result fails alone
			r.recordBatch(ctx, results[i:i+1], onRecorded)
		}
		return
	}
	if err != nil {
		r.Log.Error("attempts were not recorded and will be repeated", "attempts", len(results), "error", err)
		setNextDueAt(results, r.Clock.Now().Add(rejectedResultDelay))
	}
	onRecorded(results)
}

func setNextDueAt(results []*Result, dueAt time.Time) {
	for _, result := range results {
		result.NextDueAt = dueAt
	}
}
