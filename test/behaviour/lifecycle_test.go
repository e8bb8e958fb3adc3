package behaviour_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/recado-dev/recado/internal/testkit"
)

func TestSubscriptionLifecycleFromFailureToRecoveryAndDeletion(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		app.PutPolicy("short", M{"delays": []string{"1h"}, "pause_after_failed_deliveries": 1})
		acme := app.CreateWorkspace("acme")
		receiver := testkit.NewReceiver(t)
		sub := acme.Subscribe(receiver.URL, M{"policy": "short"})

		first := acme.Publish(M{"resource": M{"id": "c1"}})
		receiver.WaitForRequest(1).AssertEqual("id", first).AssertEqual("data.name", "Example")
		sub.WaitForAttempts(1)[0].AssertEqual("status_code", 200).AssertEqual("request_payload.id", first)

		receiver.RespondWith(http.StatusInternalServerError, "down")
		second := acme.Publish()
		sub.WaitForAttempts(2)
		app.Clock.Advance(time.Hour + time.Second)
		sub.WaitForField("paused_reason", "consecutive_failures")
		sub.WaitForDelivery(second, "failed").AssertEqual("attempts", 2)
		third := acme.Publish()
		sub.WaitForDelivery(third, "skipped").AssertEqual("skip_reason", "paused")

		receiver.RespondWith(http.StatusOK, "")
		attemptID := sub.WaitForAttempts(3)[0].AssertEqual("response_excerpt", "down").GetInt("id")
		sub.Post(buildRedeliverPath(sub.Path, attemptID), nil).AssertStatus(http.StatusAccepted)
		sub.WaitForDelivery(second, "succeeded")
		sub.Post(sub.Path+"/resume", nil).AssertStatus(http.StatusOK).AssertEqual("data.paused_at", nil)
		sub.Post(sub.Path+"/recover", M{"since": "2020-01-01T00:00:00Z"}).AssertStatus(http.StatusAccepted).
			AssertEqual("data.queued", 1)
		sub.WaitForDelivery(third, "succeeded")
		sub.Get(sub.Path+"/explain/"+first).AssertStatus(http.StatusOK).AssertEqual("data.outcome", "succeeded")

		acme.Admin.Post(acme.AdminPath+"/erase", M{"resource": M{"type": "contact", "id": "c1"}}).
			AssertStatus(http.StatusAccepted).AssertEqual("data.events", 1)
		acme.Get("/api/v1/events?include_data=true").AssertStatus(http.StatusOK).AssertEqual("data.0.data_omitted", "erased").
			AssertEqual("data.2.id", third)
		sub.Get(sub.Path+"/deliveries?event_id="+first).AssertStatus(http.StatusOK).AssertEqual("data.0.redacted", "erased")

		sqlDB := app.Database.Open(t)
		app.Clock.Advance(31 * 24 * time.Hour)
		testkit.WaitUntil(t, "retention", func() bool {
			return testkit.QueryCount(t, sqlDB,
				`SELECT (SELECT count(*) FROM events WHERE type = 'contact.created') + (SELECT count(*) FROM attempts)`) == 0
		})
		sub.Delete(sub.Path).AssertStatus(http.StatusNoContent)
		acme.Admin.Delete(acme.AdminPath).AssertStatus(http.StatusNoContent)
	})
}

func TestBurstIsDeliveredOnceAndInOrderPerKey(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		const count, keyCount = 1500, 30
		acme := app.CreateWorkspace("acme")
		unordered := testkit.NewReceiver(t)
		ordered := testkit.NewReceiver(t)
		acme.Subscribe(unordered.URL)
		acme.Subscribe(ordered.URL, M{"ordered": true})
		ids := acme.PublishMany(count, func(i int) M { return M{"resource": M{"id": string(rune('A' + i%keyCount))}} })

		next := map[string]int{}
		for _, request := range ordered.WaitForRequests(count) {
			key := request.GetString("resource.id")
			request.AssertEqual("id", ids[int(key[0]-'A')+keyCount*next[key]])
			next[key]++
		}
		unordered.WaitForRequests(count)
		app.Stop()
		testkit.AssertEqual(t, "requests", len(unordered.Requests()), count)
	})
}
