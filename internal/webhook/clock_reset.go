package webhook

import "time"

// ClockReset records that a workspace's acceptance times go backwards after sequence number Seq.
// The clock may have been wrong before or after that, so no event is rewritten until Diagnose determines which.
type ClockReset struct {
	Workspace    int64
	Seq          int64
	PreviousTime time.Time // the acceptance time of event Seq
	ResetAt      time.Time
}

// ResetClock sets AcceptedAt back to now if it is in the future. It returns the record of the reset, or nil.
func (s *WorkspaceState) ResetClock(now time.Time) *ClockReset {
	if !IsInFuture(s.LastAcceptedAt, now) {
		return nil
	}
	reset := &ClockReset{Workspace: s.Workspace, Seq: s.LastSeq, PreviousTime: s.LastAcceptedAt, ResetAt: now}
	s.LastAcceptedAt = now.Truncate(time.Millisecond)
	return reset
}

// ClockFault identifies which side of a ClockReset had the wrong time.
type ClockFault int

// The results of Diagnose.
const (
	ClockFaultUnknown ClockFault = iota
	ClockWasAhead                // before the reset
	ClockWasBehind               // after it
)

// clockConfirmationUptime is how long a clock must run after a reset to be trusted. A clock that is behind for longer
// would let retention delete the events before the reset once it is corrected.
const clockConfirmationUptime = 24 * time.Hour

// Diagnose infers the fault from the clock's behaviour after the reset. A clock that was behind steps forward to
// PreviousTime, which is recorded as downtime. A correct clock accumulates uptime.
func (r *ClockReset) Diagnose(now time.Time, downtimes Downtimes) ClockFault {
	end := EarlierOf(now, r.PreviousTime)
	uptime := end.Sub(r.ResetAt) - downtimes.DurationBetween(r.ResetAt, end)
	switch {
	case uptime >= clockConfirmationUptime:
		return ClockWasAhead
	case !now.Before(r.PreviousTime) && uptime < r.PreviousTime.Sub(r.ResetAt)/2:
		return ClockWasBehind
	default:
		return ClockFaultUnknown
	}
}
