package behaviour_test

import (
	"net/http"
	"net/url"
	"testing"
	"time"

	"github.com/recado-dev/recado/internal/testkit"
)

const year = 365 * day

// stepClockAndWaitForSample steps the clock and waits until the stored uptime reflects the step. In production days
// never pass between two uptime samples, so a test must not call Advance before the sample.
func stepClockAndWaitForSample(t *testing.T, app *testkit.App, step time.Duration) {
	t.Helper()
	sqlDB := app.Database.Open(t)
	app.Clock.Step(step)
	testkit.WaitUntil(t, "the uptime to be saved", func() bool {
		aliveAt := time.UnixMilli(int64(testkit.QueryCount(t, sqlDB, `SELECT coalesce(max(alive_at), 0) FROM uptime`)))
		return app.Clock.Now().Sub(aliveAt).Abs() < time.Minute
	})
}

func TestClockAheadLeavesRecoveryAndRetentionWorking(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		acme := app.CreateWorkspace("acme")
		receiver := testkit.NewReceiver(t)
		sqlDB := app.Database.Open(t)
		sub := acme.Subscribe(receiver.URL, M{"enabled": false})
		publishAndAdvance := func(count int) (since, until time.Time) {
			since = app.Clock.Now()
			acme.PublishMany(count, nil)
			until = app.Clock.Now()
			app.Clock.Advance(time.Hour)
			return since, until
		}
		publishAndAdvance(10)
		app.Clock.Step(year)
		acme.Publish()
		app.Clock.Step(-year)
		app.Clock.Advance(time.Hour)
		publishAndAdvance(20)
		since, until := publishAndAdvance(500)
		publishAndAdvance(30)

		sub.Update(M{"enabled": true})
		sub.Post(sub.Path+"/recover", M{"since": since, "until": until}).AssertEqual("data.queued", 500)
		waitForDistinctEvents(t, receiver, 500)
		waitForEmptyQueue(sub)
		sub.Post(sub.Path+"/recover", M{"since": distantPast, "until": app.Clock.Now()}).AssertEqual("data.queued", 61)
		waitForEmptyQueue(sub)
		app.Clock.Advance(31 * day)
		runRetentionUntil(app, "every event to expire", func() bool {
			return len(listNonEmptyTables(t, sqlDB, []string{"events", "clock_resets"})) == 0
		})
	})
}

func TestClockAheadDeletesNothingAndStallsNothing(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		acme := app.CreateWorkspace("acme")
		receiver := testkit.NewReceiver(t)
		sub := acme.Subscribe(receiver.URL, M{"rate_limit": 1000, "ordered": true})
		old := acme.Publish()
		sub.WaitForAttempts(1)
		app.Clock.Step(year)
		receiver.RespondWith(http.StatusInternalServerError, "")
		retried := acme.Publish(buildKeyedEvent("key"))
		sub.WaitForAttempts(2)
		waitForRetentionPass(t, app)
		receiver.RespondWith(http.StatusOK, "")
		app.Clock.Step(-year)

		since := app.Clock.Now().Add(-time.Second)
		sub.WaitForDelivery(old, "succeeded")
		recent := acme.Publish()
		sub.WaitForDelivery(recent, "succeeded")
		bounds := "&since=" + since.Format(time.RFC3339) + "&until=" + since.Add(time.Hour).Format(time.RFC3339)
		sub.Get(sub.Path+"/deliveries?event_id="+recent+bounds).AssertEqual("data.0.status_code", http.StatusOK)
		waitForRetentionPass(t, app)
		sub.WaitForDelivery(retried, "succeeded")
	})
}

func TestClockBehindLosesNothing(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		acme := app.CreateWorkspace("acme")
		sub := acme.Subscribe(testkit.NewReceiver(t).URL, M{"enabled": false})
		since := app.Clock.Now()
		ids := acme.PublishMany(20, nil)
		app.Clock.Step(-year)
		ids = append(ids, acme.PublishMany(20, nil)...)
		waitForRetentionPass(t, app)
		app.Clock.Step(year)
		app.Clock.Advance(2 * time.Hour)
		ids = append(ids, acme.Publish())
		waitForRetentionPass(t, app)

		assertFeed(acme, "", ids...)
		sub.Update(M{"enabled": true})
		sub.Post(sub.Path+"/recover", M{"since": since}).AssertEqual("data.queued", len(ids))
	})
}

func TestWrongClockLeavesTimeRangesExactOnceItIsDiagnosed(t *testing.T) {
	for name, test := range map[string]struct {
		step       time.Duration
		eventCount int // accepted under the wrong clock
	}{
		"behind, without events":           {-2 * time.Hour, 0},
		"behind":                           {-year, 150},
		"ahead by less than the retention": {20 * day, 1},
	} {
		t.Run(name, func(t *testing.T) {
			testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
				acme := app.CreateWorkspace("acme")
				sub := acme.Subscribe(testkit.NewReceiver(t).URL, M{"enabled": false})
				publishInRange := func(count int, advance time.Duration) (query string) {
					since := app.Clock.Now()
					acme.PublishMany(count, nil)
					query = url.Values{
						"since": {since.Format(time.RFC3339Nano)}, "until": {app.Clock.Now().Format(time.RFC3339Nano)},
					}.Encode()
					app.Clock.Advance(advance)
					waitForRetentionPass(t, app)
					return query
				}
				assertCount := func(query string, count int) {
					t.Helper()
					deliveries := sub.Get(sub.Path + "/events?limit=200&" + query).GetList("data")
					testkit.AssertEqual(t, "deliveries of "+query, len(deliveries), count)
				}
				before := publishInRange(10, day)
				acme.PublishMany(min(test.eventCount, 30), nil)
				stepClockAndWaitForSample(t, app, test.step)
				acme.PublishMany(test.eventCount, nil)
				waitForRetentionPass(t, app)
				stepClockAndWaitForSample(t, app, -test.step)
				waitForRetentionPass(t, app)
				assertCount(before, 10)

				publishInRange(20, 14*day)
				after := publishInRange(5, 10*day)
				assertCount(before, 10)
				assertCount(after, 5)
			})
		})
	}
}

func TestRetryAfterSetUnderClockAheadIsCapped(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		acme := app.CreateWorkspace("acme")
		receiver := testkit.NewReceiver(t)
		receiver.Handle(respondWithRetryAfter)
		sub := acme.Subscribe(receiver.URL, M{"policy": "patient"})
		app.Clock.Step(year)
		acme.Publish()
		sub.WaitForAttempts(1)
		receiver.RespondWith(http.StatusInternalServerError, "")
		app.Clock.Step(-year)
		waitForRetentionPass(t, app)
		due := parseTimestamp(t, sub.WaitForDelivery(acme.Publish(), "pending"), "next_attempt_at")
		testkit.AssertEqual(t, "delivery is due within a day", due.Before(app.Clock.Now().Add(day)), true)
	})
}
