package store

import (
	"time"

	"github.com/recado-dev/recado/internal/storage/sqldb"
	"github.com/recado-dev/recado/internal/webhook"
)

// orderingGroup identifies the tasks of one ordering key. Its head is the only task that may have a due time.
type orderingGroup struct {
	subscription int64
	generation   int64
	key          string
}

func orderingGroupFields(group *orderingGroup) []any {
	return []any{&group.subscription, &group.generation, &group.key}
}

// groupByOrderingKey returns the groups of tasks, in order, and the first task of each. It ignores tasks without an
// ordering key.
func groupByOrderingKey(tasks []*webhook.Task) (groups []*orderingGroup, firstTasks map[orderingGroup]*webhook.Task) {
	for _, task := range tasks {
		group := orderingGroup{task.Subscription, task.Generation, task.OrderingKey}
		if group.key != "" && firstTasks[group] == nil {
			if firstTasks == nil {
				firstTasks = map[orderingGroup]*webhook.Task{}
			}
			groups = append(groups, &group)
			firstTasks[group] = task
		}
	}
	return groups, firstTasks
}

const headOfGroup = `(SELECT head.seq FROM queue head
	WHERE head.subscription = $1 AND head.generation = $2 AND head.ordering_key = $3 AND head.ordering_key <> ''
	ORDER BY head.due_at, head.seq LIMIT 1)`

// orderingBarrier is the lowest cursor of the group's recovery jobs in webhook.PhaseQueueKeyed, or NULL if there is
// none.
const orderingBarrier = `(SELECT min(cursor_seq) FROM jobs
	WHERE jobs.subscription = $1 AND jobs.generation = $2 AND phase = '` + string(webhook.PhaseQueueKeyed) + `')`

// FindNewOrderingHeads returns those of the tasks, which are about to be queued, that have no predecessor in their
// ordering key. Like ReleaseOrderingHeads it needs the workspace states locked, or a key could get no head or two.
func (tx *Tx) FindNewOrderingHeads(tasks []*webhook.Task) ([]*webhook.Task, error) {
	groups, firstTasks := groupByOrderingKey(tasks)
	if len(groups) == 0 {
		return nil, nil
	}
	emptyGroups, err := sqldb.QueryStatement(tx.conn, orderingGroupFields, sqldb.NewBatch(
		`SELECT $1, $2, $3 /* FROM rows */ WHERE `+headOfGroup+` IS NULL AND `+orderingBarrier+` IS NULL`,
		groups, orderingGroupFields))
	heads := make([]*webhook.Task, len(emptyGroups))
	for i, group := range emptyGroups {
		heads[i] = firstTasks[*group]
	}
	return heads, err
}

// ReleaseOrderingHeads makes the first task of each given task's ordering key due, unless one of that key is due
// already. The set that it returns holds, once the transaction has committed, the subscriptions that got a due task.
func (tx *Tx) ReleaseOrderingHeads(tasks []*webhook.Task, now time.Time) map[int64]bool {
	groups, _ := groupByOrderingKey(tasks)
	if len(groups) == 0 {
		return nil
	}
	released := map[int64]bool{}
	release := sqldb.NewBatch(`UPDATE queue SET due_at = $4 /* FROM rows */
		WHERE subscription = $1 AND resend = 0 AND due_at + 0 = `+heldDueAt+` AND seq = `+headOfGroup+`
		AND seq + 0 <= coalesce(`+orderingBarrier+`, seq) RETURNING subscription`,
		groups, func(group *orderingGroup) []any { return append(orderingGroupFields(group), now) })
	release.Scan = func(row sqldb.Row) error {
		var subscription int64
		err := row.Scan(&subscription)
		released[subscription] = true
		return err
	}
	tx.conn.Queue(release)
	return released
}

// HeadConflict is a due task that comes after an earlier, held one of its ordering key.
type HeadConflict struct {
	Head, Earlier *webhook.Task
}

// FindHeadConflicts returns each stored head that comes after the first of the given tasks in its ordering key.
func (r Reader) FindHeadConflicts(tasks []*webhook.Task) ([]HeadConflict, error) {
	groups, firstTasks := groupByOrderingKey(tasks)
	heads, err := queryBatch(r, queue,
		`subscription = $1 AND resend = 0 AND due_at + 0 < `+heldDueAt+` AND seq + 0 > $4 AND seq = `+headOfGroup,
		groups, func(group *orderingGroup) []any { return append(orderingGroupFields(group), firstTasks[*group].Seq) })
	conflicts := make([]HeadConflict, len(heads))
	for i, head := range heads {
		group := orderingGroup{head.Subscription, head.Generation, head.OrderingKey}
		conflicts[i] = HeadConflict{Head: head, Earlier: firstTasks[group]}
	}
	return conflicts, err
}
