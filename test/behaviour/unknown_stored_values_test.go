package behaviour_test

import (
	"net/http"
	"regexp"
	"testing"

	"github.com/recado-dev/recado/internal/testkit"
)

func TestUnknownJobKindIsNotRun(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		acme := app.CreateWorkspace("acme")
		sqlDB := app.Database.Open(t)
		sub := acme.Subscribe(testkit.NewReceiver(t).URL)
		testkit.Exec(t, sqlDB,
			`INSERT INTO jobs (workspace, subscription, kind, generation, reason, statuses,
				resource_type, resource_id, cursor_seq, through_seq, created_at)
			SELECT key, 0, 'from_a_newer_version', 0, '', 'null', '', '', 0, 0, 1 FROM workspaces WHERE id = 'acme'`)
		app.Log.WaitForText(t, "from_a_newer_version")
		sub.WaitForDelivery(acme.Publish(), "succeeded")
		testkit.AssertEqual(t, "jobs", testkit.QueryCount(t, sqlDB, `SELECT count(*) FROM jobs`), 1)
	})
}

func TestUnknownNotificationKindIsKeptAndDelaysNoOther(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		acme := app.CreateWorkspace("acme")
		sqlDB := app.Database.Open(t)
		acme.Publish()
		testkit.Exec(t, sqlDB, `INSERT INTO notices (event_id, workspace, kind, details, created_at)
			SELECT id, workspace, 'webhook.newer', '{}', 1 FROM events`)
		createPausedSubscription(acme)
		waitForNotifications(acme, 1)[0].AssertEqual("kind", "webhook.paused")
		testkit.WaitUntil(t, "only the unknown notification to remain", func() bool {
			return testkit.QueryCount(t, sqlDB, `SELECT count(*) FROM notices`) == 1
		})
		app.Log.WaitForText(t, "webhook.newer")
	})
}

func TestUnusableSubscriptionIsNotSentToAndAlertsTheOperator(t *testing.T) {
	for name, test := range map[string]struct{ corruptionSQL, cause string }{
		"unknown format":     {`UPDATE subscriptions SET format = 'newer'`, `unknown format`},
		"unreadable secrets": {`UPDATE subscriptions SET id = 'other'`, "decrypt the credentials"},
	} {
		t.Run(name, func(t *testing.T) {
			testkit.RunOnBothDatabases(t, func(t *testing.T, db testkit.Database) {
				app := testkit.StartApp(t, db)
				receiver := testkit.NewReceiver(t)
				acme := app.CreateWorkspace("acme")
				receiver.RespondWith(http.StatusInternalServerError, "")
				sub := acme.Subscribe(receiver.URL, M{"policy": "patient"})
				acme.Publish()
				sub.WaitForAttempts(1)
				app.Stop()
				testkit.Exec(t, db.Open(t), test.corruptionSQL)

				app = testkit.StartApp(t, db)
				app.Clock.Advance(day)
				app.Log.WaitForText(t, test.cause)
				metrics := app.Get("/metrics").Text
				testkit.AssertEqual(t, "recado_local_failures_total is positive",
					regexp.MustCompile(`\nrecado_local_failures_total [1-9]`).MatchString(metrics), true)
				testkit.AssertEqual(t, "requests", len(receiver.Requests()), 1)
			})
		})
	}
}
