package webhook

import (
	"time"
)

// PauseReason is why a policy paused a subscription.
type PauseReason string

// The reasons for pausing.
const (
	PauseConsecutiveFailures PauseReason = "consecutive_failures"
	PauseFailingDuration     PauseReason = "failing_24h"
	PauseGone                PauseReason = "gone"
)

// Health is the record of a subscription's recent attempts. It is a separate row because every attempt changes it.
// A transaction that changes a subscription's queued tasks must lock it.
type Health struct {
	Subscription          int64
	FailedAttempts        int     // attempts since the last success
	FailedDeliveries      int     // exhausted retry schedules since the last success
	FailedEventSeqs       []int64 // distinct events that failed since then, up to PauseMinFailedEvents
	FailingSince          time.Time
	BlockedDuration       time.Duration // time since then in which local failures prevented attempts
	DelayedUntil          time.Time     // no attempt starts before this
	HasSentFailingWarning bool          // webhook.failing was sent for this failure streak
	HasSentOwnerWarning   bool          // webhook.owner_unavailable was sent for this absence
	LastAttemptID         int64
	LastStatusCode        int
	LastError             string
	ErasureRevision       int64        // the workspace's revision at its last erasure
	CurrentMinute         AttemptStats // the latest minute with attempts, not yet in the roll-ups
}

// AttemptStats aggregates the attempts of one time bucket.
type AttemptStats struct {
	Start      time.Time
	Succeeded  int64
	Failed     int64
	LatencySum time.Duration
	LatencyMax time.Duration
}

// Add merges other into s.
func (s *AttemptStats) Add(other AttemptStats) {
	s.Succeeded += other.Succeeded
	s.Failed += other.Failed
	s.LatencySum += other.LatencySum
	s.LatencyMax = max(s.LatencyMax, other.LatencyMax)
}

// RecordAttempt records an attempt as the latest. If that starts a new minute, it returns the previous minute's stats.
func (h *Health) RecordAttempt(attempt *Attempt) (closed AttemptStats) {
	h.LastAttemptID, h.LastStatusCode, h.LastError = attempt.ID, attempt.StatusCode, attempt.Error
	if minute := attempt.CreatedAt().Truncate(time.Minute); !minute.Equal(h.CurrentMinute.Start) {
		closed, h.CurrentMinute = h.CurrentMinute, AttemptStats{Start: minute}
	}
	stats := AttemptStats{Failed: 1, LatencySum: attempt.Latency, LatencyMax: attempt.Latency}
	if attempt.Succeeded() {
		stats.Succeeded, stats.Failed = 1, 0
	}
	h.CurrentMinute.Add(stats)
	return closed
}

// ResetFailures ends the failure streak, after a success or when sending starts again.
func (h *Health) ResetFailures() {
	h.FailedAttempts, h.FailedDeliveries, h.FailingSince, h.HasSentFailingWarning = 0, 0, time.Time{}, false
	h.FailedEventSeqs, h.BlockedDuration = nil, 0
}

// ExcludeBlockedTime removes from the failure streak the time until blockedUntil in which a delivery was due but this
// node could not send. Call it before RecordAttempt. retry.Decide subtracts the downtime within that time.
func (h *Health) ExcludeBlockedTime(dueAt, blockedUntil time.Time, downtimes Downtimes) {
	since := LaterOf(dueAt, time.UnixMicro(h.LastAttemptID))
	if !h.FailingSince.IsZero() && blockedUntil.After(since) {
		h.BlockedDuration += blockedUntil.Sub(since) - downtimes.DurationBetween(since, blockedUntil)
	}
}

// DelayUntil records a receiver's Retry-After. It never shortens an earlier one, unless a clock that was ahead set it.
func (h *Health) DelayUntil(until, now time.Time) {
	if until.After(h.DelayedUntil) || IsInFuture(h.DelayedUntil, now.Add(MaxRetryAfter)) {
		h.DelayedUntil = until.Add(time.Millisecond).Truncate(time.Millisecond) // storing must not round it down
	}
}

// RecordOwnerAvailability tracks whether attempts find the owner. It returns true for the first one that does not.
func (h *Health) RecordOwnerAvailability(omitted OmissionReason) (shouldNotify bool) {
	switch omitted {
	case OmitOwnerUnavailable:
		shouldNotify, h.HasSentOwnerWarning = !h.HasSentOwnerWarning, true
	case OmitSensitive, OmitErased: // decided before the owner is checked
	default:
		h.HasSentOwnerWarning = false
	}
	return shouldNotify
}
