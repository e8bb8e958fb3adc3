package webhook

import (
	"slices"
	"time"
)

// Downtime is an interval in which no node was sending. A forward step of the clock is indistinguishable from one.
type Downtime struct {
	Start, End time.Time
}

// Downtimes is a list of disjoint intervals, oldest first.
type Downtimes []Downtime

// DurationBetween returns the total downtime between start and end.
func (d Downtimes) DurationBetween(start, end time.Time) (total time.Duration) {
	for _, downtime := range d {
		total += max(0, EarlierOf(downtime.End, end).Sub(LaterOf(downtime.Start, start)))
	}
	return total
}

// DurationEndingAfter returns the total length of the downtimes that ended after t.
func (d Downtimes) DurationEndingAfter(t time.Time) (total time.Duration) {
	for _, downtime := range d {
		if downtime.End.After(t) {
			total += downtime.End.Sub(downtime.Start)
		}
	}
	return total
}

// SubtractUptime returns the latest time such that the interval from it to now, minus downtime, equals uptime.
func (d Downtimes) SubtractUptime(now time.Time, uptime time.Duration) time.Time {
	start := now.Add(-uptime)
	for _, downtime := range slices.Backward(d) {
		if downtime.End.After(start) && downtime.Start.Before(now) {
			start = start.Add(downtime.Start.Sub(EarlierOf(downtime.End, now)))
		}
	}
	return start
}
