package testkit

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/recado-dev/recado/internal/storage/sqldb"
	"github.com/recado-dev/recado/internal/storage/store"
)

// Keys that test servers are started with.
const (
	AdminKey  = "admin-key-for-tests-only-0123456789"
	MasterKey = "000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f"
)

// Database locates a test's data: Dir for SQLite, or URL for PostgreSQL.
type Database struct {
	Dir, URL string
}

// NewSQLiteDatabase returns an empty data directory.
func NewSQLiteDatabase(t testing.TB) Database {
	return Database{Dir: filepath.Join(t.TempDir(), "data")}
}

// NewPostgresDatabase returns an empty schema.
func NewPostgresDatabase(t testing.TB) Database { return Database{URL: CreatePostgresSchema(t)} }

// RunOnBothDatabases runs test in parallel on an empty SQLite database and an empty PostgreSQL schema.
func RunOnBothDatabases(t *testing.T, test func(*testing.T, Database)) {
	t.Helper()
	t.Parallel()
	constructors := map[string]func(testing.TB) Database{"sqlite": NewSQLiteDatabase, "postgres": NewPostgresDatabase}
	for name, create := range constructors {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, create(t))
		})
	}
}

// Flags returns the flags that start a server on the database, on a free port, with the admin key.
func (d Database) Flags() []string {
	flags := []string{"--listen=127.0.0.1:0", "--admin-key=" + AdminKey}
	if d.URL != "" {
		return append(flags, "--database="+d.URL, "--master-key="+MasterKey)
	}
	return append(flags, "--data-dir="+d.Dir)
}

// Open opens the database for direct SQL access, and closes it when the test ends.
func (d Database) Open(t testing.TB) sqldb.DB {
	t.Helper()
	db := d.Connect(t)
	t.Cleanup(func() { db.Close() })
	return db
}

// Connect is Open for a caller that closes the database itself.
func (d Database) Connect(t testing.TB) (db sqldb.DB) {
	t.Helper()
	var err error
	if d.URL != "" {
		db, err = sqldb.OpenPostgres(t.Context(), d.URL)
	} else {
		db, err = sqldb.OpenSQLite(filepath.Join(d.Dir, store.DatabaseFile))
	}
	AssertNoError(t, err)
	return db
}

// QueryCount returns the single integer that a query selects.
func QueryCount(t testing.TB, db sqldb.DB, sql string, args ...any) (count int) {
	t.Helper()
	conn := db.Read(t.Context())
	conn.Queue(sqldb.Statement{SQL: sql, Args: args, Scan: func(row sqldb.Row) error { return row.Scan(&count) }})
	AssertNoError(t, conn.Flush())
	return count
}

// Exec runs statements in one transaction.
func Exec(t testing.TB, db sqldb.DB, statements ...string) {
	t.Helper()
	AssertNoError(t, db.Write(t.Context(), func(conn sqldb.Conn) error {
		for _, sql := range statements {
			conn.Queue(sqldb.Statement{SQL: sql})
			if err := conn.Flush(); err != nil {
				return err
			}
		}
		return nil
	}))
}

// FindFilesContaining returns the names of the files in the data directory that contain text.
func (d Database) FindFilesContaining(t testing.TB, text string) (names []string) {
	t.Helper()
	entries, err := os.ReadDir(d.Dir)
	AssertNoError(t, err)
	for _, entry := range entries {
		content, err := os.ReadFile(filepath.Join(d.Dir, entry.Name()))
		AssertNoError(t, err)
		if bytes.Contains(content, []byte(text)) {
			names = append(names, entry.Name())
		}
	}
	return names
}
