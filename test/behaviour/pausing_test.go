package behaviour_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/recado-dev/recado/internal/testkit"
)

func TestSubscriptionPausesAfterTwentyConsecutiveFailedDeliveries(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		acme := app.CreateWorkspace("acme")
		receiver := testkit.NewReceiver(t)
		sub := acme.Subscribe(receiver.URL, M{"policy": "quick"})
		deliver := func(count, status int) testkit.JSON {
			receiver.RespondWith(status, "")
			acme.PublishMany(count, nil)
			runRetrySchedules(t, app, sub)
			return sub.Fetch()
		}
		failing := deliver(1, http.StatusGone).AssertEqual("data.consecutive_failures", 5).
			AssertEqual("data.consecutive_failed_deliveries", 1).AssertEqual("data.paused_at", nil)
		testkit.AssertEqual(t, "response to resuming an unpaused subscription",
			sub.Post(sub.Path+"/resume", nil).AssertStatus(http.StatusOK).Text, failing.Text)
		deliver(1, http.StatusOK).AssertEqual("data.consecutive_failures", 0).
			AssertEqual("data.consecutive_failed_deliveries", 0).AssertEqual("data.failing_since", nil)

		since := deliver(19, http.StatusInternalServerError).AssertEqual("data.consecutive_failures", 95).
			AssertEqual("data.paused_at", nil).GetString("data.failing_since")
		deliver(1, http.StatusInternalServerError).AssertEqual("data.paused_reason", "consecutive_failures").
			AssertEqual("data.enabled", true).AssertEqual("data.consecutive_failed_deliveries", 20).
			AssertEqual("data.failing_since", since)

		receiver.RespondWith(http.StatusOK, "")
		sent := len(receiver.Requests())
		skippedID := app.Post("/admin/v1/events", acme.BuildEvent()).AssertStatus(http.StatusAccepted).
			AssertEqual("data.deliveries", 0).GetString("data.id")
		sub.Post(sub.Path+"/resume", nil).AssertStatus(http.StatusOK).AssertEqual("data.paused_at", nil).
			AssertEqual("data.paused_reason", nil).AssertEqual("data.consecutive_failures", 0).
			AssertEqual("data.consecutive_failed_deliveries", 0).AssertEqual("data.failing_since", nil)
		sub.WaitForDelivery(acme.Publish(), "succeeded")
		sub.WaitForDelivery(skippedID, "skipped").AssertEqual("skip_reason", "paused").AssertEqual("attempts", 0)
		testkit.AssertEqual(t, "requests since the pause", len(receiver.Requests())-sent, 1)
	})
}

func TestSubscriptionPausesOnFirstFailureAfterFailingForOneDay(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		app.PutPolicy("slow", M{"delays": []string{"23h", "5h", "1h"}, "pause_min_failed_events": 1})
		acme := app.CreateWorkspace("acme")
		receiver := testkit.NewReceiver(t)
		sub := acme.Subscribe(receiver.URL, M{"policy": "slow"})
		receiver.RespondWith(http.StatusInternalServerError, "")
		event := acme.Publish()
		sub.WaitForAttempts(1)
		app.Clock.Advance(23*time.Hour + time.Second)
		sub.WaitForAttempts(2)
		app.Clock.Advance(2 * time.Hour)
		sub.Fetch().AssertEqual("data.paused_at", nil)

		app.Clock.Advance(4 * time.Hour)
		sub.WaitForField("paused_reason", "failing_24h").AssertEqual("data.consecutive_failed_deliveries", 0)
		sub.WaitForDelivery(event, "skipped").AssertEqual("skip_reason", "paused").AssertEqual("attempts", 3).
			AssertEqual("next_attempt_at", nil)
	})
}

func TestPatientPolicyPausesOnFailedAttemptsAfterGracePeriod(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		acme := app.CreateWorkspace("acme")
		receiver := testkit.NewReceiver(t)
		sub := acme.Subscribe(receiver.URL, M{"policy": "patient"})
		receiver.RespondWith(http.StatusGone, "")
		acme.PublishMany(25, nil)
		sub.WaitForField("consecutive_failures", 25).AssertEqual("data.paused_at", nil)

		app.Clock.Advance(70 * time.Second)
		sub.WaitForField("paused_reason", "consecutive_failures").AssertEqual("data.consecutive_failures", 26)
		testkit.AssertEqual(t, "skipped deliveries", len(sub.Get(sub.Path+"/events?status=skipped").GetList("data")), 25)
	})
}

func TestConcurrentFailuresAcrossThresholdPauseOnce(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		app.PutPolicy("single", M{"delays": []string{}, "timeout": "1m"})
		acme := app.CreateWorkspace("acme")
		receiver := testkit.NewReceiver(t)
		owner := acme.WithMember("u1", M{"role": "owner", "scopes": []string{"*"}})
		sub := acme.Subscribe(receiver.URL, M{"policy": "single"})
		// The adaptive concurrency limit grows with each response received while the subscription has a backlog.
		const warmUpCount, concurrentCount = 150, 50
		acme.PublishMany(warmUpCount, nil)
		sub.WaitForAttempts(warmUpCount)
		release := receiver.BlockResponses()
		acme.PublishMany(concurrentCount, nil)
		receiver.WaitForRequests(warmUpCount + concurrentCount)
		release(http.StatusInternalServerError)

		sub.WaitForAttempts(warmUpCount + concurrentCount)
		sub.Fetch().AssertEqual("data.paused_reason", "consecutive_failures").
			AssertEqual("data.consecutive_failed_deliveries", 20)
		acme.Get("/api/v1/audit").AssertEqual("data.0.action", "webhooks.pause").
			AssertEqual("data.1.action", "webhooks.create")
		sqlDB := app.Database.Open(t)
		testkit.WaitUntil(t, "the pending notifications to be processed", func() bool {
			return testkit.QueryCount(t, sqlDB, `SELECT count(*) FROM notices`) == 0
		})
		owner.Get("/api/v1/notifications").AssertStatus(http.StatusOK).AssertEqual("data.0.kind", "webhook.paused").
			AssertAbsent("data.1")
	})
}

func TestDisablingSkipsQueuedDeliveriesAndIsIndependentOfPause(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		app.PutPolicy("hourly", M{"delays": []string{"1h"}})
		acme := app.CreateWorkspace("acme")
		receiver := testkit.NewReceiver(t)
		sub := acme.Subscribe(receiver.URL, M{"policy": "hourly"})
		receiver.RespondWith(http.StatusInternalServerError, "")
		queued := acme.Publish()
		sub.WaitForAttempts(1)
		release := receiver.BlockResponses()
		inFlight := acme.Publish()
		receiver.WaitForRequests(2)

		sub.Update(M{"enabled": false}).AssertEqual("data.enabled", false).AssertEqual("data.paused_at", nil)
		skippedID := acme.Publish()
		release(http.StatusOK)
		sub.WaitForDelivery(inFlight, "succeeded")
		sub.Update(M{"enabled": true})
		app.Clock.Advance(2 * time.Hour)
		sub.WaitForDelivery(acme.Publish(), "succeeded")
		for _, event := range []string{queued, skippedID} {
			sub.WaitForDelivery(event, "skipped").AssertEqual("skip_reason", "disabled")
		}
		testkit.AssertEqual(t, "requests", len(receiver.Requests()), 3)

		receiver.RespondWith(http.StatusGone, "")
		acme.Publish()
		sub.WaitForField("paused_reason", "gone")
		sub.Update(M{"enabled": false})
		sub.Update(M{"enabled": true}).AssertEqual("data.paused_reason", "gone")
		sub.Update(M{"enabled": false})
		sub.Post(sub.Path+"/resume", nil).AssertStatus(http.StatusOK).AssertEqual("data.paused_at", nil).
			AssertEqual("data.enabled", false)
	})
}

func TestEnablingResetsFailureCountsUnlessPaused(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		app.PutPolicy("single", M{"delays": []string{}})
		acme := app.CreateWorkspace("acme")
		receiver := testkit.NewReceiver(t)
		sub := acme.Subscribe(receiver.URL, M{"policy": "single"})
		receiver.RespondWith(http.StatusInternalServerError, "")
		sub.WaitForDelivery(acme.Publish(), "failed")
		sub.Update(M{"enabled": true, "description": "On already"}).AssertEqual("data.consecutive_failures", 1)
		sub.Update(M{"enabled": false}).AssertEqual("data.consecutive_failures", 1)

		app.Clock.Advance(48 * time.Hour)
		sub.Update(M{"enabled": true}).AssertEqual("data.failing_since", nil).AssertEqual("data.consecutive_failures", 0).
			AssertEqual("data.consecutive_failed_deliveries", 0)
		sub.WaitForDelivery(acme.Publish(), "failed")
		sub.Fetch().AssertEqual("data.consecutive_failures", 1).AssertEqual("data.paused_at", nil)

		receiver.RespondWith(http.StatusGone, "")
		acme.Publish()
		sub.WaitForField("paused_reason", "gone")
		sub.Update(M{"enabled": false})
		sub.Update(M{"enabled": true}).AssertEqual("data.paused_reason", "gone").AssertEqual("data.consecutive_failures", 2)
	})
}
