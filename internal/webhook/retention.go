package webhook

import "time"

// ExpiryWarningInterval is the minimum time between a subscription's webhook.undelivered_expiring notifications.
const ExpiryWarningInterval = 7 * 24 * time.Hour

// ExpiryWarning is a subscription's last notification that retention will delete undelivered deliveries.
// It covers those whose UndeliveredAt is after PreviousThrough and at most CoveredThrough.
type ExpiryWarning struct {
	Subscription    int64
	WarnedAt        time.Time
	DeletesAt       time.Time // the deletion date that the notification announced
	CoveredThrough  time.Time
	PreviousThrough time.Time
}

// Retention decides what one retention pass may delete or expire.
type Retention struct {
	Period time.Duration
	// EffectiveNow is the current time minus any downtime that ended recently. So a clock that is briefly ahead deletes
	// nothing, and after a restore or a long outage there is time to read the feed or to change Period.
	EffectiveNow time.Time
	// IdleCutoff is the time since which Recado's uptime equals Period.
	IdleCutoff time.Time
}

// NewRetention returns the rules for a pass at now.
func NewRetention(period time.Duration, now time.Time, downtimes Downtimes) Retention {
	recentDowntime := downtimes.DurationEndingAfter(now.Add(-min(period/4, time.Hour)))
	return Retention{
		Period: period, EffectiveNow: now.Add(-recentDowntime), IdleCutoff: downtimes.SubtractUptime(now, period),
	}
}

// Cutoff returns the time before which events, and failed or skipped deliveries, are past the retention.
func (r Retention) Cutoff() time.Time { return r.EffectiveNow.Add(-r.Period) }

func (r Retention) warningLeadTime() time.Duration { return min(r.Period/4, ExpiryWarningInterval) }

// WarningCutoff returns the latest UndeliveredAt of a delivery that needs an expiry warning.
func (r Retention) WarningCutoff() time.Time { return r.Cutoff().Add(r.warningLeadTime()) }

// NextWarning returns the warning that follows last, which is nil before the first. The result also covers deliveries
// that will need a warning before another may be sent. It is nil within ExpiryWarningInterval of last.
func (r Retention) NextWarning(subscription int64, last *ExpiryWarning, now time.Time) *ExpiryWarning {
	warning := &ExpiryWarning{
		Subscription: subscription, WarnedAt: now, DeletesAt: now.Add(r.warningLeadTime()),
		CoveredThrough: EarlierOf(now, r.WarningCutoff().Add(ExpiryWarningInterval)),
	}
	switch {
	case last == nil || IsInFuture(last.WarnedAt, now):
	case now.Sub(last.WarnedAt) < ExpiryWarningInterval:
		return nil
	default:
		warning.PreviousThrough = last.CoveredThrough
	}
	return warning
}

// KeepsOutcome reports whether a delivery must remain recoverable: its retention period has not ended, or its announced
// deletion date is in the future. warning is the subscription's last warning, or nil.
func (r Retention) KeepsOutcome(outcome *Outcome, warning *ExpiryWarning) bool {
	switch {
	case outcome.UndeliveredAt.IsZero():
		return false
	case warning == nil || !outcome.UndeliveredAt.Before(r.Cutoff()):
		return true
	case r.EffectiveNow.Before(warning.DeletesAt):
		return outcome.UndeliveredAt.After(warning.PreviousThrough)
	// With a short Period, one warning also applies to later deliveries.
	case r.EffectiveNow.Sub(warning.WarnedAt) < ExpiryWarningInterval:
		return false
	default:
		return outcome.UndeliveredAt.After(warning.CoveredThrough)
	}
}

// ExpiresTask reports whether a task has been due or held, with no attempt, for a whole period of uptime.
// Tests, redeliveries and recovered deliveries were requested and are finite, so they never expire.
func (r Retention) ExpiresTask(task *Task, acceptedAt time.Time) bool {
	waitingSince := task.DueAt
	if task.IsHeld() {
		waitingSince = acceptedAt
	}
	return !task.IsManual() && !task.Recovered && waitingSince.Before(r.IdleCutoff)
}
