// Package retention deletes data that is past the retention period, warns before undelivered deliveries expire, and
// repairs times that were stored under a wrong clock.
package retention

import (
	"context"
	"log/slog"
	"time"

	"github.com/recado-dev/recado/internal/clock"
	"github.com/recado-dev/recado/internal/engine/egress"
	"github.com/recado-dev/recado/internal/engine/jobs"
	"github.com/recado-dev/recado/internal/engine/uptime"
	"github.com/recado-dev/recado/internal/storage/store"
	"github.com/recado-dev/recado/internal/webhook"
)

// Roll-ups are kept for as long as a chart can show them.
const (
	minuteRollupRetention = 2 * time.Hour
	hourRollupRetention   = 8 * 24 * time.Hour
)

// Worker enforces retention while its node is the leader.
type Worker struct {
	Store    *store.Store
	Clock    *clock.Clock
	Log      *slog.Logger
	IsLeader func() bool
	Uptime   *uptime.Tracker
	Period   time.Duration
}

// retentionPass is one run of retention over all workspaces.
type retentionPass struct {
	*Worker
	rules                    webhook.Retention
	interval                 time.Duration        // between passes
	minuteCutoff, hourCutoff time.Time            // for roll-ups
	checkpoints              map[int64]checkpoint // by workspace; kept between passes
}

// Run starts a pass at regular intervals, until ctx is done.
func (w *Worker) Run(ctx context.Context) {
	p := retentionPass{
		Worker: w, interval: min(max(w.Period/20, time.Second), time.Minute), checkpoints: map[int64]checkpoint{},
	}
	for {
		waitForNextPass := w.Clock.StartTimer(p.interval)
		now, downtimes := w.Uptime.GetDowntimes()
		p.rules = webhook.NewRetention(w.Period, now, downtimes)
		// Truncated to the hour, so that a workspace is not visited every minute for one row.
		p.minuteCutoff = p.rules.EffectiveNow.Add(-min(minuteRollupRetention, w.Period)).Truncate(time.Hour)
		p.hourCutoff = p.rules.EffectiveNow.Add(-min(hourRollupRetention, w.Period)).Truncate(time.Hour)
		if err := p.run(ctx); err != nil && ctx.Err() == nil {
			w.Log.Warn("retention pass failed; retrying", "error", err)
		}
		if !waitForNextPass(ctx, nil) {
			return
		}
	}
}

// run does nothing unless this node is the leader.
func (p *retentionPass) run(ctx context.Context) error {
	for afterKey := int64(0); p.IsLeader(); {
		workspaces, err := p.Store.Read(ctx).ListWorkspaceKeys(afterKey, jobs.MaxBatchRows)
		if err != nil {
			return err
		} else if len(workspaces) == 0 {
			break
		}
		afterKey = workspaces[len(workspaces)-1]
		for _, runPhase := range []func(context.Context, []int64) error{
			p.resolveClockResets, p.rescheduleFutureTasks, p.addExpiryWarnings, p.expireWorkspaces,
		} {
			if err := runPhase(ctx, workspaces); err != nil {
				return err
			}
		}
	}
	return p.runBatches(ctx,
		func(tx *store.Tx) (bool, error) {
			return tx.DeleteExpired(p.rules.EffectiveNow, p.rules.Cutoff(), jobs.MaxBatchRows)
		},
		func(tx *store.Tx) (bool, error) { return tx.CorrectFutureErasures(jobs.MaxBatchRows) },
		(*store.Tx).VacuumIncrementally)
}

// runBatches repeats each function in turn, one transaction for each call, until it has no more work.
func (w *Worker) runBatches(ctx context.Context, fns ...func(*store.Tx) (hasMore bool, err error)) (err error) {
	for _, fn := range fns {
		for hasMore := true; hasMore && err == nil && w.IsLeader(); {
			err = jobs.WriteBatch(ctx, w.Store, func(tx *store.Tx) (err error) {
				hasMore, err = fn(tx)
				return err
			})
		}
	}
	return err
}

// workspaceBatch is one transaction's work on a workspace whose state is locked.
type workspaceBatch func(*store.Tx, *webhook.WorkspaceState) (hasMore bool, err error)

// runWorkspaceBatches repeats fn until it has no more work.
func (w *Worker) runWorkspaceBatches(ctx context.Context, workspace int64, fn workspaceBatch) (err error) {
	for hasMore := true; hasMore && err == nil && w.IsLeader(); {
		err = jobs.WriteWorkspaceBatch(ctx, w.Store, workspace,
			func(tx *store.Tx, state *webhook.WorkspaceState) (err error) {
				hasMore, err = fn(tx, state)
				return err
			})
	}
	return err
}

// subscriptionBatch is one transaction's work on a locked subscription.
type subscriptionBatch func(
	*store.Tx, *webhook.WorkspaceState, *webhook.Subscription, *webhook.Health,
) (hasMore bool, err error)

// runSubscriptionBatches repeats fn for each of the subscriptions that still exists, until it has no more work.
func (w *Worker) runSubscriptionBatches(
	ctx context.Context, refs []*store.SubscriptionRef, fn subscriptionBatch,
) error {
	for _, ref := range refs {
		err := w.runWorkspaceBatches(ctx, ref.Workspace, func(tx *store.Tx, state *webhook.WorkspaceState) (bool, error) {
			sub, health, err := jobs.LockSubscription(tx, ref.Subscription)
			if err != nil {
				return false, store.IgnoreNotFound(err)
			}
			return fn(tx, state, sub, health)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// addExpiryWarnings adds a notification for each subscription whose undelivered deliveries will soon expire.
func (p *retentionPass) addExpiryWarnings(ctx context.Context, workspaces []int64) error {
	refs, err := p.Store.Read(ctx).FindUnwarnedSubscriptions(workspaces, p.rules.WarningCutoff(), p.Clock.Now())
	if err != nil {
		return err
	}
	return p.runSubscriptionBatches(ctx, refs, func(
		tx *store.Tx, _ *webhook.WorkspaceState, sub *webhook.Subscription, health *webhook.Health,
	) (bool, error) {
		warnings, err := tx.GetExpiryWarnings([]int64{sub.Key})
		if err != nil {
			return false, err
		}
		warning := p.rules.NextWarning(sub.Key, warnings[sub.Key], p.Clock.Now())
		if warning == nil { // another node has just sent it
			return false, nil
		}
		count, err := tx.CountCoveredByWarning(warning, webhook.MaxResultCount)
		if count == 0 {
			return false, err
		}
		notification := webhook.NewPendingNotification(
			webhook.TypeUndeliveredExpiring, sub, egress.OriginOf(sub.URL), health, warning.WarnedAt)
		notification.Details.Count, notification.Details.ExpiresAt = count, warning.DeletesAt
		tx.AddPendingNotifications(notification)
		tx.SaveExpiryWarning(warning)
		return false, nil
	})
}
