//go:build linux

package faults_test

import (
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/recado-dev/recado/internal/testkit"
	"github.com/recado-dev/recado/internal/webhook"
)

// auditRun runs the final checks, after the last fault has ended.
func (f *fixture) auditRun() {
	f.t.Logf("all faults have ended: %s", f.checker.formatProgress())
	var audits sync.WaitGroup
	for _, w := range f.workspaces {
		audits.Go(func() { f.auditWorkspace(w) })
	}
	audits.Wait()
	expected := *eventCount + f.checker.getCounter("faults: crash the database") +
		f.checker.getCounter("events of scenarios")
	if count := f.checker.getCounter("events"); count != expected {
		f.t.Errorf("%d events were acknowledged, expected %d", count, expected)
	}
}

// auditWorkspace runs after the last publication to w, while its monitors run. Every acknowledged event must arrive,
// after a recovery if necessary, unless the retention rules allowed its deletion.
func (f *fixture) auditWorkspace(w *workspace) {
	f.waitForOutbox(w)
	w.feed.readToEnd()
	f.checker.checkFeedIsComplete(w)
	var audits sync.WaitGroup
	for _, s := range w.subscriptions {
		audits.Go(func() {
			f.drainSubscription(s)
			f.checker.dropUnidentified(s)
			f.checkExpiryWarning(s)
			if s.ordered && s.neverFails {
				f.checker.checkOrder(s)
			}
		})
	}
	audits.Wait()
}

func (f *fixture) waitForOutbox(w *workspace) {
	f.waitUntil("the outbox is drained", func() bool {
		const query = "SELECT count(*) FROM recado_outbox WHERE event LIKE $1"
		var rowCount int
		err := f.outbox.QueryRowContext(f.t.Context(), query, `%"workspace_id":"`+w.id+`"%`).Scan(&rowCount)
		return err == nil && rowCount == 0
	})
}

// drainSubscription recovers what is undelivered until no delivery is outstanding or pending. One recovery may not
// suffice: deliveries continue to expire until the leases of a killed node have expired.
func (f *fixture) drainSubscription(s *subscription) {
	f.waitUntil("no delivery stays pending: "+s.path, func() bool {
		pending := f.listDeliveries(s, "status=pending")
		if slices.ContainsFunc(pending, delivery.followsExpiredHead) {
			f.setEnabled(s, false) // the recovery below then requeues it, which avoids waiting for webhook.MaxTimeout
			f.setEnabled(s, true)
		}
		outstanding := f.pollDeliveries(s)
		for _, row := range outstanding {
			if row.isUndelivered() {
				f.waitForRecovery(s, f.startRecovery(s, func() { f.resumeAndRecover(s) }))
				return false
			}
		}
		return len(pending)+len(outstanding) == 0
	})
}

func (f *fixture) resumeAndRecover(s *subscription) {
	f.callAPI(s.workspace.ownerHeader, http.MethodPost, s.path+"/resume", M{"recover": true}, nil)
}

// waitUntil polls done, and restarts its timeout at each new delivery, since a long run may leave a long backlog. The
// timeout covers a delivery that waits behind an expired one, expires itself, and is kept for another retention period.
func (f *fixture) waitUntil(invariant string, done func() bool) {
	timeout := testkit.WaitTimeout + webhook.MaxTimeout + 2**retention
	for lastCount, deadline := -1, (time.Time{}); !done(); time.Sleep(250 * time.Millisecond) {
		if count := f.checker.getCounter("deliveries"); count > lastCount {
			lastCount = count
			deadline = time.Now().Add(timeout)
		} else if time.Now().After(deadline) {
			f.checker.addViolation(invariant, "nothing has arrived for %v", timeout)
			return
		}
	}
}
