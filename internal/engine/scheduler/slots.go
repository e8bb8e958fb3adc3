package scheduler

import (
	"container/list"
	"time"

	"github.com/recado-dev/recado/internal/webhook"
)

// An attempt uses one extra slot for each bytesPerSlot of its event, so slots bound memory as well as sockets.
const bytesPerSlot = 16 << 10

func (s *Scheduler) getSlotCost(item *Item) int {
	return min(1+item.Size/bytesPerSlot, s.getReservedSlots())
}

// getReservedSlots returns the number of slots that are reserved for subscriptions with no attempt in flight.
func (s *Scheduler) getReservedSlots() int { return max(1, s.config.MaxSlots/8) }

// mayTimeOut reports whether the next attempt, which uses cost slots, belongs in the timeout pool: the latest attempt
// timed out, or the receiver has not responded yet and this is not a lone one-slot attempt.
func (q *subscriptionQueue) mayTimeOut(cost int) bool {
	return q.lastOutcome == TimedOut || !q.isResponsive() && (q.inFlightCount > 0 || cost > 1)
}

// selectWaitList returns the list in which queue must wait, or nil if it may start an attempt.
// Three limits prevent starvation:
//
//   - Workspace quota: a workspace uses at most twice the number of free slots.
//   - Timeout pool: attempts that may time out share half of all slots.
//   - Reserve: the last eighth of the slots is only for subscriptions with no attempt in flight.
func (s *Scheduler) selectWaitList(queue *subscriptionQueue) *list.List {
	cost := s.getSlotCost(queue.window[0])
	freeSlots := s.config.MaxSlots - s.usedSlots
	hasEarlierWaiter := func(waitList *list.List) bool {
		return waitList.Len() > 0 && peekFront[subscriptionQueue](waitList) != queue
	}
	mayTimeOut := queue.mayTimeOut(cost)
	switch {
	case queue.parent.usedSlots > 0 && queue.parent.usedSlots >= 2*freeSlots:
		return &queue.parent.quotaWaiters
	case mayTimeOut && (s.timeoutPoolSlots+cost > s.config.MaxSlots/2 ||
		queue.waitList != &s.slotWaiters && hasEarlierWaiter(&s.timeoutPoolWaiters)):
		return &s.timeoutPoolWaiters
	case !mayTimeOut && queue.inFlightCount == 0 && cost == 1 && freeSlots > 0:
		return nil
	case freeSlots-cost < s.getReservedSlots() || hasEarlierWaiter(&s.slotWaiters):
		return &s.slotWaiters
	default:
		return nil
	}
}

func (s *Scheduler) markReady(queue *subscriptionQueue) {
	queue.moveToList(&queue.parent.ready)
	if !queue.parent.inRoundRobin {
		queue.parent.inRoundRobin = true
		s.roundRobin.PushBack(queue.parent)
	}
}

// StartAttempt returns the next item to attempt, or nil. It serves the node-wide wait lists first, then uses
// round-robin across workspaces and across the subscriptions of each.
func (s *Scheduler) StartAttempt(now time.Time) *Item {
	if s.unrecordedCount >= s.config.MaxUnrecordedResults {
		return nil
	}
	for _, waitList := range [...]*list.List{&s.timeoutPoolWaiters, &s.slotWaiters} {
		for waitList.Len() > 0 {
			queue := peekFront[subscriptionQueue](waitList)
			blockedOn := s.selectWaitList(queue)
			if blockedOn == nil {
				return s.startNextItem(queue, now)
			} else if blockedOn == waitList {
				break
			}
			queue.moveToList(blockedOn)
		}
	}
	for s.roundRobin.Len() > 0 {
		parent := peekFront[workspaceQueue](&s.roundRobin)
		queue := peekFront[subscriptionQueue](&parent.ready)
		if queue == nil {
			parent.inRoundRobin = false
			s.roundRobin.Remove(s.roundRobin.Front())
			continue
		}
		s.roundRobin.MoveToBack(s.roundRobin.Front())
		blockedOn := s.selectWaitList(queue)
		if blockedOn == nil {
			return s.startNextItem(queue, now)
		}
		queue.moveToList(blockedOn)
	}
	return nil
}

func (s *Scheduler) startNextItem(queue *subscriptionQueue, now time.Time) *Item {
	item := s.popItem(queue)
	cost := s.getSlotCost(item)
	item.mayTimeOut = queue.mayTimeOut(cost)
	item.decreaseCountAtStart = queue.decreaseCount
	s.addUsedSlots(item, cost)
	queue.inFlightCount++
	s.inFlightCount++
	queue.recordStart(now)
	queue.removeFromList()
	s.reschedule(queue, now)
	s.wakeQuotaWaiters(queue.parent)
	return item
}

// FinishAttempt frees the slots of an attempted item. The task stays tracked until ReleaseTask.
func (s *Scheduler) FinishAttempt(item *Item, outcome AttemptOutcome, now time.Time) {
	queue := item.queue
	s.addUsedSlots(item, -s.getSlotCost(item))
	s.unrecordedCount++
	queue.inFlightCount--
	s.inFlightCount--
	if !item.NotBefore.IsZero() {
		queue.delayedUntil = webhook.LaterOf(queue.delayedUntil, item.NotBefore)
		queue.unrecordedDelayCount++
	}
	wasResponsive := queue.isResponsive()
	queue.applyOutcome(item, outcome)
	if queue.inFlightCount == 0 && outcome != TimedOut || queue.isResponsive() != wasResponsive {
		queue.removeFromList() // the limit that blocked it may no longer apply
	}
	s.wakeQuotaWaiters(queue.parent)
	s.reschedule(queue, now)
}

func (s *Scheduler) addUsedSlots(item *Item, slots int) {
	s.usedSlots += slots
	item.queue.parent.usedSlots += slots
	if item.mayTimeOut {
		s.timeoutPoolSlots += slots
	}
}

// wakeQuotaWaiters marks the first of parent.quotaWaiters ready, or all of them if the workspace uses no slots.
func (s *Scheduler) wakeQuotaWaiters(parent *workspaceQueue) {
	for parent.quotaWaiters.Len() > 0 {
		s.markReady(peekFront[subscriptionQueue](&parent.quotaWaiters))
		if parent.usedSlots > 0 {
			return
		}
	}
}

// InFlightCount returns how many attempts have started and not finished.
func (s *Scheduler) InFlightCount() int { return s.inFlightCount }
