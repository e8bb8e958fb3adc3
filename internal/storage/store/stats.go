package store

import (
	"time"

	"github.com/recado-dev/recado/internal/storage/sqldb"
	"github.com/recado-dev/recado/internal/webhook"
)

// The SQL forms of webhook.DeriveState's StatePaused and StateFailing, over subscriptions s and health h.
const (
	isPaused  = "s.enabled AND s.paused_at IS NOT NULL"
	isFailing = "s.enabled AND s.paused_at IS NULL AND h.failing_since IS NOT NULL"
)

const fromSubscriptionsWithHealth = `
	FROM subscriptions s JOIN health h ON h.subscription = s.key JOIN workspaces w ON w.key = s.workspace`

// Stats summarizes the whole installation.
type Stats struct {
	BacklogCount int       // pending deliveries, including retries, up to the requested limit
	OldestDueAt  time.Time // the earliest due time that has passed; zero if no delivery is due

	SubscriptionCount int
	PausedCount       int // in webhook.StatePaused
	FailingCount      int // in webhook.StateFailing
	OverdueCount      int // subscriptions with an overdue delivery

	StorageBytes int64
}

// GetStats counts at most limit deliveries and does one index lookup for each subscription, so its cost depends on
// neither the backlog nor the history. A delivery is overdue if it was due before overdueBefore.
func (r Reader) GetStats(now, overdueBefore time.Time, limit int) (stats Stats, err error) {
	r.conn.Queue(sqldb.Statement{
		SQL:  `SELECT count(*) FROM (SELECT 1 FROM queue LIMIT $1) queued`,
		Args: []any{limit},
		Scan: sqldb.ScanInto(&stats.BacklogCount),
	})
	r.conn.Queue(sqldb.Statement{
		SQL: `WITH heads AS MATERIALIZED (
			SELECT ` + isPaused + ` AS is_paused, ` + isFailing + ` AS is_failing, (
				SELECT CASE WHEN h.retry_after > due_at THEN h.retry_after ELSE due_at END FROM queue
				WHERE subscription = s.key AND generation = s.generation ORDER BY queue.due_at LIMIT 1
			) AS due_at` + fromSubscriptionsWithHealth + `
		)
		SELECT count(*), count(*) FILTER (WHERE is_paused), count(*) FILTER (WHERE is_failing),
			count(*) FILTER (WHERE due_at < $2), min(due_at) FILTER (WHERE due_at <= $1)
		FROM heads`,
		Args: []any{now, overdueBefore},
		Scan: sqldb.ScanInto(
			&stats.SubscriptionCount, &stats.PausedCount, &stats.FailingCount, &stats.OverdueCount, &stats.OldestDueAt),
	})
	selectSize := `SELECT page_count * page_size FROM pragma_page_count, pragma_page_size`
	if r.isPostgres() {
		selectSize = `SELECT CAST(sum(pg_total_relation_size(c.oid)) AS BIGINT)
			FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
			WHERE n.nspname = current_schema() AND c.relkind = 'r'`
	}
	stats.StorageBytes, err = sqldb.QueryScalar[int64](r.conn, selectSize)
	return stats, err
}

// UnhealthySubscription is a paused or failing subscription of any workspace.
type UnhealthySubscription struct {
	WorkspaceID   string
	WorkspaceName string
	ID            string
	URL           string
	Since         time.Time
	PausedReason  webhook.PauseReason // empty for a failing subscription
	LastError     string
}

// ListUnhealthySubscriptions returns up to limit paused subscriptions and up to limit failing ones, most recent first.
func (r Reader) ListUnhealthySubscriptions(limit int) (paused, failing []*UnhealthySubscription, err error) {
	queueList := func(rows *[]*UnhealthySubscription, sinceColumn, predicate string) {
		sqldb.QueueQuery(r.conn, rows, func(s *UnhealthySubscription) []any {
			return []any{&s.WorkspaceID, &s.WorkspaceName, &s.ID, &s.URL, &s.Since, &s.PausedReason, &s.LastError}
		}, sqldb.Statement{
			SQL: `SELECT w.id, w.name, s.id, s.url, ` + sinceColumn + `, s.paused_reason, h.last_error` +
				fromSubscriptionsWithHealth + ` WHERE ` + predicate + ` ORDER BY ` + sinceColumn + ` DESC LIMIT $1`,
			Args: []any{limit},
		})
	}
	queueList(&paused, "s.paused_at", isPaused)
	queueList(&failing, "h.failing_since", isFailing)
	err = r.conn.Flush()
	return paused, failing, err
}

// CheckpointAndGetFreeBytes checkpoints SQLite's WAL, and returns how many bytes of the file are free for new rows.
// Until a checkpoint, which otherwise needs more writes, the file does not shrink and the WAL cannot restart.
func (r Reader) CheckpointAndGetFreeBytes() (int64, error) {
	sqldb.QueueExec(r.conn, `PRAGMA wal_checkpoint(PASSIVE)`)
	return sqldb.QueryScalar[int64](r.conn,
		`SELECT freelist_count * page_size FROM pragma_freelist_count, pragma_page_size`)
}
