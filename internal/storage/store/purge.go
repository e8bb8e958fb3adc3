package store

import (
	"fmt"
	"strings"
	"time"

	"github.com/recado-dev/recado/internal/storage/sqldb"
	"github.com/recado-dev/recado/internal/webhook"
)

// ownedTable describes a table whose rows are deleted with their workspace or subscription.
type ownedTable struct {
	name       string
	primaryKey string
	// expiryCondition, if set, selects the expired rows. $2 is the retention cutoff if usesRetentionCutoff is set, and
	// otherwise the current time.
	expiryCondition     string
	usesRetentionCutoff bool
}

// deleteBatch deletes up to limit rows that match condition, in which $2 is arg.
func (t ownedTable) deleteBatch(tx *Tx, condition string, limit int, arg any) (int, error) {
	const format = "DELETE FROM %[1]s WHERE (%[2]s) IN (SELECT %[2]s FROM %[1]s WHERE %[3]s LIMIT $1)"
	return sqldb.Exec(tx.conn, fmt.Sprintf(format, t.name, t.primaryKey, condition), limit, arg)
}

// workspaceTables is every table with a workspace column, except subscriptions, their tables, jobs and counters.
var workspaceTables = []ownedTable{
	{name: "notices", primaryKey: "id"},
	{name: "notifications", primaryKey: "id", expiryCondition: "created_at < $2", usesRetentionCutoff: true},
	{name: "sessions", primaryKey: "token_hash", expiryCondition: "expires_at <= $2"},
	{name: "api_keys", primaryKey: "workspace, id"},
	{name: "members", primaryKey: "workspace, id"},
	{name: "replays", primaryKey: "id", expiryCondition: "expires_at <= $2"},
	{name: "audit", primaryKey: "id", expiryCondition: "created_at < $2", usesRetentionCutoff: true},
	{name: "erasures", primaryKey: "workspace, resource"},
	{name: "clock_resets", primaryKey: "workspace, seq"},
	{name: "events", primaryKey: "workspace, seq"},
}

var subscriptionTables = []ownedTable{
	{name: "queue", primaryKey: "subscription, seq, resend"},
	{name: "outcomes", primaryKey: "subscription, seq"},
	{name: "attempts", primaryKey: "subscription, id"},
	{name: "rollups", primaryKey: "subscription, span, start"},
	{name: "expiry_warnings", primaryKey: "subscription"},
}

// PurgeSubscription deletes up to limit rows of a deleted subscription. A smaller count means that none is left.
func (tx *Tx) PurgeSubscription(key int64, limit int) (int, error) {
	return tx.purge(subscriptionTables, "subscription", key, limit)
}

// PurgeWorkspace is PurgeSubscription for a workspace. It does not delete its subscriptions or its state.
func (tx *Tx) PurgeWorkspace(key int64, limit int) (int, error) {
	return tx.purge(workspaceTables, "workspace", key, limit)
}

func (tx *Tx) purge(tables []ownedTable, ownerColumn string, key int64, limit int) (deletedCount int, err error) {
	for _, t := range tables {
		where := ownerColumn + " = $2"
		if strings.HasPrefix(t.primaryKey, ownerColumn) {
			// Otherwise PostgreSQL may scan the table from its start for each batch of a large owner.
			where += " ORDER BY " + t.primaryKey
		}
		count, err := t.deleteBatch(tx, where, limit-deletedCount, key)
		deletedCount += count
		if err != nil || deletedCount == limit {
			return deletedCount, err
		}
	}
	return deletedCount, nil
}

// DeleteWorkspaceState removes the last row of a deleted workspace.
func (tx *Tx) DeleteWorkspaceState(workspace int64) {
	tx.exec(`DELETE FROM counters WHERE workspace = $1`, workspace)
}

// DeleteExpired deletes up to limit expired rows of each table that has an expiry, and reports whether more may remain.
func (tx *Tx) DeleteExpired(now, cutoff time.Time, limit int) (hasMore bool, err error) {
	for _, t := range workspaceTables {
		if t.expiryCondition == "" {
			continue
		}
		threshold := now
		if t.usesRetentionCutoff {
			threshold = cutoff
		}
		count, err := t.deleteBatch(tx, t.expiryCondition, limit, threshold)
		if err != nil {
			return false, err
		}
		hasMore = hasMore || count == limit
	}
	return hasMore, nil
}

// DeleteRollups deletes the subscriptions' rollups of one span that start before cutoff.
func (tx *Tx) DeleteRollups(subscriptions []int64, span time.Duration, cutoff time.Time) {
	tx.exec(`DELETE FROM rollups WHERE subscription = ANY($1) AND span = $2 AND start < $3`, subscriptions, span, cutoff)
}

// FindWorkspacesWithExpiredRows returns which of the workspaces have an event accepted before cutoff or after future,
// or a rollup that starts before its span's cutoff. It reads only the oldest row of each.
func (r Reader) FindWorkspacesWithExpiredRows(
	workspaces []int64, cutoff, future, minuteCutoff, hourCutoff time.Time,
) ([]int64, error) {
	selectOldestStart := func(span string) string {
		return `(SELECT start FROM rollups WHERE subscription = s.key AND span = ` + span + ` ORDER BY start LIMIT 1)`
	}
	return sqldb.QueryColumn[int64](r.conn, `SELECT workspace FROM counters c WHERE workspace = ANY($1)
			AND (accepted_at > $7 OR (SELECT accepted_at FROM events WHERE workspace = c.workspace ORDER BY seq LIMIT 1)
			NOT BETWEEN $2 AND $7)
		UNION SELECT workspace FROM subscriptions s WHERE workspace = ANY($1)
			AND (`+selectOldestStart("$3")+` < $4 OR `+selectOldestStart("$5")+` < $6)`,
		workspaces, cutoff, time.Minute, minuteCutoff, time.Hour, hourCutoff, future)
}

// ListTasksAndOutcomes returns up to limit tasks and up to limit outcomes of the subscriptions, in [fromSeq,
// throughSeq]. Tasks are read first, so a delivery that ends concurrently is in at least one list.
func (r Reader) ListTasksAndOutcomes(
	subscriptions []int64, fromSeq, throughSeq int64, limit int,
) (tasks []*webhook.Task, outcomeRows []*webhook.Outcome, err error) {
	const where = `WHERE subscription = ANY($1) AND seq >= $2 AND seq <= $3 LIMIT $4`
	queue.queueQuery(r, &tasks, where, subscriptions, fromSeq, throughSeq, limit)
	outcomes.queueQuery(r, &outcomeRows, where, subscriptions, fromSeq, throughSeq, limit)
	err = r.conn.Flush()
	return tasks, outcomeRows, err
}

// DeleteEvents removes events with the subscriptions' outcomes and attempts for them.
func (tx *Tx) DeleteEvents(workspace int64, subscriptions, seqs []int64) {
	for _, subscription := range subscriptions {
		tx.exec(`DELETE FROM attempts WHERE subscription = $1 AND `+attemptsOfEvents, subscription, seqs)
		tx.exec(`DELETE FROM outcomes WHERE subscription = $1 AND seq = ANY($2)`, subscription, seqs)
	}
	tx.exec(`DELETE FROM events WHERE workspace = $1 AND seq = ANY($2)`, workspace, seqs)
}

// VacuumIncrementally returns some of SQLite's free pages to the file system, and reports whether more may remain. It
// keeps a tenth of the file free for new rows. On PostgreSQL, which has autovacuum, it does nothing.
func (tx *Tx) VacuumIncrementally() (hasMore bool, err error) {
	if tx.isPostgres() {
		return false, nil
	}
	hasMore, err = sqldb.QueryScalar[bool](tx.conn,
		`SELECT freelist_count > page_count / 10 FROM pragma_freelist_count, pragma_page_count`)
	if hasMore {
		tx.exec(`PRAGMA incremental_vacuum(256)`)
	}
	return hasMore, err
}
