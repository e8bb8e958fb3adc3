package sqldb

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"
)

func openTestDatabase(t *testing.T, erasableTables ...string) (db *SQLite, path string) {
	t.Helper()
	path = filepath.Join(t.TempDir(), "test.db")
	db, err := OpenSQLite(path, erasableTables...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { db.Close() })
	return db, path
}

func mustWrite(t *testing.T, db DB, sql string) {
	t.Helper()
	err := db.Write(t.Context(), func(conn Conn) error {
		conn.Queue(Statement{SQL: sql})
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestSQLiteWriteLongRollsBackWhenCancelled(t *testing.T) {
	db, _ := openTestDatabase(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	err := db.WriteWithoutTimeouts(ctx, func(conn Conn) error {
		conn.Queue(Statement{SQL: `CREATE TABLE notes (body TEXT)`})
		time.AfterFunc(10*time.Millisecond, cancel)
		conn.Queue(Statement{SQL: `WITH RECURSIVE endless(n) AS (SELECT 1 UNION ALL SELECT n FROM endless)
			SELECT count(*) FROM endless`})
		return nil
	})
	if !errors.Is(err, ErrUnavailable) {
		t.Fatalf("error = %v, expected ErrUnavailable", err)
	}
	mustWrite(t, db, `CREATE TABLE notes (body TEXT)`)
}

func TestSQLiteTruncatesWALAfterBlockingReaderEnds(t *testing.T) {
	db, path := openTestDatabase(t, "notes")
	mustWrite(t, db, `CREATE TABLE notes AS SELECT 'erased-marker' AS body`)
	walHasMarker := func() bool {
		content, _ := os.ReadFile(path + "-wal")
		return bytes.Contains(content, []byte("erased-marker"))
	}
	reader := db.Read(t.Context())
	reader.Queue(Statement{SQL: `SELECT body FROM notes`, Scan: func(Row) error {
		mustWrite(t, db, `INSERT INTO notes VALUES ('erased-marker')`)
		mustWrite(t, db, `DELETE FROM notes`)
		time.Sleep(minTruncationInterval + 4*restartTimeout) // lets a truncation fail
		if !walHasMarker() {
			t.Error("the WAL was truncated under a reader")
		}
		return nil
	}})
	if err := reader.Flush(); err != nil {
		t.Fatal(err)
	}
	for deadline := time.Now().Add(time.Minute); walHasMarker(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the WAL still has the deleted row")
		}
	}
}
