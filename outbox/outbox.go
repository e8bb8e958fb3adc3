// Package outbox writes Recado events in the same transaction as the change that they describe.
// If the transaction commits, each becomes exactly one event; if it rolls back, none does.
//
//	err := outbox.Add(ctx, tx, outbox.Postgres, outbox.Event{
//		WorkspaceID: "acme",
//		Type:        "contact.created",
//		Data:        json.RawMessage(`{"name":"Example"}`),
//	})
//
// The table comes from [Dialect.Schema], and recado serve --outbox drains it. This package imports no driver.
package outbox

import (
	"context"
	"database/sql"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/recado-dev/recado/rest"
)

// MaxEventBytes is the size of the largest event that Recado accepts, as JSON.
const MaxEventBytes = 1 << 20

// Event is the body of POST /admin/v1/events. WorkspaceID and Type are required.
type Event = rest.EventInput

// Dialect is the SQL dialect of a database.
type Dialect string

// The databases that can hold an outbox. MySQL is also for MariaDB.
const (
	Postgres Dialect = "postgres"
	MySQL    Dialect = "mysql"
	SQLite   Dialect = "sqlite"
)

//go:embed schema
var schemas embed.FS

// Schema returns the SQL that creates the table recado_outbox unless it exists. It is empty for an unknown dialect.
// In PostgreSQL, only its owner has privileges on the new table.
func (d Dialect) Schema() string {
	text, _ := schemas.ReadFile("schema/" + string(d) + ".sql")
	return string(text)
}

// Tx is a [*sql.Tx], or a type that embeds one. Commit is never called: it only excludes a [*sql.DB].
type Tx interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	Commit() error
}

// PgxTx is a pgx.Tx. Commit is never called: it only excludes a pool.
type PgxTx[CommandTag any] interface {
	Exec(ctx context.Context, query string, args ...any) (CommandTag, error)
	Commit(ctx context.Context) error
}

// Add writes events, in order, in a database/sql transaction. After an error, roll the transaction back.
//
// It rejects malformed events. An error that depends on the server, such as an unknown type, is detected when the
// row is drained: the row then remains, with the reason in its error column.
func Add(ctx context.Context, tx Tx, dialect Dialect, events ...Event) error {
	return insertEvents(dialect, events, func(query, event string) error {
		_, err := tx.ExecContext(ctx, query, event)
		return err
	})
}

// AddPgx is [Add] for a pgx transaction.
func AddPgx[CommandTag any](ctx context.Context, tx PgxTx[CommandTag], events ...Event) error {
	return insertEvents(Postgres, events, func(query, event string) error {
		_, err := tx.Exec(ctx, query, event)
		return err
	})
}

func insertEvents(dialect Dialect, events []Event, exec func(query, event string) error) (err error) {
	var query string
	switch dialect {
	case Postgres:
		query = `INSERT INTO recado_outbox (event) VALUES ($1)`
	case MySQL, SQLite:
		query = `INSERT INTO recado_outbox (event) VALUES (?)`
	default:
		return fmt.Errorf("outbox: unknown dialect %q; use outbox.Postgres, outbox.MySQL or outbox.SQLite", dialect)
	}
	rows := make([]string, len(events))
	for i := range events {
		rows[i], err = encodeEvent(&events[i])
		if err != nil {
			return fmt.Errorf("outbox: event %d: %w", i, err)
		}
	}
	for _, row := range rows {
		if err := exec(query, row); err != nil {
			return fmt.Errorf("outbox: %w", err)
		}
	}
	return nil
}

func encodeEvent(event *Event) (string, error) {
	if event.WorkspaceID == "" || event.Type == "" {
		return "", errors.New("WorkspaceID and Type are required")
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false) // Data must arrive byte for byte
	if err := encoder.Encode(event); err != nil {
		return "", err
	}
	row := strings.TrimSpace(text.String())
	data := strings.TrimSpace(string(event.Data))
	switch {
	case data != "" && data != "null" && data[0] != '{':
		return "", errors.New("its Data must be a JSON object")
	case !utf8.ValidString(row):
		return "", errors.New("its Data and Changes must be valid UTF-8")
	case len(row) > MaxEventBytes:
		return "", fmt.Errorf("it has %d bytes, and the limit is %d", len(row), MaxEventBytes)
	default:
		return row, nil
	}
}
