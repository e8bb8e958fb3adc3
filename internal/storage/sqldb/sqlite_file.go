package sqldb

import (
	"context"
	"errors"
	"io/fs"
	"os"
)

// SQLiteFile is a DB with one connection, for one goroutine. It is for working on a whole file outside a server.
type SQLiteFile struct{ conn *sqliteConn }

func openSQLiteFile(uri, pragmas string) (*SQLiteFile, error) {
	c, err := openSQLiteConn(uri, `PRAGMA cache_size = -24000; `+pragmas)
	if err != nil {
		return nil, err
	}
	return &SQLiteFile{c}, nil
}

// OpenSQLiteFile opens an existing database, which other processes may be writing to.
func OpenSQLiteFile(path string) (*SQLiteFile, error) {
	return openSQLiteFile(formatSQLiteURI(path, "mode=rw"), "")
}

// OpenSQLiteReadOnly opens a database that no process is writing to, and changes neither it nor its WAL.
func OpenSQLiteReadOnly(path string) (*SQLiteFile, error) {
	// With mode=ro alone SQLite creates the -wal and -shm files. With immutable=1 it ignores an existing WAL.
	_, err := os.Stat(path + "-wal")
	if errors.Is(err, fs.ErrNotExist) {
		return openSQLiteFile(formatSQLiteURI(path, "mode=ro", "immutable=1"), "")
	}
	return openSQLiteFile(formatSQLiteURI(path, "mode=ro"), "")
}

// OpenSQLiteTemporary opens a private copy without a journal, so a large update needs no additional memory or disk
// space. The caller must discard the file after any error.
func OpenSQLiteTemporary(path string) (*SQLiteFile, error) {
	return openSQLiteFile(formatSQLiteURI(path, "mode=rw"), `PRAGMA journal_mode = OFF`)
}

// CopyTo writes a snapshot of the database, without any deleted content, to a new file.
func (f *SQLiteFile) CopyTo(ctx context.Context, path string) error {
	return f.conn.vacuumInto(ctx, path)
}

func (c *sqliteConn) vacuumInto(ctx context.Context, path string) error {
	defer c.conn.SetInterrupt(c.conn.SetInterrupt(ctx))
	return c.run(Statement{SQL: `VACUUM INTO $1`, Args: []any{formatSQLiteURI(path)}})
}

// Read implements DB.
func (f *SQLiteFile) Read(ctx context.Context) Conn {
	return &immediateConn{run: func(s Statement) error {
		defer f.conn.conn.SetInterrupt(f.conn.conn.SetInterrupt(ctx))
		return f.conn.run(s)
	}}
}

// Write implements DB.
func (f *SQLiteFile) Write(ctx context.Context, fn func(Conn) error) error {
	return f.conn.runTransaction(context.WithoutCancel(ctx), fn)
}

// WriteWithoutTimeouts implements DB.
func (f *SQLiteFile) WriteWithoutTimeouts(ctx context.Context, fn func(Conn) error) error {
	return f.conn.runTransaction(ctx, fn)
}

// Close implements DB.
func (f *SQLiteFile) Close() error { return f.conn.close() }
