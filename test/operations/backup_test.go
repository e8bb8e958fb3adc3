package operations_test

import (
	"net/http"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/recado-dev/recado/internal/testkit"
)

func TestBackupUnderLoadIsRestorable(t *testing.T) {
	t.Parallel()
	live, receiver := testkit.NewSQLiteDatabase(t), testkit.NewReceiver(t)
	server := testkit.StartProcess(t, live)
	acme, busy := server.CreateWorkspace("acme"), server.CreateWorkspace("busy")
	sub := acme.Subscribe(receiver.URL)
	delivered := acme.Publish()
	sub.WaitForAttempts(1)
	server.PutPolicy("standard", M{"timeout": "1m"})
	receiver.BlockResponses()
	pending := acme.PublishMany(100, nil)

	// A batch is atomic, so a consistent copy holds a whole number of batches.
	const batchSize = 7
	events, done := make([]M, batchSize), make(chan struct{})
	for i := range events {
		events[i] = busy.BuildEvent()
	}
	var load sync.WaitGroup
	load.Go(func() {
		for {
			select {
			case <-done:
				return
			default:
			}
			response, err := server.TryDo(http.MethodPost, "/admin/v1/events/batch", M{"events": events})
			if err != nil || response.Status != http.StatusAccepted {
				t.Errorf("publishing during the backup: %v %v", response, err)
				return
			}
		}
	})
	backupDir := filepath.Join(t.TempDir(), "copia de año", "50% #1")
	stdout, stderr, _ := testkit.RunRecado(t, "backup", backupDir, "--data-dir="+live.Dir)
	close(done)
	load.Wait()
	assertContains(t, stdout+stderr, "with its master key")
	server.Kill()

	restored := testkit.NewSQLiteDatabase(t)
	assertContains(t, runSuccessfully(t, "restore", backupDir, "--data-dir="+restored.Dir), "with its master key")
	tables := restored.Open(t)
	assertSQLiteIntegrity(t, tables)
	batchEventCount := testkit.QueryCount(t, tables, `SELECT count(*) FROM events`) - 1 - len(pending)
	testkit.AssertEqual(t, "events of a partial batch", batchEventCount%batchSize, 0)
	testkit.AssertEqual(t, "sum of sequence numbers minus event count",
		testkit.QueryCount(t, tables, `SELECT (SELECT sum(seq) FROM counters) - count(*) FROM events`), 0)

	receiver.RespondWith(http.StatusOK, "")
	sub.URL = testkit.StartProcess(t, restored).URL
	rows := sub.WaitForAttempts(1 + len(pending))
	rows[len(pending)].AssertEqual("event_id", delivered)
	requests := receiver.Requests()
	assertSignedWith(t, requests[len(requests)-1], sub.Secret)
}

func TestBackupOmitsExternalMasterKey(t *testing.T) {
	t.Parallel()
	live, backupDir, restored := testkit.NewSQLiteDatabase(t), t.TempDir(), testkit.NewSQLiteDatabase(t)
	testkit.StartApp(t, live, masterKeyFlag).CreateWorkspace("acme")
	assertContains(t, runSuccessfully(t, "backup", backupDir, "--data-dir="+live.Dir), "needs --master-key")
	assertContains(t, runSuccessfully(t, "restore", backupDir, "--data-dir="+restored.Dir), "needs --master-key")
	assertCommandFails(t, "give this database's key as --master-key", buildServeArgs(restored)...)
	testkit.StartApp(t, restored, masterKeyFlag).Get("/admin/v1/workspaces/acme").AssertStatus(http.StatusOK)
}

func TestBackupOverwritesNothing(t *testing.T) {
	t.Parallel()
	live := testkit.NewSQLiteDatabase(t)
	assertCommandFails(t, "holds no Recado database", "backup", t.TempDir(), "--data-dir="+live.Dir)
	testkit.StartApp(t, live)
	assertCommandFails(t, "name a new directory", "backup", live.Dir, "--data-dir="+live.Dir)
	assertCommandFails(t, "pg_dump", "backup", t.TempDir(), "--database=postgres:///recado")
}

func TestBackupOmitsDataThatAwaitsRemoval(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"version 1", "latest version"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			live, backup, restored := testkit.NewSQLiteDatabase(t), testkit.NewSQLiteDatabase(t), testkit.NewSQLiteDatabase(t)
			state := loadUnfinishedFixture(t, live)
			if name != "version 1" {
				migrateWithoutServing(t, live)
			}
			const countRedirectColumns = `SELECT count(*) FROM pragma_table_info('attempts') WHERE name = 'redirect_location'`
			if testkit.QueryCount(t, live.Open(t), countRedirectColumns) > 0 {
				execAndClose(t, live, `UPDATE attempts SET redirect_location = excerpt`)
			}
			runSuccessfully(t, "backup", backup.Dir, "--data-dir="+live.Dir)
			for _, marker := range slices.Concat(erasedMarkers, purgedMarkers, sensitiveMarkers) {
				testkit.AssertEqual(t, "live data has "+marker, len(live.FindFilesContaining(t, marker)) > 0, true)
				testkit.AssertEqual(t, "backup files with "+marker, backup.FindFilesContaining(t, marker), nil)
			}
			runSuccessfully(t, "restore", backup.Dir, "--data-dir="+restored.Dir)
			state.finishWork(t, restored)
		})
	}
}
