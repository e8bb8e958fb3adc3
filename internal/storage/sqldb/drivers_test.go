package sqldb_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/recado-dev/recado/internal/storage/sqldb"
	"github.com/recado-dev/recado/internal/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

func runWithNotesTable(t *testing.T, test func(*testing.T, sqldb.DB)) {
	t.Helper()
	testkit.RunOnBothDatabases(t, func(t *testing.T, database testkit.Database) {
		if database.URL == "" {
			database.Dir = t.TempDir()
		}
		db := database.Open(t)
		testkit.Exec(t, db, `CREATE TABLE notes (body TEXT PRIMARY KEY)`)
		test(t, db)
	})
}

func newTextBatch(sql string, rows ...string) sqldb.Statement {
	return sqldb.NewBatch(sql, rows, func(text string) []any { return []any{text} })
}

func TestBatchInsertSupportsFunctionCallsAndLiterals(t *testing.T) {
	runWithNotesTable(t, func(t *testing.T, db sqldb.DB) {
		const insert = `INSERT INTO notes (body) VALUES (upper($1) || ' ($1)')`
		testkit.AssertNoError(t, db.Write(t.Context(), func(conn sqldb.Conn) error {
			conn.Queue(newTextBatch(insert)) // an empty batch is skipped
			conn.Queue(newTextBatch(insert, "a", "b"))
			return nil
		}))
		bodies, err := sqldb.QueryColumn[string](db.Read(t.Context()), `SELECT body FROM notes ORDER BY body`)
		testkit.AssertNoError(t, err)
		testkit.AssertEqual(t, "bodies", bodies, []string{"A ($1)", "B ($1)"})
	})
}

func TestErrorNamesFailedStatementWithoutArguments(t *testing.T) {
	runWithNotesTable(t, func(t *testing.T, db sqldb.DB) {
		errScan := errors.New("scan failed")
		for prefix, statement := range map[string]sqldb.Statement{
			"insert notes: ":            newTextBatch(`INSERT INTO notes (body) VALUES ($1)`, "secret", "secret"),
			"delete missing: ":          {SQL: `DELETE FROM missing WHERE body = $1`, Args: []any{"secret"}},
			"update missing: ":          {SQL: `UPDATE missing SET body = 'secret'`, Prepared: true},
			"select notes: scan failed": {SQL: `SELECT count(*) FROM notes`, Scan: func(sqldb.Row) error { return errScan }},
		} {
			err := db.Write(t.Context(), func(conn sqldb.Conn) error {
				conn.Queue(statement)
				sqldb.QueueExec(conn, `DELETE FROM notes`)
				return nil
			})
			if err == nil || !strings.HasPrefix(err.Error(), prefix) || strings.Contains(err.Error(), "secret") {
				t.Errorf("error = %v, expected the prefix %q and no argument", err, prefix)
			}
			testkit.AssertEqual(t, "error is ErrUnavailable", errors.Is(err, sqldb.ErrUnavailable), false)
		}
	})
}

func TestTerminateStalledWritesSucceedsWithoutStalledSessions(t *testing.T) {
	runWithNotesTable(t, func(t *testing.T, db sqldb.DB) {
		testkit.AssertNoError(t, db.Write(t.Context(), func(conn sqldb.Conn) error {
			sqldb.QueueExec(conn, `DELETE FROM notes`)
			sqldb.TerminateStalledWrites(conn, time.Minute, "notes")
			return nil
		}))
	})
}
