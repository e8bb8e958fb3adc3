package scheduler

import (
	"maps"
	"time"

	"github.com/recado-dev/recado/internal/webhook"
)

const (
	maxWindowItems = 1024
	maxWindowBytes = 4 << 20
)

// getWindowCapacity returns the item limit of queue's window. It is large only if the window will drain quickly.
func (s *Scheduler) getWindowCapacity(queue *subscriptionQueue) int {
	switch {
	case s.windowItems >= s.config.MaxTotalWindowItems:
		return queue.inFlightCount + 2
	case !queue.isResponsive():
		return initialConcurrency
	case queue.getStartInterval() > 0:
		return min(2+int(time.Second/queue.getStartInterval()), maxWindowItems)
	default:
		return min(32*max(queue.getEffectiveConcurrency(), initialConcurrency), maxWindowItems)
	}
}

// getAvailableBytes returns how many more bytes of events queue's window may store.
// Subscriptions that are not responsive share half of the budget.
func (s *Scheduler) getAvailableBytes(queue *subscriptionQueue) int {
	budget := s.config.MaxTotalWindowBytes
	if !queue.isResponsive() {
		budget /= 2
	}
	return min(budget-s.windowBytes, maxWindowBytes-queue.windowBytes)
}

func (s *Scheduler) pushItem(queue *subscriptionQueue, item *Item) {
	if item.Revision >= queue.limitsRevision {
		queue.limits, queue.limitsRevision = item.Limits, item.Revision
	}
	if item.Size > s.getAvailableBytes(queue) {
		item.Event = nil
	}
	item.queue = queue
	queue.trackedVersions[item.TaskID] = item.Version
	queue.window = append(queue.window, item)
	s.updateWindowUsage(queue, item, 1)
}

func (s *Scheduler) popItem(queue *subscriptionQueue) *Item {
	item := queue.window[0]
	queue.window[0] = nil
	queue.window = queue.window[1:]
	s.updateWindowUsage(queue, item, -1)
	return item
}

// updateWindowUsage adds item to the window counters if sign is 1, and subtracts it if sign is -1.
func (s *Scheduler) updateWindowUsage(queue *subscriptionQueue, item *Item, sign int) {
	s.windowItems += sign
	if item.Event != nil {
		s.windowBytes += sign * item.Size
		queue.windowBytes += sign * item.Size
	}
}

// EnqueueTask adds a newly published task to its window. If the subscription has a backlog, the task stays in the
// database until a read returns it in order.
func (s *Scheduler) EnqueueTask(item *Item, now time.Time) {
	queue := s.getOrCreateQueue(item.Workspace, item.Subscription)
	read := queue.activeRead
	if read != nil && !read.invalidated && len(read.bufferedItems) < read.MaxTasks && item.Size <= read.bufferBytesLeft {
		read.bufferedItems = append(read.bufferedItems, item)
		read.bufferBytesLeft -= item.Size
		return
	}
	s.pushOrDeferItem(queue, item, now)
	s.reschedule(queue, now)
}

// pushOrDeferItem appends item to the window, or leaves it for a later read. It ignores a task that is already tracked.
func (s *Scheduler) pushOrDeferItem(queue *subscriptionQueue, item *Item, now time.Time) {
	if _, isTracked := queue.trackedVersions[item.TaskID]; isTracked {
		return
	}
	isBehind := queue.activeRead != nil || !queue.nextDueAt.After(now) || len(queue.window) >= s.getWindowCapacity(queue)
	// If item.Seq <= maxReadSeq, a read may already have returned the task, and it may have been sent since.
	if isBehind || item.Seq <= queue.maxReadSeq || item.DueAt.Equal(webhook.MaxTime) {
		queue.lowerNextDue(now)
		return
	}
	s.pushItem(queue, item)
}

// ReadRequest describes a database read of a subscription's next due tasks. It excludes the tasks that were tracked
// when it started, even if they are released meanwhile, because it may see stale rows for them. Its exported fields may
// be used without the lock that guards the Scheduler.
type ReadRequest struct {
	Workspace, Subscription int64
	TrackedVersions         map[webhook.TaskID]int64 // tasks to exclude, with their tracked versions
	MaxTasks                int                      // maximum number of tasks to load
	MaxEventBytes           int                      // maximum bytes of events to load with them

	queue           *subscriptionQueue
	bufferedItems   []*Item // published during the read; without them a busy subscription could never stop reading
	bufferBytesLeft int     // remaining byte budget of bufferedItems
	invalidated     bool    // set by ResetWorkspace; FinishRead then discards the result
}

// staleRecheckDelay is the delay before rereading a row that changed while its previous version is still tracked.
const staleRecheckDelay = 20 * time.Millisecond

// RowLimit returns how many rows from the head of the database queue SelectDueTasks needs.
func (r *ReadRequest) RowLimit() int { return len(r.TrackedVersions) + r.MaxTasks + 1 }

// SelectDueTasks selects up to MaxTasks due tasks from rows, the head of the database queue in due order.
// nextDue is the earliest due time of the remaining rows.
func (r *ReadRequest) SelectDueTasks(
	rows []*webhook.Task, now time.Time,
) (selected []*webhook.Task, nextDue time.Time) {
	nextDue = webhook.MaxTime
	for _, row := range rows {
		due := row.DueAt
		if version, isTracked := r.TrackedVersions[row.TaskID]; isTracked && version == row.Version {
			continue
		} else if recheckAt := now.Add(staleRecheckDelay); isTracked && due.Before(recheckAt) {
			due = recheckAt
		}
		if !due.After(now) && len(selected) < r.MaxTasks {
			selected = append(selected, row)
		} else if due.Before(nextDue) {
			nextDue = due
		}
	}
	return selected, nextDue
}

// StartRead returns the next database read to execute, or nil.
func (s *Scheduler) StartRead(now time.Time) *ReadRequest {
	queue := peekFront[subscriptionQueue](&s.readWaiters)
	// Backpressure: while many results are unrecorded, more reads would only slow the recorder and fill the windows.
	if queue == nil || s.unrecordedCount > s.config.MaxUnrecordedResults/2 {
		return nil
	}
	queue.activeRead = &ReadRequest{
		Workspace: queue.workspace, Subscription: queue.subscription, TrackedVersions: maps.Clone(queue.trackedVersions),
		MaxTasks: max(1, s.getWindowCapacity(queue)-len(queue.window)), MaxEventBytes: s.getAvailableBytes(queue),
		queue: queue, bufferBytesLeft: maxWindowBytes,
	}
	queue.nextDueAt = webhook.MaxTime
	s.reschedule(queue, now)
	return queue.activeRead
}

// FinishRead adds the items of a read to the window. After a failed read, pass no items and the retry time as nextDue.
func (s *Scheduler) FinishRead(read *ReadRequest, items []*Item, nextDue, now time.Time) {
	queue := read.queue
	queue.activeRead = nil
	if !read.invalidated {
		for _, item := range items {
			s.pushItem(queue, item)
			if !item.IsManual() {
				queue.maxReadSeq = max(queue.maxReadSeq, item.Seq)
			}
		}
		queue.lowerNextDue(nextDue)
		for _, item := range read.bufferedItems {
			s.pushOrDeferItem(queue, item, now)
		}
	}
	s.reschedule(queue, now)
}
