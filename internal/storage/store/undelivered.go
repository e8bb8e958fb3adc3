package store

import (
	"time"

	"github.com/recado-dev/recado/internal/storage/sqldb"
	"github.com/recado-dev/recado/internal/webhook"
)

const fromUndelivered = " FROM outcomes /* INDEXED BY outcomes_undelivered */ WHERE undelivered_at IS NOT NULL AND "

// CountUndelivered returns, by key, how many failed and skipped deliveries each subscription can recover, up to limit.
func (r Reader) CountUndelivered(subs []*webhook.Subscription, limit int) (map[int64]int, error) {
	counts := make(map[int64]int, len(subs))
	// The second count is of tasks of older generations, which count as skipped until a job converts them to outcomes.
	statement := sqldb.NewBatch(`SELECT $1,
		(SELECT count(*) FROM (SELECT 1`+fromUndelivered+`subscription = $1 ORDER BY undelivered_at LIMIT $3) ended) +
		(SELECT count(*) FROM (
			SELECT subscription, seq FROM queue /* INDEXED BY queue_by_due_time */
			WHERE subscription = $1 AND generation > 0 AND generation < $2 ORDER BY generation, due_at LIMIT $3
		) queue WHERE NOT (`+hasSucceeded+`)) /* FROM rows */`,
		subs, func(sub *webhook.Subscription) []any { return []any{sub.Key, sub.Generation, limit} })
	statement.Scan = func(row sqldb.Row) error {
		var key int64
		var count int
		err := row.Scan(&key, &count)
		counts[key] = min(count, limit)
		return err
	}
	r.conn.Queue(statement)
	return counts, r.conn.Flush()
}

// DeleteUndelivered deletes the failed and skipped outcomes of deliveries that have been queued again, so that queries
// for such outcomes need not filter them out. A new outcome is written when the task ends.
func (tx *Tx) DeleteUndelivered(subscription int64, seqs []int64) {
	// Not "<>", which would let the planner scan the index of all unsuccessful outcomes.
	tx.exec(`DELETE FROM outcomes WHERE subscription = $1 AND seq = ANY($2) AND status IS DISTINCT FROM 'succeeded'`,
		subscription, seqs)
}

// RenewUndelivered restarts the retention period of failed and skipped deliveries.
func (tx *Tx) RenewUndelivered(subscription int64, seqs []int64, now time.Time) {
	// "+ 0" keeps the planner on the primary key.
	tx.exec(`UPDATE outcomes SET undelivered_at = $3
		WHERE subscription = $1 AND seq = ANY($2) AND undelivered_at + 0 IS NOT NULL`,
		subscription, seqs, now)
}

var expiryWarnings = newTable("expiry_warnings", "subscription",
	`warned_at deletes_at covered_through previous_through`,
	func(w *webhook.ExpiryWarning) []any {
		return []any{&w.Subscription, &w.WarnedAt, &w.DeletesAt, &w.CoveredThrough, &w.PreviousThrough}
	})

// GetExpiryWarnings returns the last warning of each of the subscriptions that has had one.
func (r Reader) GetExpiryWarnings(subscriptions []int64) (map[int64]*webhook.ExpiryWarning, error) {
	found, err := expiryWarnings.queryAll(r, "WHERE subscription = ANY($1)", subscriptions)
	return indexBy(found, func(w *webhook.ExpiryWarning) int64 { return w.Subscription }), err
}

// SaveExpiryWarning replaces a subscription's last warning.
func (tx *Tx) SaveExpiryWarning(warning *webhook.ExpiryWarning) { expiryWarnings.upsert(tx, warning) }

// SubscriptionRef identifies a subscription together with its workspace.
type SubscriptionRef struct {
	Workspace    int64
	Subscription int64
}

func subscriptionRefFields(s *SubscriptionRef) []any { return []any{&s.Workspace, &s.Subscription} }

// FindUnwarnedSubscriptions returns the workspaces' subscriptions that may be warned at now, and have a delivery which
// became undelivered by cutoff and which no warning covers. A warning dated in the future is ignored.
func (r Reader) FindUnwarnedSubscriptions(workspaces []int64, cutoff, now time.Time) ([]*SubscriptionRef, error) {
	return sqldb.Query(r.conn, subscriptionRefFields, `SELECT s.workspace, s.key FROM subscriptions s
		LEFT JOIN expiry_warnings w ON w.subscription = s.key AND w.warned_at <= $4
		WHERE s.workspace = ANY($1) AND coalesce(w.warned_at, 0) <= $3
		AND (SELECT undelivered_at`+fromUndelivered+`subscription = s.key AND undelivered_at > coalesce(w.covered_through, 0)
			ORDER BY undelivered_at LIMIT 1) <= $2`,
		workspaces, cutoff, now.Add(-webhook.ExpiryWarningInterval), now.Add(webhook.ClockTolerance))
}

// CountCoveredByWarning counts, up to limit, the deliveries that a warning is the first to cover.
func (r Reader) CountCoveredByWarning(warning *webhook.ExpiryWarning, limit int) (int, error) {
	return sqldb.QueryScalar[int](r.conn, `SELECT count(*) FROM (SELECT 1`+fromUndelivered+`subscription = $1
		AND undelivered_at > $2 AND undelivered_at <= $3 ORDER BY undelivered_at LIMIT $4) covered`,
		warning.Subscription, warning.PreviousThrough.UnixMilli(), warning.CoveredThrough, limit)
}
