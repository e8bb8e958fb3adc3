//go:build linux

package faults_test

import (
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
)

// jobBatchSize is how many deliveries a recovery queues in one transaction.
const jobBatchSize = 500

// startRecovery calls sendRequest between two listings, and returns the events that the recovery must deliver: the
// undelivered ones that retention cannot have deleted before it started.
func (f *fixture) startRecovery(s *subscription, sendRequest func()) (covered []*event) {
	s.wasRecovered.Store(true)
	before := f.pollDeliveries(s)
	sendRequest()
	startedBy := time.Now()
	s.workspace.feed.readToEnd() // for the ids of outbox events
	after := f.pollDeliveries(s)

	f.checker.mu.Lock()
	defer f.checker.mu.Unlock()
	for e, state := range s.states {
		_, isListed := after[e]
		wasKept := isListed || !state.acceptedAt.IsZero() || s.getKeptUntil(e).After(startedBy)
		// One that is listed as expired only afterwards may have been pending when the recovery started.
		if before[e].isUndelivered() && wasKept || after[e].SkipReason == "paused" || after[e].SkipReason == "disabled" {
			covered = append(covered, e)
			state.cannotExpire = before[e].SkipReason == "paused"
		}
	}
	return covered
}

// waitForRecovery requires that the covered events arrive.
func (f *fixture) waitForRecovery(s *subscription, covered []*event) {
	const invariant = "a recovery delivers all that it covers"
	isOutstanding := func(e *event) bool { return s.outstanding[e] }
	pausedAgain := false
	f.waitUntil(invariant+": "+s.path, func() bool {
		f.checker.mu.Lock()
		isRunning := slices.ContainsFunc(covered, isOutstanding)
		f.checker.mu.Unlock()
		pausedAgain = !s.neverFails && f.isPaused(s) // a 410 that is recorded late ends the recovery
		return !isRunning || pausedAgain
	})
	if pausedAgain {
		return
	}
	f.checker.mu.Lock()
	defer f.checker.mu.Unlock()
	for _, e := range covered {
		if state := s.states[e]; state.acceptedAt.IsZero() {
			f.checker.addViolationLocked(invariant,
				"event %d of %s, last listed as %q", e.number, s.workspace.id, state.listedAs)
		}
	}
	if len(covered) > jobBatchSize {
		f.checker.counters["recoveries of several batches"]++
	}
}

// resumeUnderTraffic pauses the subscription with a 410, and resumes it with recover while events are published.
func resumeUnderTraffic(f *fixture, w *workspace, rng *rand.Rand) {
	s := w.subscriptions[0]
	f.publishTo(s, 100, false, nil) // some of these are in flight at the pause
	s.wasStopped.Store(true)
	s.responseMode.Store(int32(modeGone))
	triggerCount := 0
	f.waitUntil("a 410 pauses a subscription", func() bool {
		triggerCount++ // a new key, which no earlier delivery blocks
		f.publishTo(s, 1, false, func(e *event, _ int) { e.orderingKey = "trigger-" + strconv.Itoa(triggerCount) })
		return f.isPaused(s)
	})
	s.responseMode.Store(int32(modeAccept))

	// A quarter of the backlog has the default keys, which span all batches. Each other key lies within one batch,
	// and the live events use those of the last, so they are sent out of order unless the recovery holds them.
	const backlogSize, eventsPerKey = 3*jobBatchSize + 200, 4
	setKey := func(e *event, index int) {
		if index%eventsPerKey > 0 {
			e.orderingKey = "backlog-" + strconv.Itoa(index/eventsPerKey)
		}
	}
	f.publishTo(s, backlogSize, false, setKey)
	var faults sync.WaitGroup
	covered := f.startRecovery(s, func() {
		var live sync.WaitGroup
		var resumed atomic.Bool
		for publisher := range 4 {
			live.Go(func() {
				for i, remaining := 0, 25; i < 200 && remaining > 0; i++ {
					backlogIndex := backlogSize - 1 - (publisher*50+i)%200
					f.publishTo(s, 1, publisher == 0, func(e *event, _ int) { setKey(e, backlogIndex) })
					if resumed.Load() {
						remaining--
					}
				}
			})
		}
		f.resumeAndRecover(s)
		resumed.Store(true)
		faults.Go(func() {
			time.Sleep(pickDuration(rng, 200*time.Millisecond))
			f.injectInfrastructureFault(rng)
		})
		live.Wait()
	})
	faults.Wait()
	f.waitForRecovery(s, covered)
}

// recoverPastRetention keeps a recovery unfinished, by a rate limit, until retention has deleted a later event.
func recoverPastRetention(f *fixture, w *workspace, rng *rand.Rand) {
	// A recovery queues up to 2,500 deliveries at once. Only its job protects the others from retention.
	const backlogSize = 5*jobBatchSize + 200
	s, control := w.subscriptions[0], w.subscriptions[1]
	f.setEnabled(s, false)
	f.setEnabled(control, false)
	f.publishTo(s, backlogSize, false, nil)
	f.publishTo(control, 5, false, nil)
	f.setEnabled(s, true)
	var response struct{ Data struct{ Queued int } }
	covered := f.startRecovery(s, func() {
		f.callAPI(w.ownerHeader, http.MethodPost, s.path+"/recover", M{"since": f.checker.startedAt}, &response)
	})
	// A repeated call does not count what the first has delivered. Retention may delete some of what a call counted
	// before its job starts; covered omits those.
	outstanding, _ := f.checker.listOutstanding(s)
	if queued := response.Data.Queued; queued < min(len(outstanding), len(covered)) || queued > backlogSize {
		f.checker.addViolation("a recovery counts what it covers", "queued is %d for %d deliveries", queued, len(covered))
	}
	f.injectInfrastructureFault(rng)
	f.waitUntil("retention deletes what is never recovered", func() bool { return len(f.pollDeliveries(control)) == 0 })
	f.callAPI(w.ownerHeader, http.MethodPatch, s.path, M{"rate_limit": nil}, nil)
	f.waitForRecovery(s, covered)
	f.checker.addToCounter("deliveries of recoveries that outlasted the retention", len(covered))
}

// disableDuringRecovery interrupts a recovery of succeeded deliveries, which must keep the status succeeded.
func disableDuringRecovery(f *fixture, w *workspace, rng *rand.Rand) {
	s, succeeded := w.subscriptions[0], map[string]bool{}
	f.waitUntil("deliveries succeed", func() bool {
		f.publishTo(s, jobBatchSize+200, false, nil)
		f.waitUntil("no delivery stays pending: "+s.path, func() bool {
			return len(f.listDeliveries(s, "status=pending")) == 0
		})
		for _, row := range f.listDeliveries(s, "status=succeeded") {
			succeeded[row.EventID] = true
		}
		return len(succeeded) > 0 // all may have expired while a killed node had the lease
	})
	f.callAPI(w.ownerHeader, http.MethodPatch, s.path, M{"rate_limit": 10}, nil)
	var response struct{ Data struct{ Queued int } }
	request := M{"since": f.checker.startedAt, "statuses": []string{"succeeded"}}
	f.callAPI(w.ownerHeader, http.MethodPost, s.path+"/recover", request, &response)
	f.checker.addToCounter("successes in recoveries that a disable ended", response.Data.Queued)
	var faults sync.WaitGroup
	defer faults.Wait()
	time.Sleep(pickDuration(rng, 300*time.Millisecond))
	faults.Go(func() { f.injectInfrastructureFault(rng) })
	f.setEnabled(s, false)

	// A job rewrites the cancelled tasks in the background. Retention deletes them only after that.
	f.waitUntil("retention deletes the successes", func() bool {
		time.Sleep(*retention / 10)
		isAnyListed := false
		for _, row := range f.listDeliveries(s, "since="+formatTime(f.checker.startedAt)) {
			if succeeded[row.EventID] && row.Status != "succeeded" {
				f.checker.addViolation("a succeeded delivery keeps its status", "%s: %+v", w.id, row)
				delete(succeeded, row.EventID)
			}
			isAnyListed = isAnyListed || succeeded[row.EventID]
		}
		return !isAnyListed
	})
	f.callAPI(w.ownerHeader, http.MethodPatch, s.path, M{"enabled": true, "rate_limit": nil}, nil)
}
