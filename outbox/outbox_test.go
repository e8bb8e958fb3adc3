package outbox_test

import (
	"context"
	"database/sql"
	"encoding/json"
	"log"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	_ "github.com/ncruces/go-sqlite3/driver"

	"github.com/recado-dev/recado/internal/webhook"
	"github.com/recado-dev/recado/outbox"
)

func TestAddRejectsInvalidEventBeforeWritingAny(t *testing.T) {
	db, err := sql.Open("sqlite3", filepath.Join(t.TempDir(), "app.db"))
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	tx, err := db.BeginTx(t.Context(), nil)
	if err == nil {
		_, err = tx.ExecContext(t.Context(), outbox.SQLite.Schema())
	}
	if err != nil {
		t.Fatal(err)
	}
	newEvent := func(data string) outbox.Event {
		return outbox.Event{WorkspaceID: "acme", Type: "contact.created", Data: json.RawMessage(data)}
	}
	for expected, invalidEvent := range map[string]outbox.Event{
		"required":    {Type: "contact.created"},
		"JSON object": newEvent(` [1]`),
		"end of JSON": newEvent(`{"a":`),
		"UTF-8":       newEvent(`{"a":"` + "\xff" + `"}`),
		"limit":       newEvent(`{"a":"` + strings.Repeat("x", outbox.MaxEventBytes) + `"}`),
	} {
		err := outbox.Add(t.Context(), tx, outbox.SQLite, newEvent(`{}`), invalidEvent)
		if err == nil || !strings.Contains(err.Error(), "event 1") || !strings.Contains(err.Error(), expected) {
			t.Errorf("error = %v, expected it to contain %q", err, expected)
		}
	}
	if err := outbox.Add(t.Context(), tx, "oracle", newEvent(`{}`)); err == nil {
		t.Error("an unknown dialect was accepted")
	}
	var rowCount int
	err = tx.QueryRowContext(t.Context(), `SELECT count(*) FROM recado_outbox`).Scan(&rowCount)
	if err != nil || rowCount != 0 {
		t.Errorf("%d rows were written (%v)", rowCount, err)
	}
}

func TestMaxEventBytesMatchesServer(t *testing.T) {
	if outbox.MaxEventBytes != webhook.MaxEventBytes {
		t.Errorf("outbox.MaxEventBytes = %d, expected %d", outbox.MaxEventBytes, webhook.MaxEventBytes)
	}
}

func ExampleAddPgx() {
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, "postgres://localhost/app")
	if err != nil {
		log.Fatal(err)
	}
	err = pgx.BeginFunc(ctx, conn, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, `INSERT INTO contacts (name) VALUES ('Example')`); err != nil {
			return err
		}
		return outbox.AddPgx(ctx, tx, outbox.Event{
			WorkspaceID: "acme", Type: "contact.created", Data: json.RawMessage(`{"name":"Example"}`),
		})
	})
	if err != nil {
		log.Fatal(err)
	}
}
