package migrations

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/recado-dev/recado/internal/storage/sqldb"
)

// selectHasErased is true if a resource was erased, a workspace was deleted, or a type is sensitive.
const selectHasErased = `SELECT EXISTS (SELECT 1 FROM counters WHERE erased > 0)
	OR (SELECT seq FROM sqlite_sequence WHERE name = 'workspaces') > (SELECT count(*) FROM workspaces)
	OR EXISTS (SELECT 1 FROM event_types WHERE sensitive)`

// rebuildVersion1File rebuilds an SQLite file in which version 1 erased data. That version did not overwrite freed
// pages, and one that was reused keeps old content in its unused part. The rebuild changes no row, and precedes the
// migration so that an interrupted one is repeated.
func rebuildVersion1File(ctx context.Context, db sqldb.DB, options Options, progress *ProgressLog) error {
	sqlite, isSQLite := db.(*sqldb.SQLite)
	if !isSQLite {
		return nil
	}
	conn := db.Read(ctx)
	version, err := GetVersion(conn)
	if version != 1 {
		return err
	}
	hasErased, err := sqldb.QueryScalar[bool](conn, selectHasErased)
	if !hasErased {
		return err
	}
	if err := options.BeforeUpgrade(conn); err != nil {
		return err
	}
	const message = "rebuilding the database file to remove erased data"
	progress.SetActivity(message)
	progress.log.Info(message)
	err = sqlite.Rebuild(ctx, filepath.Join(options.DataDir, "rebuild.db"))
	if ctx.Err() != nil {
		return fmt.Errorf("interrupted before the migration: %w", ctx.Err())
	}
	if err != nil {
		// Most likely the disk is too small. The migration still removes the free pages.
		progress.log.Warn("cannot rebuild the database file, so fragments of erased data may remain; "+
			"to remove them, use recado backup and recado restore", "error", err)
	}
	return nil
}
