// Package dispatch sends deliveries. It drives the scheduler with real time, loads its tasks, makes each attempt and
// passes the result to the recorder. First attempts, retries, tests and redeliveries all take the path in attempt.go.
package dispatch

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/recado-dev/recado/internal/clock"
	"github.com/recado-dev/recado/internal/engine/configcache"
	"github.com/recado-dev/recado/internal/engine/lease"
	"github.com/recado-dev/recado/internal/engine/recorder"
	"github.com/recado-dev/recado/internal/engine/scheduler"
	"github.com/recado-dev/recado/internal/storage/store"
	"github.com/recado-dev/recado/internal/webhook"
	"github.com/recado-dev/recado/internal/webhook/format"
)

const (
	maxConcurrentReads = 4
	// maxIdleWorkers goroutines are kept between attempts, because growing a new one's stack costs as much as signing.
	maxIdleWorkers = 256
	// errorRetryDelay is the wait after a transient error on this node's side.
	errorRetryDelay = 250 * time.Millisecond
)

// Options holds a dispatcher's dependencies.
type Options struct {
	Store    *store.Store
	Cache    *configcache.Cache
	Leases   lease.Coordinator
	Recorder *recorder.Recorder
	Formats  *format.Registry
	Clock    *clock.Clock
	Log      *slog.Logger
	// ObserveAttempt is called as each attempt ends, with how long after its due time it started.
	ObserveAttempt func(attempt *webhook.Attempt, startDelay time.Duration)
}

// Dispatcher is safe for concurrent use.
type Dispatcher struct {
	Options
	localFailureCount atomic.Int64
	localFailureTimes sync.Map // from a subscription's key to the time of its last local failure

	// workCtx is cancelled to abort the attempts and reads in progress.
	workCtx      context.Context //nolint:containedctx // attempts outlive the calls that start them
	cancelWork   context.CancelFunc
	workers      sync.WaitGroup
	assignments  chan assignment // to idle workers
	timerChanged clock.Signal

	mu              sync.Mutex
	scheduler       *scheduler.Scheduler
	loader          *taskLoader
	nextTickAt      time.Time
	readCount       int
	idleWorkerCount int
	isStopping      bool
}

// assignment is an item with this node's ownership of its shard at the start of the attempt.
type assignment struct {
	*scheduler.Item
	shard shardOwnership
}

// New returns a dispatcher that follows the store's changes. It sends once it acquires shards.
func New(options Options) *Dispatcher {
	d := &Dispatcher{
		Options: options, assignments: make(chan assignment, maxIdleWorkers), timerChanged: clock.NewSignal(),
		scheduler: scheduler.New(scheduler.DefaultConfig), nextTickAt: webhook.MaxTime,
	}
	d.loader = newTaskLoader(d.scheduler)
	d.workCtx, d.cancelWork = context.WithCancel(context.Background())
	options.Store.Watch(func(changes store.Changes) {
		d.updateScheduler(func(now time.Time) { d.loader.applyStates(changes.States, now) })
	})
	return d
}

// Run dispatches until ctx is done. It then starts nothing more, and waits up to shutdownTimeout for the attempts in
// flight. An aborted attempt is not counted. Run returns once the results are recorded.
func (d *Dispatcher) Run(ctx context.Context, shutdownTimeout time.Duration) {
	recorderCtx, stopRecorder := context.WithCancel(context.WithoutCancel(ctx))
	var loops sync.WaitGroup
	loops.Go(func() { d.Recorder.Run(recorderCtx, d.releaseRecorded) })
	loops.Go(func() { d.runScans(ctx) })
	d.runTimers(ctx)

	d.mu.Lock()
	d.isStopping = true
	close(d.assignments)
	d.mu.Unlock()
	deadline := time.AfterFunc(shutdownTimeout, d.cancelWork)
	d.workers.Wait()
	deadline.Stop()
	d.cancelWork()
	stopRecorder()
	loops.Wait()
}

func (d *Dispatcher) runTimers(ctx context.Context) {
	for {
		var nextTickAt time.Time
		d.updateScheduler(func(now time.Time) {
			d.scheduler.FireTimers(now)
			d.nextTickAt = d.scheduler.NextTimerAt()
			nextTickAt = d.nextTickAt
		})
		if !d.Clock.Wait(ctx, nextTickAt, d.timerChanged) {
			return
		}
	}
}

// updateScheduler runs update under the lock, and then starts every attempt and read that the scheduler allows.
func (d *Dispatcher) updateScheduler(update func(now time.Time)) {
	d.mu.Lock()
	defer d.mu.Unlock()
	now := d.Clock.Now()
	update(now)
	if d.isStopping {
		return
	}
	for item := d.scheduler.StartAttempt(now); item != nil; item = d.scheduler.StartAttempt(now) {
		next := assignment{item, d.loader.shards[webhook.ShardOf(item.Workspace)]}
		if d.idleWorkerCount > 0 {
			d.idleWorkerCount--
			d.assignments <- next
		} else {
			d.workers.Go(func() { d.runWorker(next) })
		}
	}
	for ; d.readCount < maxConcurrentReads; d.readCount++ {
		read := d.scheduler.StartRead(now)
		if read == nil {
			break
		}
		d.workers.Go(func() { d.refillWindow(read) })
	}
	if next := d.scheduler.NextTimerAt(); next.Before(d.nextTickAt) {
		d.nextTickAt = next
		d.timerChanged.Notify()
	}
}

func (d *Dispatcher) runWorker(next assignment) {
	for shouldContinue := true; shouldContinue; {
		result, outcome, nextDueAt := d.runAttempt(next)
		item := next.Item
		item.Event = nil // the result may wait for the database, and must not keep the data in memory
		d.updateScheduler(func(now time.Time) {
			d.scheduler.FinishAttempt(item, outcome, now)
			if result == nil {
				d.loader.releaseItem(item, nextDueAt, now)
			}
			shouldContinue = d.idleWorkerCount < maxIdleWorkers
			if shouldContinue {
				d.idleWorkerCount++
			}
		})
		if result != nil {
			d.Recorder.Add(result)
		}
		if shouldContinue {
			next, shouldContinue = <-d.assignments
		}
	}
}

func (d *Dispatcher) releaseRecorded(results []*recorder.Result) {
	d.updateScheduler(func(now time.Time) {
		for _, result := range results {
			d.loader.releaseItem(result.Item, result.NextDueAt, now)
		}
	})
}

// EnqueueTasks implements ingest.TaskSink.
func (d *Dispatcher) EnqueueTasks(
	items []*scheduler.Item, states []*webhook.WorkspaceState, eventCounts map[int64]int64,
) {
	d.updateScheduler(func(now time.Time) { d.loader.enqueueCommitted(items, states, eventCounts, now) })
}

// OnShardAcquired implements [lease.ShardListener].
func (d *Dispatcher) OnShardAcquired(shard int, epoch int64) {
	d.updateScheduler(func(now time.Time) { d.loader.acquireShard(shard, epoch, now) })
}

// OnShardReleased implements [lease.ShardListener].
func (d *Dispatcher) OnShardReleased(shard int) {
	d.updateScheduler(func(now time.Time) { d.loader.releaseShard(shard, now) })
}

// BusyShards implements [lease.ShardListener].
func (d *Dispatcher) BusyShards() (shards [webhook.ShardCount]bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.scheduler.ForEachWorkspace(func(workspace int64, isBusy bool) {
		shard := webhook.ShardOf(workspace)
		shards[shard] = shards[shard] || isBusy
	})
	return shards
}

// reportLocalFailure alerts the operator to an error that keeps a workspace's deliveries waiting.
func (d *Dispatcher) reportLocalFailure(workspace int64, err error) {
	if d.workCtx.Err() == nil {
		d.localFailureCount.Add(1)
		d.Log.Warn("deliveries are waiting", "workspace_key", workspace, "error", err)
	}
}

// LocalFailureCount returns how often a failure on this node's side has prevented an attempt.
func (d *Dispatcher) LocalFailureCount() int64 { return d.localFailureCount.Load() }

// InFlightCount returns how many attempts are waiting for their receiver.
func (d *Dispatcher) InFlightCount() int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.scheduler.InFlightCount()
}
