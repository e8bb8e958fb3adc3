package scheduler

import (
	"slices"
	"testing"
	"time"

	"github.com/recado-dev/recado/internal/webhook"
)

var startTime = time.Date(2027, time.January, 1, 0, 0, 0, 0, time.UTC)

// fixture drives a Scheduler whose subscriptions have an unlimited backlog of due tasks.
type fixture struct {
	*Scheduler
	t             *testing.T
	now           time.Time
	seq           int64
	itemTemplates map[int64]Item // by subscription
	inFlightItems []*Item
}

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	return &fixture{Scheduler: New(DefaultConfig), t: t, now: startTime, itemTemplates: map[int64]Item{}}
}

var defaultLimits = webhook.Limits{Concurrency: webhook.DefaultConcurrency}

func (f *fixture) addSubscription(workspace int64, limits webhook.Limits, size int) int64 {
	subscription := int64(len(f.itemTemplates))
	f.itemTemplates[subscription] = Item{
		Task:   webhook.Task{Workspace: workspace, Subscription: subscription, Generation: 1, Size: size},
		Limits: limits,
	}
	f.NotifyTaskDue(workspace, subscription, f.now, f.now)
	return subscription
}

// runUntilBlocked refills the windows and starts attempts until the scheduler allows no more.
func (f *fixture) runUntilBlocked() {
	f.FireTimers(f.now)
	for {
		if read := f.StartRead(f.now); read != nil {
			items := make([]*Item, read.MaxTasks)
			for i := range items {
				f.seq++
				items[i] = new(f.itemTemplates[read.Subscription])
				items[i].Seq = f.seq
			}
			f.FinishRead(read, items, f.now, f.now)
		} else if item := f.StartAttempt(f.now); item != nil {
			f.inFlightItems = append(f.inFlightItems, item)
		} else {
			return
		}
	}
}

// finishAttempts finishes the in-flight attempts of subscriptions (all, if none is given), then starts new ones.
func (f *fixture) finishAttempts(outcome AttemptOutcome, subscriptions ...int64) (finishedCount int) {
	f.inFlightItems = slices.DeleteFunc(f.inFlightItems, func(item *Item) bool {
		if len(subscriptions) > 0 && !slices.Contains(subscriptions, item.Subscription) {
			return false
		}
		finishedCount++
		f.FinishAttempt(item, outcome, f.now)
		f.ReleaseTask(item, webhook.MaxTime, f.now)
		return true
	})
	f.runUntilBlocked()
	return finishedCount
}

// rampUpConcurrency finishes attempts with Responded until additive increase has reached the maximum concurrency.
func (f *fixture) rampUpConcurrency(subscriptions ...int64) {
	f.runUntilBlocked()
	for range 10 {
		f.finishAttempts(Responded, subscriptions...)
	}
}

func (f *fixture) assertInFlight(subscription int64, expected int) {
	f.t.Helper()
	actual := 0
	for _, item := range f.inFlightItems {
		if item.Subscription == subscription {
			actual++
		}
	}
	if actual != expected {
		f.t.Fatalf("subscription %d has %d attempts in flight, expected %d", subscription, actual, expected)
	}
}

func TestUnresponsiveSubscriptionsDoNotStarveResponsiveOne(t *testing.T) {
	f := newFixture(t)
	for workspace := range int64(1000) {
		f.addSubscription(workspace, defaultLimits, 1000)
	}
	f.runUntilBlocked()
	for round := range int64(3) { // before their first timeouts, and after
		responsive := f.addSubscription(1000+round, defaultLimits, 1000)
		f.rampUpConcurrency(responsive)
		f.assertInFlight(responsive, defaultLimits.Concurrency)
		f.finishAttempts(TimedOut)
	}
}

func TestReservedSlotsAdmitNewSubscriptionWhenNodeIsSaturated(t *testing.T) {
	f := newFixture(t)
	for workspace := range int64(100) {
		f.addSubscription(workspace, defaultLimits, 1000)
	}
	f.rampUpConcurrency()
	newSubscription := f.addSubscription(100, defaultLimits, 1000)
	f.rampUpConcurrency(newSubscription)
	f.assertInFlight(newSubscription, 1)
}

func TestWorkspaceQuotaIsTwoThirdsOfSlots(t *testing.T) {
	f := newFixture(t)
	for range 20 {
		f.addSubscription(1, webhook.Limits{Concurrency: 1000}, 1000)
	}
	f.rampUpConcurrency()
	if used, quota := f.InFlightCount(), 2*DefaultConfig.MaxSlots/3; used < quota || used > quota+1 {
		t.Fatalf("the workspace has %d slots, expected %d", used, quota)
	}
	other := f.addSubscription(2, defaultLimits, 1000)
	f.rampUpConcurrency(other)
	f.assertInFlight(other, defaultLimits.Concurrency)
}

func TestRoundRobinIsByWorkspaceBeforeSubscription(t *testing.T) {
	f := newFixture(t)
	for range 50 {
		f.addSubscription(1, defaultLimits, 1000)
	}
	f.addSubscription(2, defaultLimits, 1000)
	f.runUntilBlocked()
	for i, item := range f.inFlightItems[:2*initialConcurrency] {
		if expected := int64(1 + i%2); item.Workspace != expected {
			t.Fatalf("start %d went to workspace %d, expected %d", i, item.Workspace, expected)
		}
	}
}

func TestLargeEventsInFlightAreBoundedInBytes(t *testing.T) {
	f := newFixture(t)
	for workspace := range int64(100) {
		f.addSubscription(workspace, defaultLimits, 1<<20)
	}
	f.rampUpConcurrency()
	maxCount := DefaultConfig.MaxSlots * bytesPerSlot >> 20
	if actual := len(f.inFlightItems); actual > maxCount || actual < maxCount/2 {
		t.Fatalf("%d events of 1 MiB are in flight, expected between %d and %d", actual, maxCount/2, maxCount)
	}
}

func TestConcurrencyLimitHalvesOncePerTimeoutBurst(t *testing.T) {
	f := newFixture(t)
	subscription := f.addSubscription(1, defaultLimits, 1000)
	f.runUntilBlocked()
	f.assertInFlight(subscription, initialConcurrency)
	f.rampUpConcurrency()
	for _, expected := range []int{32, 16, 8, 4, 2, 1, 1} {
		f.finishAttempts(TimedOut)
		f.assertInFlight(subscription, expected)
	}
	f.rampUpConcurrency()
	f.assertInFlight(subscription, defaultLimits.Concurrency)
}

// countAttemptsDuring finishes each attempt immediately with outcome for duration, and returns the attempt count.
// Timers fire timerDelay late.
func (f *fixture) countAttemptsDuring(duration, timerDelay time.Duration, outcome AttemptOutcome) int {
	attemptCount := 0
	for end := f.now.Add(duration); f.now.Before(end); f.now = f.NextTimerAt().Add(timerDelay) {
		f.runUntilBlocked()
		for len(f.inFlightItems) > 0 {
			attemptCount += f.finishAttempts(outcome)
		}
	}
	return attemptCount
}

func TestOverloadBackoffAllowsTwoAttemptsPerSecondUntilRecovery(t *testing.T) {
	f := newFixture(t)
	subscription := f.addSubscription(1, defaultLimits, 1000)
	f.rampUpConcurrency()
	f.countAttemptsDuring(2*time.Second, 0, Overloaded)
	if actual := f.countAttemptsDuring(10*time.Second, 0, Overloaded); actual != 20 {
		t.Fatalf("%d attempts in 10 s, expected 20", actual)
	}
	for range 5 {
		f.now = f.now.Add(maxBackoff)
		f.rampUpConcurrency()
	}
	f.assertInFlight(subscription, defaultLimits.Concurrency)
}

func TestRateLimitToleratesLateTimersAndAllowsNoBurstAfterIdle(t *testing.T) {
	f := newFixture(t)
	f.addSubscription(1, webhook.Limits{Rate: 200, Concurrency: 64}, 1000)
	for range 2 {
		if actual := f.countAttemptsDuring(10*time.Second, 3*time.Millisecond, Responded); actual != 2000 {
			t.Fatalf("%d attempts in 10 s at a rate limit of 200/s, expected 2000", actual)
		}
		f.now = f.now.Add(time.Hour)
	}
}
