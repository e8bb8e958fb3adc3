package main

import (
	"database/sql"
	"errors"
	"path/filepath"
	"testing"

	"github.com/recado-dev/recado/internal/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

func TestVerifyPaymentSendsBothEventsOnce(t *testing.T) {
	testkit.RunOnBothDatabases(t, func(t *testing.T, db testkit.Database) {
		path := filepath.Join(t.TempDir(), "payments.db")
		testkit.AssertNoError(t, runCommand(t.Context(), path, "declare", "acme", "inc_1", "82000"))
		app := testkit.StartApp(t, db, "--catalog=../catalogs/payments.yaml", "--outbox=sqlite:"+path)
		receiver := testkit.NewReceiver(t)
		app.CreateWorkspace("acme").Subscribe(receiver.URL, testkit.M{"ordered": true})

		testkit.AssertNoError(t, runCommand(t.Context(), path, "verify", "acme", "inc_1"))
		if err := runCommand(t.Context(), path, "verify", "acme", "inc_1"); !errors.Is(err, errNotPending) {
			t.Fatalf("second verification returned %v, expected errNotPending", err)
		}
		receiver.WaitForRequest(1).AssertEqual("type", "income.verified").AssertEqual("data.amount", 82000).
			AssertEqual("data.status", "VERIFIED")
		receiver.WaitForRequest(2).AssertEqual("type", "income.status_changed").
			AssertEqual("data.previousStatus", "PENDING").AssertEqual("changes.status.to", "VERIFIED")
		app.Stop()
		testkit.AssertEqual(t, "requests", len(receiver.Requests()), 2)
	})
}

func TestPaymentStaysPendingUnlessBothEventsAreWritten(t *testing.T) {
	path := filepath.Join(t.TempDir(), "payments.db")
	testkit.AssertNoError(t, runCommand(t.Context(), path, "declare", "acme", "inc_1", "82000"))
	db, err := sql.Open("sqlite3", path)
	testkit.AssertNoError(t, err)
	defer db.Close()
	_, err = db.ExecContext(t.Context(), `CREATE TRIGGER reject_second BEFORE INSERT ON recado_outbox
		WHEN new.event LIKE '%income.status_changed%' BEGIN SELECT RAISE(ABORT, 'rejected'); END`)
	testkit.AssertNoError(t, err)

	if verifyPayment(t.Context(), db, "acme", "inc_1") == nil {
		t.Fatal("verified without its second event")
	}
	var status string
	var rowCount int
	row := db.QueryRowContext(t.Context(), `SELECT status, (SELECT count(*) FROM recado_outbox) FROM incomes`)
	testkit.AssertNoError(t, row.Scan(&status, &rowCount))
	testkit.AssertEqual(t, "status", status, "PENDING")
	testkit.AssertEqual(t, "outbox rows", rowCount, 0)
}
