package recorder

import (
	"math/rand/v2"
	"time"

	"github.com/recado-dev/recado/internal/engine/configcache"
	"github.com/recado-dev/recado/internal/engine/egress"
	"github.com/recado-dev/recado/internal/storage/store"
	"github.com/recado-dev/recado/internal/webhook"
	"github.com/recado-dev/recado/internal/webhook/retry"
)

// addAttempt appends a result's attempt to the log, and updates the health's statistics.
func (b *resultBatch) addAttempt(result *Result, health *webhook.Health, isLeaseLost bool) error {
	attempt := result.Attempt
	attempt.IsFirstTrySuccess = attempt.Succeeded() && !isLeaseLost && !result.IsManual() && result.Version == 0
	b.attempts = append(b.attempts, attempt)
	if !attempt.Succeeded() {
		health.ExcludeBlockedTime(result.DueAt, result.BlockedUntil, b.downtimes)
	}
	if result.RetryAfter > 0 && b.subs[result.Subscription].URL == result.SubscriptionAtAttempt.URL {
		health.DelayUntil(result.NotBefore, b.now)
	}
	if isLeaseLost {
		health.LastAttemptID = attempt.ID
	} else {
		closedMinute := health.RecordAttempt(attempt)
		if !closedMinute.Start.IsZero() {
			b.closedMinutes[result.Subscription] = closedMinute
		}
	}
	if result.DataRevision >= health.ErasureRevision || attempt.ResponseExcerpt == "" && attempt.RedirectLocation == "" {
		return nil
	}
	// An erasure committed while the request was in flight, and the response may echo the erased data.
	erasures, err := configcache.ListPendingErasures(b.tx.Reader, result.Workspace)
	if err != nil {
		return err
	}
	event, err := b.tx.GetEventMetadata(result.Workspace, result.EventID)
	if err != nil || event.ApplyErasures(erasures).Erased || event.OmissionReason != "" && attempt.OmissionReason == "" {
		attempt.ResponseExcerpt, attempt.RedirectLocation = "", ""
	}
	return store.IgnoreNotFound(err)
}

// applyResult deletes or reschedules a result's task.
func (b *resultBatch) applyResult(result *Result, health *webhook.Health) error {
	if result.Attempt != nil && result.EventType != webhook.TypeTest {
		shouldNotify := health.RecordOwnerAvailability(result.Attempt.OmissionReason)
		if shouldNotify {
			b.addNotification(webhook.TypeOwnerUnavailable, result.SubscriptionAtAttempt, health)
		}
	}
	if result.isSuccess() {
		health.ResetFailures()
		b.deleteTask(&result.Task)
		if original := b.queuedTasks[getDeliveryKey(&result.Task)]; result.RedeliveryID != 0 && original != nil {
			b.deleteTask(original)
		}
		b.setOutcome(result, webhook.StatusSucceeded, "")
		return nil
	}
	switch task := b.queuedTasks[getTaskKey(&result.Task)]; {
	case task == nil: // it ended or was skipped during the attempt
	case task.Version != result.Version: // it was recovered, and this failure is not part of its new retry schedule
		result.NextDueAt = b.now
	case result.Attempt == nil:
		b.abandonTask(result, task, webhook.StatusSkipped, webhook.SkipDisabled)
	default:
		return b.applyFailure(result, task, health)
	}
	return nil
}

// applyFailure writes what [retry.Decide] returns.
func (b *resultBatch) applyFailure(result *Result, task *webhook.Task, health *webhook.Health) error {
	sub := b.subs[result.Subscription]
	decision := retry.Decide(retry.Failure{
		Policy: result.Policy, Subscription: sub, Health: *health, Task: &result.Task, Downtimes: b.downtimes,
		StatusCode: result.Attempt.StatusCode, RetryAfter: result.RetryAfter, EndedAt: result.EndedAt,
		JitterFraction: rand.Float64(), //nolint:gosec // jitter
	})
	*health = decision.Health
	if decision.RetryAt.IsZero() {
		b.abandonTask(result, task, webhook.StatusFailed, "")
	} else {
		retry := *task
		retry.AttemptCount, retry.DueAt, retry.Version = result.Attempt.Number, decision.RetryAt, webhook.NewTaskVersion()
		b.retries[getTaskKey(task)] = &retry
		result.NextDueAt = retry.DueAt
	}
	if decision.IsExhausted {
		details := &b.addNotification(webhook.TypeDeliveryFailed, sub, health).Details
		details.EventID, details.EventType = result.EventID.String(), result.EventType
	}
	if decision.ShouldWarn {
		b.addNotification(webhook.TypeFailing, sub, health)
	}
	if decision.PauseReason != "" {
		return b.pauseSubscription(sub, health, decision.PauseReason)
	}
	return nil
}

func (b *resultBatch) pauseSubscription(
	sub *webhook.Subscription, health *webhook.Health, reason webhook.PauseReason,
) error {
	sub.PausedAt, sub.PausedReason, sub.UpdatedAt = b.now, reason, b.now
	b.tx.AddJob(sub.Stop(webhook.SkipPaused, b.now))
	b.tx.AddAuditEntry(&webhook.AuditEntry{
		Workspace: sub.Workspace, Action: webhook.ActionPause, Actor: webhook.Actor{Kind: webhook.KindSystem},
		SubscriptionID: sub.ID, Details: []byte(`{"reason":"` + reason + `"}`), CreatedAt: b.now,
	})
	b.addNotification(webhook.TypePaused, sub, health)
	b.states[sub.Workspace].InvalidateRouting()
	b.changedStates[sub.Workspace] = b.states[sub.Workspace]
	return b.tx.SaveSubscription(sub)
}

// abandonTask ends a task without a success. An unsuccessful redelivery leaves its delivery's status unchanged.
func (b *resultBatch) abandonTask(
	result *Result, task *webhook.Task, status webhook.Status, reason webhook.SkipReason,
) {
	b.deleteTask(task)
	if result.RedeliveryID == 0 {
		b.setOutcome(result, status, reason)
	}
}

func (b *resultBatch) deleteTask(task *webhook.Task) {
	b.deletedTasks = append(b.deletedTasks, task)
	delete(b.queuedTasks, getTaskKey(task))
	delete(b.retries, getTaskKey(task))
}

// setOutcome sets the delivery's final status. A success in the same batch takes precedence.
func (b *resultBatch) setOutcome(result *Result, status webhook.Status, reason webhook.SkipReason) {
	key := getDeliveryKey(&result.Task)
	outcome := b.outcomes[key]
	if outcome == nil {
		outcome = &webhook.Outcome{Subscription: result.Subscription, Seq: result.Seq}
		b.outcomes[key] = outcome
	}
	if outcome.Status != webhook.StatusSucceeded {
		outcome.Status, outcome.SkipReason, outcome.UndeliveredAt = status, reason, time.Time{}
		if status != webhook.StatusSucceeded && !result.IsManual() {
			outcome.UndeliveredAt = b.now
		}
	}
	if result.Attempt != nil && result.Attempt.IsFirstTrySuccess {
		outcome.FirstAttemptID = result.Attempt.ID
	}
}

func (b *resultBatch) addNotification(
	eventType string, sub *webhook.Subscription, health *webhook.Health,
) *webhook.PendingNotification {
	notification := webhook.NewPendingNotification(eventType, sub, egress.OriginOf(sub.URL), health, b.now)
	b.notifications = append(b.notifications, notification)
	return notification
}
