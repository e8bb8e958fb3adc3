package cluster_test

import (
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/recado-dev/recado/internal/engine/outboxrelay"
	"github.com/recado-dev/recado/internal/testkit"
	"github.com/recado-dev/recado/outbox"
)

func waitForLog(t *testing.T, log *testkit.Buffer, part string) {
	t.Helper()
	log.WaitForText(t, part)
	if strings.Contains(log.String(), "s3cret") {
		t.Fatalf("the log contains the password:\n%s", log)
	}
}

func TestRelayReportsMissingTableAndRecovers(t *testing.T) {
	runForDialects(t, allDialects, func(t *testing.T, dialect outbox.Dialect) {
		t.Parallel()
		source := newPlatformDB(t, dialect)
		source.exec(`CREATE TABLE other (id INTEGER)`)
		f := startRelay(t, testkit.NewSQLiteDatabase(t), source)
		waitForLog(t, f.app.Log, "recado outbox schema "+string(dialect))

		schema, _ := runRecado(t, "outbox", "schema", string(dialect))
		f.exec(schema)
		f.exec(schema)
		f.exec(`INSERT INTO recado_outbox (event) VALUES ('{"workspace_id":"acme","type":"contact.created","data":{}}');`)
		f.receiver.WaitForRequest(1).AssertEqual("type", "contact.created")
	})
}

func TestRelayCreatesNoFileForWrongSQLitePath(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "typo.db")
	waitForLog(t, testkit.StartApp(t, testkit.NewSQLiteDatabase(t), "--outbox=sqlite:"+path).Log,
		"cannot drain the outbox")
	if _, err := os.Stat(path); err == nil {
		t.Fatal("the file was created")
	}
}

func TestOutboxOutageDoesNotAffectPublishing(t *testing.T) {
	runForDialects(t, serverDialects, func(t *testing.T, dialect outbox.Dialect) {
		t.Parallel()
		source := newOutbox(t, dialect)
		proxy := testkit.NewTCPProxy(t, source.url)
		source.url = proxy.URL
		proxy.Disconnect()
		f := startRelay(t, testkit.NewSQLiteDatabase(t), source)
		for outage := 1; outage <= 2; outage++ {
			proxy.Disconnect()
			testkit.WaitUntil(t, "a warning", func() bool {
				return strings.Count(f.app.Log.String(), "cannot drain the outbox") == outage
			})
			f.insert(fmt.Sprintf(numberedEventFormat, outage))
			f.app.Get("/readyz").AssertStatus(http.StatusOK)
			direct := f.acme.Publish()
			f.receiver.WaitForRequest(2*outage-1).AssertEqual("id", direct)

			proxy.Reconnect()
			f.receiver.WaitForRequest(2*outage).AssertEqual("data.n", outage)
			testkit.WaitUntil(t, "the recovery log line", func() bool {
				return strings.Count(f.app.Log.String(), "drained again") == outage
			})
		}
		waitForLog(t, f.app.Log, "drained again")
	})
}

func TestOutboxListIsReadFromFlagsVariableOrFile(t *testing.T) {
	t.Parallel()
	var outboxes []*platformDB
	var urls, flags []string
	for _, dialect := range allDialects {
		source := newOutbox(t, dialect)
		outboxes = append(outboxes, source)
		urls = append(urls, source.url)
		flags = append(flags, source.outboxFlag())
	}
	file := filepath.Join(t.TempDir(), "outboxes")
	testkit.AssertNoError(t, os.WriteFile(file, []byte("\uFEFF"+strings.Join(urls, "\r\n")+"\r\n"), 0o600))

	for _, variant := range []struct{ flags, variables []string }{
		{flags: flags},
		{variables: []string{"RECADO_OUTBOX=" + strings.Join(urls, ", ")}},
		{variables: []string{"RECADO_OUTBOX_FILE=" + file}},
	} {
		args := slices.Concat([]string{"serve"}, testkit.NewSQLiteDatabase(t).Flags(), variant.flags)
		cmd := exec.CommandContext(t.Context(), testkit.BuildBinary(t), args...)
		cmd.Env = append(os.Environ(), variant.variables...)
		server := testkit.StartProcessWithCommand(t, cmd)
		acme := server.CreateWorkspace("acme")
		for n, source := range outboxes {
			source.insert(fmt.Sprintf(numberedEventFormat, n))
			source.waitForRowCounts(0, 0)
		}
		testkit.AssertEqual(t, "events", len(acme.Get("/api/v1/events").GetList("data")), len(outboxes))
		server.Kill()
	}
}

func TestStartupFailsOnInvalidOutbox(t *testing.T) {
	t.Parallel()
	for flags, expected := range map[string]string{
		"--outbox=oracle://app:s3cret@127.0.0.1/app":      "--outbox number 1: expected postgres://",
		"--outbox=sqlite:app.db --outbox=sqlite:./app.db": "twice",
	} {
		output, ok := runRecado(t,
			slices.Concat([]string{"serve"}, testkit.NewSQLiteDatabase(t).Flags(), strings.Fields(flags))...)
		if ok || !strings.Contains(output, expected) || strings.Contains(output, "s3cret") {
			t.Errorf("%s: %s", flags, output)
		}
	}
}

func TestRelayListsAndRetriesRejectedRows(t *testing.T) {
	runForDialects(t, allDialects, func(t *testing.T, dialect outbox.Dialect) {
		t.Parallel()
		source := newOutbox(t, dialect)
		relay, err := outboxrelay.New(source.url, outboxrelay.Options{Log: slog.New(slog.DiscardHandler)})
		testkit.AssertNoError(t, err)
		defer relay.Close()
		source.insertMany(10_010, numberedEventFormat)
		source.exec(`UPDATE recado_outbox SET error = 'why' WHERE id <= 3`)

		testkit.AssertNoError(t, relay.RetryRow(t.Context(), 3))
		status, err := relay.GetStatus(t.Context())
		testkit.AssertNoError(t, err)
		testkit.AssertEqual(t, "PendingCount", status.PendingCount, 10_000)
		testkit.AssertEqual(t, "RejectedCount", status.RejectedCount, 2)
		testkit.AssertEqual(t, "Oldest is zero", status.OldestPendingAt.IsZero(), false)
		rows, err := relay.ListRejectedRows(t.Context(), 1)
		testkit.AssertNoError(t, err)
		testkit.AssertEqual(t, "rejected rows", len(rows), 1)
		testkit.AssertEqual(t, "ID", rows[0].ID, 2)
		testkit.AssertEqual(t, "Error", rows[0].Error, "why")
		testkit.AssertEqual(t, "CreatedAt is zero", rows[0].CreatedAt.IsZero(), false)
	})
}
