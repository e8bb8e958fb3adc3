package behaviour_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/recado-dev/recado/internal/testkit"
)

func TestPauseAfterFailingNeedsThreeDifferentEvents(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		acme := app.CreateWorkspace("acme")
		receiver := testkit.NewReceiver(t)
		receiver.RespondWith(http.StatusInternalServerError, "")
		sub := acme.Subscribe(receiver.URL)
		failingEventID := acme.Publish()
		runRetrySchedules(t, app, sub)
		sub.WaitForDelivery(failingEventID, "failed")
		for attemptCount := 13; attemptCount <= 14; attemptCount++ { // a fresh retry schedule does not make it another event
			sub.Post(sub.Path+"/recover", M{"since": distantPast}).AssertStatus(http.StatusAccepted)
			sub.WaitForAttempts(attemptCount)
		}
		acme.Publish()
		sub.WaitForField("consecutive_failures", 15).AssertEqual("data.paused_at", nil)
		acme.Publish()
		sub.WaitForField("paused_reason", "failing_24h")

		for policy, expected := range map[string]int{"standard": 3, "patient": 3, "quick": 1} {
			app.Get("/admin/v1/policies/"+policy).AssertEqual("data.pause_min_failed_events", expected)
		}
		app.Put("/admin/v1/policies/standard", M{"pause_min_failed_events": 1001}).
			AssertInvalidField("pause_min_failed_events")
	})
}

func TestDowntimeDoesNotCountAsFailing(t *testing.T) {
	testkit.RunOnBothDatabases(t, func(t *testing.T, db testkit.Database) {
		app := startNode(t, db, nil)
		receiver := testkit.NewReceiver(t)
		app.PutPolicy("single", M{"delays": []string{}, "pause_min_failed_events": 1})
		acme := app.CreateWorkspace("acme")
		receiver.RespondWith(http.StatusServiceUnavailable, "")
		sub := acme.Subscribe(receiver.URL, M{"policy": "single"})
		failAfter := func(uptime time.Duration) testkit.JSON {
			app.Clock.Advance(uptime)
			sub.WaitForDelivery(acme.Publish(), "failed")
			return sub.Fetch()
		}
		failAfter(0)
		for range 2 {
			app.Stop()
			app.Clock.Advance(25 * time.Hour)
			app = startNode(t, db, app.Clock)
			acme = acme.OnNode(app.Platform)
			sub.Client = acme.Client
			failAfter(time.Second).AssertEqual("data.paused_at", nil)
		}
		waitForNotifications(acme, 0)
		failAfter(23*time.Hour).AssertEqual("data.paused_at", nil)
		failAfter(2*time.Hour).AssertEqual("data.paused_reason", "failing_24h")
	})
}

func TestLocalOutageDoesNotCountAsFailing(t *testing.T) {
	testkit.RunOnBothDatabases(t, func(t *testing.T, db testkit.Database) {
		app := startNode(t, db, nil)
		receiver := testkit.NewReceiver(t)
		app.PutPolicy("hourly", M{"delays": []string{"1h", "1h"}, "pause_min_failed_events": 1})
		acme := app.CreateWorkspace("acme")
		receiver.RespondWith(http.StatusServiceUnavailable, "")
		sub := acme.Subscribe(receiver.URL, M{"policy": "hourly"})
		acme.Publish()
		sub.WaitForAttempts(1)
		app.Stop()

		closedPort, err := testkit.FindFreePort()
		testkit.AssertNoError(t, err)
		app = startNode(t, db, app.Clock, fmt.Sprint("--egress-proxy=http://127.0.0.1:", closedPort))
		app.Clock.Advance(25 * time.Hour)
		app.Log.WaitForText(t, "deliveries are waiting")
		app.Stop()

		sub.Client = acme.OnNode(startNode(t, db, app.Clock).Platform).Client
		sub.WaitForAttempts(2)
		sub.Fetch().AssertEqual("data.consecutive_failures", 2).AssertEqual("data.paused_at", nil)
	})
}

func respondWithRetryAfter(w http.ResponseWriter, _ *http.Request, _ testkit.Request) {
	w.Header().Set("Retry-After", "1200")
	w.WriteHeader(http.StatusTooManyRequests)
}

func TestRetryAfterFromAReplacedURLDelaysNothing(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		acme := app.CreateWorkspace("acme")
		replaced := testkit.NewReceiver(t)
		released := make(chan struct{})
		replaced.Handle(func(w http.ResponseWriter, incoming *http.Request, request testkit.Request) {
			select {
			case <-released:
				respondWithRetryAfter(w, incoming, request)
			case <-incoming.Context().Done():
			}
		})
		sub := acme.Subscribe(replaced.URL, M{"policy": "patient"})
		acme.Publish()
		replaced.WaitForRequests(1)
		sub.Update(M{"url": testkit.NewReceiver(t).URL})
		close(released)
		sub.WaitForAttempts(1)
		sub.WaitForDelivery(acme.Publish(), "succeeded")
	})
}

func TestRetryAfterDelaysTheWholeSubscription(t *testing.T) {
	testkit.RunOnBothDatabases(t, func(t *testing.T, db testkit.Database) {
		app := startNode(t, db, nil)
		limited := testkit.NewReceiver(t)
		control := testkit.NewReceiver(t)
		acme := app.CreateWorkspace("acme")
		sub, controlSub := acme.Subscribe(limited.URL), acme.Subscribe(control.URL)
		triggerRetryAfter := func(requestCount int) {
			limited.Handle(respondWithRetryAfter)
			sub.WaitForDelivery(acme.Publish(), "pending")
			sub.WaitForAttempts(requestCount)
			limited.RespondWith(http.StatusOK, "")
		}
		assertDelayed := func(requestCount int) {
			t.Helper()
			id := acme.Publish()
			controlSub.WaitForDelivery(id, "succeeded")
			due := parseTimestamp(t, sub.WaitForDelivery(id, "pending").AssertEqual("attempts", 0), "next_attempt_at")
			testkit.AssertEqual(t, "next_attempt_at is in the future", due.After(app.Clock.Now()), true)
			testkit.AssertEqual(t, "requests", len(limited.Requests()), requestCount)
		}
		triggerRetryAfter(1)
		assertDelayed(1)
		app = replaceNode(t, app)
		acme = acme.OnNode(app.Platform)
		sub.Client, controlSub.Client = acme.Client, acme.Client
		app.Clock.Advance(10 * time.Minute)
		assertDelayed(1)
		app.Clock.Advance(11 * time.Minute)
		sub.WaitForAttempts(4)

		triggerRetryAfter(5)
		moved := testkit.NewReceiver(t)
		sub.Update(M{"url": moved.URL})
		sub.WaitForDelivery(acme.Publish(), "succeeded")
	})
}
