package retry_test

import (
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/recado-dev/recado/internal/webhook"
	"github.com/recado-dev/recado/internal/webhook/retry"
)

var noon = time.Date(2026, time.March, 2, 12, 0, 0, 0, time.UTC)

// newFailure returns a 500 on the first attempt of event 3, for a healthy subscription.
func newFailure(policyName string) retry.Failure {
	return retry.Failure{
		Policy: webhook.BuiltInPolicies()[policyName], Subscription: &webhook.Subscription{Generation: 1},
		Task:       &webhook.Task{TaskID: webhook.TaskID{Seq: 3}, Generation: 1},
		StatusCode: http.StatusInternalServerError, EndedAt: noon,
	}
}

func TestDecideIncreasesBackoffOnlyByJitterAndRetryAfter(t *testing.T) {
	for _, test := range []struct {
		retryAfter string
		random     float64
		expected   time.Duration
	}{
		{"", 0, 10 * time.Second},
		{"", 0.5, 12500 * time.Millisecond},
		{"11", 0.5, 12500 * time.Millisecond},
		{" 60 ", 0.5, time.Minute},
		{"-60", 0, 10 * time.Second},
		{"99999999999999999999999", 0, time.Hour},
		{noon.Add(time.Minute).Format(http.TimeFormat), 0, time.Minute},
		{noon.Add(-time.Minute).Format(http.TimeFormat), 0, 10 * time.Second},
	} {
		failure := newFailure("standard")
		failure.Policy = &webhook.Policy{Delays: []time.Duration{time.Second, 10 * time.Second}, Jitter: 0.5}
		failure.Task.AttemptCount, failure.JitterFraction = 1, test.random
		failure.RetryAfter = webhook.ParseRetryAfter(http.StatusTooManyRequests, test.retryAfter, noon)
		// The extra millisecond is the rounding up.
		if actual := retry.Decide(failure).RetryAt.Sub(noon); actual != test.expected+time.Millisecond {
			t.Errorf("%+v: delay = %v", test, actual)
		}
	}
}

func TestDecidePausesExactlyAtThresholds(t *testing.T) {
	const day = 24 * time.Hour
	for _, test := range []struct {
		policy               string
		attempts, deliveries int // failed before this one
		failingDuration      time.Duration
		status               int
		isLastAttempt        bool
		expected             webhook.PauseReason
	}{
		{"standard", 999, 18, day - 1, 500, true, ""},
		{"standard", 999, 19, day - 1, 500, false, ""},
		{"standard", 0, 19, 0, 500, true, "consecutive_failures"},
		{"standard", 1, 0, day, 500, false, "failing_24h"},
		{"standard", 0, 0, 0, 410, false, "gone"},
		{"quick", 0, 0, 0, 410, false, ""},
		{"patient", 18, 18, 365 * day, 410, true, ""},
		{"patient", 999, 0, time.Minute - 1, 500, false, ""},
		{"patient", 19, 0, time.Minute, 500, false, "consecutive_failures"},
	} {
		failure := newFailure(test.policy)
		failure.StatusCode = test.status
		failure.Health = webhook.Health{
			FailedAttempts: test.attempts, FailedDeliveries: test.deliveries,
			FailingSince: noon.Add(-test.failingDuration), FailedEventSeqs: []int64{1, 2},
		}
		if test.isLastAttempt {
			failure.Task.AttemptCount = len(failure.Policy.Delays)
		}
		decision := retry.Decide(failure)
		if decision.PauseReason != test.expected || decision.IsExhausted != test.isLastAttempt {
			t.Errorf("%+v: decision = %+v", test, decision)
		}
	}
}

func TestDecideHandlesEachKindOfFailure(t *testing.T) {
	dayAgo := noon.Add(-24 * time.Hour)
	type outcome struct {
		isRetried, isExhausted, shouldWarn, isPaused bool
		failedAttempts                               int
	}
	for name, test := range map[string]struct {
		modify   func(*retry.Failure)
		expected outcome
	}{
		"three events failing for a day": {
			func(*retry.Failure) {}, outcome{isRetried: true, isPaused: true, failedAttempts: 6},
		},
		"only two distinct events": {
			func(f *retry.Failure) { f.Task.Seq = 2 }, outcome{isRetried: true, shouldWarn: true, failedAttempts: 6},
		},
		"downtime in the streak": {
			func(f *retry.Failure) {
				f.Downtimes = webhook.Downtimes{{Start: dayAgo, End: noon.Add(-time.Minute)}}
			},
			outcome{isRetried: true, failedAttempts: 6},
		},
		"local failures in the streak": {
			func(f *retry.Failure) { f.Health.BlockedDuration = time.Second },
			outcome{isRetried: true, shouldWarn: true, failedAttempts: 6},
		},
		"a streak dated by a clock that was ahead": {
			func(f *retry.Failure) { f.EndedAt = dayAgo.Add(-time.Hour) }, outcome{isRetried: true, failedAttempts: 6},
		},
		"Retry-After on the last attempt": {
			func(f *retry.Failure) { f.Task.AttemptCount, f.RetryAfter = len(f.Policy.Delays), time.Hour },
			outcome{isExhausted: true, isPaused: true, failedAttempts: 6},
		},
		"a test or a redelivery": {
			func(f *retry.Failure) { f.Task.Generation, f.StatusCode = webhook.ManualGeneration, http.StatusGone },
			outcome{failedAttempts: 5},
		},
		"stopped during the attempt": {
			func(f *retry.Failure) { f.Subscription.Generation, f.StatusCode = 2, http.StatusGone },
			outcome{isRetried: true, failedAttempts: 5},
		},
	} {
		failure := newFailure("standard")
		failure.Health = webhook.Health{FailedAttempts: 5, FailingSince: dayAgo, FailedEventSeqs: []int64{1, 2}}
		test.modify(&failure)
		d := retry.Decide(failure)
		actual := outcome{!d.RetryAt.IsZero(), d.IsExhausted, d.ShouldWarn, d.PauseReason != "", d.Health.FailedAttempts}
		if actual != test.expected {
			t.Errorf("%s: %+v, expected %+v", name, actual, test.expected)
		}
	}
}

func TestDecideWarnsOncePerFailureStreak(t *testing.T) {
	failure := newFailure("standard")
	for streak := range 2 {
		var warnings []bool
		for _, elapsed := range []time.Duration{0, 29 * time.Minute, 30 * time.Minute, time.Hour} {
			failure.EndedAt = noon.AddDate(0, 0, 2*streak).Add(elapsed)
			decision := retry.Decide(failure)
			failure.Health, warnings = decision.Health, append(warnings, decision.ShouldWarn)
		}
		if !slices.Equal(warnings, []bool{false, false, true, false}) {
			t.Errorf("warnings of streak %d = %v", streak, warnings)
		}
		failure.Health.ResetFailures()
	}
}
