package store

import (
	"slices"
	"strings"

	"github.com/recado-dev/recado/internal/storage/sqldb"
	"github.com/recado-dev/recado/internal/webhook"
)

var outcomes = newTable("outcomes", "subscription seq", "status skip_reason first_attempt undelivered_at",
	func(o *webhook.Outcome) []any {
		return []any{&o.Subscription, &o.Seq, &o.Status, &o.SkipReason, &o.FirstAttemptID, &o.UndeliveredAt}
	})

var upsertOutcome = outcomes.insertSQL + ` ON CONFLICT (subscription, seq) DO UPDATE SET
	status = excluded.status, skip_reason = excluded.skip_reason, undelivered_at = excluded.undelivered_at,
	first_attempt = CASE outcomes.first_attempt WHEN 0 THEN excluded.first_attempt ELSE outcomes.first_attempt END
	WHERE outcomes.status <> 'succeeded' OR excluded.status = 'succeeded'`

// UpsertOutcomes records how deliveries ended. A failure or a skip never overwrites a success. No two of rows may
// belong to the same delivery.
func (tx *Tx) UpsertOutcomes(rows ...*webhook.Outcome) {
	tx.conn.Queue(sqldb.NewBatch(upsertOutcome, rows, outcomes.fields))
}

// hasSucceeded is true for a row of the queue whose delivery has succeeded before, and is being sent again.
const hasSucceeded = `(SELECT status FROM outcomes
	WHERE outcomes.subscription = queue.subscription AND outcomes.seq = queue.seq)
	IS NOT DISTINCT FROM 'succeeded'`

// DeliveryQuery filters a subscription's deliveries.
type DeliveryQuery struct {
	AfterSeq, ThroughSeq int64            // the sequence numbers in (AfterSeq, ThroughSeq]
	Statuses             []webhook.Status // nil: any
	Ascending            bool
	Limit                int
}

// ListDeliveries returns a subscription's deliveries by sequence number.
//
// Successes have no index, so if q.Statuses includes them, all statuses are returned. The caller must always filter by
// status; this keeps the cost of a call bounded by q.Limit.
func (r Reader) ListDeliveries(sub *webhook.Subscription, q DeliveryQuery) ([]*webhook.Delivery, error) {
	order := " ORDER BY seq DESC LIMIT $4"
	if q.Ascending {
		order = " ORDER BY seq LIMIT $4"
	}
	const (
		inRange   = "subscription = $1 AND seq > $2 AND seq <= $3"
		isCurrent = "generation IN (0, $6)"
		queued    = "SELECT seq, CASE WHEN " + isCurrent + " THEN 'pending' WHEN " + hasSucceeded +
			" THEN 'succeeded' ELSE 'skipped' END AS status," +
			" CASE WHEN " + isCurrent + " OR " + hasSucceeded + " THEN '' ELSE $7 END AS skip_reason," +
			" CASE WHEN " + isCurrent + " THEN due_at END AS due_at FROM queue WHERE resend = 0 AND " + inRange
		fromOutcomes = "SELECT seq, status, skip_reason, CAST(NULL AS BIGINT) AS due_at FROM outcomes "
		// Not "$1" and "IS NULL": PostgreSQL would use the wrong index, and expect so few matches that it JIT-compiles the
		// query.
		unqueued = "WHERE " + inRange +
			` AND (SELECT 1 FROM queue WHERE queue.subscription = outcomes.subscription
				AND queue.seq = outcomes.seq AND queue.resend = 0) IS DISTINCT FROM 1`
		ended        = fromOutcomes + unqueued
		unsuccessful = fromOutcomes + "/* INDEXED BY outcomes_unsuccessful */ " + unqueued +
			" AND status <> 'succeeded' AND status = "
	)
	sources := []string{queued, ended}
	if q.Statuses != nil && !slices.Contains(q.Statuses, webhook.StatusSucceeded) {
		pending := slices.Contains(q.Statuses, webhook.StatusPending)
		skipped := slices.Contains(q.Statuses, webhook.StatusSkipped)
		switch {
		case pending && skipped:
			sources = []string{queued}
		case pending:
			sources = []string{queued + " AND " + isCurrent + " AND " + formatTaskExists("generation IN (0, $6)")}
		case skipped:
			hasOlderTask := formatTaskExists("generation > 0 AND generation < $6")
			sources = []string{queued + " AND NOT " + isCurrent + " AND " + hasOlderTask}
		default:
			sources = []string{queued + " AND FALSE"} // keeps every argument in use
		}
		if skipped {
			sources = append(sources, unsuccessful+"'skipped'")
		}
		if slices.Contains(q.Statuses, webhook.StatusFailed) {
			sources = append(sources, unsuccessful+"'failed'")
		}
	}
	for i, source := range sources {
		sources[i] = "SELECT * FROM (" + source + order + ") part"
	}
	const retryAfter = "(SELECT retry_after FROM health WHERE subscription = $1)"
	sql := `SELECT found.seq, found.status, found.skip_reason,
		CASE WHEN ` + retryAfter + ` > found.due_at THEN ` + retryAfter + ` ELSE found.due_at END,
		id, type, accepted_at, resource_type, resource_id, ordering_key, ` + storedSize +
		` FROM (` + strings.Join(sources, " UNION ALL ") + order + `) found
		CROSS JOIN events WHERE events.workspace = $5 AND events.seq = found.seq` +
		strings.Replace(order, "seq", "found.seq", 1)
	return sqldb.Query(r.conn, func(d *webhook.Delivery) []any {
		e := &d.Event
		return []any{
			&e.Seq, &d.Status, &d.SkipReason, &d.DueAt, &e.ID, &e.Type, &e.AcceptedAt, &e.ResourceType, &e.ResourceID,
			&e.OrderingKey, &d.Size,
		}
	}, sql, sub.Key, q.AfterSeq, q.ThroughSeq, q.Limit, sub.Workspace, sub.Generation, sub.StopReason)
}

// formatTaskExists returns a condition that needs one index lookup, and avoids scanning a long queue in which no row
// would match.
func formatTaskExists(condition string) string {
	return "EXISTS (SELECT 1 FROM queue WHERE subscription = $1 AND " + condition + ")"
}

// GetDelivery returns the delivery of one event.
func (r Reader) GetDelivery(sub *webhook.Subscription, seq int64) (*webhook.Delivery, error) {
	return firstRow(r.ListDeliveries(sub, DeliveryQuery{AfterSeq: seq - 1, ThroughSeq: seq, Limit: 1}))
}
