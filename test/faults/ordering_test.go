//go:build linux

package faults_test

import (
	"cmp"
	"slices"
	"time"
)

// checkOrder compares a subscription's requests with the order of the feed. Once the receiver has accepted an event,
// no earlier event of its key may be accepted for the first time, and no attempt of one may start. That allows a
// duplicate of a key's last event, and the late request that a frozen node had already started.
func (c *checker) checkOrder(s *subscription) {
	c.mu.Lock()
	defer c.mu.Unlock()
	var accepted []*event
	for e, state := range s.states {
		if !state.acceptedAt.IsZero() && e.feedIndex > 0 && !e.missedByFeed {
			accepted = append(accepted, e)
		}
	}
	slices.SortFunc(accepted, func(a, b *event) int { return cmp.Compare(b.feedIndex, a.feedIndex) })
	successors := map[string]*event{} // by key: of the later events, the one that was accepted first
	for _, e := range accepted {
		successor := successors[e.orderingKey]
		if successor != nil {
			c.checkOrderOfPair(s, e, successor)
		}
		if successor == nil || s.states[e].acceptedAt.Before(s.states[successor].acceptedAt) {
			successors[e.orderingKey] = e
		}
	}
}

func (c *checker) checkOrderOfPair(s *subscription, earlier, later *event) {
	state, laterAcceptedAt := s.states[earlier], s.states[later].acceptedAt
	// A gap in the feed can hide the second copy of an outbox row. lastStartedAt is rounded down to the second.
	mayBeStoredTwice := earlier.storedTwice ||
		earlier.byOutbox && s.workspace.feedHasGap && earlier.isPastRetention(state.lastStartedAt.Add(time.Second))
	mayHaveExpired := !state.cannotExpire && earlier.isPastRetention(laterAcceptedAt)
	switch {
	case !state.acceptedAt.After(laterAcceptedAt) && !state.lastStartedAt.After(laterAcceptedAt):
		c.counters["ordered deliveries checked"]++
	case mayHaveExpired || mayBeStoredTwice:
		c.counters["ordered deliveries out of order after a retention period"]++
	default:
		c.addViolationLocked("the events of an ordering key are sent in order",
			"key %s of %s: event %d (accepted at %s, last started at %s) follows event %d (accepted at %s)",
			earlier.orderingKey, s.workspace.id, earlier.number, formatTime(state.acceptedAt),
			formatTime(state.lastStartedAt), later.number, formatTime(laterAcceptedAt))
	}
}

// newBlockedKeyCheck returns a poll that finds a key whose first pending delivery is held. Expiry would otherwise
// hide that. A listing is not a snapshot, so two consecutive ones must show it; a recovery holds keys intentionally.
func (f *fixture) newBlockedKeyCheck(s *subscription) (poll func()) {
	var previous map[delivery]bool
	return func() {
		if s.wasRecovered.Load() {
			return
		}
		heldHeads, seenKeys := map[delivery]bool{}, map[string]bool{}
		for _, row := range slices.Backward(f.listDeliveries(s, "status=pending")) {
			e := f.checker.findByID(row.EventID)
			if e == nil {
				break // it may be the head of any key
			}
			if !seenKeys[e.orderingKey] && row.NextAttemptAt.IsZero() {
				heldHeads[row] = true
			}
			if heldHeads[row] && previous[row] && !s.wasRecovered.Load() {
				f.checker.addViolation("the first pending delivery of a key is not held",
					"event %d to %s", e.number, s.path)
			}
			seenKeys[e.orderingKey] = true
		}
		previous = heldHeads
	}
}
