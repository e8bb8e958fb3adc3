package sqldb

import (
	"context"
	"errors"
	"os"
)

const rebuildStepPages = 1024

// Rebuild atomically rewrites every page, which removes all deleted content. It does what VACUUM does, with the
// temporary copy at temporaryPath instead of in memory or in the system's temporary directory.
// It needs free space of twice the size of the data: for the copy and for the WAL.
func (db *SQLite) Rebuild(ctx context.Context, temporaryPath string) error {
	writer, err := acquireConn(ctx, db.writer)
	if err != nil {
		return err
	}
	defer db.releaseWriter(writer)
	writer.hasErased = true // also after a failure, to free the WAL's disk space
	removeCopy := func() {
		_ = os.Remove(temporaryPath)
		_ = os.Remove(temporaryPath + "-journal")
	}
	removeCopy() // a killed process may have left one
	defer removeCopy()
	err = writer.vacuumInto(ctx, temporaryPath)
	if err != nil {
		return err
	}
	source, err := openSQLiteConn(formatSQLiteURI(temporaryPath), "")
	if err != nil {
		return err
	}
	defer source.close()
	source.conn.SetInterrupt(ctx)
	backup, err := source.conn.BackupInit("main", db.uri+"&_pragma=fullfsync(on)&_pragma=synchronous(full)")
	if err != nil {
		return classifySQLiteError(err)
	}
	for done := false; !done && err == nil; {
		done, err = backup.Step(rebuildStepPages)
	}
	return classifySQLiteError(errors.Join(err, backup.Close()))
}
