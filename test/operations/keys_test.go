package operations_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/recado-dev/recado/internal/storage/store"
	"github.com/recado-dev/recado/internal/testkit"
)

func TestMasterKeyRotationKeepsEverySecret(t *testing.T) {
	testkit.RunOnBothDatabases(t, func(t *testing.T, db testkit.Database) {
		const oldKey, newKey = "--master-key=" + testkit.MasterKey, "--master-key=" + otherMasterKey
		app, receiver := testkit.StartApp(t, db, oldKey), testkit.NewReceiver(t)
		acme := app.CreateWorkspace("acme")
		sub := acme.Subscribe(receiver.URL, M{"headers": M{"X-Token": "kept"}})
		app.Stop()

		// Twice, as when the flag is not removed, or on a second node.
		for range 2 {
			testkit.StartApp(t, db, newKey, "--previous-master-key="+testkit.MasterKey).Stop()
		}
		assertCommandFails(t, "the master key does not decrypt this database", buildServeArgs(db, oldKey)...)
		acme.OnNode(testkit.StartApp(t, db, newKey).Platform).Publish()
		assertSignedWith(t, receiver.WaitForRequest(1), sub.Secret)
		testkit.AssertEqual(t, "X-Token", receiver.WaitForRequest(1).Header.Get("X-Token"), "kept")
	})
}

func TestMasterKeyRotationWorksForGeneratedKey(t *testing.T) {
	t.Parallel()
	db, receiver := testkit.NewSQLiteDatabase(t), testkit.NewReceiver(t)
	app := testkit.StartApp(t, db)
	acme := app.CreateWorkspace("acme")
	sub := acme.Subscribe(receiver.URL)
	app.Stop()

	file := filepath.Join(db.Dir, store.MasterKeyFile)
	old, err := os.ReadFile(file)
	testkit.AssertNoError(t, err)
	testkit.AssertNoError(t, os.WriteFile(file, []byte(otherMasterKey+"\r\n"), 0o600))
	testkit.StartApp(t, db, "--previous-master-key="+string(old)).Stop()
	acme.OnNode(testkit.StartApp(t, db).Platform).Publish()
	assertSignedWith(t, receiver.WaitForRequest(1), sub.Secret)
}

func TestAdminKeyCreateWorksWhileServerRuns(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		location := "--data-dir=" + app.Database.Dir
		if app.Database.URL != "" {
			location = "--database=" + app.Database.URL
		}
		acme := app.CreateWorkspace("acme")
		admin := app.WithToken(strings.TrimSuffix(runSuccessfully(t, "admin-key", "create", location), "\n"))
		testkit.WaitUntil(t, "the key to work", func() bool {
			return admin.Get("/admin/v1/workspaces").Status == http.StatusOK
		})

		output := runSuccessfully(t, "admin-key", "create", location, "--name=billing", "--publish-only", "--json")
		key := testkit.ParseJSON(t, []byte(output))
		publisher := app.WithToken(key.AssertEqual("name", "billing").GetString("token"))
		testkit.WaitUntil(t, "the key to work", func() bool {
			return publisher.Post("/admin/v1/events", acme.BuildEvent()).Status == http.StatusAccepted
		})
		publisher.Get("/admin/v1/workspaces").AssertError(http.StatusForbidden, "FORBIDDEN")
		admin.Get("/admin/v1/admin-keys/"+key.GetString("id")).AssertStatus(http.StatusOK).
			AssertEqual("data.publish_only", true)
	})
}

func TestAdminKeyCreateFailsWithoutDatabase(t *testing.T) {
	testkit.RunOnBothDatabases(t, func(t *testing.T, db testkit.Database) {
		assertCommandFails(t, "holds no Recado database", "admin-key", "create", "--data-dir="+db.Dir, "--database="+db.URL)
	})
}

// A server of version 1 may be running on the database, so the command must not migrate it.
func TestAdminKeyCreateWorksOnVersion1WithoutMigrating(t *testing.T) {
	testkit.RunOnBothDatabases(t, func(t *testing.T, db testkit.Database) {
		loadVersion1Fixture(t, db)
		token := strings.TrimSpace(runSuccessfully(t, "admin-key", "create", "--data-dir="+db.Dir, "--database="+db.URL))
		testkit.AssertEqual(t, "schema version", getSchemaVersion(t, db), 1)
		testkit.StartApp(t, db, masterKeyFlag).WithToken(token).Get("/admin/v1/workspaces").AssertStatus(http.StatusOK)
	})
}
