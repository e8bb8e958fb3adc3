//go:build linux

package faults_test

import (
	"encoding/json"
	"math/rand/v2"
	"net/http"
	"path"
	"sync"
	"time"

	"github.com/recado-dev/recado/internal/testkit"
)

// addRetention returns the earliest end of a retention period that starts at t, which the server stores rounded down.
func addRetention(t time.Time) time.Time { return t.Add(*retention - time.Millisecond) }

// injectFaultsUntilDeletion extends the workload until retention has deleted events. With the default flags it
// already has.
func (f *fixture) injectFaultsUntilDeletion(rng *rand.Rand) {
	deadline := time.Now().Add(5*testkit.WaitTimeout + *retention)
	for ; time.Now().Before(deadline); time.Sleep(4 * faultInterval) {
		deletedCount := 0
		for _, w := range f.workspaces {
			deletedCount += f.countExpiredEvents(w)
		}
		if deletedCount > 0 {
			f.checker.addToCounter("events that retention removed from the feed during the faults", deletedCount)
			return
		}
		f.injectInfrastructureFault(rng)
	}
	f.checker.addViolation("retention deletes events", "every feed still starts at its first event")
}

// countExpiredEvents returns how many events precede the start of the feed. If any does, firstCursor must get a 410.
func (f *fixture) countExpiredEvents(w *workspace) int {
	var feed page[envelope]
	f.checker.mu.Lock()
	count := w.feedLength
	f.checker.mu.Unlock()
	f.callAPI(w.auditorHeader, http.MethodGet, "/api/v1/events?limit=1", nil, &feed)
	if len(feed.Data) > 0 {
		w.feed.readToEnd()
		oldest := f.checker.findByID(feed.Data[0].ID)
		if oldest == nil {
			return 0 // it expired in between
		}
		f.checker.mu.Lock()
		count = max(0, oldest.feedIndex-1)
		f.checker.mu.Unlock()
	}
	firstCursorPath := "/api/v1/events?limit=1&cursor=" + w.firstCursor
	status := f.callAPI(w.auditorHeader, http.MethodGet, firstCursorPath, nil, nil, http.StatusGone)
	if count > 0 && status != http.StatusGone {
		f.checker.addViolation("a cursor before a deleted event is a 410",
			"%s: status %d after %d deletions", w.id, status, count)
	}
	return count
}

// warningLog holds the webhook.undelivered_expiring events of the workspace _system. A workspace's own notifications
// expire too, and only a feed reports a gap to its reader.
type warningLog struct {
	feed *feedFollower

	mu             sync.Mutex
	bySubscription map[string]expiryWarning
	hasGap         bool
}

type expiryWarning struct {
	eventID        string
	SubscriptionID string    `json:"subscription_id"`
	Count          int       `json:"count"`
	ExpiresAt      time.Time `json:"expires_at"`
}

func (f *fixture) newWarningLog() *warningLog {
	warnings := &warningLog{bySubscription: map[string]expiryWarning{}}
	warnings.feed = &feedFollower{
		fixture: f, header: f.createMember("_system", "auditor"), query: "&events=webhook.undelivered_expiring",
		onEvent: func(v *envelope, _ time.Time) { warnings.addWarning(f.checker, v) },
		onGap: func() {
			warnings.mu.Lock()
			defer warnings.mu.Unlock()
			warnings.hasGap = true
		},
	}
	warnings.feed.readToEnd()
	return warnings
}

func (w *warningLog) addWarning(c *checker, v *envelope) {
	warning := expiryWarning{eventID: v.ID}
	if err := json.Unmarshal(v.Data, &warning); err != nil || warning.Count == 0 || !warning.ExpiresAt.After(v.CreatedAt) {
		c.addViolation("an expiry warning gives a count and a later date", "created at %v: %s", v.CreatedAt, v.Data)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if earlier, exists := w.bySubscription[warning.SubscriptionID]; exists && earlier.eventID != v.ID {
		c.addViolation("a subscription gets at most one expiry warning a week", "%+v, then %+v", earlier, warning)
	}
	w.bySubscription[warning.SubscriptionID] = warning
}

// checkExpiryWarning requires a warning, with an expires_at before the deletion, if retention deleted undelivered
// deliveries of s.
func (f *fixture) checkExpiryWarning(s *subscription) {
	const invariant = "a warning precedes the deletion of undelivered deliveries"
	f.checker.mu.Lock()
	deletedAt := s.firstDeletionAt
	f.checker.mu.Unlock()
	if deletedAt.IsZero() {
		return
	}
	// A stored warning reaches the feed only once a node has the notifier's lease.
	f.waitUntil(invariant+": "+s.path, func() bool {
		f.warnings.mu.Lock()
		defer f.warnings.mu.Unlock()
		warning, exists := f.warnings.bySubscription[path.Base(s.path)]
		switch {
		case exists && warning.ExpiresAt.After(deletedAt):
			f.checker.addViolation(invariant, "%s: deleted by %v, but expires_at is %v", s.path, deletedAt, warning.ExpiresAt)
		case exists:
			f.checker.increment("expiry warnings checked")
		case f.warnings.hasGap:
			f.checker.increment("expiry warnings that may have left the feed before they were read")
		}
		return exists || f.warnings.hasGap
	})
}
