package operations_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/recado-dev/recado/internal/testkit"
)

// mountDisk marks t as parallel, and skips it if no disk can be mounted.
func mountDisk(t *testing.T) *testkit.Disk {
	t.Parallel()
	disk, err := testkit.NewDisk(t)
	if err != nil {
		t.Skip(err)
	}
	return disk
}

func TestLowDiskSpaceRejectsEventsButRecordsResults(t *testing.T) {
	disk := mountDisk(t)
	app, receiver := testkit.StartApp(t, testkit.Database{Dir: disk.Dir}), testkit.NewReceiver(t)
	app.PutPolicy("standard", M{"timeout": "1m"})
	acme := app.CreateWorkspace("acme")
	sub, release := acme.Subscribe(receiver.URL), receiver.BlockResponses()
	acme.PublishMany(50, nil)

	testkit.AssertNoError(t, disk.SetFreeBytes(20<<20))
	app.WaitForReadiness(http.StatusServiceUnavailable)
	response := app.Post("/admin/v1/events", acme.BuildEvent()).AssertError(http.StatusServiceUnavailable, "UNAVAILABLE")
	response.AssertContains("error.message", "disk space")
	testkit.AssertEqual(t, "Retry-After", response.Header.Get("Retry-After"), "1")
	testkit.AssertEqual(t, "suspended", scrapeMetrics(t, app.Client)["recado_publishing_suspended"], 1)
	app.Get("/healthz").AssertStatus(http.StatusOK)
	release(http.StatusOK)
	sub.WaitForAttempts(50)

	testkit.AssertNoError(t, disk.RestoreFreeSpace())
	app.WaitForReadiness(http.StatusOK)
	sub.WaitForDelivery(acme.Publish(), "succeeded")
	testkit.AssertEqual(t, "requests", len(receiver.Requests()), 51)
}

func TestRetentionRestoresReadinessOnLowDiskSpace(t *testing.T) {
	disk := mountDisk(t)
	app := testkit.StartApp(t, testkit.Database{Dir: disk.Dir}, "--min-free-mb=16")
	acme := app.CreateWorkspace("acme")
	for range 60 {
		acme.Publish(M{"data": M{"text": strings.Repeat("x", 500_000)}})
	}
	app.Stop() // checkpoints the write-ahead log
	testkit.AssertNoError(t, disk.SetFreeBytes(12<<20))
	app = testkit.StartApp(t, app.Database, "--min-free-mb=16")
	app.Get("/readyz").AssertStatus(http.StatusServiceUnavailable)

	app.Clock.Advance(31 * 24 * time.Hour)
	app.WaitForReadiness(http.StatusOK)
}

func TestFullDiskReturns503AndRecoversWithoutCorruption(t *testing.T) {
	disk := mountDisk(t)
	db, receiver := testkit.Database{Dir: disk.Dir}, testkit.NewReceiver(t)
	server := testkit.StartProcess(t, db, "--min-free-mb=0")
	acme := server.CreateWorkspace("acme")
	acme.Subscribe(receiver.URL)

	testkit.AssertNoError(t, disk.SetFreeBytes(1<<20))
	event, accepted := acme.BuildEvent(M{"data": M{"text": strings.Repeat("x", 50_000)}}), 0
	response := server.Post("/admin/v1/events", event)
	for ; response.Status == http.StatusAccepted && accepted < 100; response = server.Post("/admin/v1/events", event) {
		accepted++
	}
	response.AssertError(http.StatusServiceUnavailable, "UNAVAILABLE")
	server.Get(acme.AdminPath).AssertStatus(http.StatusOK)
	backup := filepath.Join(disk.Dir, "backup")
	assertCommandFails(t, "free space", "backup", backup, "--data-dir="+db.Dir)
	entries, _ := os.ReadDir(backup)
	testkit.AssertEqual(t, "files of a failed backup", len(entries), 0)

	testkit.AssertNoError(t, disk.RestoreFreeSpace())
	acme.Publish()
	tables := db.Open(t)
	testkit.WaitUntil(t, "every result to be recorded", func() bool {
		return testkit.QueryCount(t, tables, `SELECT count(*) FROM queue`) == 0
	})
	testkit.AssertEqual(t, "requests", len(receiver.Requests()), accepted+1)
	assertSQLiteIntegrity(t, tables)
}
