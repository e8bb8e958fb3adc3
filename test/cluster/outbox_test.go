package cluster_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/recado-dev/recado/internal/testkit"
	"github.com/recado-dev/recado/outbox"
	"github.com/recado-dev/recado/rest"
)

func TestOutboxDataArrivesByteForByte(t *testing.T) {
	const input = `{"z":1, "a":1.10,"id":9007199254740993,"u":"a<b>&c","n":"x\u0000y","t":"ñ 😀 ' \\ ` + "\u2028" + `"}`
	expected := `"data":` + strings.Replace(input, ", ", ",", 1)
	runForDialectsAndStores(t, allDialects, func(t *testing.T, f *relayFixture) {
		f.insert("\uFEFF" + `{"workspace_id":"acme","type":"contact.created",` + "\r\n" + `"data":` + input + "}\n")
		event := outbox.Event{WorkspaceID: "acme", Type: "contact.created", Data: []byte(input)}
		testkit.AssertNoError(t, f.beginWithEvents(event).Commit())
		for _, request := range f.receiver.WaitForRequests(2) {
			if !strings.Contains(request.Text, expected) {
				t.Errorf("got %s, expected it to contain %s", request.Text, expected)
			}
		}
		f.waitForRowCounts(0, 0)
	})
}

func TestOutboxRollbackSendsNothing(t *testing.T) {
	runForDialectsAndStores(t, allDialects, func(t *testing.T, f *relayFixture) {
		testkit.AssertNoError(t, f.beginWithEvents(newNumberedEvent(1)).Rollback())
		testkit.AssertNoError(t, f.beginWithEvents(newNumberedEvent(2)).Commit())
		f.receiver.WaitForRequest(1).AssertEqual("data.n", 2)
		f.waitForRowCounts(0, 0)
		testkit.AssertEqual(t, "events", countStoredEvents(t, f.app.Database), 1)
	})
}

func TestAddPgxPublishesOnlyOnCommit(t *testing.T) {
	t.Parallel()
	f := startRelay(t, testkit.NewSQLiteDatabase(t), newOutbox(t, outbox.Postgres))
	conn, err := pgx.Connect(t.Context(), f.url)
	testkit.AssertNoError(t, err)
	defer conn.Close(t.Context())
	for n, end := range []func(pgx.Tx) error{
		func(tx pgx.Tx) error { return tx.Rollback(t.Context()) },
		func(tx pgx.Tx) error { return tx.Commit(t.Context()) },
	} {
		tx, err := conn.Begin(t.Context())
		testkit.AssertNoError(t, err)
		testkit.AssertNoError(t, outbox.AddPgx(t.Context(), tx, newNumberedEvent(n)))
		testkit.AssertNoError(t, end(tx))
	}
	f.receiver.WaitForRequest(1).AssertEqual("data.n", 1)
}

func TestRelayNeitherSkipsNorWaitsForLateCommit(t *testing.T) {
	runForDialectsAndStores(t, serverDialects, func(t *testing.T, f *relayFixture) {
		// More than one batch, because a DELETE of many rows is the most likely to scan the table, and so to block.
		const laterRowCount = 1100
		f.app.CreateWorkspace("unsubscribed")
		openTx := f.beginWithEvents(newNumberedEvent(-1))
		f.insertMany(laterRowCount, strings.Replace(numberedEventFormat, "acme", "unsubscribed", 1))
		f.insert(`not an event`)
		f.insert(fmt.Sprintf(numberedEventFormat, 1))
		f.receiver.WaitForRequest(1).AssertEqual("data.n", 1)
		testkit.WaitUntil(t, "the later rows to be processed", func() bool {
			return f.queryString(`SELECT count(*) FROM recado_outbox WHERE id > 1 AND error IS NULL`) == "0"
		})
		testkit.AssertEqual(t, "events before the commit", countStoredEvents(t, f.app.Database), laterRowCount+1)

		testkit.AssertNoError(t, openTx.Commit())
		f.receiver.WaitForRequest(2).AssertEqual("data.n", -1)
		f.waitForRowCounts(0, 1)
	})
}

func TestRelayPublishesRowsInIDOrder(t *testing.T) {
	runForDialectsAndStores(t, allDialects, func(t *testing.T, f *relayFixture) {
		const count = 2100
		f.sub.Delete(f.sub.Path).AssertStatus(http.StatusNoContent)
		f.insertMany(count, numberedEventFormat)
		f.waitForRowCounts(0, 0)
		next := 0
		for cursor := ""; ; {
			page := f.acme.Get("/api/v1/events?include_data=true&limit=200" + cursor).AssertStatus(http.StatusOK)
			if len(page.GetList("data")) == 0 {
				break
			}
			for _, event := range page.GetList("data") {
				event.AssertEqual("data.n", next)
				next++
			}
			cursor = "&cursor=" + page.GetString("meta.pagination.next_cursor")
		}
		testkit.AssertEqual(t, "events", next, count)
	})
}

func TestEventCreatedAtDefaultsToRowTime(t *testing.T) {
	runForDialectsAndStores(t, allDialects, func(t *testing.T, f *relayFixture) {
		before := time.Now().Add(-time.Second)
		f.app.Clock.Advance(time.Hour) // so that the time of acceptance differs from the row's created_at
		f.insert(fmt.Sprintf(numberedEventFormat, 1))
		created, err := rest.ParseTime(f.receiver.WaitForRequest(1).GetString("created_at"))
		if err != nil || created.Before(before) || created.After(time.Now()) {
			t.Fatalf("a row written after %v was created at %v (%v)", before, created, err)
		}

		rowTimes := map[outbox.Dialect]string{
			outbox.Postgres: "2026-03-01 07:30:00.123-05",
			outbox.MySQL:    "2026-03-01 12:30:00.123",
			outbox.SQLite:   "2026-03-01T12:30:00.123Z",
		}
		insert := `INSERT INTO recado_outbox (event, created_at) VALUES (?, '%s')`
		f.exec(fmt.Sprintf(insert, rowTimes[f.dialect]), fmt.Sprintf(numberedEventFormat, 2))
		f.receiver.WaitForRequest(2).AssertEqual("created_at", "2026-03-01T12:30:00.123Z")

		const id = "3f2b8c1e-5d4a-4e6f-9a7b-0c1d2e3f4a5b"
		f.insert(`{"workspace_id":"acme","type":"contact.created","id":"` + id + `","created_at":"2020-01-01T00:00:00Z"}`)
		f.receiver.WaitForRequest(3).AssertEqual("id", id).AssertEqual("created_at", "2020-01-01T00:00:00.000Z")

		invalidTimes := map[outbox.Dialect]string{
			outbox.Postgres: "infinity", outbox.MySQL: "0000-00-00", outbox.SQLite: "soon",
		}
		f.exec(fmt.Sprintf(insert, invalidTimes[f.dialect]), fmt.Sprintf(numberedEventFormat, 4))
		f.receiver.WaitForRequest(4).AssertEqual("data.n", 4)
	})
}

func TestRelayRejectsInvalidRowsWithoutBlocking(t *testing.T) {
	const event = `{"workspace_id":"acme","type":"contact.created",`
	invalidRows := []struct{ row, message, reason string }{
		{
			`{"workspace_id":"private-name","type":"contact.created"}`, `Unknown workspace "private-name"`,
			"workspace_id: unknown_workspace",
		},
		{`{"workspace_id":"acme","type":"private.type"}`, "contact.created", "type: invalid_enum_value"},
		{``, "Invalid JSON", "invalid_json"},
		{event + `"data":["private"]}`, "Expected an object", "data: invalid_type"},
		{event + `"\u0000😀":1}`, `\x00\U0001f600`, `\x00\U0001f600: unrecognized_keys`},
		{event + `"data":{"private":"` + strings.Repeat("ñ", 600_000) + `"}}`, "at most 1048576 bytes", "PAYLOAD_TOO_LARGE"},
		{event + `"idempotency_key":"k","data":{"private":1}}`, "different content", "IDEMPOTENCY_KEY_CONFLICT"},
	}
	runForDialectsAndStores(t, allDialects, func(t *testing.T, f *relayFixture) {
		operator := testkit.NewReceiver(t)
		f.app.CreateWorkspace("_system").Subscribe(operator.URL, M{"events": []string{"outbox.rejected"}})
		f.acme.Publish(M{"idempotency_key": "k"})
		f.receiver.WaitForRequests(1)
		for _, invalid := range invalidRows {
			f.insert(invalid.row)
		}
		f.insert(fmt.Sprintf(numberedEventFormat, 1))
		f.receiver.WaitForRequest(2).AssertEqual("data.n", 1)
		f.waitForRowCounts(0, len(invalidRows))

		reasons := map[int]string{} // by row id
		for _, request := range operator.WaitForRequests(len(invalidRows)) {
			reasons[request.GetInt("data.row")] = request.GetString("data.reason")
			if strings.Contains(request.Text, "private") {
				t.Errorf("a notification contains the row's values: %s", request.Text)
			}
		}
		for i, invalid := range invalidRows {
			testkit.AssertEqual(t, "reason", reasons[i+1], invalid.reason)
			message := f.queryString(fmt.Sprintf(`SELECT error FROM recado_outbox WHERE id = %d`, i+1))
			if !strings.Contains(message, invalid.message) {
				t.Errorf("row %d has the error %q, expected it to contain %q", i+1, message, invalid.message)
			}
		}
		if log := f.app.Log.String(); strings.Contains(log, "private") || strings.Contains(log, "s3cret") {
			t.Errorf("the log contains a value or the password:\n%s", log)
		}

		f.app.CreateWorkspace("private-name").Subscribe(f.receiver.URL)
		f.exec(`UPDATE recado_outbox SET error = NULL WHERE id = 1`)
		f.receiver.WaitForRequest(3).AssertEqual("tenant_id", "private-name")
		f.waitForRowCounts(0, len(invalidRows)-1)
	})
}

func TestRelayRejectsInvalidUTF8(t *testing.T) {
	t.Parallel()
	// Of PostgreSQL's encodings, only this one accepts invalid UTF-8.
	ascii := newPlatformDB(t, outbox.Postgres)
	ascii.exec(`CREATE DATABASE plain_bytes ENCODING 'SQL_ASCII' TEMPLATE template0`)
	ascii.url, _, _ = strings.Cut(strings.Replace(ascii.url, "/postgres?", "/plain_bytes?", 1), "&")
	ascii.open("pgx", ascii.url)
	defer ascii.exec(`DROP TABLE recado_outbox`)
	ascii.exec(outbox.Postgres.Schema())

	for _, source := range []*platformDB{ascii, newOutbox(t, outbox.SQLite)} {
		f := startRelay(t, testkit.NewSQLiteDatabase(t), source)
		f.insert(`{"workspace_id":"acme","type":"contact.created","data":{"a":"` + "\xff" + `"}}`)
		f.insert(`{"workspace_id":"acme","type":"contact.created","data":{"a":"ñ"}}`)
		f.receiver.WaitForRequest(1).AssertEqual("data.a", "ñ")
		f.waitForRowCounts(0, 1)
		if message := f.queryString(`SELECT error FROM recado_outbox`); !strings.Contains(message, "UTF-8") {
			t.Errorf("error = %q, expected it to mention UTF-8", message)
		}
	}
}

func TestRelayIsNotBlockedByManyRejectedOrLargeRows(t *testing.T) {
	runForDialects(t, allDialects, func(t *testing.T, dialect outbox.Dialect) {
		t.Parallel()
		const rejectedCount, largeCount = 1200, 12
		f := startRelay(t, testkit.NewSQLiteDatabase(t), newOutbox(t, dialect))
		f.insertMany(rejectedCount, `{"unknown_%d":1}`)
		text := strings.Repeat("x", 900_000)
		f.insertMany(largeCount, `{"workspace_id":"acme","type":"contact.created","data":{"n":%d,"text":"`+text+`"}}`)
		f.receiver.WaitForRequests(largeCount)
		f.waitForRowCounts(0, rejectedCount)
		testkit.AssertEqual(t, "error", f.queryString(`SELECT error FROM recado_outbox WHERE id = 1100`),
			`unknown_1099: Unknown field "unknown_1099"`)
	})
}

func TestRelayDoesNotRepublishUndeletedRowAfterCrash(t *testing.T) {
	forbidDeleting := map[outbox.Dialect]string{
		outbox.Postgres: `CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE EXCEPTION ''kept''; END';
			CREATE TRIGGER keep BEFORE DELETE ON recado_outbox FOR EACH ROW EXECUTE FUNCTION fail()`,
		outbox.MySQL:  `CREATE TRIGGER keep BEFORE DELETE ON recado_outbox FOR EACH ROW SIGNAL SQLSTATE '45000'`,
		outbox.SQLite: `CREATE TRIGGER keep BEFORE DELETE ON recado_outbox BEGIN SELECT RAISE(ABORT, 'kept'); END`,
	}
	runForDialects(t, allDialects, func(t *testing.T, dialect outbox.Dialect) {
		testkit.RunOnBothDatabases(t, func(t *testing.T, store testkit.Database) {
			source := newOutbox(t, dialect)
			source.exec(forbidDeleting[dialect])
			crashing := testkit.StartProcess(t, store, source.outboxFlag())
			crashing.CreateWorkspace("acme")
			// Two identical rows are two events.
			testkit.AssertNoError(t, source.beginWithEvents(newNumberedEvent(1), newNumberedEvent(1)).Commit())
			waitForLog(t, crashing.Output, "cannot drain the outbox")
			crashing.Kill()
			testkit.AssertEqual(t, "events before the crash", countStoredEvents(t, store), 2)
			source.waitForRowCounts(2, 0)

			if dialect == outbox.Postgres {
				source.exec(`DROP TRIGGER keep ON recado_outbox`)
			} else {
				source.exec(`DROP TRIGGER keep`)
			}
			testkit.Exec(t, store.Open(t), `UPDATE nodes SET expires_at = 1`) // expires the killed node's lease
			testkit.StartApp(t, store, source.outboxFlag())
			source.waitForRowCounts(0, 0)
			testkit.AssertEqual(t, "events after the crash", countStoredEvents(t, store), 2)
		})
	})
}

func TestRelayValidatesHugeExponentsWithoutBlocking(t *testing.T) {
	t.Parallel()
	f := startRelay(t, testkit.NewSQLiteDatabase(t), newOutbox(t, outbox.SQLite))
	f.app.Put("/admin/v1/event-types/contact.created",
		M{"data_schema": M{"properties": M{"n": M{"minimum": 0}}}}).AssertStatus(http.StatusOK)
	for _, number := range []string{"-1e1000001", "1e1000001"} {
		f.insert(strings.Replace(numberedEventFormat, "%d", number, 1))
	}
	f.waitForRowCounts(0, 1)
	testkit.AssertEqual(t, "error", f.queryString(`SELECT error FROM recado_outbox WHERE id = 1`),
		"data.n: Does not match the type's schema: must be at least 0")
	if body := f.receiver.WaitForRequest(1).Text; !strings.Contains(body, `{"n":1e1000001}`) {
		t.Errorf("got %s, expected the number unchanged", body)
	}
}
