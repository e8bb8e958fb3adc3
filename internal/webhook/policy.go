package webhook

import (
	"net/http"
	"strconv"
	"strings"
	"time"
)

// The built-in policies.
const (
	PolicyStandard = "standard"
	PolicyQuick    = "quick"
	PolicyPatient  = "patient"
)

// MaxRetryAfter is the longest that a Retry-After header delays a subscription.
const MaxRetryAfter = time.Hour

// MaxTimeout is the longest timeout that a policy may have.
const MaxTimeout = time.Minute

// Policy says how deliveries are retried and when a subscription is paused. A zero threshold is never reached.
type Policy struct {
	Name                       string
	Timeout                    time.Duration
	Delays                     []time.Duration
	Jitter                     float64
	PauseAfterFailedDeliveries int
	PauseAfterFailedAttempts   int
	PauseAfterFailing          time.Duration
	PauseMinFailedEvents       int // distinct events that must have failed before PauseAfterFailing applies
	PauseGrace                 time.Duration
	PauseOnGone                bool
	WarnAfterFailing           time.Duration
}

// BuiltInPolicies returns the policies that exist without being stored, by name.
func BuiltInPolicies() map[string]*Policy {
	const s, m, h = time.Second, time.Minute, time.Hour
	return map[string]*Policy{
		PolicyStandard: {
			Name: PolicyStandard, Timeout: 10 * s, Jitter: 0.1, WarnAfterFailing: 30 * m,
			Delays: []time.Duration{
				5 * s, 10 * s, 20 * s, 40 * s, 80 * s, 5 * m, 30 * m, 2 * h, 6 * h, 12 * h, 24 * h,
			},
			PauseAfterFailedDeliveries: 20, PauseAfterFailing: 24 * h, PauseMinFailedEvents: 3, PauseOnGone: true,
		},
		PolicyQuick: {
			Name: PolicyQuick, Timeout: 10 * s, Jitter: 0.1, WarnAfterFailing: 30 * m,
			Delays:                     []time.Duration{5 * s, 10 * s, 20 * s, 40 * s},
			PauseAfterFailedDeliveries: 20, PauseAfterFailing: 24 * h, PauseMinFailedEvents: 1,
		},
		PolicyPatient: {
			Name: PolicyPatient, Timeout: 5 * s, Jitter: 0.1, WarnAfterFailing: 30 * m,
			Delays:                   []time.Duration{m, 5 * m, 30 * m, 2 * h, 6 * h, 12 * h, 24 * h},
			PauseAfterFailedAttempts: 20, PauseMinFailedEvents: 3, PauseGrace: m,
		},
	}
}

// MaxDelay returns an upper bound of the delay before a retry.
func (p *Policy) MaxDelay() time.Duration {
	longest := MaxRetryAfter
	for _, delay := range p.Delays {
		longest = max(longest, delay+time.Duration(float64(delay)*p.Jitter))
	}
	return longest
}

// ParseRetryAfter returns the delay that a response requests, up to MaxRetryAfter. A malformed header gives 0.
func ParseRetryAfter(status int, header string, now time.Time) time.Duration {
	if status != http.StatusTooManyRequests && status != http.StatusServiceUnavailable {
		return 0
	}
	if date, err := http.ParseTime(header); err == nil {
		return min(max(date.Sub(now), 0), MaxRetryAfter)
	}
	// ParseUint gives 0 for a non-number, and its maximum on overflow.
	seconds, _ := strconv.ParseUint(strings.TrimSpace(header), 10, 31)
	return min(time.Duration(seconds)*time.Second, MaxRetryAfter)
}
