package backup

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/recado-dev/recado/internal/storage/sqldb"
	"github.com/recado-dev/recado/internal/storage/store"
	"github.com/recado-dev/recado/internal/webhook"
)

// scrubSnapshot removes from a new copy the data that is erased or deleted but not yet purged, and returns the
// encrypted data key. The purge jobs stay in the copy, and have no rows left to process.
func scrubSnapshot(ctx context.Context, path string) (encryptedKey []byte, err error) {
	file, err := sqldb.OpenSQLiteTemporary(path)
	if err != nil {
		return nil, err
	}
	var changedRows int
	err = file.WriteWithoutTimeouts(ctx, func(conn sqldb.Conn) (err error) {
		encryptedKey, err = store.GetEncryptedDataKey(conn)
		if err == nil {
			changedRows, err = scrubRows(conn)
		}
		return err
	})
	if err != nil || changedRows == 0 {
		return encryptedKey, errors.Join(err, file.Close())
	}
	// The old content is still in the file, but a second copy omits it.
	scrubbedPath := path + ".scrubbed"
	if err := errors.Join(file.CopyTo(ctx, scrubbedPath), file.Close()); err != nil {
		return nil, err
	}
	return encryptedKey, os.Rename(scrubbedPath, path)
}

func scrubRows(conn sqldb.Conn) (changedRows int, err error) {
	hasRedirects, err := sqldb.QueryScalar[bool](conn,
		`SELECT TRUE FROM pragma_table_info('attempts') WHERE name = 'redirect_location'`)
	if err != nil {
		return 0, err
	}
	for _, step := range buildScrubSteps(hasRedirects) {
		isNeeded, err := sqldb.QueryScalar[bool](conn, `SELECT EXISTS (`+step.selectTargets+`)`)
		if err != nil {
			return 0, err
		}
		if !isNeeded {
			continue
		}
		for _, statement := range step.statements {
			rowCount, err := sqldb.Exec(conn, statement)
			if err != nil {
				return 0, err
			}
			changedRows += rowCount
		}
	}
	return changedRows, nil
}

// scrubStep is skipped if selectTargets returns no row, because its statements may scan a whole table.
type scrubStep struct {
	selectTargets string
	statements    []string
}

// buildScrubSteps returns SQL that must work on every schema version, because a backup is not migrated.
func buildScrubSteps(hasRedirects bool) []scrubStep {
	clearResponses := `UPDATE attempts SET excerpt = '' WHERE excerpt <> ''`
	if hasRedirects {
		clearResponses = `UPDATE attempts SET excerpt = '', redirect_location = ''
			WHERE excerpt || redirect_location <> ''`
	}
	clearResponses += ` AND EXISTS (SELECT 1 FROM subscriptions s CROSS JOIN events e
		WHERE s.key = attempts.subscription AND e.workspace = s.workspace AND e.seq = attempts.seq AND %s IN (%s))`

	// "+ 0" keeps the planner from using that column instead of the more selective index.
	erasedEvents := fmt.Sprintf(`SELECT e.rowid FROM jobs j CROSS JOIN events e
		WHERE j.kind = '%s' AND e.workspace = j.workspace AND e.resource_id = j.resource_id AND e.resource_id <> ''
			AND e.resource_type = j.resource_type AND e.seq + 0 <= j.through_seq`, webhook.JobErase)
	const sensitiveTypes = `SELECT name FROM event_types WHERE sensitive`
	deletedWorkspaces := fmt.Sprintf(`SELECT workspace FROM jobs WHERE kind = '%s'`, webhook.JobPurgeWorkspace)
	deletedSubscriptions := fmt.Sprintf(`SELECT subscription FROM jobs WHERE kind = '%s'
		UNION ALL SELECT key FROM subscriptions WHERE workspace IN (%s)`, webhook.JobPurgeSubscription, deletedWorkspaces)

	var deleteWorkspaceRows []string
	for _, table := range []string{"events", "members", "api_keys", "audit", "notices", "notifications"} {
		deleteWorkspaceRows = append(deleteWorkspaceRows,
			`DELETE FROM `+table+` WHERE workspace IN (`+deletedWorkspaces+`)`)
	}
	return []scrubStep{
		{deletedWorkspaces, deleteWorkspaceRows},
		{deletedSubscriptions, []string{`DELETE FROM attempts WHERE subscription IN (` + deletedSubscriptions + `)`}},
		{erasedEvents, []string{
			fmt.Sprintf(`UPDATE events SET data = NULL, author_name = '', erased = TRUE,
				withheld = CASE withheld WHEN '' THEN '%s' ELSE withheld END WHERE rowid IN (%s)`,
				webhook.OmitErased, erasedEvents),
			fmt.Sprintf(clearResponses, "e.rowid + 0", erasedEvents),
		}},
		{sensitiveTypes, []string{
			fmt.Sprintf(`UPDATE events SET data = NULL, withheld = '%s' WHERE withheld = '' AND type IN (%s)`,
				webhook.OmitSensitive, sensitiveTypes),
			fmt.Sprintf(clearResponses, "e.type", sensitiveTypes),
		}},
	}
}
