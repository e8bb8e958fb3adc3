package retention

import (
	"context"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/recado-dev/recado/internal/engine/jobs"
	"github.com/recado-dev/recado/internal/storage/store"
	"github.com/recado-dev/recado/internal/webhook"
)

// Limits on one batch of expired events.
const (
	maxBatchBytes      = 8 << 20
	maxBatchDeliveries = 2000
)

// retainedEventsPerPass is the average number of retained events (expired, but still needed) that a pass re-examines in
// one workspace.
const retainedEventsPerPass = 5000

// checkpoint is where the next pass resumes in a workspace with many retained events. At restartAt the scan starts
// again from the oldest event.
type checkpoint struct {
	cursor    int64
	restartAt time.Time
}

func (p *retentionPass) expireWorkspaces(ctx context.Context, workspaces []int64) error {
	now := p.Clock.Now()
	maps.DeleteFunc(p.checkpoints, func(_ int64, saved checkpoint) bool { return !now.Before(saved.restartAt) })
	expiring, err := p.Store.Read(ctx).FindWorkspacesWithExpiredRows(
		workspaces, p.rules.Cutoff(), now.Add(webhook.ClockTolerance), p.minuteCutoff, p.hourCutoff)
	if err != nil {
		return err
	}
	for _, workspace := range expiring {
		if err := p.expireWorkspace(ctx, workspace); err != nil {
			return err
		}
	}
	return nil
}

func (p *retentionPass) expireWorkspace(ctx context.Context, workspace int64) error {
	saved, isResumed := p.checkpoints[workspace]
	scan := &expiryScan{retentionPass: p, workspace: workspace, cursor: saved.cursor, batchSize: jobs.MaxBatchRows}
	err := p.runWorkspaceBatches(ctx, workspace, scan.runBatch)
	if !isResumed {
		restartDelay := p.interval * time.Duration(scan.retainedCount/retainedEventsPerPass)
		saved.restartAt = p.rules.EffectiveNow.Add(min(restartDelay, p.Period/20))
	}
	if err == nil && (isResumed || scan.retainedCount >= retainedEventsPerPass) {
		p.checkpoints[workspace] = checkpoint{cursor: scan.cursor, restartAt: saved.restartAt}
	}
	return err
}

// expiryScan iterates over one workspace's expired events, oldest first.
type expiryScan struct {
	*retentionPass
	workspace     int64
	cursor        int64
	batchSize     int
	retainedCount int
	hasStarted    bool
	// Events up to this sequence number are expired regardless of their stored time, which came from a wrong clock.
	expiredThrough int64
}

// expiryBatch holds expired events with their deliveries.
type expiryBatch struct {
	events     []*store.EventSummary
	tasks      []*webhook.Task
	outcomes   []*webhook.Outcome
	recoveries []*webhook.Job // the workspace's unfinished ones
}

func (s *expiryScan) runBatch(tx *store.Tx, state *webhook.WorkspaceState) (hasMore bool, err error) {
	subscriptions, err := tx.ListSubscriptionKeys(s.workspace)
	if err != nil {
		return false, err
	}
	if !s.hasStarted {
		now := s.Clock.Now()
		tx.ResetClock(state, now)
		tx.DeleteRollups(subscriptions, time.Minute, s.minuteCutoff)
		tx.DeleteRollups(subscriptions, time.Hour, s.hourCutoff)
		if s.expiredThrough, _, err = tx.FindClockSegment(state, s.rules.Cutoff(), now); err != nil {
			return false, err
		}
	}
	s.hasStarted = true
	batch, err := s.readBatch(tx.Reader, subscriptions)
	if err != nil {
		return false, err
	}
	if len(batch.events) == 0 {
		tx.DeleteUnusedClockResets(s.workspace)
		return false, nil
	}
	s.cursor = batch.events[len(batch.events)-1].Seq
	s.batchSize = min(2*len(batch.events), jobs.MaxBatchRows)
	if batch.recoveries, err = tx.ListWorkspaceJobs(s.workspace, webhook.JobRecover); err != nil {
		return false, err
	}
	if err := s.skipIdleTasks(tx, state, batch); err != nil {
		return false, err
	}
	return true, s.deleteEvents(tx, state, batch)
}

// readBatch bounds a batch by its actual delivery count, not by the subscription count, so that a workspace with many
// selective subscriptions still expires quickly.
func (s *expiryScan) readBatch(r store.Reader, subscriptions []int64) (batch expiryBatch, err error) {
	oldest, err := r.ListEventSummaries(s.workspace, s.cursor, s.batchSize)
	byteCount := 0
	for _, event := range oldest {
		if event.Seq > s.expiredThrough && !event.AcceptedAt.Before(s.rules.Cutoff()) || byteCount >= maxBatchBytes {
			break
		}
		batch.events = append(batch.events, event)
		byteCount += event.Size
	}
	for ; len(batch.events) > 0; batch.events = batch.events[:len(batch.events)/2] {
		limit := maxBatchDeliveries
		if len(batch.events) == 1 {
			limit = math.MaxInt32
		}
		batch.tasks, batch.outcomes, err = r.ListTasksAndOutcomes(
			subscriptions, batch.events[0].Seq, batch.events[len(batch.events)-1].Seq, limit)
		if err != nil || len(batch.tasks)+len(batch.outcomes) < limit {
			break
		}
	}
	return batch, err
}

// skipIdleTasks skips, as expired, the tasks that have been idle for a whole retention period. That bounds a backlog
// that cannot drain.
func (s *expiryScan) skipIdleTasks(tx *store.Tx, state *webhook.WorkspaceState, batch expiryBatch) error {
	acceptedAt := make(map[int64]time.Time, len(batch.events))
	for _, event := range batch.events {
		acceptedAt[event.Seq] = event.AcceptedAt
	}
	var idle []*webhook.Task
	var keys []int64
	for _, task := range batch.tasks {
		if s.rules.ExpiresTask(task, acceptedAt[task.Seq]) {
			idle = append(idle, task)
			keys = append(keys, task.Subscription)
		}
	}
	if len(idle) == 0 {
		return nil
	}
	if _, err := tx.LockHealth(keys...); err != nil {
		return err
	}
	subs, err := tx.GetSubscriptionsByKey(keys...)
	if err != nil {
		return err
	}
	recovering := map[int64]bool{}
	for key := range subs {
		if recovering[key], err = isRecovering(tx.Reader, key, batch.recoveries); err != nil {
			return err
		}
	}
	idle = slices.DeleteFunc(idle, func(task *webhook.Task) bool {
		sub := subs[task.Subscription]
		return sub == nil || recovering[sub.Key] || task.Generation != sub.Generation // already skipped
	})
	if len(idle) == 0 {
		return nil
	}
	now := s.Clock.Now()
	outcomes := make([]*webhook.Outcome, len(idle))
	for i, task := range idle {
		outcomes[i] = task.SkippedOutcome(webhook.SkipExpired, now)
	}
	tx.DeleteTasks(idle...)
	tx.UpsertOutcomes(outcomes...)
	tx.ReleaseOrderingHeads(idle, now.Add(webhook.MaxTimeout)) // an expired head may be in flight
	state.InvalidateRouting()                                  // the scheduler drops its copies
	return nil
}

// isRecovering reports whether a subscription's backlog is, or waits behind, a recovery. Such a backlog is draining.
func isRecovering(r store.Reader, subscription int64, recoveries []*webhook.Job) (bool, error) {
	if slices.ContainsFunc(recoveries, func(job *webhook.Job) bool { return job.Subscription == subscription }) {
		return true, nil
	}
	oldest, err := r.ListTasksInRange(subscription, 0, math.MaxInt64, 1)
	return len(oldest) > 0 && oldest[0].Recovered, err
}

// deleteEvents deletes the events of which no delivery is pending, recoverable or covered by a recovery.
func (s *expiryScan) deleteEvents(tx *store.Tx, state *webhook.WorkspaceState, batch expiryBatch) error {
	subscriptionKeys := make([]int64, len(batch.outcomes))
	for i, outcome := range batch.outcomes {
		subscriptionKeys[i] = outcome.Subscription
	}
	slices.Sort(subscriptionKeys)
	subscriptionKeys = slices.Compact(subscriptionKeys)
	warnings, err := tx.GetExpiryWarnings(subscriptionKeys)
	if err != nil {
		return err
	}
	now := s.Clock.Now()
	retained := map[int64]bool{} // by sequence number
	for _, task := range batch.tasks {
		retained[task.Seq] = true
	}
	for _, outcome := range batch.outcomes {
		if webhook.IsInFuture(outcome.UndeliveredAt, now) {
			outcome.UndeliveredAt = now
			tx.UpsertOutcomes(outcome)
		}
		inRecovery := slices.ContainsFunc(batch.recoveries, func(job *webhook.Job) bool {
			return job.CoversOutcome(outcome)
		})
		if inRecovery || s.rules.KeepsOutcome(outcome, warnings[outcome.Subscription]) {
			retained[outcome.Seq] = true
		}
	}
	var seqs []int64
	for _, event := range batch.events {
		if !retained[event.Seq] {
			seqs = append(seqs, event.Seq)
		}
	}
	s.retainedCount += len(retained)
	if len(seqs) > 0 {
		tx.DeleteEvents(s.workspace, subscriptionKeys, seqs)
		if seqs[len(seqs)-1] < state.PrunedSeq {
			// Every deletion must change the state, which a recovery uses to validate its count.
			state.IncrementRevision()
		}
		state.PrunedSeq = max(state.PrunedSeq, seqs[len(seqs)-1])
	}
	return nil
}
