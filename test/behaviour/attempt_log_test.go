package behaviour_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/recado-dev/recado/internal/testkit"
)

func collectAttemptIDs(attempts []testkit.JSON) (ids []int) {
	for _, attempt := range attempts {
		ids = append(ids, attempt.GetInt("id"))
	}
	return ids
}

func TestAttemptLogListsEveryAttemptAndSupportsFilters(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		app.PutPolicy("hourly", M{"delays": []string{"1h"}})
		app.PutEventType("lead.created")
		acme := app.CreateWorkspace("acme")
		receiver := testkit.NewReceiver(t)
		sub := acme.Subscribe(receiver.URL, M{"policy": "hourly"})
		receiver.RespondWith(http.StatusInternalServerError, `{"error":"down"}`)
		contact := acme.Publish()
		failure := sub.WaitForAttempts(1)[0].AssertEqual("subscription_id", sub.ID).AssertEqual("event", "contact.created").
			AssertEqual("event_id", contact).AssertEqual("attempt", 1).AssertEqual("status_code", 500).
			AssertEqual("error", "http_500").AssertEqual("response_excerpt", `{"error":"down"}`).
			AssertEqual("redelivery_of", nil)
		testkit.AssertEqual(t, "latency_ms is present", failure.Has("latency_ms"), true)
		sub.Fetch().AssertEqual("data.last_status", 500).AssertEqual("data.last_delivery_at", failure.GetString("created_at"))

		receiver.RespondWith(http.StatusOK, "")
		app.Clock.Advance(2 * time.Hour)
		retry := sub.WaitForAttempts(2)[0].AssertEqual("attempt", 2).AssertEqual("status_code", 200).AssertEqual("error", nil)
		app.Clock.Advance(time.Hour)
		lead := acme.Publish(M{"type": "lead.created"})
		ids := collectAttemptIDs(sub.WaitForAttempts(3))

		retriedAt, err := time.Parse(time.RFC3339, retry.GetString("created_at"))
		testkit.AssertNoError(t, err)
		withOffset := retriedAt.In(time.FixedZone("", 2*3600)).Format(time.RFC3339Nano)
		for query, expected := range map[string][]int{
			"status=failed":                                       ids[2:],
			"status=succeeded":                                    ids[:2],
			"event=lead.created":                                  ids[:1],
			"event=contact.*&status=succeeded":                    ids[1:2],
			"event_id=" + contact:                                 ids[1:],
			"event_id=evt_" + strings.ReplaceAll(lead, "-", ""):   ids[:1],
			"event_id=" + sub.ID:                                  nil,
			"since=" + withOffset:                                 ids[:2],
			"until=" + strings.Replace(withOffset, "T", "%20", 1): ids[1:],
			"offset=1&limit=1":                                    ids[1:2],
			"offset=3":                                            nil,
		} {
			rows := sub.Get(sub.Path + "/deliveries?" + query).AssertStatus(http.StatusOK).GetList("data")
			testkit.AssertEqual(t, query, collectAttemptIDs(rows), expected)
		}
		for query, expected := range map[string][]string{
			"": {lead, contact}, "status=failed": nil, "status=succeeded&offset=1": {contact}, "event=lead.*": {lead},
			"since=" + withOffset: {lead}, "until=" + withOffset: {contact},
		} {
			rows := sub.Get(sub.Path + "/events?" + query).AssertStatus(http.StatusOK).GetList("data")
			testkit.AssertEqual(t, query, collectStrings(rows, "event_id"), expected)
		}
		sub.Get(sub.Path+"/deliveries").AssertEqual("meta", M{"offset": 0, "pagination": M{"limit": 50}})
		sub.Get(sub.Path+"/deliveries?offset=2").AssertEqual("meta.offset", 2)
		for _, name := range []string{"status", "event_id", "since", "offset"} {
			sub.Get(sub.Path+"/deliveries?"+name+"=pending").AssertError(http.StatusBadRequest, "VALIDATION_ERROR").
				AssertEqual("error.details.query.0.path", name)
		}
	})
}

func TestPaginationReturnsEachRowOnceDuringInserts(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		acme := app.CreateWorkspace("acme")
		receiver := testkit.NewReceiver(t)
		sub := acme.Subscribe(receiver.URL)
		ids := acme.PublishMany(25, nil)
		sub.WaitForAttempts(25)
		for _, list := range []string{
			"/deliveries?limit=5", "/events?limit=5", "/deliveries?limit=5&status=succeeded&offset=0",
		} {
			expected := slices.Sorted(slices.Values(ids))
			actual := collectStrings(fetchAllPages(sub.Client, sub.Path+list, func() {
				ids = append(ids, acme.Publish())
				sub.WaitForAttempts(len(ids))
			}), "event_id")
			slices.Sort(actual)
			testkit.AssertEqual(t, "rows of "+list, actual, expected)
		}
		for _, list := range []string{"/deliveries", "/events"} {
			rows := fetchAllPages(sub.Client, sub.Path+list+"?limit=5&offset=3", func() {})
			testkit.AssertEqual(t, "rows of "+list+" from an offset on", len(rows), len(ids)-3)
		}
	})
}

func TestRedeliveryIsOneAttemptWithCurrentSettings(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		app.PutPolicy("strict", M{"delays": []string{}, "pause_after_failed_deliveries": 1})
		acme := app.CreateWorkspace("acme")
		before := testkit.NewReceiver(t)
		after := testkit.NewReceiver(t)
		sub := acme.Subscribe(before.URL, M{"policy": "strict"})
		before.RespondWith(http.StatusInternalServerError, "")
		event := acme.Publish()
		attemptID := sub.WaitForAttempts(1)[0].GetInt("id")
		redeliver := buildRedeliverPath(sub.Path, attemptID)
		sub.Update(M{"policy": "standard"}).AssertEqual("data.paused_reason", "consecutive_failures")

		sub.Post(redeliver, nil).AssertStatus(http.StatusAccepted).AssertEqual("data", M{
			"subscription_id": sub.ID,
			"delivery_id":     attemptID,
			"event":           "contact.created",
			"event_id":        event,
			"status":          "queued",
		})
		sub.WaitForAttempts(2)[0].AssertEqual("attempt", 1).AssertEqual("redelivery_of", attemptID).
			AssertEqual("error", "http_500")
		sub.Fetch().AssertEqual("data.consecutive_failures", 1).AssertEqual("data.consecutive_failed_deliveries", 1)
		sub.WaitForDelivery(event, "failed").AssertEqual("next_attempt_at", nil)

		sub.Update(M{"url": after.URL})
		app.Put(acme.AdminPath+"/keys/"+acme.KeyID, M{"scopes": []string{"webhooks:write"}}).AssertStatus(http.StatusOK)
		app.Clock.Advance(time.Hour)
		sub.Post(redeliver, nil).AssertStatus(http.StatusAccepted)
		request := after.WaitForRequest(1)
		assertDataOmission(t, request.AssertEqual("id", event), "missing_scope:contact:read")
		assertSignatureHeader(t, request, "X-Webhook-Signature", sub.Secret)
		testkit.AssertEqual(t, "a later timestamp",
			request.Header.Get("X-Webhook-Timestamp") > before.WaitForRequest(2).Header.Get("X-Webhook-Timestamp"), true)
		sub.WaitForDelivery(event, "succeeded").AssertEqual("attempts", 3)
		sub.Fetch().AssertEqual("data.consecutive_failures", 0).AssertEqual("data.failing_since", nil).
			AssertEqual("data.paused_reason", "consecutive_failures")

		for _, unknown := range []string{"1", "0", "latest"} {
			sub.Post(sub.Path+"/deliveries/"+unknown+"/redeliver", nil).AssertError(http.StatusNotFound, "NOT_FOUND")
		}
		sub.Update(M{"enabled": false})
		sub.Post(redeliver, nil).AssertError(http.StatusConflict, "CONFLICT")
		testkit.AssertEqual(t, "requests to the old URL", len(before.Requests()), 2)
	})
}

func TestRedeliverySuccessCancelsRetrySchedule(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		app.PutPolicy("hourly", M{"delays": []string{"1h"}})
		acme := app.CreateWorkspace("acme")
		receiver := testkit.NewReceiver(t)
		sub := acme.Subscribe(receiver.URL, M{"policy": "hourly"})
		receiver.RespondWith(http.StatusInternalServerError, "")
		event := acme.Publish()
		redeliver := buildRedeliverPath(sub.Path, sub.WaitForAttempts(1)[0].GetInt("id"))
		due := sub.WaitForDelivery(event, "pending").GetString("next_attempt_at")

		receiver.RespondWith(http.StatusGone, "")
		sub.Post(redeliver, nil).AssertStatus(http.StatusAccepted)
		sub.WaitForAttempts(2)
		sub.WaitForDelivery(event, "pending").AssertEqual("next_attempt_at", due)
		sub.Fetch().AssertEqual("data.paused_at", nil).AssertEqual("data.consecutive_failures", 1)

		receiver.RespondWith(http.StatusOK, "")
		sub.Post(redeliver, nil).AssertStatus(http.StatusAccepted)
		sub.WaitForDelivery(event, "succeeded")
		app.Clock.Advance(2 * time.Hour)
		sub.WaitForDelivery(acme.Publish(), "succeeded")
		app.Stop()
		testkit.AssertEqual(t, "requests", len(receiver.Requests()), 4)
	})
}
