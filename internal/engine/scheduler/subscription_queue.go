package scheduler

import (
	"container/list"
	"time"

	"github.com/recado-dev/recado/internal/webhook"
)

// AttemptOutcome classifies the result of an attempt for congestion control.
type AttemptOutcome int

// The values of AttemptOutcome.
const (
	NotSent    AttemptOutcome = iota // no request was made
	Responded                        // success or failure before the timeout
	Overloaded                       // 429, 502, 503 or 504
	TimedOut
)

const (
	initialConcurrency = 8
	// Bounds of the exponential backoff between attempts to an overloaded receiver.
	minBackoff, maxBackoff = 5 * time.Millisecond, 500 * time.Millisecond
	// timerSlack is how late a timer may fire without lowering the throughput of a rate-limited subscription.
	timerSlack = 10 * time.Millisecond
)

// subscriptionQueue is the scheduling state of one subscription.
type subscriptionQueue struct {
	parent                  *workspaceQueue
	workspace, subscription int64

	window          []*Item
	windowBytes     int
	trackedVersions map[webhook.TaskID]int64 // the version of each tracked task
	nextDueAt       time.Time                // lower bound on the due times of the stored tasks that are not tracked
	activeRead      *ReadRequest             // nil if no read is in progress
	maxReadSeq      int64                    // the highest sequence number that a read has returned

	limits           webhook.Limits
	limitsRevision   int64
	inFlightCount    int
	concurrencyLimit int            // adjusted by AIMD in applyOutcome
	lastOutcome      AttemptOutcome // of the latest attempt that was sent
	backoff          time.Duration  // minimum interval between starts after an Overloaded outcome
	decreaseCount    int            // multiplicative decreases of concurrencyLimit so far
	lastStart        time.Time

	delayedUntil         time.Time // set by Retry-After or a local failure
	delayRecordedAt      time.Time
	unrecordedDelayCount int

	waitList    *list.List    // the list in which the queue waits to start an attempt, or nil
	listElement *list.Element // in waitList
	readElement *list.Element // in Scheduler.readWaiters
	wakeAt      time.Time
	timerIndex  int
	idle        bool
}

func newSubscriptionQueue(parent *workspaceQueue, workspace, subscription int64) *subscriptionQueue {
	return &subscriptionQueue{
		parent: parent, workspace: workspace, subscription: subscription,
		trackedVersions: map[webhook.TaskID]int64{}, nextDueAt: webhook.MaxTime, wakeAt: webhook.MaxTime,
		concurrencyLimit: initialConcurrency, limits: webhook.Limits{Concurrency: 1},
	}
}

func (q *subscriptionQueue) lowerNextDue(due time.Time) {
	if due.Before(q.nextDueAt) {
		q.nextDueAt = due
	}
}

func (q *subscriptionQueue) getEffectiveConcurrency() int {
	return min(q.concurrencyLimit, q.limits.Concurrency)
}

// isResponsive reports whether the latest attempt that was sent ended before its timeout.
func (q *subscriptionQueue) isResponsive() bool {
	return q.lastOutcome == Responded || q.lastOutcome == Overloaded
}

// getStartInterval returns the minimum time between starts, from the rate limit and the backoff.
func (q *subscriptionQueue) getStartInterval() time.Duration {
	if q.limits.Rate == 0 {
		return q.backoff
	}
	return max(q.backoff, time.Duration(float64(time.Second)/q.limits.Rate))
}

func (q *subscriptionQueue) getEarliestStart() time.Time {
	if interval := q.getStartInterval(); interval > 0 {
		return webhook.LaterOf(q.lastStart.Add(interval), q.delayedUntil)
	}
	return q.delayedUntil
}

// discardFutureTimes resets timestamps from a clock that was ahead, which would stall the subscription.
func (q *subscriptionQueue) discardFutureTimes(now time.Time) {
	if webhook.IsInFuture(q.lastStart, now) {
		q.lastStart = now
	}
	if webhook.IsInFuture(q.delayedUntil, now.Add(webhook.MaxRetryAfter)) {
		q.delayedUntil = time.Time{}
	}
}

// recordStart sets lastStart to the scheduled start if now is within timerSlack of it, so that timer latency does not
// lower the rate. Otherwise it uses now, so that an idle subscription accumulates no burst.
func (q *subscriptionQueue) recordStart(now time.Time) {
	if scheduledStart := q.getEarliestStart(); now.Sub(scheduledStart) <= timerSlack {
		now = scheduledStart
	}
	q.lastStart = now
}

// applyOutcome implements AIMD (additive increase, multiplicative decrease): concurrencyLimit grows by 1 for each
// Responded while the window is not empty, and halves on Overloaded or TimedOut. Overloaded also doubles the backoff.
// Attempts that started before a decrease do not cause another.
func (q *subscriptionQueue) applyOutcome(item *Item, outcome AttemptOutcome) {
	if outcome == NotSent {
		return
	}
	q.lastOutcome = outcome
	switch {
	case outcome == Responded:
		if len(q.window) > 0 && q.concurrencyLimit < q.limits.Concurrency {
			q.concurrencyLimit++
		}
		q.backoff /= 4
		if q.backoff < minBackoff {
			q.backoff = 0
		}
	case item.decreaseCountAtStart == q.decreaseCount:
		q.decreaseCount++
		q.concurrencyLimit = max(1, q.getEffectiveConcurrency()/2)
		if outcome == Overloaded {
			q.backoff = min(max(2*q.backoff, minBackoff), maxBackoff)
		}
	}
}

func (q *subscriptionQueue) moveToList(waitList *list.List) {
	q.removeFromList()
	q.waitList, q.listElement = waitList, waitList.PushBack(q)
}

func (q *subscriptionQueue) removeFromList() {
	if q.waitList != nil {
		q.waitList.Remove(q.listElement)
		q.waitList, q.listElement = nil, nil
	}
}
