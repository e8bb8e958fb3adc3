package ingest

import (
	"context"
	"sync"
	"time"

	"github.com/recado-dev/recado/internal/clock"
)

// Limits on queued requests. A workspace with none queued is admitted even above maxQueuedBytes.
const (
	maxQueuedBytes    = 96 << 20
	maxWorkspaceBytes = 48 << 20
)

// A batch is full at either limit, which bounds how long a request waits behind others.
const (
	maxBatchRows  = 1024
	maxBatchBytes = 4 << 20
)

// maxBatchDelay is how long a group commit waits for more requests when publishers are concurrent.
const maxBatchDelay = 2 * time.Millisecond

// commitRequest holds the events of one publish call, which are committed in the same transaction.
type commitRequest struct {
	candidates []*candidate
	isAtomic   bool // one rejected event rejects all
	// rematchUnderLock is set once the request has been stale twice, so that a workspace whose configuration changes
	// constantly cannot starve a batch or an outbox.
	rematchUnderLock bool
	rowCount         int
	byteCount        int
	done             chan error
}

// commitQueue feeds one writer, round-robin by workspace. A request belongs to the workspace of its first event.
type commitQueue struct {
	ready                  clock.Signal
	concurrentRequestCount int // a decaying maximum; only the writer uses it

	mu           sync.Mutex
	byWorkspace  map[int64]*workspaceQueue
	roundRobin   []*workspaceQueue
	isClosed     bool
	requestCount int
	rowCount     int
	byteCount    int
	minBatchSize int // the requestCount at which the writer is woken
}

type workspaceQueue struct {
	workspace int64
	requests  []*commitRequest
	byteCount int
}

func newCommitQueue() *commitQueue {
	return &commitQueue{ready: clock.NewSignal(), byWorkspace: map[int64]*workspaceQueue{}}
}

func (q *commitQueue) enqueue(r *commitRequest) error {
	workspace := r.candidates[0].event.Workspace
	q.mu.Lock()
	defer q.mu.Unlock()
	pending := q.byWorkspace[workspace]
	switch {
	case q.isClosed:
		return newUnavailableError("The server is shutting down")
	case pending == nil:
		pending = &workspaceQueue{workspace: workspace}
		q.byWorkspace[workspace] = pending
		q.roundRobin = append(q.roundRobin, pending)
	case pending.byteCount+r.byteCount > maxWorkspaceBytes || q.byteCount+r.byteCount > maxQueuedBytes:
		return newUnavailableError("Events are arriving faster than they can be stored; try again")
	}
	pending.requests = append(pending.requests, r)
	pending.byteCount += r.byteCount
	q.updateTotals(r, 1)
	if q.isBatchReady() {
		q.ready.Notify()
	}
	return nil
}

func (q *commitQueue) updateTotals(r *commitRequest, sign int) {
	q.requestCount += sign
	q.rowCount += sign * r.rowCount
	q.byteCount += sign * r.byteCount
}

func (q *commitQueue) isBatchReady() bool {
	return q.requestCount >= q.minBatchSize || q.rowCount >= maxBatchRows || q.byteCount >= maxBatchBytes
}

// waitForBatch blocks until minBatchSize requests or a full batch are queued, timeout fires or ctx is done.
func (q *commitQueue) waitForBatch(ctx context.Context, minBatchSize int, timeout <-chan time.Time) {
	for {
		q.mu.Lock()
		q.minBatchSize = minBatchSize
		isReady := q.isBatchReady()
		q.mu.Unlock()
		if isReady {
			return
		}
		select {
		case <-q.ready:
		case <-timeout:
			return
		case <-ctx.Done():
			return
		}
	}
}

// nextBatch returns the next batch, or nil once ctx is done.
//
// A commit costs as much as twenty events, and on a fast disk few requests arrive during one. So with concurrent
// publishers it waits up to maxBatchDelay for most of them. A single publisher never waits.
func (q *commitQueue) nextBatch(ctx context.Context) []*commitRequest {
	idleSince := time.Now()
	q.waitForBatch(ctx, 1, nil)
	if ctx.Err() != nil {
		return nil
	}
	if time.Since(idleSince) > maxBatchDelay {
		q.concurrentRequestCount = 0
	}
	if minBatchSize := q.concurrentRequestCount * 7 / 8; minBatchSize > 1 {
		q.waitForBatch(ctx, minBatchSize, time.After(maxBatchDelay))
	}
	return q.dequeueBatch()
}

// recordConcurrency updates concurrentRequestCount. It must be called before the batch's callers are unblocked, while
// its requests and the queued ones all come from distinct publishers.
func (q *commitQueue) recordConcurrency(batchSize int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.concurrentRequestCount = max(batchSize+q.requestCount, q.concurrentRequestCount*7/8)
}

// dequeueBatch removes and returns the queued requests, up to a full batch.
func (q *commitQueue) dequeueBatch() (batch []*commitRequest) {
	q.mu.Lock()
	defer q.mu.Unlock()
	var rowCount, byteCount int
	for len(q.roundRobin) > 0 && rowCount < maxBatchRows && byteCount < maxBatchBytes {
		pending := q.roundRobin[0]
		r := pending.requests[0]
		pending.requests[0] = nil
		pending.requests = pending.requests[1:]
		q.roundRobin = q.roundRobin[1:]
		if len(pending.requests) > 0 {
			q.roundRobin = append(q.roundRobin, pending)
		} else {
			delete(q.byWorkspace, pending.workspace)
		}
		pending.byteCount -= r.byteCount
		q.updateTotals(r, -1)
		batch = append(batch, r)
		rowCount += r.rowCount
		byteCount += r.byteCount
	}
	return batch
}

// failAll completes every queued request with err.
func (q *commitQueue) failAll(err error) {
	for batch := q.dequeueBatch(); len(batch) > 0; batch = q.dequeueBatch() {
		for _, r := range batch {
			r.done <- err
		}
	}
}

func (q *commitQueue) close() {
	q.mu.Lock()
	q.isClosed = true
	q.mu.Unlock()
	q.failAll(newUnavailableError("The server is shutting down"))
}
