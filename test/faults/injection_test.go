//go:build linux

package faults_test

import (
	"math/rand/v2"
	"net/http"
	"slices"
	"syscall"
	"time"

	"github.com/recado-dev/recado/internal/clock"
	"github.com/recado-dev/recado/internal/engine/lease"
)

// fault is a failure, or a customer action that races with delivery. inject returns when the fault has ended.
type fault struct {
	name   string
	inject func(f *fixture, rng *rand.Rand)
}

// planFaults returns count faults in shuffled rounds, so that even a short run has every type. Scenarios are slow and
// publish many events, so only every third round has them. It creates their workspaces, so call it before any fault.
func (f *fixture) planFaults(rng *rand.Rand, count int) (plan []fault) {
	faultTypes := append(f.listInfrastructureFaults(),
		fault{"receiver hangs", newReceiverFault(modeHang)},
		fault{"receiver resets", newReceiverFault(modeReset)},
		fault{"receiver sends malformed responses", newReceiverFault(modeMalformed)},
		fault{"revoke permissions", revokePermissions},
		fault{"edit a subscription", editSubscription},
		fault{"disable a subscription", disableSubscription},
		fault{"pause a subscription", pauseSubscription},
		fault{"rotate a secret", rotateSecret},
	)
	for roundIndex := 0; len(plan) < count; roundIndex++ {
		round := slices.Clone(faultTypes)
		if roundIndex%3 == 0 {
			round = append(round, f.prepareScenarios(roundIndex)...)
		}
		rng.Shuffle(len(round), func(i, j int) { round[i], round[j] = round[j], round[i] })
		plan = append(plan, round...)
	}
	return plan[:count]
}

// listInfrastructureFaults returns the faults of the nodes, the disk and the database.
func (f *fixture) listInfrastructureFaults() []fault {
	faults := []fault{
		{"kill a node", func(f *fixture, rng *rand.Rand) { pickRandom(rng, f.nodes).terminate(syscall.SIGKILL) }},
		{"stop a node", func(f *fixture, rng *rand.Rand) { pickRandom(rng, f.nodes).terminate(syscall.SIGTERM) }},
		{"freeze a node", freezeNode},
	}
	if f.disk != nil {
		faults = append(faults, fault{"fill the disk", fillDisk})
	}
	if f.postgres != nil {
		faults = append(faults,
			fault{"disconnect the database", func(f *fixture, rng *rand.Rand) {
				pickRandom(rng, f.nodes).disconnect(pickDuration(rng, 2*time.Second))
			}},
			fault{"stall the database", func(f *fixture, rng *rand.Rand) {
				pickRandom(rng, f.nodes).proxy.Stall(pickDuration(rng, 3*time.Second))
			}},
			fault{"crash the database", crashDatabase},
		)
	}
	return faults
}

func (f *fixture) injectFault(injected fault, rng *rand.Rand) {
	injected.inject(f, rng)
	f.checker.increment("faults")
	f.checker.increment("faults: " + injected.name)
}

func (f *fixture) injectInfrastructureFault(rng *rand.Rand) {
	f.injectFault(pickRandom(rng, f.listInfrastructureFaults()), rng)
}

func pickRandom[T any](rng *rand.Rand, from []T) T { return from[rng.IntN(len(from))] }

func pickDuration(rng *rand.Rand, maximum time.Duration) time.Duration {
	return maximum/10 + time.Duration(rng.Int64N(int64(maximum*9/10)))
}

func freezeNode(f *fixture, rng *rand.Rand) {
	duration := pickDuration(rng, 2*time.Second)
	if f.postgres != nil && *faultCount >= 100 && rng.IntN(6) == 0 {
		duration += lease.DefaultTiming.LeaseDuration // long enough for other nodes to acquire its shards
	}
	pickRandom(rng, f.nodes).freeze(duration)
}

func fillDisk(f *fixture, rng *rand.Rand) {
	f.diskFaultMu.Lock()
	defer f.diskFaultMu.Unlock()
	f.checkInjection(f.disk.SetFreeBytes(0))
	time.Sleep(pickDuration(rng, 2*time.Second))
	f.checkInjection(f.disk.RestoreFreeSpace())
}

// crashDatabase stops PostgreSQL without a flush just after a 202, so that event is lost if its commit was not synced.
func crashDatabase(f *fixture, rng *rand.Rand) {
	f.databaseFaultMu.Lock()
	defer f.databaseFaultMu.Unlock()
	f.outboxMu.Lock() // a commit to the outbox would also sync the event's commit
	f.postEvents([]*event{f.checker.newEvent(&event{workspace: pickRandom(rng, f.workspaces), eventType: eventTypes[0]})})
	_ = f.postgres.Crash() // it may have exited already because of a full disk
	f.outboxMu.Unlock()
	err := f.postgres.Start()
	for retries := 0; err != nil && retries < 30 && clock.Sleep(f.t.Context(), time.Second); retries++ {
		err = f.postgres.Start() // crash recovery fails while the disk is full
	}
	f.checkInjection(err)
}

func (f *fixture) checkInjection(err error) {
	if err != nil {
		f.t.Errorf("inject fault: %v", err)
	}
}

func newReceiverFault(mode responseMode) func(*fixture, *rand.Rand) {
	return func(f *fixture, rng *rand.Rand) {
		pickRandom(rng, pickRandom(rng, f.workspaces).subscriptions).useResponseMode(mode, pickDuration(rng, 3*time.Second))
	}
}

// runCustomerAction locks a random workspace, and calls action with one of its subscriptions that may miss events.
func (f *fixture) runCustomerAction(rng *rand.Rand, action func(*workspace, *subscription)) {
	w := pickRandom(rng, f.workspaces)
	w.faultMu.Lock()
	defer w.faultMu.Unlock()
	action(w, pickRandom(rng, w.subscriptions[2:]))
}

func revokePermissions(f *fixture, rng *rand.Rand) {
	f.runCustomerAction(rng, func(w *workspace, _ *subscription) {
		revocation := pickRandom(rng, []M{
			{"active": false}, {"scopes": []string{"webhooks:write"}}, {"restricted_visibility": true},
		})
		f.callAPI(adminHeader, http.MethodPut, w.ownerPath(), revocation, nil)
		w.revocations.recordRevocation(time.Now().Add(f.propagationDelay))
		time.Sleep(f.propagationDelay + time.Second + pickDuration(rng, 3*time.Second))
		w.revocations.recordRestoration()
		f.callAPI(adminHeader, http.MethodPut, w.ownerPath(), allPermissions, nil)
	})
}

func editSubscription(f *fixture, rng *rand.Rand) {
	f.runCustomerAction(rng, func(w *workspace, s *subscription) {
		f.callAPI(w.ownerHeader, http.MethodPatch, s.path, M{
			"url":             s.receiver.URL + pickRandom(rng, []string{"/a", "/b"}),
			"events":          []string{s.eventType, pickRandom(rng, eventTypes)},
			"max_concurrency": pickRandom(rng, []int{8, 64}),
		}, nil)
	})
}

func disableSubscription(f *fixture, rng *rand.Rand) {
	f.runCustomerAction(rng, func(_ *workspace, s *subscription) {
		f.setEnabled(s, false)
		time.Sleep(pickDuration(rng, 2*time.Second))
		f.setEnabled(s, true)
	})
}

// pauseSubscription makes the receiver respond 410, and then resumes. Half of the time it also starts a recovery.
func pauseSubscription(f *fixture, rng *rand.Rand) {
	f.runCustomerAction(rng, func(w *workspace, s *subscription) {
		since := time.Now()
		s.wasStopped.Store(true)
		s.useResponseMode(modeGone, pickDuration(rng, 2*time.Second))
		f.callAPI(w.ownerHeader, http.MethodPost, s.path+"/resume", nil, nil)
		if rng.IntN(2) == 0 {
			// A late 410 may have paused it again.
			f.callAPI(w.ownerHeader, http.MethodPost, s.path+"/recover", M{"since": since}, nil, http.StatusConflict)
		}
	})
}

func rotateSecret(f *fixture, rng *rand.Rand) {
	f.runCustomerAction(rng, func(w *workspace, _ *subscription) {
		s := pickRandom(rng, w.subscriptions)
		var rotated struct{ Data struct{ Secret string } }
		f.callAPI(w.ownerHeader, http.MethodPost, s.path+"/rotate-secret", nil, &rotated)
		s.secrets.add(rotated.Data.Secret, time.Now().Add(f.propagationDelay))
		time.Sleep(pickDuration(rng, time.Second))
		f.callAPI(w.ownerHeader, http.MethodPost, s.path+"/end-rotation", nil, nil)
	})
}
