package sqldb

import (
	"errors"
	"testing"
)

func TestWrapStatementErrorNamesVerbAndTable(t *testing.T) {
	for sql, operation := range map[string]string{
		`INSERT INTO events (id) VALUES ('secret')`:               "insert events",
		`UPDATE queue SET due_at = $1 /* FROM rows */`:            "update queue",
		`DELETE FROM attempts WHERE id IN (SELECT 1 FROM t)`:      "delete attempts",
		`SELECT 'FROM secret' FROM (SELECT 1 FROM health) h`:      "select health",
		`WITH heads AS MATERIALIZED ( SELECT 1 FROM queue) TABLE`: "select queue",
		"-- a comment\nCREATE TABLE IF NOT EXISTS notes (a TEXT)": "create notes",
		`COMMIT`: "commit",
	} {
		err := wrapStatementError(sql, ErrUnavailable)
		if expected := operation + ": " + ErrUnavailable.Error(); err.Error() != expected || !errors.Is(err, ErrUnavailable) {
			t.Errorf("wrapStatementError(%q) = %q, expected %q", sql, err, expected)
		}
	}
}
