package behaviour_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/recado-dev/recado/internal/testkit"
)

const (
	publishPath      = "/admin/v1/events"
	publishBatchPath = "/admin/v1/events/batch"
)

// buildRawEvent returns the JSON of an event of the workspace acme, with data inserted verbatim.
func buildRawEvent(data string) string {
	return `{"workspace_id":"acme","type":"contact.created","data":` + data + `}`
}

func TestDataArrivesByteForByteOnEveryPath(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		const rawData = `{"z":1, "a":1.10,"id":9007199254740993,"u":"a<b>&c","n":"x\u0000y","s":"ñ \u00F1\/` + "\u2028" +
			`","e":1E400}`
		expected := strings.Replace(rawData, " ", "", 1)
		app.PutPolicy("hourly", M{"delays": []string{"1h"}})
		acme := app.CreateWorkspace("acme")
		receiver := testkit.NewReceiver(t)
		sub := acme.Subscribe(receiver.URL, M{"policy": "hourly"})

		receiver.RespondWith(http.StatusInternalServerError, "")
		app.Post(publishPath, buildRawEvent(rawData)).AssertStatus(http.StatusAccepted)
		attemptID := sub.WaitForAttempts(1)[0].GetInt("id")
		receiver.RespondWith(http.StatusOK, "")
		app.Clock.Advance(2 * time.Hour)
		sub.WaitForAttempts(2)
		sub.Post(buildRedeliverPath(sub.Path, attemptID), nil).AssertStatus(http.StatusAccepted)
		sub.WaitForAttempts(3)
		testkit.AssertEqual(t, "exact bodies in the log",
			strings.Count(sub.Get(sub.Path+"/deliveries").Text, `"request_payload":`+receiver.WaitForRequest(1).Text), 3)

		app.Post(publishBatchPath, "\uFEFF{\r\n\t\"events\": [ "+buildRawEvent(rawData)+" ]\r\n}\r\n").
			AssertStatus(http.StatusAccepted)
		for _, request := range receiver.WaitForRequests(4) {
			if !strings.HasSuffix(request.Text, `"data":`+expected+`}`) {
				t.Errorf("body %s, expected the data %s", request.Text, expected)
			}
		}
	})
}

func TestInvalidEventIsRejectedWithFieldPathAndNotStored(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		acme := app.CreateWorkspace("acme")
		app.PutEventType("contact.created", M{"changes": []string{"stage"}})
		for _, testCase := range []struct {
			body  any
			path  string
			cause string
		}{
			{buildRawEvent("{\"name\":\"\xff\"}"), "data.name", "UTF-8"},
			{buildRawEvent(`[1]`), "data", "object"},
			{buildRawEvent(`"{}"`), "data", "object"},
			{buildRawEvent(`{"a":1,"a":2}`), "data.a", "duplicate"},
			{`{"workspace_id":"acme"`, "", "unexpected end of input"},
			{``, "", "unexpected end of input"},
			{M{"type": "contact.created"}, "workspace_id", "Required"},
			{M{"workspace_id": "acme"}, "type", "Required"},
			{acme.BuildEvent(M{"workspace_id": "nobody"}), "workspace_id", "nobody"},
			{acme.BuildEvent(M{"type": "contact.craeted"}), "type", "'contact.created'"},
			{acme.BuildEvent(M{"type": "webhook.test"}), "type", "only by Recado"},
			{acme.BuildEvent(M{"type": "webhook.paused"}), "type", "Invalid enum value"},
			{acme.BuildEvent(M{"payload": M{}}), "payload", "Unknown field"},
			{acme.BuildEvent(M{"id": "17"}), "id", "UUID"},
			{acme.BuildEvent(M{"created_at": "yesterday"}), "created_at", "RFC 3339"},
			{acme.BuildEvent(M{"resource": M{"id": 17}}), "resource.id", "a string"},
			{acme.BuildEvent(M{"resource": M{"id": "a\x00"}}), "resource.id", "NUL"},
			{acme.BuildEvent(M{"author": M{"kind": "robot"}}), "author.kind", "'ai_agent'"},
			{acme.BuildEvent(M{"author": M{"kind": "member", "via": M{"kind": "post"}}}), "author.via.kind", "'connected_app'"},
			{acme.BuildEvent(M{"changes": M{"email": M{"from": "a", "to": "b"}}}), "changes.email", "stage"},
			{acme.BuildEvent(M{"changes": M{"stage": M{"from": M{"name": "a"}, "to": "b"}}}), "changes.stage.from", "a string"},
			{acme.BuildEvent(M{"changes": M{"stage": M{"from": "a"}}}), "changes.stage.to", "Required"},
			{
				acme.BuildEvent(M{"changes": M{"stage": M{"from": "a", "to": "b", "by": "c"}}}),
				"changes.stage.by", "Unknown field",
			},
			{acme.BuildEvent(M{"changes": []int{}}), "changes", "an object"},
		} {
			app.Post(publishPath, testCase.body).AssertInvalidField(testCase.path).
				AssertContains("error.details.body.0.message", testCase.cause)
		}
		testkit.AssertEqual(t, "stored events", testkit.QueryCount(t, app.Database.Open(t), `SELECT count(*) FROM events`), 0)
	})
}

func TestEventTypeSchemaIsEnforcedOnPublish(t *testing.T) {
	testkit.RunWithApp(t, func(_ *testing.T, app *testkit.App) {
		acme := app.CreateWorkspace("acme")
		app.PutEventType("contact.created", M{"data_schema": M{
			"$schema": "http://json-schema.org/draft-07/schema#", "required": []string{"name"},
			"properties": M{"tags": M{"items": M{"type": "string"}}},
		}})
		acme.Publish()
		app.Post(publishPath, acme.BuildEvent(M{"data": nil})).AssertInvalidField("data.name")
		invalidEvent := acme.BuildEvent(M{"data": M{"name": "Example", "tags": []any{"a", 2}}})
		app.Post(publishPath, invalidEvent).AssertInvalidField("data.tags.1").
			AssertContains("error.details.body.0.message", "string")

		app.PutEventType("contact.created", M{"data_schema": nil})
		app.Post(publishPath, invalidEvent).AssertStatus(http.StatusAccepted)
	})
}

func TestEventIsDeduplicatedByIdempotencyKeyOrID(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		acme := app.CreateWorkspace("acme")
		other := app.CreateWorkspace("other")
		receiver := testkit.NewReceiver(t)
		sub := acme.Subscribe(receiver.URL)
		for _, identity := range []M{{"idempotency_key": "order-17"}, {"id": uuid.NewString()}} {
			responses := postConcurrently(app.Client, publishPath, acme.BuildEvent(identity), 20)
			originalCount := 0
			for _, response := range responses {
				response.AssertStatus(http.StatusAccepted).AssertEqual("data.deliveries", 1).
					AssertEqual("data.id", responses[0].GetString("data.id")).
					AssertEqual("data.created_at", responses[0].GetString("data.created_at"))
				if response.Get("data.duplicate") == false {
					originalCount++
				}
			}
			testkit.AssertEqual(t, "non-duplicate responses", originalCount, 1)
			app.Post(publishPath, acme.BuildEvent(identity, M{"data": M{"name": "Other"}})).
				AssertError(http.StatusConflict, "IDEMPOTENCY_KEY_CONFLICT")
			app.Post(publishPath, other.BuildEvent(identity)).AssertStatus(http.StatusAccepted).
				AssertEqual("data.duplicate", false)
		}

		idempotentClient := app.WithHeader("Idempotency-Key", "order-17")
		idempotentClient.Post(publishPath, buildRawEvent(`{ "name": "Example" }`)).AssertStatus(http.StatusAccepted).
			AssertEqual("data.duplicate", true)
		idempotentClient.Post(publishPath, acme.BuildEvent(M{"id": uuid.NewString()})).
			AssertError(http.StatusConflict, "IDEMPOTENCY_KEY_CONFLICT")
		idempotentClient.Post(publishPath, acme.BuildEvent(M{"idempotency_key": "order-18"})).
			AssertInvalidField("idempotency_key")
		sub.WaitForAttempts(2)
		sub.Get(sub.Path + "/events").AssertAbsent("data.2")
	})
}

func TestBatchIsAcceptedAtomicallyAndInOrder(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		acme := app.CreateWorkspace("acme")
		other := app.CreateWorkspace("other")
		receiver := testkit.NewReceiver(t)
		acme.Subscribe(receiver.URL)
		acme.Publish(M{"idempotency_key": "taken"})
		publishBatch := func(events ...M) *testkit.Response { return app.Post(publishBatchPath, M{"events": events}) }
		id := uuid.NewString()
		first, second := acme.BuildEvent(M{"idempotency_key": "first"}), other.BuildEvent(M{"id": id})

		publishBatch(first, second, acme.BuildEvent(M{"type": "nothing"})).AssertInvalidField("events.2.type")
		publishBatch(first, acme.BuildEvent(M{"colour": "red"})).AssertInvalidField("events.1.colour")
		publishBatch(first, second, acme.BuildEvent(M{"idempotency_key": "taken", "data": M{}})).
			AssertError(http.StatusConflict, "IDEMPOTENCY_KEY_CONFLICT").AssertContains("error.message", "events.2")
		app.Post(publishBatchPath, M{}).AssertInvalidField("events")
		app.Post(publishBatchPath, M{"events": []M{}}).AssertStatus(http.StatusAccepted).AssertEqual("data", []string{})

		accepted := publishBatch(first, second, first).AssertStatus(http.StatusAccepted)
		accepted.AssertEqual("data.0.duplicate", false).AssertEqual("data.0.deliveries", 1).AssertEqual("data.1.id", id).
			AssertEqual("data.1.duplicate", false).AssertEqual("data.1.deliveries", 0).
			AssertEqual("data.2.id", accepted.GetString("data.0.id")).AssertEqual("data.2.duplicate", true)
		testkit.AssertEqual(t, "stored events", testkit.QueryCount(t, app.Database.Open(t), `SELECT count(*) FROM events`), 3)
	})
}

func TestBatchIdempotencyKeyAppliesToEventsWithoutOwnKey(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		acme := app.CreateWorkspace("acme")
		eventWithKey := acme.BuildEvent(M{"idempotency_key": "own"})
		publishBatch := func(key string, events ...M) *testkit.Response {
			return app.WithHeader("Idempotency-Key", key).Post(publishBatchPath, M{"events": events})
		}
		first := publishBatch("import-1", acme.BuildEvent(), acme.BuildEvent(), eventWithKey).
			AssertStatus(http.StatusAccepted).GetList("data")
		testkit.AssertEqual(t, "receipt count", len(first), 3)
		for _, receipt := range first {
			receipt.AssertEqual("duplicate", false)
		}
		repeated := publishBatch("import-1", acme.BuildEvent(), acme.BuildEvent(), eventWithKey).
			AssertStatus(http.StatusAccepted).GetList("data")
		testkit.AssertEqual(t, "IDs of the repeated batch", collectStrings(repeated, "id"), collectStrings(first, "id"))
		publishBatch("import-1", acme.BuildEvent(M{"data": M{}})).AssertError(http.StatusConflict, "IDEMPOTENCY_KEY_CONFLICT")
		publishBatch("import-2", acme.BuildEvent(), eventWithKey).AssertStatus(http.StatusAccepted).
			AssertEqual("data.0.duplicate", false).AssertEqual("data.1.duplicate", true)
	})
}
