package behaviour_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/recado-dev/recado/internal/storage/sqldb"
	"github.com/recado-dev/recado/internal/testkit"
)

const day = 24 * time.Hour

// historyTables are the tables that grow as a workspace is used.
var historyTables = []string{
	"events", "queue", "outcomes", "attempts", "rollups", "audit", "replays", "notifications", "sessions",
}

// countPlatformEvents counts the stored events, excluding those of the system workspace.
func countPlatformEvents(t *testing.T, sqlDB sqldb.DB) int {
	t.Helper()
	return testkit.QueryCount(t, sqlDB, `SELECT count(*) FROM events WHERE type NOT LIKE 'webhook.%'`)
}

// runRetentionUntil advances the clock by one retention interval at a time until condition is true.
func runRetentionUntil(app *testkit.App, description string, condition func() bool) {
	app.T.Helper()
	testkit.WaitUntil(app.T, description, func() bool {
		app.Clock.Advance(time.Minute)
		return condition()
	})
}

// listNonEmptyTables returns the tableNames that have rows.
func listNonEmptyTables(t *testing.T, db sqldb.DB, tableNames []string) (nonEmpty []string) {
	t.Helper()
	for _, table := range tableNames {
		if testkit.QueryCount(t, db, "SELECT count(*) FROM "+table) > 0 {
			nonEmpty = append(nonEmpty, table)
		}
	}
	return nonEmpty
}

// fillHistory creates rows in each of historyTables, with more events than a job processes in one batch. One
// delivery stays pending for a week. marker appears in event data, responses, a member's name and URLs.
func fillHistory(
	t *testing.T, app *testkit.App, acme testkit.Workspace, marker string,
) (pending testkit.Subscription, eventID string) {
	t.Helper()
	app.PutEventType("lead.created")
	app.PutPolicy("weekly", M{"delays": []string{"7d"}, "pause_after_failing": "0s", "warn_after_failing": "30d"})
	healthy, failing, gone := testkit.NewReceiver(t), testkit.NewReceiver(t), testkit.NewReceiver(t)
	healthy.RespondWith(http.StatusOK, marker)
	failing.RespondWith(http.StatusInternalServerError, marker)
	gone.RespondWith(http.StatusGone, marker)
	acme.WithMember("owner", M{"name": marker, "role": "owner", "scopes": []string{"*"}})
	app.Post(acme.AdminPath+"/members/owner/portal-link", nil).AssertStatus(http.StatusCreated)

	busy, paused := acme.Subscribe(healthy.URL+"/"+marker), acme.Subscribe(gone.URL+"/"+marker)
	pending = acme.Subscribe(failing.URL+"/"+marker, M{"events": []string{"lead.*"}, "policy": "weekly"})
	acme.Publish()
	paused.WaitForField("paused_reason", "gone")
	eventID = acme.Publish(M{"type": "lead.created"})
	pending.WaitForAttempts(1)
	acme.PublishMany(600, func(int) M { return M{"data": M{"name": marker}} })
	waitForEmptyQueue(busy)
	app.Clock.Advance(time.Minute) // the next attempt then flushes the attempt statistics to rollups
	attemptID := busy.Get(busy.Path + "/deliveries").GetInt("data.0.id")
	busy.WithHeader("Idempotency-Key", "once").Post(buildRedeliverPath(busy.Path, attemptID), nil).
		AssertStatus(http.StatusAccepted)

	sqlDB := app.Database.Open(t)
	testkit.WaitUntil(t, "every table to have rows", func() bool {
		return len(listNonEmptyTables(t, sqlDB, historyTables)) == len(historyTables) &&
			len(listNonEmptyTables(t, sqlDB, []string{"notices"})) == 0
	})
	return pending, eventID
}

func TestRetentionEmptiesEveryTableButKeepsPendingWork(t *testing.T) {
	runOnTwoNodes(t, func(t *testing.T, app, _ *testkit.App) {
		acme := app.CreateWorkspace("acme")
		sqlDB := app.Database.Open(t)
		pending, id := fillHistory(t, app, acme, "text")
		app.Clock.Advance(3 * day)
		recent := acme.Publish()
		waitForExpiryWarnings(acme, 1)
		app.Clock.Advance(day / 2)

		runRetentionUntil(app, "all but two events to expire", func() bool { return countPlatformEvents(t, sqlDB) == 2 })
		pending.WaitForDelivery(id, "pending").AssertEqual("attempts", 1)
		pending.WaitForAttempts(1)[0].AssertEqual("request_payload.data.name", "Example")
		assertFeed(acme, "", recent)

		fixed := testkit.NewReceiver(t)
		pending.Update(M{"url": fixed.URL})
		app.Clock.Advance(4 * day)
		fixed.WaitForRequest(1).AssertEqual("id", id).AssertEqual("data.name", "Example")
		app.Clock.Advance(3 * day)
		runRetentionUntil(app, "every table to be empty", func() bool {
			app.Clock.Advance(time.Hour)
			return len(listNonEmptyTables(t, sqlDB, historyTables)) == 0
		})
		pending.Fetch().AssertEqual("data.last_status", http.StatusOK)
	}, "--retention=2d")
}

func TestRetentionDeletesAllDeliveriesOfWideFanOut(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		acme := app.CreateWorkspace("acme")
		receiver := testkit.NewReceiver(t)
		sqlDB := app.Database.Open(t)
		for range 30 {
			acme.Subscribe(receiver.URL, M{"enabled": false})
		}
		acme.PublishMany(200, nil)
		app.Clock.Advance(20 * day)
		acme.Publish()
		app.Clock.Advance(4 * day)
		waitForExpiryWarnings(acme, 30)
		app.Clock.Advance(7 * day)
		runRetentionUntil(app, "the old events to expire", func() bool { return countPlatformEvents(t, sqlDB) == 1 })
		testkit.AssertEqual(t, "deliveries", testkit.QueryCount(t, sqlDB, `SELECT count(*) FROM outcomes`), 30)
	})
}

// PostgreSQL's size depends on when it vacuums, so there the rows are counted instead.
func TestDatabaseSizeIsStableUnderSteadyLoadAndShrinksAfterIt(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		const eventsPerDay = 50
		acme := app.CreateWorkspace("acme")
		sqlDB := app.Database.Open(t)
		sub := acme.Subscribe(testkit.NewReceiver(t).URL)
		sizeSQL := `SELECT page_count FROM pragma_page_count`
		if sqlDB.Read(t.Context()).Dialect() == sqldb.DialectPostgres {
			sizeSQL = `SELECT (SELECT count(*) FROM ` + strings.Join(historyTables, `) + (SELECT count(*) FROM `) + `)`
		}
		var sizes []int
		for range 7 {
			acme.PublishMany(eventsPerDay, func(int) M { return M{"data": M{"text": strings.Repeat("a", 20_000)}} })
			waitForEmptyQueue(sub)
			sizes = append(sizes, testkit.QueryCount(t, sqlDB, sizeSQL))
			app.Clock.Advance(day)
			runRetentionUntil(app, "a day to expire", func() bool {
				return testkit.QueryCount(t, sqlDB, `SELECT count(*) FROM events`) <= eventsPerDay
			})
		}
		steadySize := sizes[1]
		if slices.Max(sizes) > steadySize+steadySize/5 {
			t.Fatalf("database size keeps growing: %v", sizes)
		}
		app.Clock.Advance(day)
		runRetentionUntil(app, "the database to shrink", func() bool {
			return testkit.QueryCount(t, sqlDB, sizeSQL) < steadySize/4
		})
	}, "--retention=36h")
}
