package behaviour_test

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/recado-dev/recado/internal/testkit"
)

func TestObjectDeliveryFailsAfterEightAttemptsAndAllowsManualRetry(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		acme := app.CreateWorkspace("acme")
		receiver := testkit.NewReceiver(t)
		endpoint := createEndpoint(acme, receiver.URL, "*")
		receiver.RespondWith(http.StatusMethodNotAllowed, "<!doctype html>")
		earliest := app.Clock.Now()
		id := acme.Publish()
		for i, delay := range []time.Duration{
			time.Minute, 5 * time.Minute, 30 * time.Minute, 2 * time.Hour, 6 * time.Hour, 12 * time.Hour, 24 * time.Hour,
		} {
			due := parseTimestamp(t, endpoint.waitForAttemptNumber(id, i+1).AssertEqual("status", "PENDING"), "nextRetryAt")
			if due.Before(earliest.Add(delay)) || due.After(app.Clock.Now().Add(delay+delay/10+time.Millisecond)) {
				t.Fatalf("attempt %d is due %v after the last, expected %v plus at most 10%%", i+2, due.Sub(earliest), delay)
			}
			earliest = due
			app.Clock.Advance(due.Sub(app.Clock.Now()))
		}
		failed := endpoint.waitForAttemptNumber(id, 8).AssertEqual("object", "webhookDelivery").
			AssertEqual("status", "FAILED").AssertEqual("nextRetryAt", nil).AssertAbsent("payload").
			AssertEqual("responseStatus", 405).AssertEqual("responseSnippet", "<!doctype html>").
			AssertEqual("error", "The endpoint answered 405.").AssertEqual("endpointId", endpoint.ID).
			AssertEqual("eventId", formatObjectEventID(id)).AssertEqual("eventType", "contact.created")
		testkit.AssertEqual(t, "fields", listFieldNames(failed), []string{
			"attempt", "createdAt", "durationMs", "endpointId", "error", "eventId", "eventType", "id", "nextRetryAt", "object",
			"redacted", "responseSnippet", "responseStatus", "status",
		})
		for i, request := range receiver.Requests() {
			testkit.AssertEqual(t, "attempt", request.Header.Get("Recado-Attempt"), strconv.Itoa(i+1))
			testkit.AssertEqual(t, "delivery", request.Header.Get("Recado-Delivery-Id"), failed.GetString("id"))
			request.AssertEqual("id", formatObjectEventID(id))
		}

		path := "/v1/webhook-deliveries/" + failed.GetString("id")
		spanish := acme.WithHeader("Accept-Language", "es-CO,es;q=0.9,en;q=0.8")
		spanish.Get("/v1/webhook-deliveries").AssertEqual("data.0.error", "El endpoint respondió 405.")
		spanish.Get(path).AssertStatus(http.StatusOK).AssertEqual("error", "El endpoint respondió 405.").
			AssertEqual("payload.id", formatObjectEventID(id)).AssertEqual("payload", receiver.WaitForRequest(8).Get(""))

		receiver.RespondWith(http.StatusNoContent, "")
		acme.Post(path+"/retry", nil).AssertStatus(http.StatusAccepted).AssertEqual("id", failed.GetString("id")).
			AssertEqual("object", "webhookDelivery")
		endpoint.waitForAttemptNumber(id, 1).AssertEqual("status", "SUCCEEDED").AssertEqual("error", nil).
			AssertEqual("responseStatus", 204)
		log := endpoint.WaitForAttempts(9)
		log[0].AssertEqual("redelivery_of", log[1].GetInt("id"))
	})
}

func TestObjectDeliveryTimesOutAndIsRetriedOutOfOrder(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		app.Get("/admin/v1/policies/patient").AssertEqual("data.timeout", "5s")
		acme := app.CreateWorkspace("acme")
		receiver := testkit.NewReceiver(t)
		endpoint := createEndpoint(acme, receiver.URL, "*")
		app.PutPolicy("patient", M{"timeout": "500ms"})
		receiver.BlockResponses()
		first := acme.Publish(M{"created_at": "2026-01-01T00:00:00Z"})
		endpoint.waitForAttemptNumber(first, 1).AssertEqual("status", "PENDING").AssertEqual("responseStatus", nil).
			AssertEqual("error", "The endpoint did not answer in time.")

		app.PutPolicy("patient", M{"timeout": "5s"})
		receiver.RespondWith(http.StatusAccepted, "")
		second := acme.Publish(M{"created_at": "2026-01-01T00:00:01Z"})
		endpoint.waitForAttemptNumber(second, 1).AssertEqual("status", "SUCCEEDED")
		app.Clock.Advance(time.Minute + time.Second)
		endpoint.waitForAttemptNumber(first, 2).AssertEqual("status", "SUCCEEDED")
		requests := receiver.Requests()
		requests[len(requests)-2].AssertEqual("id", formatObjectEventID(second)).
			AssertEqual("created", "2026-01-01T00:00:01.000Z")
		requests[len(requests)-1].AssertEqual("id", formatObjectEventID(first)).
			AssertEqual("created", "2026-01-01T00:00:00.000Z")
	})
}

func TestEndpointIsDisabledAfterTwentyFailuresUntilEnabled(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		acme := app.CreateWorkspace("acme")
		receiver := testkit.NewReceiver(t)
		owner := acme.WithMember("owner", M{"role": "owner", "scopes": []string{"*"}})
		app.PutPolicy("patient", M{"delays": []string{"24h"}}) // no retries, so each failure below is a new event's
		endpoint := createEndpoint(acme, receiver.URL, "*")
		receiver.RespondWith(http.StatusInternalServerError, "")
		acme.PublishMany(18, nil)
		endpoint.WaitForField("consecutive_failures", 18)
		app.Clock.Advance(2 * time.Minute)
		endpoint.waitForAttemptNumber(acme.Publish(), 1)
		acme.Get(endpoint.ObjectPath).AssertEqual("status", "ACTIVE").AssertEqual("consecutiveFailures", 19)
		endpoint.waitForAttemptNumber(acme.Publish(), 1)
		acme.Get(endpoint.ObjectPath).AssertEqual("status", "DISABLED_AUTO").AssertEqual("enabled", false).
			AssertEqual("consecutiveFailures", 20)
		waitForNotifications(owner, 1)[0].AssertEqual("kind", "webhook.paused").AssertEqual("subscription_id", endpoint.ID)

		receiver.RespondWith(http.StatusOK, "")
		missed := acme.Publish()
		skipped := endpoint.waitForAttemptNumber(missed, 0).AssertEqual("status", "SKIPPED").AssertEqual("durationMs", nil).
			AssertEqual("error", nil)
		acme.Get("/v1/webhook-deliveries/"+skipped.GetString("id")).AssertEqual("payload", nil)
		acme.Post("/v1/webhook-deliveries/"+skipped.GetString("id")+"/retry", nil).AssertStatus(http.StatusAccepted)
		endpoint.WaitForDelivery(missed, "succeeded")

		recovery := M{"since": "2020-01-01T00:00:00Z", "statuses": []string{"SKIPPED", "failed"}}
		acme.Post(endpoint.ObjectPath+"/recover", recovery).AssertError(http.StatusConflict, "CONFLICT")
		acme.Patch(endpoint.ObjectPath, M{"description": "fixed"}).AssertEqual("status", "DISABLED_AUTO")
		acme.Patch(endpoint.ObjectPath, M{"enabled": true, "events": []string{}}).AssertInvalidField("events")
		acme.Get(endpoint.ObjectPath).AssertEqual("status", "DISABLED_AUTO")
		acme.Patch(endpoint.ObjectPath, M{"enabled": true}).AssertStatus(http.StatusOK).AssertEqual("status", "ACTIVE").
			AssertEqual("enabled", true).AssertEqual("consecutiveFailures", 0)
		acme.Post(endpoint.ObjectPath+"/recover", recovery).AssertStatus(http.StatusAccepted).AssertEqual("queued", 20)
		receiver.WaitForRequests(41)
	})
}

// fetchAllObjectDeliveries returns the rows of every page, and calls betweenPages after each page but the last.
func fetchAllObjectDeliveries(w testkit.Workspace, query string, betweenPages func()) (rows []testkit.JSON) {
	w.T.Helper()
	for cursor := ""; ; betweenPages() {
		page := w.Get("/v1/webhook-deliveries?" + query + "&cursor=" + cursor).AssertStatus(http.StatusOK)
		rows = append(rows, page.GetList("data")...)
		if page.Get("hasMore") == false {
			page.AssertEqual("nextCursor", nil)
			return rows
		}
		cursor = page.GetString("nextCursor")
	}
}

func TestObjectDeliveriesArePaginatedAndFilteredAcrossEndpoints(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		acme := app.CreateWorkspace("acme")
		receiver := testkit.NewReceiver(t)
		app.PutEventType("lead.created")
		var expected []string
		all := createEndpoint(acme, receiver.URL, "*")
		leads := createEndpoint(acme, receiver.URL, "lead.*")
		disabled := createEndpoint(acme, receiver.URL, "*")
		acme.Patch(disabled.ObjectPath, M{"enabled": false}).AssertStatus(http.StatusOK)
		ids := acme.PublishMany(12, func(i int) M {
			return M{"type": []string{"lead.created", "contact.created", "contact.created"}[i%3]}
		})
		for i, id := range slices.Backward(ids) {
			for _, endpoint := range slices.Sorted(slices.Values([]string{all.ID, leads.ID, disabled.ID})) {
				if endpoint != leads.ID || i%3 == 0 {
					expected = append(expected, formatObjectEventID(id)+" "+endpoint)
				}
			}
		}
		all.WaitForAttempts(12)
		leads.WaitForAttempts(4)

		for query, count := range map[string]int{
			"endpointId=" + leads.ID:                 4,
			"eventType=lead.created":                 12,
			"eventType=contact.*&status=SKIPPED":     8,
			"status=succeeded":                       16,
			"status=FAILED":                          0,
			"eventId=" + ids[0]:                      3,
			"eventId=" + formatObjectEventID(ids[1]): 2,
			"eventId=evt_" + strings.Repeat("1", 32): 0,
		} {
			testkit.AssertEqual(t, query, len(fetchAllObjectDeliveries(acme, "limit=2&"+query, func() {})), count)
		}
		var actual []string
		for _, row := range fetchAllObjectDeliveries(acme, "limit=3", func() { acme.Publish() }) {
			actual = append(actual, row.GetString("eventId")+" "+row.GetString("endpointId"))
		}
		testkit.AssertEqual(t, "deliveries", actual, expected)

		for _, name := range []string{"status", "eventId", "cursor", "event_id"} {
			acme.Get("/v1/webhook-deliveries?"+name+"=wrong").AssertError(http.StatusBadRequest, "VALIDATION_ERROR").
				AssertEqual("error.details.query.0.path", name)
		}
		other := app.CreateWorkspace("other")
		path := "/v1/webhook-deliveries/" + disabled.waitForAttemptNumber(ids[0], 0).GetString("id")
		other.Get("/v1/webhook-deliveries").AssertStatus(http.StatusOK).AssertAbsent("data.0")
		for _, response := range []*testkit.Response{
			other.Get(path), other.Post(path+"/retry", nil), other.Get("/v1/webhook-deliveries?endpointId=" + all.ID),
			acme.Get(path + "zz"), acme.Post(path+"zz/retry", nil), acme.Get("/v1/webhook-deliveries/dlv_1"),
		} {
			response.AssertError(http.StatusNotFound, "NOT_FOUND")
		}
		acme.Post(path+"/retry", nil).AssertError(http.StatusConflict, "CONFLICT")
	})
}

func TestObjectDeliveryPageIsLimitedInBytes(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		acme := app.CreateWorkspace("acme")
		acme.Subscribe(testkit.NewReceiver(t).URL, M{"enabled": false})
		acme.PublishMany(6, func(int) M { return M{"data": M{"text": strings.Repeat("x", 900<<10)}} })
		pages := 1
		testkit.AssertEqual(t, "deliveries", len(fetchAllObjectDeliveries(acme, "", func() { pages++ })), 6)
		testkit.AssertEqual(t, "pages", pages, 2)
	})
}

func TestObjectDeliveriesAreRedactedLikeAttemptLog(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		const private = "private-value"
		acme := app.CreateWorkspace("acme")
		receiver := testkit.NewReceiver(t)
		receiver.RespondWith(http.StatusOK, "got "+private)
		endpoint := createEndpoint(acme, receiver.URL, "*")
		id := acme.Publish(M{"resource": M{"id": "c1"}, "data": M{"name": private}})
		delivery := endpoint.waitForAttemptNumber(id, 1).AssertEqual("responseSnippet", "got "+private)
		path := "/v1/webhook-deliveries/" + delivery.GetString("id")
		acme.Get(path).AssertEqual("payload.data.object.name", private).AssertEqual("redacted", nil)

		assertRedacted := func(reader testkit.Workspace, reason string) {
			t.Helper()
			one, list := reader.Get(path), reader.Get("/v1/webhook-deliveries")
			one.AssertEqual("redacted", reason).AssertEqual("responseSnippet", nil).AssertEqual("payload.dataOmitted", reason)
			list.AssertEqual("data.0.redacted", reason).AssertEqual("data.0.responseSnippet", nil)
			testkit.AssertEqual(t, "responses contain the data", strings.Contains(one.Text+list.Text, private), false)
		}
		reader := acme.WithKey(M{"scopes": []string{"webhooks:read"}})
		assertRedacted(reader, "missing_scope:contact:read")
		assertRedacted(acme.WithKey(M{"scopes": []string{"*"}, "restricted_visibility": true}), "restricted_visibility")
		reader.Post(path+"/retry", nil).AssertError(http.StatusForbidden, "FORBIDDEN")

		idempotentClient := acme.WithHeader("Idempotency-Key", "retry-1")
		idempotentClient.Post(path+"/retry", nil).AssertStatus(http.StatusAccepted)
		endpoint.WaitForAttempts(2)
		app.Post(acme.AdminPath+"/erase", M{"resource": M{"type": "contact", "id": "c1"}}).AssertStatus(http.StatusAccepted)
		assertRedacted(acme, "erased")
		replayed := idempotentClient.Post(path+"/retry", nil).AssertStatus(http.StatusAccepted)
		replayed.AssertEqual("responseSnippet", nil).AssertAbsent("payload")
		testkit.AssertEqual(t, "replayed", replayed.Header["Idempotent-Replayed"], []string{"true"})
	})
}
