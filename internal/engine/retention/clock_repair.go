package retention

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/recado-dev/recado/internal/engine/jobs"
	"github.com/recado-dev/recado/internal/storage/store"
	"github.com/recado-dev/recado/internal/webhook"
)

// resolveClockResets restores the order of acceptance times for each reset whose wrong clock has been identified.
func (p *retentionPass) resolveClockResets(ctx context.Context, workspaces []int64) error {
	resets, err := p.Store.Read(ctx).FindUnresolvedClockResets(workspaces, jobs.MaxBatchRows)
	now, downtimes := p.Uptime.GetDowntimes()
	for i := 0; i < len(resets) && err == nil; i++ {
		switch reset := resets[i]; reset.Diagnose(now, downtimes) {
		case webhook.ClockWasAhead:
			err = jobs.WriteBatch(ctx, p.Store, func(tx *store.Tx) error {
				tx.ConfirmClockReset(reset)
				return nil
			})
		case webhook.ClockWasBehind:
			err = p.undoClockReset(ctx, reset)
		case webhook.ClockFaultUnknown:
		}
	}
	return err
}

// undoClockReset raises to reset.PreviousTime the acceptance times that came from a clock that was behind.
func (p *retentionPass) undoClockReset(ctx context.Context, reset *webhook.ClockReset) error {
	cursor := reset.Seq
	return p.runWorkspaceBatches(ctx, reset.Workspace, func(tx *store.Tx, state *webhook.WorkspaceState) (bool, error) {
		events, err := tx.ListEventSummaries(reset.Workspace, cursor, jobs.MaxBatchEvents)
		hasMore := slices.ContainsFunc(events, func(event *store.EventSummary) bool {
			return !event.AcceptedAt.After(reset.PreviousTime)
		})
		if hasMore {
			tx.RaiseAcceptanceTimes(reset.Workspace, cursor, events[len(events)-1].Seq, reset.PreviousTime)
			cursor = events[len(events)-1].Seq
		} else {
			tx.DeleteClockReset(reset)
			state.LastAcceptedAt = webhook.LaterOf(state.LastAcceptedAt, reset.PreviousTime)
		}
		return hasMore, err
	})
}

// rescheduleFutureTasks makes tasks due now if they are scheduled beyond every policy's maximum delay, which means that
// a clock was ahead. It also clears a Retry-After from such a clock.
func (p *retentionPass) rescheduleFutureTasks(ctx context.Context, workspaces []int64) error {
	reader := p.Store.Read(ctx)
	stored, err := reader.ListPolicies()
	if err != nil {
		return err
	}
	var maxDelay time.Duration
	for _, policy := range slices.AppendSeq(stored, maps.Values(webhook.BuiltInPolicies())) {
		maxDelay = max(maxDelay, policy.MaxDelay())
	}
	limit := p.Clock.Now().Add(maxDelay + time.Hour)
	retryAfterLimit := p.Clock.Now().Add(webhook.MaxRetryAfter + webhook.ClockTolerance)
	refs, err := reader.FindSubscriptionsDueAfter(workspaces, limit, retryAfterLimit)
	if err != nil {
		return err
	}
	return p.runSubscriptionBatches(ctx, refs, func(
		tx *store.Tx, state *webhook.WorkspaceState, sub *webhook.Subscription, health *webhook.Health,
	) (bool, error) {
		if health.DelayedUntil.After(retryAfterLimit) {
			health.DelayedUntil = p.Clock.Now()
			tx.SaveHealth(health)
		}
		tasks, err := tx.ListTasksDueAfter(sub, limit, jobs.MaxBatchRows)
		for _, task := range tasks {
			task.DueAt = p.Clock.Now()
		}
		tx.SaveTasks(tasks...)
		state.WakeupCount++
		return len(tasks) == jobs.MaxBatchRows, err
	})
}
