// Package scheduler decides which attempt starts next. It is a pure state machine: it does no I/O, reads no clock and
// takes no lock. The caller executes the attempts and database reads that it returns, and reports their results.
//
// The task queue in the database is the source of truth. The package uses three terms:
//
//   - A window is a subscription's bounded in-memory FIFO buffer of due tasks. Publishing fills it directly while the
//     subscription has no backlog; otherwise database reads refill it.
//   - A task is tracked from when it enters a window until its result has committed. A tracked task never enters the
//
// window     a second time.
//   - A slot is the unit of the node's capacity for attempts in flight. An attempt uses one slot, or several if its
//     event is large.
//
// Attempts start in two-level round-robin order: across workspaces, then across the subscriptions of each. A
// subscription's concurrency is controlled by AIMD, with exponential backoff while its receiver is overloaded.
package scheduler

import (
	"container/heap"
	"container/list"
	"time"

	"github.com/recado-dev/recado/internal/webhook"
)

// Item is a task with the data that is needed to schedule and attempt it.
type Item struct {
	webhook.Task
	Event    *webhook.Event // nil if it exceeded the memory budget; the attempt then reads it
	Limits   webhook.Limits
	Revision int64 // of the workspace when Event and Limits were read
	// NotBefore, if set before FinishAttempt, delays the whole subscription until then.
	NotBefore time.Time

	queue                *subscriptionQueue
	mayTimeOut           bool // its slots count toward the timeout pool
	decreaseCountAtStart int  // queue.decreaseCount when the attempt started
}

// Config sets the resource limits of a Scheduler.
type Config struct {
	MaxSlots             int // maximum slots in use
	MaxUnrecordedResults int // finished attempts with uncommitted results, at which no more attempts start
	MaxTotalWindowItems  int // items in all windows, at which each window's capacity drops to a few items
	MaxTotalWindowBytes  int // maximum bytes of events in all windows
}

// DefaultConfig keeps a node within about 200 MiB for any backlog size.
var DefaultConfig = Config{
	MaxSlots: 4096, MaxUnrecordedResults: 8192, MaxTotalWindowItems: 32768, MaxTotalWindowBytes: 32 << 20,
}

// Scheduler is not safe for concurrent use.
type Scheduler struct {
	config     Config
	workspaces map[int64]*workspaceQueue

	roundRobin         list.List // workspace queues with a ready subscription
	slotWaiters        list.List // subscription queues that wait for free slots on the node
	timeoutPoolWaiters list.List // subscription queues that wait for slots in the timeout pool
	readWaiters        list.List // subscription queues whose window needs a refill
	timers             timerHeap

	usedSlots        int
	timeoutPoolSlots int // the part of usedSlots that is used by attempts that may time out
	inFlightCount    int // attempts, not slots
	unrecordedCount  int
	windowItems      int
	windowBytes      int
}

// workspaceQueue is the scheduling state of one workspace.
type workspaceQueue struct {
	subscriptions map[int64]*subscriptionQueue
	ready         list.List // subscription queues that may start an attempt, in round-robin order
	quotaWaiters  list.List // subscription queues that wait because the workspace has reached its slot quota
	inRoundRobin  bool
	usedSlots     int
}

// New returns a scheduler with no work.
func New(config Config) *Scheduler {
	return &Scheduler{config: config, workspaces: map[int64]*workspaceQueue{}}
}

func (s *Scheduler) getOrCreateQueue(workspace, subscription int64) *subscriptionQueue {
	parent := s.workspaces[workspace]
	if parent == nil {
		parent = &workspaceQueue{subscriptions: map[int64]*subscriptionQueue{}}
		s.workspaces[workspace] = parent
	}
	queue := parent.subscriptions[subscription]
	if queue == nil {
		queue = newSubscriptionQueue(parent, workspace, subscription)
		parent.subscriptions[subscription] = queue
	}
	queue.idle = false
	return queue
}

// NotifyTaskDue reports that the database may have a task of the subscription that becomes due at due.
func (s *Scheduler) NotifyTaskDue(workspace, subscription int64, due, now time.Time) {
	queue := s.getOrCreateQueue(workspace, subscription)
	queue.lowerNextDue(due)
	s.reschedule(queue, now)
}

// SetStoredDelay delays all attempts of a subscription to until, a value read from the database at readAt.
// It shortens the in-memory delay only if that delay was recorded before readAt.
func (s *Scheduler) SetStoredDelay(workspace, subscription int64, until, readAt, now time.Time) {
	queue := s.getOrCreateQueue(workspace, subscription)
	if until.After(queue.delayedUntil) || queue.unrecordedDelayCount == 0 && readAt.After(queue.delayRecordedAt) {
		queue.delayedUntil = until
	}
	s.reschedule(queue, now)
}

// ReleaseTask stops holding a finished item, once its result has committed or if it has no result.
// due is when the result requires another read of the subscription's tasks, or webhook.MaxTime if it requires none.
func (s *Scheduler) ReleaseTask(item *Item, due, now time.Time) {
	queue := item.queue
	s.unrecordedCount--
	if !item.NotBefore.IsZero() {
		queue.unrecordedDelayCount--
		queue.delayRecordedAt = now
	}
	delete(queue.trackedVersions, item.TaskID)
	queue.lowerNextDue(due)
	s.reschedule(queue, now)
}

// ResetWorkspace empties a workspace's windows and invalidates its active reads, after a change that may make them
// stale. If reread is set, the windows are refilled from the database.
func (s *Scheduler) ResetWorkspace(workspace int64, reread bool, now time.Time) {
	parent := s.workspaces[workspace]
	if parent == nil {
		return
	}
	for _, queue := range parent.subscriptions {
		if !reread {
			queue.nextDueAt = webhook.MaxTime
		} else if len(queue.window) > 0 || queue.activeRead != nil {
			queue.lowerNextDue(now)
		}
		for len(queue.window) > 0 {
			delete(queue.trackedVersions, s.popItem(queue).TaskID)
		}
		if queue.activeRead != nil {
			queue.activeRead.invalidated = true
		}
		s.reschedule(queue, now)
	}
}

// ForEachWorkspace calls visit for each workspace with a queue; busy is true if it has a tracked task or an active
// read.
func (s *Scheduler) ForEachWorkspace(visit func(workspace int64, busy bool)) {
	for workspace, parent := range s.workspaces {
		busy := false
		for _, queue := range parent.subscriptions {
			busy = busy || len(queue.trackedVersions) > 0 || queue.activeRead != nil
		}
		visit(workspace, busy)
	}
}

// EvictIdleQueues deletes the queues that have been idle since the previous call.
func (s *Scheduler) EvictIdleQueues(now time.Time) {
	for workspace, parent := range s.workspaces {
		for subscription, queue := range parent.subscriptions {
			empty := len(queue.trackedVersions) == 0 && queue.activeRead == nil && queue.readElement == nil &&
				queue.nextDueAt.Equal(webhook.MaxTime) && !queue.getEarliestStart().After(now)
			if empty && queue.idle {
				delete(parent.subscriptions, subscription)
			}
			queue.idle = empty
		}
		if len(parent.subscriptions) == 0 {
			delete(s.workspaces, workspace)
		}
	}
}

// FireTimers reschedules every subscription whose timer has expired at now.
func (s *Scheduler) FireTimers(now time.Time) {
	for len(s.timers) > 0 && !s.timers[0].wakeAt.After(now) {
		s.reschedule(s.timers[0], now)
	}
}

// NextTimerAt returns when the earliest timer expires, or webhook.MaxTime if none is set.
func (s *Scheduler) NextTimerAt() time.Time {
	if len(s.timers) == 0 {
		return webhook.MaxTime
	}
	return s.timers[0].wakeAt
}

// reschedule updates queue's membership of the wait lists and of readWaiters, and sets its timer to the next time at
// which it can start an attempt or a read.
func (s *Scheduler) reschedule(queue *subscriptionQueue, now time.Time) {
	queue.discardFutureTimes(now)
	wakeAt := webhook.MaxTime
	switch earliestStart := queue.getEarliestStart(); {
	case len(queue.window) == 0 || queue.inFlightCount >= queue.getEffectiveConcurrency():
		queue.removeFromList()
	case earliestStart.After(now):
		queue.removeFromList()
		wakeAt = earliestStart
	case queue.waitList == nil:
		s.markReady(queue)
	}

	needsRefill := queue.activeRead == nil && len(queue.window) <= s.getWindowCapacity(queue)/2
	if due := needsRefill && !queue.nextDueAt.After(now); due && queue.readElement == nil {
		queue.readElement = s.readWaiters.PushBack(queue)
	} else if !due && queue.readElement != nil {
		s.readWaiters.Remove(queue.readElement)
		queue.readElement = nil
	}
	if needsRefill && queue.nextDueAt.After(now) && queue.nextDueAt.Before(wakeAt) {
		wakeAt = queue.nextDueAt
	}
	s.setTimer(queue, wakeAt)
}

func (s *Scheduler) setTimer(queue *subscriptionQueue, at time.Time) {
	if at.Equal(queue.wakeAt) {
		return
	}
	if !queue.wakeAt.Equal(webhook.MaxTime) {
		heap.Remove(&s.timers, queue.timerIndex)
	}
	queue.wakeAt = at
	if !at.Equal(webhook.MaxTime) {
		heap.Push(&s.timers, queue)
	}
}

// timerHeap is a min-heap ordered by wakeAt.
type timerHeap []*subscriptionQueue

func (h timerHeap) Len() int           { return len(h) }
func (h timerHeap) Less(i, j int) bool { return h[i].wakeAt.Before(h[j].wakeAt) }

func (h timerHeap) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].timerIndex, h[j].timerIndex = i, j
}

func (h *timerHeap) Push(value any) {
	queue := value.(*subscriptionQueue) //nolint:forcetypeassert // only subscription queues are pushed
	queue.timerIndex = len(*h)
	*h = append(*h, queue)
}

func (h *timerHeap) Pop() any {
	last := len(*h) - 1
	queue := (*h)[last]
	(*h)[last] = nil
	*h = (*h)[:last]
	return queue
}

func peekFront[T any](elements *list.List) *T {
	if elements.Len() == 0 {
		return nil
	}
	return elements.Front().Value.(*T) //nolint:forcetypeassert // each list holds one type
}
