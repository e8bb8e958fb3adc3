//go:build linux

package faults_test

import (
	"fmt"
	"math/rand/v2"
)

// scenario is a sequence of calls with a known result. It has its own workspace, so no other customer action changes
// that result. It is exposed to the workload's infrastructure faults, and injects one more at its critical step.
type scenario struct {
	name string
	// The fields of its subscriptions, which are assigned eventTypes in order and use manyRetriesPolicy.
	subscriptions []M
	run           func(f *fixture, w *workspace, rng *rand.Rand)
}

// prepareScenarios creates a workspace for each scenario, and returns them as faults.
func (f *fixture) prepareScenarios(roundIndex int) (faults []fault) {
	for i, current := range []scenario{
		{"resume and recover", []M{{}}, resumeUnderTraffic},
		{"resume and recover in order", []M{{"ordered": true}}, resumeUnderTraffic},
		{"recover past the retention", []M{{"rate_limit": 10}, {}}, recoverPastRetention},
		{"disable during a recovery of successes", []M{{}}, disableDuringRecovery},
		{"erase resources", []M{{"rate_limit": 150}}, eraseResources},
	} {
		w := f.createWorkspace(fmt.Sprintf("scenario-%d-%d", roundIndex, i))
		for j, fields := range current.subscriptions {
			fields["policy"] = manyRetriesPolicy
			f.subscribe(w, eventTypes[j], fields)
		}
		faults = append(faults, fault{current.name, func(f *fixture, rng *rand.Rand) {
			stopMonitors := f.startMonitors(w)
			defer stopMonitors()
			current.run(f, w, rng)
			f.auditWorkspace(w)
		}})
	}
	return faults
}

// publishTo publishes count events of the subscription's type. If edit is not nil, it sets each one's other fields.
func (f *fixture) publishTo(s *subscription, count int, byOutbox bool, edit func(e *event, index int)) {
	const maxBatchSize = 250
	for offset := 0; offset < count; offset += maxBatchSize {
		f.publishBatch(min(maxBatchSize, count-offset), byOutbox, func(index int) *event {
			e := &event{workspace: s.workspace, eventType: s.eventType}
			if edit != nil {
				edit(e, offset+index)
			}
			return e
		})
	}
	f.checker.addToCounter("events of scenarios", count)
}
