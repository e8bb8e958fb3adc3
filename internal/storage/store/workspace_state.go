package store

import (
	"context"
	"math"
	"strings"

	"github.com/recado-dev/recado/internal/storage/sqldb"
	"github.com/recado-dev/recado/internal/webhook"
)

var workspaceStates = newTable("counters", "workspace", "revision routed erased seq pruned wakes accepted_at",
	func(state *webhook.WorkspaceState) []any {
		return []any{
			&state.Workspace, &state.Revision, &state.RoutingRevision, &state.ErasureRevision, &state.LastSeq,
			&state.PrunedSeq, &state.WakeupCount, &state.LastAcceptedAt,
		}
	})

const lockWorkspaceStates = "WHERE workspace = ANY($1) ORDER BY workspace FOR NO KEY UPDATE"

// GetWorkspaceState returns a workspace's row of the counters table.
func (r Reader) GetWorkspaceState(workspace int64) (*webhook.WorkspaceState, error) {
	return workspaceStates.queryOne(r, "WHERE workspace = $1", workspace)
}

// GetUpgradeSeq returns a workspace's last sequence number under schema version 1, or math.MaxInt64 for a newer
// workspace.
func (r Reader) GetUpgradeSeq(workspace int64) (int64, error) {
	return sqldb.QueryScalar[int64](r.conn, `SELECT coalesce(upgrade_seq, $2) FROM counters WHERE workspace = $1`,
		workspace, int64(math.MaxInt64))
}

// ListWorkspaceKeys returns a page of the keys of all workspaces, ascending.
func (r Reader) ListWorkspaceKeys(afterKey int64, limit int) ([]int64, error) {
	return sqldb.QueryColumn[int64](r.conn,
		`SELECT workspace FROM counters WHERE workspace > $1 ORDER BY workspace LIMIT $2`, afterKey, limit)
}

// LockWorkspaceStates locks and returns the states of those workspaces that still have one. It waits for the locks.
func (tx *Tx) LockWorkspaceStates(workspaces ...int64) (map[int64]*webhook.WorkspaceState, error) {
	locked, err := workspaceStates.queryAll(tx.Reader, lockWorkspaceStates, sortDistinct(workspaces))
	return indexWorkspaceStates(locked), err
}

func indexWorkspaceStates(rows []*webhook.WorkspaceState) map[int64]*webhook.WorkspaceState {
	return indexBy(rows, func(state *webhook.WorkspaceState) int64 { return state.Workspace })
}

var updateWorkspaceStateOnPostgres = strings.Replace(workspaceStates.updateSQL,
	" SET ", " SET written_by = DEFAULT, ", 1)

// SaveWorkspaceStates updates locked states. The watchers of every node are notified after the commit.
func (tx *Tx) SaveWorkspaceStates(changed ...*webhook.WorkspaceState) {
	sql := workspaceStates.updateSQL
	if tx.isPostgres() {
		sql = updateWorkspaceStateOnPostgres
	}
	workspaceStates.execPrepared(tx, sql, changed)
	tx.changes.States = append(tx.changes.States, dereferenceAll(changed)...)
}

// PollChanges notifies the watchers of what any node has committed since snapshot, and returns the snapshot for the
// next call. With an empty snapshot it reports only the catalog revision. It works only on PostgreSQL.
//
// Unlike a timestamp or a counter, a snapshot does not miss a transaction that commits late.
func (s *Store) PollChanges(ctx context.Context, snapshot string) (next string, err error) {
	r := s.Read(ctx)
	var changes Changes
	r.conn.Queue(sqldb.Statement{
		SQL:  `SELECT pg_current_snapshot()::text, revision FROM installation`,
		Scan: sqldb.ScanInto(&next, &changes.CatalogRevision),
	})
	var changed []*webhook.WorkspaceState
	if snapshot != "" {
		// The second condition excludes rows restored from another cluster, whose transaction ids are in the future here.
		workspaceStates.queueQuery(r, &changed, `WHERE NOT pg_visible_in_snapshot(written_by, (SELECT $1::text::pg_snapshot))
			AND written_by < (SELECT pg_snapshot_xmax(pg_current_snapshot()))`, snapshot)
	}
	if err := r.conn.Flush(); err != nil {
		return "", err
	}
	changes.States = dereferenceAll(changed)
	s.notifyWatchers(changes)
	return next, nil
}
