package store

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/recado-dev/recado/internal/storage/sqldb"
	"github.com/recado-dev/recado/internal/webhook"
)

var queue = newTable("queue", "subscription seq resend",
	`workspace generation version due_at attempts ordering_key redelivery_of size recovered`,
	func(t *webhook.Task) []any {
		return []any{
			&t.Subscription, &t.Seq, &t.RedeliveryID, &t.Workspace, &t.Generation, &t.Version, &t.DueAt, &t.AttemptCount,
			&t.OrderingKey, &t.RedeliveredAttemptID, &t.Size, &t.Recovered,
		}
	})

// AddTasks queues new tasks.
func (tx *Tx) AddTasks(tasks ...*webhook.Task) { queue.insert(tx, tasks...) }

// SaveTasks queues tasks, or replaces those already there.
func (tx *Tx) SaveTasks(tasks ...*webhook.Task) { queue.upsert(tx, tasks...) }

// DeleteTasks deletes tasks from the queue, unless their version has changed.
func (tx *Tx) DeleteTasks(tasks ...*webhook.Task) {
	tx.conn.Queue(sqldb.NewBatch(`DELETE FROM queue /* USING rows */
		WHERE subscription = $1 AND seq = $2 AND resend = $3 AND version = $4`,
		tasks, func(t *webhook.Task) []any { return []any{&t.Subscription, &t.Seq, &t.RedeliveryID, &t.Version} }))
}

// GetStoredTasks returns the current rows of those tasks that are still queued.
func (r Reader) GetStoredTasks(tasks []*webhook.Task) ([]*webhook.Task, error) {
	return queryBatch(r, queue, `subscription = $1 AND seq = $2 AND resend = $3`,
		tasks, func(t *webhook.Task) []any { return []any{&t.Subscription, &t.Seq, &t.RedeliveryID} })
}

// heldDueAt is the due_at of a held task: one that waits for an earlier task of its ordering key.
var heldDueAt = fmt.Sprint(webhook.MaxTime.UnixMilli())

// ListGenerationTasks returns a generation's first tasks by due time. Held ones come last.
func (r Reader) ListGenerationTasks(subscription, generation int64, limit int) ([]*webhook.Task, error) {
	return queue.queryAll(r, "WHERE subscription = $1 AND generation = $2 ORDER BY due_at, seq LIMIT $3",
		subscription, generation, limit)
}

// ListNextTasks returns a subscription's first manual tasks, then the first of a generation that are not held, by due
// time.
func (r Reader) ListNextTasks(subscription, generation int64, limit int) ([]*webhook.Task, error) {
	selectGeneration := func(generation string) string {
		return "SELECT * FROM (" + queue.selectSQL + "WHERE subscription = $1 AND generation = " + generation +
			" AND due_at < " + heldDueAt + " ORDER BY due_at, seq LIMIT $3) part"
	}
	return sqldb.Query(r.conn, queue.fields, selectGeneration("0")+" UNION ALL "+selectGeneration("$2")+
		" ORDER BY generation, due_at, seq LIMIT $3", subscription, generation, limit)
}

// ListTasksInRange returns a subscription's tasks in (afterSeq, throughSeq], except redeliveries, by sequence number.
func (r Reader) ListTasksInRange(subscription, afterSeq, throughSeq int64, limit int) ([]*webhook.Task, error) {
	return queue.queryAll(r, "WHERE subscription = $1 AND seq > $2 AND seq <= $3 AND resend = 0 ORDER BY seq LIMIT $4",
		subscription, afterSeq, throughSeq, limit)
}

var dueAfterLimit = "due_at > $2 AND due_at < " + heldDueAt

// FindSubscriptionsDueAfter returns the workspaces' subscriptions that have a task that is not held and is due after
// dueLimit, or a Retry-After that ends after retryAfterLimit.
func (r Reader) FindSubscriptionsDueAfter(
	workspaces []int64, dueLimit, retryAfterLimit time.Time,
) ([]*SubscriptionRef, error) {
	selectDueAt := func(generation string) string {
		return `(SELECT due_at FROM queue WHERE subscription = s.key AND generation = ` + generation +
			` AND ` + dueAfterLimit + ` ORDER BY due_at LIMIT 1)`
	}
	return sqldb.Query(r.conn, subscriptionRefFields, `SELECT workspace, key FROM subscriptions s
		WHERE workspace = ANY($1) AND (coalesce(`+selectDueAt("0")+`, `+selectDueAt("s.generation")+`) IS NOT NULL
			OR (SELECT retry_after FROM health WHERE subscription = s.key) > $3)`, workspaces, dueLimit, retryAfterLimit)
}

// ListTasksDueAfter returns up to maxCount of a subscription's tasks that are not held and are due after dueLimit.
func (r Reader) ListTasksDueAfter(
	sub *webhook.Subscription, dueLimit time.Time, maxCount int,
) ([]*webhook.Task, error) {
	return queue.queryAll(r, "WHERE subscription = $1 AND generation IN (0, $3) AND "+dueAfterLimit+" LIMIT $4",
		sub.Key, dueLimit, sub.Generation, maxCount)
}

// TaskRange is a subscription's sequence numbers in (AfterSeq, ThroughSeq].
type TaskRange struct {
	Subscription         int64
	AfterSeq, ThroughSeq int64
}

// ListNewTasks returns the tasks in ranges that are unchanged since ingestion and not held, by sequence number.
func (r Reader) ListNewTasks(ranges []TaskRange) ([]*webhook.Task, error) {
	tasks, err := queryBatch(r, queue,
		`subscription = $1 AND seq > $2 AND seq <= $3 AND version = 0 AND due_at + 0 < `+heldDueAt,
		ranges, func(s TaskRange) []any { return []any{s.Subscription, s.AfterSeq, s.ThroughSeq} })
	slices.SortFunc(tasks, func(a, b *webhook.Task) int { return cmp.Compare(a.Seq, b.Seq) })
	return tasks, err
}

// CountDueTasks counts a generation's tasks that are due, up to limit.
func (r Reader) CountDueTasks(subscription, generation int64, now time.Time, limit int) (int, error) {
	return sqldb.QueryScalar[int](r.conn, `SELECT count(*)
		FROM (SELECT 1 FROM queue WHERE subscription = $1 AND generation = $2 AND due_at <= $3 LIMIT $4) due`,
		subscription, generation, now, limit)
}

// Backlog is the due time of a subscription's first task, and the end of its receiver's Retry-After.
type Backlog struct {
	Workspace    int64
	Subscription int64
	DueAt        time.Time // webhook.MaxTime without a task
	DelayedUntil time.Time
}

// ListBacklogs returns the subscriptions of the shards and workspaces that have tasks to send, or whose RetryAfter is
// after since. It does two index lookups for each subscription, so its cost does not depend on the queue length.
func (r Reader) ListBacklogs(shards, workspaces []int64, since time.Time) ([]*Backlog, error) {
	selectFirstDueAt := func(generation string) string {
		return `(SELECT due_at FROM queue WHERE subscription = s.key AND generation = ` + generation + `
			ORDER BY due_at LIMIT 1)`
	}
	fields := func(b *Backlog) []any { return []any{&b.Workspace, &b.Subscription, &b.DueAt, &b.DelayedUntil} }
	var found []*Backlog
	queueBacklogQuery := func(where string, keys []int64) {
		sql := `WITH first_tasks AS MATERIALIZED (
			SELECT s.workspace, s.key,
				coalesce(` + selectFirstDueAt("0") + `, ` + selectFirstDueAt("s.generation") + `, ` + heldDueAt + `) AS due_at,
				(SELECT retry_after FROM health WHERE subscription = s.key) AS retry_after
			FROM subscriptions s WHERE ` + where + `
		) SELECT workspace, key, due_at, retry_after FROM first_tasks WHERE due_at < ` + heldDueAt + ` OR retry_after > $2`
		if len(keys) > 0 {
			sqldb.QueueQuery(r.conn, &found, fields, sqldb.Statement{SQL: sql, Args: []any{keys, since}})
		}
	}
	queueBacklogQuery(fmt.Sprintf(`s.workspace %% %d = ANY($1)`, webhook.ShardCount), shards)
	queueBacklogQuery(`s.workspace = ANY($1)`, workspaces)
	err := r.conn.Flush()
	return found, err
}

// CountQueuedTasks counts, up to limit, the tasks of a subscription's current generation in (afterSeq, throughSeq].
func (r Reader) CountQueuedTasks(sub *webhook.Subscription, afterSeq, throughSeq int64, limit int) (int, error) {
	return sqldb.QueryScalar[int](r.conn, `SELECT count(*) FROM (
		SELECT generation FROM queue WHERE subscription = $1 AND seq > $3 AND seq <= $4 ORDER BY seq LIMIT $5
	) queued WHERE generation = $2`, sub.Key, sub.Generation, afterSeq, throughSeq, limit)
}
