//go:build linux

package faults_test

import (
	"cmp"
	"time"

	"github.com/recado-dev/recado/internal/webhook"
)

// deliveryState is the checker's record of one event for one subscription. Its times are bounds that hold however
// slow the machine is: a late observation weakens a check and cannot fail it.
type deliveryState struct {
	acceptedAt    time.Time // when the receiver first responded with a 2xx
	lastStartedAt time.Time // lower bound of the start of its latest attempt
	pendingAt     time.Time // it was still pending at or after this time
	listedAs      string    // "failed" or the skip reason, when it was last listed as undelivered
	cannotExpire  bool      // it was skipped for a pause and then recovered
}

// getState requires checker.mu.
func (s *subscription) getState(e *event) *deliveryState {
	if s.states[e] == nil {
		s.states[e] = &deliveryState{pendingAt: e.createdAt}
	}
	return s.states[e]
}

// getKeptUntil returns the time before which retention must not delete an undelivered delivery. It requires
// checker.mu.
func (s *subscription) getKeptUntil(e *event) time.Time {
	state := s.getState(e)
	undeliveredAt := state.pendingAt
	if state.listedAs == "expired" || s.canOnlyExpire() {
		undeliveredAt = webhook.LaterOf(undeliveredAt, addRetention(e.createdAt))
	}
	return addRetention(undeliveredAt)
}

// canOnlyExpire reports whether expiry is the only valid reason for a delivery not to arrive.
func (s *subscription) canOnlyExpire() bool { return s.neverFails && !s.wasStopped.Load() }

func (c *checker) recordAttempt(e *event, s *subscription, startedAt time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	state := s.getState(e)
	state.lastStartedAt = webhook.LaterOf(state.lastStartedAt, startedAt)
}

func (c *checker) recordAcceptance(e *event, s *subscription) {
	c.mu.Lock()
	defer c.mu.Unlock()
	state := s.getState(e)
	if !state.acceptedAt.IsZero() {
		c.counters["deliveries repeated"]++
		return
	}
	state.acceptedAt = time.Now()
	delete(s.outstanding, e)
	c.counters["deliveries"]++
	if state.listedAs != "" {
		c.counters["deliveries listed as "+state.listedAs+", then recovered"]++
	}
}

// listOutstanding omits the events without an id: those of an outbox may not be stored yet.
func (c *checker) listOutstanding(s *subscription) (events []*event, oldestCreatedAt time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	oldestCreatedAt = time.Now()
	for e := range s.outstanding {
		if e.id != "" {
			events = append(events, e)
			oldestCreatedAt = webhook.EarlierOf(oldestCreatedAt, e.createdAt)
		}
	}
	return events, oldestCreatedAt
}

// recordListing checks the row that a listing had for a delivery, which is the zero value if it had none.
// It reports whether the delivery is still outstanding.
func (c *checker) recordListing(e *event, s *subscription, row delivery, listing interval) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	state := s.getState(e)
	switch {
	case !s.outstanding[e]: // accepted meanwhile
	case row.Status == "":
		c.recordDeletion(e, s, listing.to)
	case row.Status == "pending":
		state.pendingAt = listing.from
	case !row.isUndelivered():
		delete(s.outstanding, e)
		c.addViolationLocked("only an accepted delivery is listed as succeeded",
			"event %d to %s: %+v", e.number, s.path, row)
	default:
		reason := cmp.Or(row.SkipReason, row.Status)
		isValid := reason == "expired" && e.isPastRetention(listing.to) || reason != "expired" && !s.canOnlyExpire()
		if !isValid && reason != state.listedAs {
			c.addViolationLocked("a delivery is failed or skipped only with cause",
				"event %d to %s: %+v", e.number, s.path, row)
		}
		state.listedAs = reason
	}
	return s.outstanding[e]
}

// recordDeletion checks a delivery that never arrived and was deleted by foundAt. It requires checker.mu.
func (c *checker) recordDeletion(e *event, s *subscription, foundAt time.Time) {
	delete(s.outstanding, e)
	listedAs := s.getState(e).listedAs
	if keptUntil := s.getKeptUntil(e); foundAt.Before(keptUntil) {
		c.addViolationLocked("an acknowledged event arrives, or is recoverable for a retention period",
			"event %d (%s) to %s, last listed as %q, was deleted %v early",
			e.number, e.id, s.path, listedAs, keptUntil.Sub(foundAt))
		return
	}
	s.firstDeletionAt = cmp.Or(s.firstDeletionAt, foundAt)
	if listedAs == "" {
		c.counters["deliveries deleted before a monitor could list them as undelivered"]++
	} else {
		c.counters["deliveries listed as "+listedAs+", then deleted by retention"]++
	}
}

// dropUnidentified drops the outbox events that appeared neither in the feed nor in a request. Without an id they
// cannot be found in a listing, so only the check of the feed applies.
func (c *checker) dropUnidentified(s *subscription) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for e := range s.outstanding {
		if e.id == "" {
			delete(s.outstanding, e)
			c.counters["deliveries not checked, because their event's id was never seen"]++
		}
	}
}
