//go:build linux

// Package faults_test runs the recado binary under random faults, and checks its guarantees against a record of every
// acknowledgement and every received request.
package faults_test

import (
	"flag"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/recado-dev/recado/internal/testkit"
)

var (
	seed       = flag.Uint64("seed", 1, "seed of the events, and of the order, targets and durations of the faults")
	faultCount = flag.Int("faults", 40, "faults on each store")
	eventCount = flag.Int("events", 8000, "events on each store, besides those of the scenarios")
	retention  = flag.Duration("retention", 8*time.Second, "the servers' --retention")
)

// faultInterval is the minimum time between the starts of two faults. Most last longer, so they overlap.
const faultInterval = 500 * time.Millisecond

type M = testkit.M

func TestMain(m *testing.M) { testkit.Main(m) }

func TestPromisesHoldThroughFaults(t *testing.T) {
	t.Parallel()
	constructors := map[string]func(*testing.T) *fixture{"sqlite": newSQLiteFixture, "postgres": newPostgresFixture}
	for name, setUp := range constructors {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := setUp(t)
			defer f.checker.reportResults(t)
			f.startNodes()
			f.createCustomers()
			rng := rand.New(rand.NewPCG(*seed, 0))
			faults := f.planFaults(rng, *faultCount)
			stopMonitors := f.startMonitors(f.workspaces...)
			stopWarningLog := startPolling(feedInterval, f.warnings.feed.readToEnd)
			f.runWorkload(rng, faults)
			f.auditRun()
			stopMonitors()
			stopWarningLog()
			f.shutDown()
		})
	}
}

// runWorkload publishes every event and injects every fault, and returns when all have ended. A fault starts only
// after the previous fault's events were submitted, so none hits an idle server.
func (f *fixture) runWorkload(rng *rand.Rand, faults []fault) {
	var running sync.WaitGroup
	publications := make(chan publication)
	for range publisherCount {
		running.Go(func() {
			for p := range publications {
				f.publish(p)
			}
		})
	}
	for i, injected := range faults {
		faultRNG := rand.New(rand.NewPCG(rng.Uint64(), 0))
		running.Go(func() { f.injectFault(injected, faultRNG) })
		eventsPerFault := *eventCount*(i+1) / *faultCount - *eventCount*i / *faultCount
		planned, startedAt := planPublications(rng, eventsPerFault), time.Now()
		for j, p := range planned {
			publications <- p
			time.Sleep(time.Until(startedAt.Add(faultInterval * time.Duration(j+1) / time.Duration(len(planned)))))
		}
		if (i+1)%50 == 0 {
			f.t.Logf("%d faults started, %s", i+1, f.checker.formatProgress())
		}
	}
	close(publications)
	f.injectFaultsUntilDeletion(rng)
	running.Wait()
}
