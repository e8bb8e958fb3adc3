package webhook

import (
	"strings"
	"time"
)

// Attempt is a row of the delivery log: one POST and its result. The request body is not stored, because the event,
// Format and OmissionReason determine it.
type Attempt struct {
	Subscription int64
	// ID is the Unix microsecond of recording, adjusted to be increasing, so one key gives both order and time.
	ID                   int64
	Seq                  int64
	Number               int    // counted from 1
	StatusCode           int    // 0 if there was no response
	Error                string // empty on success; otherwise a value such as "timeout" or "http_500"
	ResponseExcerpt      string
	Latency              time.Duration
	Format               FormatName
	OmissionReason       OmissionReason
	RedeliveredAttemptID int64
	// IsFirstTrySuccess marks a successful first attempt. Outcome.FirstAttemptID refers to such an attempt, so most
	// attempts need no index entry.
	IsFirstTrySuccess bool
	// RedirectLocation is the Location of a 3xx, without its query. Like ResponseExcerpt, it may echo the data.
	RedirectLocation string
}

// NextAttemptID returns an ID for now that is above each of previous, ignoring those from a clock that was ahead.
func NextAttemptID(now time.Time, previous ...int64) int64 {
	id := now.UnixMicro()
	for _, other := range previous {
		if other >= id && !IsInFuture(time.UnixMicro(other), now) {
			id = other + 1
		}
	}
	return id
}

// ErrorTimeout is the Error of an attempt that got no response within its timeout.
const ErrorTimeout = "timeout"

// Succeeded reports whether the receiver responded with a 2xx within the timeout.
func (a *Attempt) Succeeded() bool { return a.Error == "" }

// TimedOut reports whether the attempt, or its connection to one of several addresses, timed out.
func (a *Attempt) TimedOut() bool { return strings.HasPrefix(a.Error, ErrorTimeout) }

// Status returns StatusSucceeded or StatusFailed.
func (a *Attempt) Status() Status {
	if a.Succeeded() {
		return StatusSucceeded
	}
	return StatusFailed
}

// CreatedAt returns when the attempt was recorded.
func (a *Attempt) CreatedAt() time.Time { return time.UnixMicro(a.ID).UTC() }
