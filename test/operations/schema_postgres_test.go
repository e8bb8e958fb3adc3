package operations_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/recado-dev/recado/internal/testkit"
)

// forEachSchemaOrigin runs a test for each way in which Recado's tables come to have the latest schema version.
// install loads or creates them, and returns a running server.
func forEachSchemaOrigin(t *testing.T, test func(t *testing.T, install func(testkit.Database) *testkit.App)) {
	t.Parallel()
	for _, origin := range []string{"first start", "upgrade", "copy"} {
		t.Run(origin, func(t *testing.T) {
			t.Parallel()
			test(t, func(db testkit.Database) *testkit.App {
				switch origin {
				case "upgrade":
					loadVersion1Fixture(t, db)
				case "copy":
					source := testkit.NewSQLiteDatabase(t)
					loadVersion1Fixture(t, source)
					runSuccessfully(t, "copy", "--data-dir="+source.Dir, "--database="+db.URL, masterKeyFlag)
				}
				return testkit.StartApp(t, db)
			})
		})
	}
}

func TestSchemaIgnoresDefaultPrivileges(t *testing.T) {
	forEachSchemaOrigin(t, func(t *testing.T, install func(testkit.Database) *testkit.App) {
		db, superuser, name := testkit.CreateOwnedDatabase(t)
		role := `"Anon ` + name + `"`
		runSQL(t, testkit.ConnectPostgres(t, superuser.URL), `CREATE ROLE `+role)
		owner := testkit.ConnectPostgres(t, db.URL)
		runSQL(t, owner, `ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT ALL ON TABLES TO `+role+` WITH GRANT OPTION;
			ALTER DEFAULT PRIVILEGES GRANT ALL ON SEQUENCES TO `+role+`;
			ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO PUBLIC;
			CREATE TABLE platform_orders (id SERIAL PRIMARY KEY)`)
		const selectAccessible = `SELECT DISTINCT relname::text FROM pg_class, aclexplode(relacl) acl
			WHERE relnamespace = 'public'::regnamespace AND acl.grantee <> relowner ORDER BY 1`

		install(db).Stop()
		testkit.AssertEqual(t, "accessible", queryStrings(t, owner, selectAccessible),
			[]string{"platform_orders", "platform_orders_id_seq"})

		runSQL(t, owner, `GRANT SELECT ON audit TO `+role)
		testkit.StartApp(t, db).Stop()
		testkit.AssertEqual(t, "accessible", queryStrings(t, owner, selectAccessible),
			[]string{"audit", "platform_orders", "platform_orders_id_seq"})
	})
}

func TestSchemaWorksUnderPublicationForAllTables(t *testing.T) {
	forEachSchemaOrigin(t, func(t *testing.T, install func(testkit.Database) *testkit.App) {
		db, superuser, _ := testkit.CreateOwnedDatabase(t)
		conn := testkit.ConnectPostgres(t, superuser.URL)
		runSQL(t, conn, `CREATE PUBLICATION everything FOR ALL TABLES`)
		app := install(db)
		key := app.Post("/admin/v1/admin-keys", nil).AssertStatus(http.StatusCreated)
		app.Delete("/admin/v1/admin-keys/" + key.GetString("data.id")).AssertStatus(http.StatusNoContent)
		app.WithToken(key.GetString("data.token")).Get("/admin/v1/workspaces").AssertStatus(http.StatusUnauthorized)
		testkit.AssertEqual(t, "tables without a primary key", queryStrings(t, conn, `SELECT relname::text FROM pg_class c
			WHERE relnamespace = 'public'::regnamespace AND relkind = 'r'
				AND NOT EXISTS (SELECT 1 FROM pg_index WHERE indrelid = c.oid AND indisprimary)`), []string{})
	})
}

// buildStatisticsQuery returns a query for the columns whose sampled values contain text, as text or as bytea.
func buildStatisticsQuery(text string) string {
	return `SELECT tablename || '.' || attname FROM pg_stats WHERE schemaname = 'public'
		AND concat(most_common_vals, histogram_bounds) ~ ('` + text + `|' || encode('` + text + `', 'hex')) ORDER BY 1`
}

func TestStatisticsHoldNoPersonalData(t *testing.T) {
	forEachSchemaOrigin(t, func(t *testing.T, install func(testkit.Database) *testkit.App) {
		db, _, _ := testkit.CreateOwnedDatabase(t)
		app, receiver := install(db), testkit.NewReceiver(t)
		const marker = "personal"
		receiver.RespondWith(http.StatusOK, marker)
		app.PutEventType("contact.moved", M{"changes": []string{"stage"}})
		for _, id := range []string{marker + "1", marker + "2"} {
			workspace := app.CreateWorkspace(id, M{"name": id})
			member := workspace.WithMember(id, M{"name": id, "email": id + "@example.com", "scopes": []string{"*"}})
			workspace.WithKey(M{"member_id": id, "name": id, "scopes": []string{"*"}})
			workspace.CreatePortalLink(id)
			sub := member.Subscribe(receiver.URL+"/"+id, M{"description": id})
			workspace.Publish(M{
				"type": "contact.moved", "data": M{"name": id}, "changes": M{"stage": M{"from": id, "to": id}},
				"resource": M{"id": id}, "ordering_key": id, "author": M{"kind": "member", "id": id, "name": id},
			})
			sub.WaitForAttempts(1)
		}
		conn := testkit.ConnectPostgres(t, db.URL)
		runSQL(t, conn, `ANALYZE`)
		testkit.AssertEqual(t, "statistics with the marker", queryStrings(t, conn, buildStatisticsQuery(marker)), []string{})
		assertContains(t, strings.Join(queryStrings(t, conn, buildStatisticsQuery("contact.moved")), " "), "event_types.name")
	})
}

func TestUpgradeRemovesCollectedStatistics(t *testing.T) {
	t.Parallel()
	db, _, _ := testkit.CreateOwnedDatabase(t)
	loadUnfinishedFixture(t, db)
	conn := testkit.ConnectPostgres(t, db.URL)
	runSQL(t, conn, `ANALYZE; CREATE VIEW report AS SELECT author_id FROM events`)
	testkit.AssertEqual(t, "statistics before", queryStrings(t, conn, buildStatisticsQuery("ERASED-")),
		[]string{"attempts.excerpt", "events.author_name", "events.data"})
	const selectStorage = `SELECT concat_ws(' ', relname, relfilenode, attname, attstorage, attcollation)
		FROM pg_class c JOIN pg_attribute ON attrelid = c.oid
		WHERE relname IN ('events', 'attempts') AND attname IN ('data', 'resource_id', 'excerpt') ORDER BY 1`
	storageBefore := queryStrings(t, conn, selectStorage)

	app := testkit.StartApp(t, db)
	testkit.AssertEqual(t, "statistics after", queryStrings(t, conn, buildStatisticsQuery("ERASED-")), []string{})
	testkit.AssertEqual(t, "files, storage modes and collations", queryStrings(t, conn, selectStorage), storageBefore)
	assertContains(t, app.Log.String(), "column=events.author_id") // the view prevents that one, but not the upgrade
}
