package recorder

import (
	"maps"
	"slices"
	"time"

	"github.com/recado-dev/recado/internal/engine/lease"
	"github.com/recado-dev/recado/internal/storage/store"
	"github.com/recado-dev/recado/internal/webhook"
)

type taskKey struct {
	subscription int64
	webhook.TaskID
}

func getTaskKey(task *webhook.Task) taskKey { return taskKey{task.Subscription, task.TaskID} }

// getDeliveryKey returns the key of the delivery that a task is, or that it redelivers.
func getDeliveryKey(task *webhook.Task) taskKey {
	return taskKey{task.Subscription, webhook.TaskID{Seq: task.Seq}}
}

// resultBatch collects the changes of a batch of results within their transaction.
type resultBatch struct {
	tx        *store.Tx
	now       time.Time
	downtimes webhook.Downtimes // read only if an attempt failed

	// What was read under lock.
	states      map[int64]*webhook.WorkspaceState
	health      map[int64]*webhook.Health
	leaseNames  [webhook.ShardCount]string // empty for a shard whose results are not fenced
	leases      map[string]*store.Lease
	subs        map[int64]*webhook.Subscription
	queuedTasks map[taskKey]*webhook.Task

	// What is to be written.
	attempts      []*webhook.Attempt
	deletedTasks  []*webhook.Task
	retries       map[taskKey]*webhook.Task
	outcomes      map[taskKey]*webhook.Outcome
	closedMinutes map[int64]webhook.AttemptStats
	notifications []*webhook.PendingNotification
	changedStates map[int64]*webhook.WorkspaceState
}

// writeResults is idempotent, so that it can run again after a commit whose outcome is unknown.
func (r *Recorder) writeResults(tx *store.Tx, results []*Result) error {
	b := &resultBatch{
		tx: tx, now: r.Clock.Now(), retries: map[taskKey]*webhook.Task{},
		outcomes:      make(map[taskKey]*webhook.Outcome, len(results)),
		closedMinutes: map[int64]webhook.AttemptStats{}, changedStates: map[int64]*webhook.WorkspaceState{},
	}
	if slices.ContainsFunc(results, func(result *Result) bool { return !result.isSuccess() }) {
		_, b.downtimes = r.Uptime.GetDowntimes()
	}
	if err := b.lockRows(results, r.Leases); err != nil {
		return err
	}
	if isWritten, err := b.isAlreadyWritten(results); isWritten || err != nil {
		setNextDueAt(results, b.now) // what that commit made due is unknown
		return err
	}
	for _, result := range results {
		result.NextDueAt = webhook.MaxTime
		if result.Attempt != nil {
			result.Attempt.ID = 0
		}
		health := b.health[result.Subscription]
		if health == nil {
			continue // the subscription was deleted
		}
		leaseName := b.leaseNames[webhook.ShardOf(result.Workspace)]
		lease := b.leases[leaseName]
		isLeaseLost := leaseName != "" && (lease == nil || lease.Epoch != result.LeaseEpoch)
		// If the lease epoch changed, record the attempt only when StatusCode != 0: a timeout may be a local stall.
		if result.Attempt != nil && (!isLeaseLost || result.Attempt.StatusCode != 0) {
			r.lastAttemptID = webhook.NextAttemptID(b.now, r.lastAttemptID, health.LastAttemptID)
			result.Attempt.ID = r.lastAttemptID
			if err := b.addAttempt(result, health, isLeaseLost); err != nil {
				return err
			}
		}
		if isLeaseLost {
			result.NextDueAt = b.now
		} else if err := b.applyResult(result, health); err != nil {
			return err
		}
	}
	hasNewHead := b.writeRows()
	tx.AfterCommit(func() {
		r.hasReleasedHead = len(hasNewHead) > 0
		for _, result := range results {
			if hasNewHead[result.Subscription] {
				result.NextDueAt = b.now
			}
		}
	})
	return nil
}

// lockRows locks and reads what the results need. A simple success needs only its health row and its lease.
func (b *resultBatch) lockRows(results []*Result, coordinator lease.Coordinator) (err error) {
	var healthKeys, workspaceKeys, subscriptionKeys []int64
	var leaseNames []string
	var tasks []*webhook.Task
	for _, result := range results {
		healthKeys = append(healthKeys, result.Subscription)
		if shard := webhook.ShardOf(result.Workspace); b.leaseNames[shard] == "" {
			b.leaseNames[shard] = coordinator.GetFencingLease(shard)
			if b.leaseNames[shard] != "" {
				leaseNames = append(leaseNames, b.leaseNames[shard])
			}
		}
		if result.isSimpleSuccess() {
			continue
		}
		workspaceKeys = append(workspaceKeys, result.Workspace)
		if result.isSuccess() && !result.IsManual() {
			continue // an ordered success needs only the workspace's lock
		}
		subscriptionKeys = append(subscriptionKeys, result.Subscription)
		tasks = append(tasks, &result.Task)
		if result.RedeliveryID != 0 {
			tasks = append(tasks, &webhook.Task{Subscription: result.Subscription, TaskID: webhook.TaskID{Seq: result.Seq}})
		}
	}
	if len(workspaceKeys) > 0 {
		if b.states, err = b.tx.LockWorkspaceStates(workspaceKeys...); err != nil {
			return err
		}
	}
	if b.health, b.leases, err = b.tx.LockHealthAndGetLeases(healthKeys, leaseNames); err != nil || len(tasks) == 0 {
		return err
	}
	if b.subs, err = b.tx.GetSubscriptionsByKey(subscriptionKeys...); err != nil {
		return err
	}
	stored, err := b.tx.GetStoredTasks(tasks)
	b.queuedTasks = make(map[taskKey]*webhook.Task, len(stored))
	for _, task := range stored {
		b.queuedTasks[getTaskKey(task)] = task
	}
	return err
}

// isAlreadyWritten looks for a row of an earlier try. The batch was one transaction, so one row decides for all.
func (b *resultBatch) isAlreadyWritten(results []*Result) (bool, error) {
	for _, result := range results {
		if result.Attempt != nil && result.Attempt.ID != 0 && b.health[result.Subscription] != nil {
			row, err := b.tx.GetAttempt(result.Subscription, result.Attempt.ID)
			return err == nil && row.Seq == result.Seq, store.IgnoreNotFound(err)
		}
	}
	return false, nil
}

// writeRows returns the subscriptions in which an ordering key gets a new head. The map is filled by the commit.
func (b *resultBatch) writeRows() (hasNewHead map[int64]bool) {
	b.tx.AddAttempts(b.attempts...)
	b.tx.DeleteTasks(b.deletedTasks...)
	b.tx.SaveTasks(slices.Collect(maps.Values(b.retries))...)
	hasNewHead = b.tx.ReleaseOrderingHeads(b.deletedTasks, b.now)
	b.tx.UpsertOutcomes(slices.Collect(maps.Values(b.outcomes))...)
	b.tx.SaveHealth(slices.Collect(maps.Values(b.health))...)
	b.tx.AddRollups(b.closedMinutes)
	b.tx.AddPendingNotifications(b.notifications...)
	b.tx.SaveWorkspaceStates(slices.Collect(maps.Values(b.changedStates))...)
	return hasNewHead
}
