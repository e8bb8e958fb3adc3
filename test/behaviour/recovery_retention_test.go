package behaviour_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/recado-dev/recado/internal/testkit"
)

// waitForExpiryWarnings waits for count webhook.undelivered_expiring notifications, and returns them newest first.
func waitForExpiryWarnings(reader testkit.Workspace, count int) (warnings []testkit.JSON) {
	reader.T.Helper()
	testkit.WaitUntil(reader.T, "the expiry warnings", func() bool {
		rows := reader.Get("/api/v1/notifications?limit=200").AssertStatus(http.StatusOK).GetList("data")
		warnings = slices.DeleteFunc(rows, func(row testkit.JSON) bool {
			return row.GetString("kind") != "webhook.undelivered_expiring"
		})
		return len(warnings) >= count
	})
	testkit.AssertEqual(reader.T, "expiry warnings", len(warnings), count)
	return warnings
}

// waitForRetentionPass returns once a retention pass that started after the call has processed every workspace.
func waitForRetentionPass(t *testing.T, app *testkit.App) {
	t.Helper()
	sqlDB := app.Database.Open(t)
	for range 2 { // the first may have begun before the call
		testkit.Exec(t, sqlDB,
			`INSERT INTO audit (workspace, action, actor_kind, actor_id, actor_name, subscription_id, details, created_at)
			VALUES (0, 'marker', '', '', '', '', '', -9000000000000)`)
		app.Clock.Advance(time.Minute)
		testkit.WaitUntil(t, "a retention pass", func() bool {
			return testkit.QueryCount(t, sqlDB, `SELECT count(*) FROM audit WHERE workspace = 0`) == 0
		})
	}
}

func waitForDistinctEvents(t *testing.T, receiver *testkit.Receiver, count int) {
	t.Helper()
	testkit.WaitUntil(t, "every event to arrive", func() bool {
		ids := collectEventIDs(receiver.Requests())
		slices.Sort(ids)
		return len(slices.Compact(ids)) == count
	})
}

func TestRetentionKeepsEventsOfUnfinishedRecovery(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		const missedCount = 3100 // more than a recovery keeps queued
		acme := app.CreateWorkspace("acme")
		receiver := testkit.NewReceiver(t)
		sub := acme.Subscribe(receiver.URL, M{"enabled": false, "rate_limit": 0.001})
		acme.PublishMany(missedCount, nil)
		app.Clock.Advance(29 * day)
		waitForRetentionPass(t, app)
		sub.Update(M{"enabled": true})
		sub.Post(sub.Path+"/recover", M{"since": distantPast}).AssertStatus(http.StatusAccepted).
			AssertEqual("data.queued", missedCount)

		app.Clock.Advance(40 * day) // past the notified expiry, and longer than the backlog's maximum age
		waitForRetentionPass(t, app)
		sub.Update(M{"rate_limit": nil})
		waitForDistinctEvents(t, receiver, missedCount)
		sub.WaitForField("undelivered_count", 0)
	})
}

func TestSkippedDeliveryIsRecoverableForAWholePeriod(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		const count = 120
		app.PutPolicy("seasonal", M{"delays": []string{"90d"}})
		acme := app.CreateWorkspace("acme")
		receiver := testkit.NewReceiver(t)
		receiver.RespondWith(http.StatusInternalServerError, "")
		sub := acme.Subscribe(receiver.URL, M{"policy": "seasonal"})
		acme.PublishMany(count, nil)
		sub.WaitForAttempts(count)
		app.Clock.Advance(31 * day)
		sub.Update(M{"enabled": false})
		app.Clock.Advance(29 * day)
		waitForRetentionPass(t, app)

		fixed := testkit.NewReceiver(t)
		sub.Update(M{"enabled": true, "url": fixed.URL})
		sub.Post(sub.Path+"/recover", M{"since": distantPast}).AssertStatus(http.StatusAccepted).
			AssertEqual("data.queued", count)
		waitForDistinctEvents(t, fixed, count)
	})
}

func TestUndeliveredExpiringPrecedesEachDeletionAtMostWeekly(t *testing.T) {
	testkit.RunOnBothDatabases(t, func(t *testing.T, db testkit.Database) {
		smtp := testkit.NewMailServer(t, testkit.StartTLS)
		app := testkit.StartApp(t, db, smtp.Flags()...)
		acme := app.CreateWorkspace("acme")
		acme.WithMember("owner", buildMemberWithEmail("owner", "owner@example.com", "en"))
		acme.WithMember("admin", buildMemberWithEmail("admin", "admin@example.com", "es"))
		sub := acme.Subscribe(testkit.NewReceiver(t).URL, M{"enabled": false})
		started := app.Clock.Now()
		advanceToDay := func(number float64, expectedUndelivered int) {
			t.Helper()
			app.Clock.Advance(started.Add(time.Duration(number * float64(day))).Sub(app.Clock.Now()))
			waitForRetentionPass(t, app)
			sub.Fetch().AssertEqual("data.undelivered_count", expectedUndelivered)
		}
		acme.PublishMany(3, nil)
		advanceToDay(2, 3)
		acme.PublishMany(4, nil)
		advanceToDay(10, 7)
		acme.PublishMany(5, nil)
		advanceToDay(22, 12)
		waitForExpiryWarnings(acme, 0)

		advanceToDay(24, 12)
		first := waitForExpiryWarnings(acme, 1)[0].AssertEqual("count", 7).AssertEqual("subscription_id", sub.ID)
		date := parseTimestamp(t, first, "expires_at").Format("2006-01-02 15:04")
		assertMailContains(t, smtp.WaitForMails("owner@example.com", 1)[0], "7 deliveries", date)
		assertMailContains(t, smtp.WaitForMails("admin@example.com", 1)[0], "7 entregas", date)
		advanceToDay(30.5, 12) // past the retention period, but before the notified expiry
		advanceToDay(31.5, 9)
		waitForExpiryWarnings(acme, 1)
		advanceToDay(34, 5)
		waitForExpiryWarnings(acme, 2)[0].AssertEqual("count", 5)
		advanceToDay(42, 0)
		waitForNotificationQueueDrain(t, db.Open(t))
		testkit.AssertEqual(t, "system events",
			strings.Count(strings.Join(listSystemEventTypes(app), " "), "webhook.undelivered_expiring"), 2)
	})
}

func TestBacklogExpiresOnlyAfterAWholePeriodOfUptime(t *testing.T) {
	testkit.RunOnBothDatabases(t, func(t *testing.T, db testkit.Database) {
		app := startNode(t, db, nil)
		receiver := testkit.NewReceiver(t)
		acme := app.CreateWorkspace("acme")
		sub := acme.Subscribe(receiver.URL, M{"rate_limit": 0.001, "ordered": true})
		ids := acme.PublishMany(400, func(i int) M { return []M{{}, buildKeyedEvent("one")}[i%2] })
		due, blocked := ids[398], ids[399]
		app.Stop()
		app.Clock.Advance(40 * day)

		app = startNode(t, db, app.Clock)
		sub.Client = acme.OnNode(app.Platform).Client
		app.Clock.Advance(29 * day)
		waitForRetentionPass(t, app)
		sub.WaitForDelivery(due, "pending")
		sub.WaitForDelivery(blocked, "pending")

		app.Clock.Advance(2 * day)
		waitForRetentionPass(t, app)
		sub.WaitForDelivery(due, "skipped").AssertEqual("skip_reason", "expired")
		sub.WaitForDelivery(blocked, "skipped").AssertEqual("skip_reason", "expired")
		sub.Get(sub.Path+"/explain/"+due).AssertContains("data.message", "retention period")

		sub.Update(M{"rate_limit": nil})
		app.Clock.Advance(time.Minute)
		sub.Post(sub.Path+"/resume", M{"recover": true}).AssertStatus(http.StatusOK)
		waitForDistinctEvents(t, receiver, len(ids))
	})
}

func TestUndeliveredCountFollowsEachChangeAndOmitsTests(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		app.PutPolicy("hourly", M{"delays": []string{"1h"}, "pause_after_failed_deliveries": 0})
		acme := app.CreateWorkspace("acme")
		receiver := testkit.NewReceiver(t)
		receiver.RespondWith(http.StatusInternalServerError, "")
		sub := acme.Subscribe(receiver.URL, M{"policy": "hourly"})
		failed := acme.Publish()
		runRetrySchedules(t, app, sub)
		sub.WaitForDelivery(sub.Post(sub.Path+"/test", nil).GetString("data.event_id"), "failed")
		acme.PublishMany(700, nil)
		sub.Fetch().AssertEqual("data.undelivered_count", 1)

		sub.Update(M{"enabled": false}).AssertEqual("data.undelivered_count", 701) // before a job has rewritten them all
		acme.Get("/v1/webhook-endpoints").AssertEqual("data.0.undeliveredCount", 701)
		// The first receiver keeps failing, because attempts that are still in flight must not succeed.
		sub.Update(M{"enabled": true, "url": testkit.NewReceiver(t).URL})
		deliveryID := acme.Get("/v1/webhook-deliveries?eventId=" + failed).GetString("data.0.id")
		acme.Post("/v1/webhook-deliveries/"+deliveryID+"/retry", nil).AssertStatus(http.StatusAccepted)
		sub.WaitForField("undelivered_count", 700)
	})
}

func TestInterruptedRecoveryLeavesAllDeliveriesRecoverable(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		const missedCount = 3600
		acme := app.CreateWorkspace("acme")
		receiver := testkit.NewReceiver(t)
		sqlDB := app.Database.Open(t)
		receiver.RespondWith(http.StatusInternalServerError, "")
		sub := acme.Subscribe(receiver.URL, M{"enabled": false, "rate_limit": 0.001})
		acme.PublishMany(missedCount, nil)
		app.Clock.Advance(23 * day)
		waitForExpiryWarnings(acme, 1)
		sub.Update(M{"enabled": true})
		sub.Post(sub.Path+"/recover", M{"since": distantPast}).AssertEqual("data.queued", missedCount)
		app.Clock.Advance(8 * day)
		sub.Update(M{"enabled": false})
		testkit.WaitUntil(t, "the jobs to end", func() bool {
			return len(listNonEmptyTables(t, sqlDB, []string{"jobs"})) == 0
		})

		app.Clock.Advance(20 * day)
		waitForRetentionPass(t, app)
		sub.Fetch().AssertEqual("data.undelivered_count", missedCount)
	})
}

func TestUndeliveredExpiringIsRepeatedAfterAWeekUnderAShortPeriod(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		acme := app.CreateWorkspace("acme")
		sub := acme.Subscribe(testkit.NewReceiver(t).URL, M{"enabled": false})
		acme.Publish()
		app.Clock.Advance(6 * day)
		waitForExpiryWarnings(acme, 1)
		app.Clock.Advance(day)
		acme.PublishMany(5, nil)
		app.Clock.Advance(7*day + time.Hour)
		waitForRetentionPass(t, app)
		sub.Fetch().AssertEqual("data.undelivered_count", 5)
		waitForExpiryWarnings(acme, 1)[0].AssertEqual("count", 5) // the first has expired
	}, "--retention=7d")
}

func TestBacklogDoesNotExpireDuringARecovery(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		const backlog = 2600 // so large that the recovery waits before its first batch
		acme := app.CreateWorkspace("acme")
		globex := app.CreateWorkspace("globex")
		receiver := testkit.NewReceiver(t)
		pending := acme.Subscribe(receiver.URL, M{"rate_limit": 0.001})
		acme.PublishMany(backlog, nil)
		pending.Post(pending.Path+"/recover", M{"since": distantPast, "statuses": []string{"pending"}}).
			AssertStatus(http.StatusAccepted)

		ordered := globex.Subscribe(receiver.URL, M{"rate_limit": 0.001, "ordered": true, "enabled": false})
		globex.PublishMany(20, func(int) M { return buildKeyedEvent("key") })
		ordered.Update(M{"enabled": true})
		ordered.Post(ordered.Path+"/resume", M{"recover": true}).AssertStatus(http.StatusOK)
		blockedID := globex.Publish(buildKeyedEvent("key"))

		app.Clock.Advance(31 * day)
		waitForRetentionPass(t, app)
		pending.Fetch().AssertEqual("data.undelivered_count", 0)
		ordered.WaitForDelivery(blockedID, "pending")
	})
}
