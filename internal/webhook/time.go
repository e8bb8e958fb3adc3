package webhook

import "time"

// ClockTolerance is the maximum skew between the clocks of nodes that is considered normal.
const ClockTolerance = time.Minute

// IsInFuture reports whether t, the stored time of a past action, is more than ClockTolerance after now.
func IsInFuture(t, now time.Time) bool { return t.After(now.Add(ClockTolerance)) }

// LaterOf returns the later of two times.
func LaterOf(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// EarlierOf returns the earlier of two times.
func EarlierOf(a, b time.Time) time.Time {
	if a.Before(b) {
		return a
	}
	return b
}
