package migrations

import (
	"fmt"

	"github.com/recado-dev/recado/internal/storage/sqldb"
)

// ANALYZE copies sampled values into pg_stats, where they outlive an erasure. So no text or bytea column has statistics
// unless a query plan can depend on them: the indexed columns, and filteredColumns.
var (
	// filteredColumns are in WHERE clauses without an index, and hold names from a fixed set or from the catalog.
	filteredColumns = []string{
		"events.type", "events.resource_type", "events.withheld", "jobs.kind",
		"subscriptions.policy", "subscriptions.paused_reason",
	}
	// privateIndexedColumns can hold personal data or secrets, and their queries use the same indexes without statistics.
	// events.idempotency_key is not one: the planner would expect each lookup to match 0.5% of a workspace.
	privateIndexedColumns = []string{
		"api_keys.token_hash", "sessions.token_hash", "replays.id",
		"workspaces.id", "members.id", "sessions.member_id", "notifications.member_id",
		"events.resource_id", "queue.ordering_key",
	}
)

type privateColumn struct {
	table         string
	name          string
	dataType      string
	storage       string
	isAnalyzed    bool
	hasStatistics bool
}

func (r *Runner) listPrivateColumns() ([]*privateColumn, error) {
	return sqldb.Query(r.Conn, func(c *privateColumn) []any {
		return []any{&c.table, &c.name, &c.dataType, &c.storage, &c.isAnalyzed, &c.hasStatistics}
	}, ownRelations+`SELECT quote_ident(c.relname), quote_ident(a.attname),
			format_type(a.atttypid, a.atttypmod)
				|| coalesce(' COLLATE ' || nullif(a.attcollation, 0)::regcollation::text, ''),
			CASE a.attstorage WHEN 'e' THEN 'EXTERNAL' WHEN 'm' THEN 'MAIN' WHEN 'p' THEN 'PLAIN' ELSE 'EXTENDED' END,
			a.attstattarget IS DISTINCT FROM 0,
			EXISTS (SELECT 1 FROM pg_stats s
				WHERE s.schemaname = current_schema() AND s.tablename = c.relname AND s.attname = a.attname)
		FROM pg_class c JOIN own_relations USING (oid) JOIN pg_attribute a ON a.attrelid = c.oid
		WHERE c.relkind = 'r' AND a.attnum > 0 AND a.attlen = -1 AND NOT a.attisdropped
			AND c.relname || '.' || a.attname <> ALL($2)
			AND (c.relname || '.' || a.attname = ANY($3) OR NOT EXISTS (
				SELECT 1 FROM pg_index i WHERE i.indrelid = c.oid AND (a.attnum = ANY(i.indkey) OR EXISTS (
					SELECT 1 FROM pg_depend d WHERE d.classid = 'pg_class'::regclass AND d.objid = i.indexrelid
						AND d.refobjid = c.oid AND d.refobjsubid = a.attnum))))
		ORDER BY 1, 2`, listOwnRelations(), filteredColumns, privateIndexedColumns)
}

// disableStatistics stops collecting statistics on the private columns, and removes those already collected.
func (r *Runner) disableStatistics() error {
	r.beginStep("disable column statistics")
	columns, err := r.listPrivateColumns()
	if err != nil {
		return err
	}
	for _, c := range columns {
		if c.isAnalyzed {
			sqldb.QueueExec(r.Conn, fmt.Sprintf("ALTER TABLE %s ALTER COLUMN %s SET STATISTICS 0", c.table, c.name))
		}
	}
	columns, err = r.listPrivateColumns() // again, now that the locks exclude a concurrent ANALYZE
	if err != nil {
		return err
	}
	for _, c := range columns {
		if c.hasStatistics {
			sqldb.QueueExec(r.Conn, c.formatRemoveStatistics())
		}
	}
	columns, err = r.listPrivateColumns()
	for _, c := range columns {
		if c.hasStatistics {
			r.progress.log.Warn("cannot remove a column's old values from pg_stats while a view, a policy or a "+
				"publication depends on it; drop that, run the statement and create it again",
				"column", c.table+"."+c.name, "statement", c.formatAlterType())
		}
	}
	return err
}

// formatAlterType returns the only way for a table's owner to remove statistics before PostgreSQL 18. With an unchanged
// type it does not rewrite the table, but it rebuilds the column's partial indexes and resets its storage mode.
func (c *privateColumn) formatAlterType() string {
	return fmt.Sprintf("ALTER TABLE %[1]s ALTER COLUMN %[2]s TYPE %[3]s, ALTER COLUMN %[2]s SET STORAGE %[4]s",
		c.table, c.name, c.dataType, c.storage)
}

// formatRemoveStatistics tolerates an operator's object that depends on the column: it must not block the upgrade.
func (c *privateColumn) formatRemoveStatistics() string {
	return "DO $$ BEGIN " + c.formatAlterType() +
		"; EXCEPTION WHEN feature_not_supported OR internal_error THEN NULL; END $$"
}
