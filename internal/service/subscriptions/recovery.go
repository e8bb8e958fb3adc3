package subscriptions

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/recado-dev/recado/internal/apperror"
	"github.com/recado-dev/recado/internal/engine/egress"
	"github.com/recado-dev/recado/internal/engine/jobs"
	"github.com/recado-dev/recado/internal/service"
	"github.com/recado-dev/recado/internal/service/auth"
	"github.com/recado-dev/recado/internal/service/history"
	"github.com/recado-dev/recado/internal/storage/store"
	"github.com/recado-dev/recado/internal/timefmt"
	"github.com/recado-dev/recado/internal/webhook"
)

// UndeliveredStatuses are the statuses of deliveries that a subscription has missed.
var UndeliveredStatuses = []webhook.Status{webhook.StatusFailed, webhook.StatusSkipped}

// RecoveryQuery selects the deliveries to send again by acceptance time, inclusive, and status.
type RecoveryQuery struct {
	Since    *time.Time // required
	Until    *time.Time
	Statuses []webhook.Status // nil means all but succeeded
}

// Recovery is a planned or started recovery.
type Recovery struct {
	Count        int       // of deliveries, up to [webhook.MaxResultCount]
	Since, Until time.Time // the acceptance times that it covers

	query RecoveryQuery
	job   webhook.Job
}

// Recover makes the selected deliveries due again, each with a new retry schedule, at the rate the receiver accepts.
func (s *Service) Recover(ctx context.Context, caller *auth.Caller, id string, query RecoveryQuery) (*Recovery, error) {
	if err := caller.RequireScope(webhook.ScopeWrite); err != nil {
		return nil, err
	}
	recovery, err := s.PlanRecovery(ctx, caller, id, query)
	if err != nil {
		return nil, err
	}
	return recovery, s.withLock(ctx, caller, id, recovery.startJob)
}

// Resume lifts a pause and resets the failure counts. With shouldRecover, the same transaction starts the recovery of
// what is undelivered, so each event is either recovered or sent live. Otherwise the returned Recovery is nil.
func (s *Service) Resume(
	ctx context.Context, caller *auth.Caller, id string, shouldRecover bool,
) (*Details, *Recovery, error) {
	resume, recovery, err := s.prepareResume(ctx, caller, id, shouldRecover)
	if err != nil {
		return nil, nil, err
	}
	details, err := s.applyEdit(ctx, caller, id, resume)
	return details, recovery, err
}

func (s *Service) prepareResume(
	ctx context.Context, caller *auth.Caller, id string, shouldRecover bool,
) (lockedFunc, *Recovery, error) {
	if err := caller.RequireScope(webhook.ScopeWrite); err != nil || !shouldRecover {
		return liftPause, nil, err
	}
	recovery, err := s.PlanResumeRecovery(ctx, caller, id)
	return func(l *lockedSubscription) error {
		if err := liftPause(l); err != nil {
			return err
		}
		return recovery.startJob(l)
	}, recovery, err
}

func liftPause(l *lockedSubscription) error {
	if !l.sub.IsPaused() {
		return nil
	}
	details := map[string]any{"paused_at": timefmt.FormatTime(l.sub.PausedAt), "paused_reason": l.sub.PausedReason}
	l.tx.AddPendingNotifications(
		webhook.NewPendingNotification(webhook.TypeResumed, l.sub, egress.OriginOf(l.sub.URL), l.health, l.now))
	l.sub.PausedAt, l.sub.PausedReason = time.Time{}, ""
	l.health.ResetFailures()
	return l.saveEdit(webhook.ActionResume, details)
}

// startJob starts a planned recovery. Without query.Until, it covers every event accepted before the lock was taken.
func (r *Recovery) startJob(l *lockedSubscription) error {
	if !l.sub.Enabled {
		return errDisabled
	} else if l.sub.IsPaused() {
		return apperror.NewError(apperror.CodeConflict, "The subscription is paused; resume it first")
	}
	if r.query.Until == nil {
		r.job.ThroughSeq, r.Until = l.state.LastSeq, webhook.LaterOf(l.now, l.state.LastAcceptedAt)
	}
	// Retention may have deleted some of the counted deliveries.
	if l.stateAtLock.PrunedSeq != l.caller.State.PrunedSeq || l.stateAtLock.Revision != l.caller.State.Revision {
		if err := r.updateCount(l.tx.Reader, l.sub); err != nil {
			return err
		}
	}
	r.job.CreatedAt = l.now
	details := map[string]any{"statuses": r.job.Statuses, "queued": r.Count, "since": nil, "until": nil}
	for name, bound := range map[string]*time.Time{"since": r.query.Since, "until": r.query.Until} {
		if bound != nil {
			details[name] = timefmt.FormatTime(*bound)
		}
	}
	l.addAuditEntry(webhook.ActionRecover, details)
	return jobs.StartRecovery(l.tx, l.state, l.sub, &r.job)
}

// PlanRecovery returns what Recover would send. It counts outside any transaction.
func (s *Service) PlanRecovery(
	ctx context.Context, caller *auth.Caller, id string, query RecoveryQuery,
) (*Recovery, error) {
	config, err := caller.GetSubscription(webhook.ScopeRead, id)
	if err != nil {
		return nil, err
	}
	r := &Recovery{query: query}
	if r.job.Statuses, err = query.validate(); err != nil {
		return nil, err
	}
	r.Since = *query.Since
	service.SetIfPresent(&r.Until, query.Until)
	reader := s.Store.Read(ctx)
	r.job.CursorSeq, r.job.ThroughSeq, err = history.FindSeqRange(reader, caller.State, r.Since, r.Until, s.Clock.Now())
	if err != nil {
		return nil, err
	}
	return r, r.updateCount(reader, config.Subscription)
}

// PlanResumeRecovery returns what Resume would recover.
func (s *Service) PlanResumeRecovery(ctx context.Context, caller *auth.Caller, id string) (*Recovery, error) {
	config, err := caller.GetSubscription(webhook.ScopeRead, id)
	if err != nil {
		return nil, err
	}
	// A filter_error delivery may be one that the filter was meant to exclude.
	job := webhook.Job{Statuses: UndeliveredStatuses, ExceptFilterErrors: true, ThroughSeq: caller.State.LastSeq}
	r := &Recovery{job: job}
	return r, r.updateCount(s.Store.Read(ctx), config.Subscription)
}

func (r *Recovery) updateCount(reader store.Reader, sub *webhook.Subscription) (err error) {
	r.Count, err = countDeliveries(reader, sub, &r.job, r.job.SelectsDelivery)
	return err
}

// countDeliveries counts, up to [webhook.MaxResultCount], the matching deliveries in the range that job has yet to
// process.
func countDeliveries(
	reader store.Reader, sub *webhook.Subscription, job *webhook.Job, matches func(*webhook.Delivery) bool,
) (int, error) {
	query := store.DeliveryQuery{
		AfterSeq: job.RemainingAfterSeq(), ThroughSeq: job.ThroughSeq, Statuses: job.Statuses, Ascending: true,
	}
	fetchBatch := func(last *webhook.Delivery, count int) ([]*webhook.Delivery, error) {
		query.Limit = count
		if last != nil {
			query.AfterSeq = last.Event.Seq
		}
		return reader.ListDeliveries(sub, query)
	}
	rows, _, err := service.ScanRows(webhook.MaxResultCount, 0, fetchBatch, matches)
	return len(rows), err
}

// validate returns the selected statuses, sorted and distinct.
func (q RecoveryQuery) validate() ([]webhook.Status, error) {
	var validator webhook.Validator
	validator.Require("since", q.Since != nil)
	if q.Since != nil && q.Until != nil && q.Until.Before(*q.Since) {
		validator.AddIssue("until", "too_small", "Must not be before since")
	}
	if q.Statuses == nil {
		return append([]webhook.Status{webhook.StatusPending}, UndeliveredStatuses...), validator.Err()
	} else if len(q.Statuses) == 0 {
		validator.AddIssue("statuses", "too_small", "Must have at least one entry")
	}
	for i, status := range q.Statuses {
		validator.CheckEnum(fmt.Sprintf("statuses.%d", i), string(status), history.DeliveryStatuses...)
	}
	return slices.Compact(slices.Sorted(slices.Values(q.Statuses))), validator.Err()
}

// CountRecoveryRemaining counts, up to [webhook.MaxResultCount], the unfinished deliveries of a recovered time range:
// those in the queue, and those that a recovery has yet to queue.
func (s *Service) CountRecoveryRemaining(
	ctx context.Context, caller *auth.Caller, id string, since, until time.Time,
) (int, error) {
	sub, err := caller.GetSubscription(webhook.ScopeRead, id)
	if err != nil {
		return 0, err
	}
	reader := s.Store.Read(ctx)
	afterSeq, throughSeq, err := history.FindSeqRange(reader, caller.State, since, until, s.Clock.Now())
	if err != nil {
		return 0, err
	}
	recoveries, err := reader.ListWorkspaceJobs(sub.Workspace, webhook.JobRecover)
	if err != nil {
		return 0, err
	}
	unqueuedCount := 0
	for _, job := range recoveries {
		overlaps := job.RemainingAfterSeq() < throughSeq && job.ThroughSeq > afterSeq
		if overlaps && job.Subscription == sub.Key && job.Generation == sub.Generation {
			unqueuedCount, err = countDeliveries(reader, sub.Subscription, job, func(d *webhook.Delivery) bool {
				return d.Event.Seq > afterSeq && d.Event.Seq <= throughSeq && d.Status != webhook.StatusPending && job.WillQueue(d)
			})
			if err != nil {
				return 0, err
			}
			break
		}
	}
	queuedCount, err := reader.CountQueuedTasks(sub.Subscription, afterSeq, throughSeq, webhook.MaxResultCount)
	return min(queuedCount+unqueuedCount, webhook.MaxResultCount), err
}
