// Package retry decides what follows a failed attempt: a retry with backoff, a failed delivery, a warning or a pause.
package retry

import (
	"net/http"
	"slices"
	"time"

	"github.com/recado-dev/recado/internal/webhook"
)

// Failure is a failed attempt, with everything that decides what follows it.
type Failure struct {
	Policy         *webhook.Policy
	Subscription   *webhook.Subscription // as it is now
	Health         webhook.Health        // before this failure
	Task           *webhook.Task         // as it was attempted
	StatusCode     int
	RetryAfter     time.Duration
	EndedAt        time.Time
	Downtimes      webhook.Downtimes
	JitterFraction float64 // in [0, 1), for jitter
}

// Decision is what a failed attempt leads to.
type Decision struct {
	RetryAt     time.Time           // zero if the task is not retried
	IsExhausted bool                // the retry schedule has ended, which sends delivery.failed
	ShouldWarn  bool                // send webhook.failing
	PauseReason webhook.PauseReason // empty unless the subscription is to be paused
	Health      webhook.Health      // after this failure
}

// Decide is the rule for retrying, failing and pausing. Jitter and Retry-After only ever increase the backoff.
func Decide(f Failure) Decision {
	decision := Decision{Health: f.Health}
	if f.Task.IsManual() {
		return decision // a test or a redelivery is one attempt, and never counts toward a pause
	}
	decision.IsExhausted = f.Task.AttemptCount >= len(f.Policy.Delays)
	if !decision.IsExhausted {
		delay := f.Policy.Delays[f.Task.AttemptCount]
		delay = max(delay+time.Duration(float64(delay)*f.Policy.Jitter*f.JitterFraction), f.RetryAfter)
		// Times are stored to the millisecond, and rounding must not shorten the delay.
		decision.RetryAt = f.EndedAt.Add(delay + time.Millisecond).Truncate(time.Millisecond)
	}
	// If the subscription was paused or disabled during the attempt, its failure counts do not change.
	if f.Subscription.Generation == f.Task.Generation {
		decision.countFailure(f)
		decision.applyThresholds(f)
	}
	return decision
}

func (d *Decision) countFailure(f Failure) {
	health := &d.Health
	health.FailedAttempts++
	if d.IsExhausted {
		health.FailedDeliveries++
	}
	seqs := health.FailedEventSeqs
	if len(seqs) < f.Policy.PauseMinFailedEvents && !slices.Contains(seqs, f.Task.Seq) {
		health.FailedEventSeqs = append(slices.Clip(seqs), f.Task.Seq)
	}
	if health.FailingSince.IsZero() || webhook.IsInFuture(health.FailingSince, f.EndedAt) {
		health.FailingSince, health.BlockedDuration = f.EndedAt, 0
	}
}

// applyThresholds decides whether to pause, or else to warn. Time in which Recado could not send is not failing time.
func (d *Decision) applyThresholds(f Failure) {
	health, policy := &d.Health, f.Policy
	downtime := f.Downtimes.DurationBetween(health.FailingSince, f.EndedAt)
	failingDuration := max(0, f.EndedAt.Sub(health.FailingSince)-downtime-health.BlockedDuration)
	hasTooManyFailures := isThresholdReached(health.FailedDeliveries, policy.PauseAfterFailedDeliveries) ||
		isThresholdReached(health.FailedAttempts, policy.PauseAfterFailedAttempts)
	switch {
	case policy.PauseOnGone && f.StatusCode == http.StatusGone:
		d.PauseReason = webhook.PauseGone
	case hasTooManyFailures && failingDuration >= policy.PauseGrace:
		d.PauseReason = webhook.PauseConsecutiveFailures
	case isThresholdReached(failingDuration, policy.PauseAfterFailing) &&
		len(health.FailedEventSeqs) >= policy.PauseMinFailedEvents:
		d.PauseReason = webhook.PauseFailingDuration
	case !health.HasSentFailingWarning && isThresholdReached(failingDuration, policy.WarnAfterFailing):
		d.ShouldWarn, health.HasSentFailingWarning = true, true
	}
}

func isThresholdReached[T int | time.Duration](value, threshold T) bool {
	return threshold > 0 && value >= threshold
}
