// Package migrations creates and upgrades the database schema.
//
// Each numbered directory is one schema version, whose SQL files run in the order of their names. A file named
// *.postgres.sql or *.sqlite.sql runs only on that database. A released version's files never change.
package migrations

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/recado-dev/recado/internal/storage/sqldb"
)

// Options configures Apply.
type Options struct {
	Log     *slog.Logger // receives progress reports; may be nil
	DataDir string       // where SQLite may write a temporary copy of the database

	// BeforeUpgrade runs before an existing database is changed. Its error cancels the upgrade.
	BeforeUpgrade func(sqldb.Conn) error
	// BeforeCommit runs last in the transaction, under the migration lock, even if the schema was up to date.
	BeforeCommit func(sqldb.Conn) error
}

// Apply migrates db to the latest schema version in one transaction.
func Apply(ctx context.Context, db sqldb.DB, options Options) error {
	progress, stopProgress := StartProgressLog(ctx, db, options.Log)
	defer stopProgress()
	if err := rebuildVersion1File(ctx, db, options, progress); err != nil {
		return err
	}
	latest := GetLatestVersion()
	var upgradeStartedAt time.Time
	err := RunWithLock(ctx, db, progress, func(r *Runner) error {
		r.isUpgrade = r.Version > 0 && r.Version < latest
		if r.isUpgrade {
			if err := options.BeforeUpgrade(r.Conn); err != nil {
				return err
			}
			if err := r.requireStoppedNodes(); err != nil {
				return err
			}
			upgradeStartedAt = time.Now()
			progress.log.Info("migrating the database", "from_version", r.Version, "to_version", latest)
		}
		if err := r.MigrateTo(latest); err != nil {
			return err
		}
		return options.BeforeCommit(r.Conn)
	})
	if err == nil && !upgradeStartedAt.IsZero() {
		progress.log.Info("database migrated",
			"version", latest, "duration", time.Since(upgradeStartedAt).Round(time.Millisecond))
	}
	return err
}

// Runner applies migrations within a transaction that holds the migration lock.
type Runner struct {
	Conn      sqldb.Conn
	Version   int // the current schema version; 0 for an empty database
	progress  *ProgressLog
	isUpgrade bool // enables a log line for each step, which creating a schema is too fast to need
}

// MigrateTo applies the migrations after r.Version, up to targetVersion.
func (r *Runner) MigrateTo(targetVersion int) (err error) {
	if r.Version == targetVersion {
		return nil
	}
	isPostgres := r.Conn.Dialect() == sqldb.DialectPostgres
	var restrictedOIDs []int64
	if isPostgres && r.Version >= firstRestrictedVersion {
		restrictedOIDs, err = sqldb.QueryColumn[int64](r.Conn, selectOwnRelationOIDs, listOwnRelations())
		if err != nil {
			return err
		}
	}
	if _, err := sqldb.Exec(r.Conn, `CREATE TABLE IF NOT EXISTS schema_version (version BIGINT PRIMARY KEY)`); err != nil {
		return err
	}
	for r.Version < targetVersion {
		r.Version++
		for _, script := range loadScripts(r.Version, r.Conn.Dialect()) {
			if err := r.runScript(script); err != nil {
				return err
			}
		}
	}
	// These follow every migration, so they cover the tables and columns of all versions.
	if isPostgres {
		if err := r.revokePrivileges(restrictedOIDs); err != nil {
			return fmt.Errorf("revoke other roles' privileges: %w", err)
		}
		if err := r.disableStatistics(); err != nil {
			return fmt.Errorf("disable column statistics: %w", err)
		}
	}
	sqldb.QueueExec(r.Conn, `DELETE FROM schema_version`)
	sqldb.QueueExec(r.Conn, `INSERT INTO schema_version (version) VALUES ($1)`, r.Version)
	return r.Conn.Flush()
}

const stepInProgress = "migration step in progress"

func (r *Runner) beginStep(name string) {
	r.progress.SetActivity(stepInProgress, "step", name)
	if r.isUpgrade {
		r.progress.log.Info("migration step started", "step", name)
	}
}

// runScript does not pipeline: PostgreSQL describes a statement before running it, which needs the preceding DDL.
func (r *Runner) runScript(s script) error {
	r.beginStep(s.name)
	for i, statement := range s.statements {
		r.progress.SetActivity(stepInProgress, "step", s.name, "statement", i+1, "of", len(s.statements))
		if _, err := sqldb.Exec(r.Conn, statement); err != nil {
			return fmt.Errorf("run statement %d of %s: %w", i+1, s.name, err)
		}
	}
	return nil
}

// GetVersion returns the schema version: 0 for a database without Recado's tables, and an error for a newer one than
// this program supports.
func GetVersion(conn sqldb.Conn) (int, error) {
	tableExists := `SELECT TRUE FROM sqlite_schema WHERE name = 'schema_version'`
	if conn.Dialect() == sqldb.DialectPostgres {
		tableExists = `SELECT TRUE FROM pg_tables WHERE schemaname = current_schema() AND tablename = 'schema_version'`
	}
	exists, err := sqldb.QueryScalar[bool](conn, tableExists)
	if !exists {
		return 0, err
	}
	version, err := sqldb.QueryScalar[int](conn, `SELECT max(version) FROM schema_version`)
	if latest := GetLatestVersion(); version > latest {
		return 0, fmt.Errorf("the database has schema version %d and this recado supports only up to %d; "+
			"run a newer recado, or restore a backup", version, latest)
	}
	return version, err
}
