package operations_test

import (
	"net/http"
	"testing"

	"github.com/recado-dev/recado/internal/testkit"
)

func TestUpgradeSucceedsWithoutSpaceForRebuild(t *testing.T) {
	disk := mountDisk(t)
	db := testkit.Database{Dir: disk.Dir}
	loadUnfinishedFixture(t, db)
	execAndClose(t, db, `CREATE TABLE padding AS SELECT zeroblob(20000000)`)
	testkit.AssertNoError(t, disk.SetFreeBytes(30<<20)) // enough for the temporary copy, but not for the WAL as well

	app := testkit.StartApp(t, db, masterKeyFlag, "--min-free-mb=0")
	assertContains(t, app.Log.String(), "cannot rebuild the database file")
	app.Get("/admin/v1/workspaces/acme").AssertStatus(http.StatusOK)
	assertSQLiteIntegrity(t, db.Open(t))
}
