package scheduler

import (
	"cmp"
	"slices"
	"time"

	"github.com/recado-dev/recado/internal/webhook"
)

// modelQueue is one subscription's rows in the database, with the store's rules for ordering keys.
type modelQueue struct {
	workspace, subscription int64
	limits                  webhook.Limits
	ordered                 bool
	rows                    []*webhook.Task // in insertion order

	// State observed by the receiver.
	inFlight   int
	startTimes []time.Time // since the limits last changed
}

func (q *modelQueue) findRow(id webhook.TaskID) *webhook.Task {
	if i := slices.IndexFunc(q.rows, func(row *webhook.Task) bool { return row.TaskID == id }); i >= 0 {
		return q.rows[i]
	}
	return nil
}

// findKeyHead returns the earliest row of an ordering key.
func (q *modelQueue) findKeyHead(key string) *webhook.Task {
	if i := slices.IndexFunc(q.rows, func(row *webhook.Task) bool { return row.OrderingKey == key }); i >= 0 {
		return q.rows[i]
	}
	return nil
}

func (q *modelQueue) unblockKeyHead(key string, now time.Time) {
	if head := q.findKeyHead(key); key != "" && head != nil && head.DueAt.Equal(webhook.MaxTime) {
		head.DueAt = now
	}
}

func (q *modelQueue) addRow(task webhook.Task, now time.Time) {
	q.rows = append(q.rows, &task)
	q.unblockKeyHead(task.OrderingKey, now)
}

func (q *modelQueue) removeRow(row *webhook.Task, now time.Time) {
	q.rows = slices.DeleteFunc(q.rows, func(other *webhook.Task) bool { return other == row })
	q.unblockKeyHead(row.OrderingKey, now)
}

// listFirstRows copies up to limit rows that are not blocked by their ordering key: manual ones, then by due time.
func (q *modelQueue) listFirstRows(limit int) (rows []*webhook.Task) {
	for _, row := range q.rows {
		if !row.DueAt.Equal(webhook.MaxTime) {
			rows = append(rows, new(*row))
		}
	}
	slices.SortStableFunc(rows, func(a, b *webhook.Task) int {
		return cmp.Or(cmp.Compare(a.Generation, b.Generation), a.DueAt.Compare(b.DueAt))
	})
	return rows[:min(len(rows), limit)]
}
