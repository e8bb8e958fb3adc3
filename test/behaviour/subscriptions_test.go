package behaviour_test

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/recado-dev/recado/internal/testkit"
)

func TestSubscriptionReturnsSecretOnceAndUpdateKeepsOmittedFields(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		acme := app.CreateWorkspace("acme")
		receiver := testkit.NewReceiver(t)
		created := acme.Post("/api/v1/webhooks", M{
			"url": receiver.URL, "events": []string{"contact.created"}, "description": "Sync",
		}).AssertStatus(http.StatusCreated)
		for field, expected := range (M{
			"tenant_id":                     "acme",
			"url":                           receiver.URL,
			"events":                        []string{"contact.created"},
			"enabled":                       true,
			"description":                   "Sync",
			"last_delivery_at":              nil,
			"last_status":                   nil,
			"consecutive_failures":          0,
			"owner_kind":                    "api_key",
			"owner_id":                      acme.KeyID,
			"include_data":                  false,
			"paused_at":                     nil,
			"paused_reason":                 nil,
			"failing_since":                 nil,
			"consecutive_failed_deliveries": 0,
			"data_withheld":                 []string{},
			"format":                        "notice",
			"policy":                        "standard",
			"max_concurrency":               64,
			"rate_limit":                    nil,
			"ordered":                       false,
		}) {
			created.AssertEqual("data."+field, expected)
		}
		const timestampPattern = `^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z$`
		for field, pattern := range map[string]string{
			"secret": `^whsec_[0-9a-f]{64}$`, "created_at": timestampPattern, "updated_at": timestampPattern,
		} {
			if value := created.GetString("data." + field); !regexp.MustCompile(pattern).MatchString(value) {
				t.Errorf("%s = %s, expected %s", field, value, pattern)
			}
		}

		path := "/api/v1/webhooks/" + created.GetString("data.id")
		secret := created.GetString("data.secret")
		testkit.AssertEqual(t, "body of a later GET", acme.Get(path).Text,
			strings.Replace(created.Text, secret, secret[:9], 1))
		acme.Get("/api/v1/webhooks").AssertStatus(http.StatusOK).AssertEqual("data.0.secret", secret[:9]).AssertAbsent("meta")

		app.Clock.Advance(time.Minute)
		acme.Put(path, M{"description": "Sync"}).AssertStatus(http.StatusOK).
			AssertEqual("data.updated_at", created.GetString("data.updated_at"))
		changed := acme.Put(path, M{"include_data": true}).AssertStatus(http.StatusOK).
			AssertEqual("data.description", "Sync").AssertEqual("data.secret", secret[:9])
		testkit.AssertEqual(t, "updated_at increased",
			changed.GetString("data.updated_at") > created.GetString("data.updated_at"), true)
		acme.Patch(path, M{"description": nil}).AssertStatus(http.StatusOK).AssertEqual("data.description", nil).
			AssertEqual("data.include_data", true)

		imported := acme.Subscribe(receiver.URL, M{"secret": "0123456789abcdef\n"})
		testkit.AssertEqual(t, "an imported secret", imported.Secret, "0123456789abcdef")
		imported.Fetch().AssertEqual("data.secret", "0123")
		acme.Patch(path, M{"secret": "another-0123456789"}).AssertInvalidField("secret")
	})
}

func TestInvalidSubscriptionIsRejectedWithFieldPathAndNotStored(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		acme := app.CreateWorkspace("acme")
		receiver := testkit.NewReceiver(t)
		app.PutEventType("lead.created")
		for _, testCase := range []struct {
			field string
			value any
			path  string
			code  string
			cause string
		}{
			{"url", nil, "url", "required", "Required"},
			{"url", receiver.URL + "/h#part", "url", "invalid_url", "fragment"},
			{"url", receiver.URL + "/a b", "url", "invalid_url", "space"},
			{"url", strings.TrimPrefix(receiver.URL, "http://"), "url", "invalid_url", "https://"},
			{"events", nil, "events", "required", "Required"},
			{"events", []string{}, "events", "too_small", "at least one"},
			{"events", slices.Repeat([]string{"*"}, 21), "events", "too_big", "at most 20"},
			{"events", "*", "events", "invalid_type", "an array"},
			{
				"events", []string{"lead.craeted"}, "events.0", "invalid_enum_value",
				"Expected '*' | 'contact.created' | 'lead.created' | 'webhook.test'",
			},
			{"events", []string{"*", "deal.*"}, "events.1", "invalid_enum_value", "deal.*"},
			{"events", []string{"lead*"}, "events.0", "invalid_enum_value", "lead*"},
			{"format", "xml", "format", "invalid_enum_value", "'notice' | 'object'"},
			{"policy", "eager", "policy", "invalid_enum_value", "'patient' | 'quick' | 'standard'"},
			{"secret", "too short", "secret", "invalid_secret", "16 to 256"},
			{"description", 17, "description", "invalid_type", "a string"},
			{"include_data", "true", "include_data", "invalid_type", "true or false"},
			{"includeData", true, "includeData", "unrecognized_keys", `"includeData"; it is spelled "include_data"`},
			{"rate_limit", 0, "rate_limit", "too_small", "between 0.001 and 1000000"},
			{"headers", M{"X-Key": "a\r\nX-Other: b"}, "headers.X-Key", "invalid_header_value", "newline"},
			{"headers", M{"X-Key": nil}, "headers.X-Key", "invalid_header_value", "leave the header out"},
		} {
			body := M{"url": receiver.URL, "events": []string{"*"}}
			body[testCase.field] = testCase.value
			acme.Post("/api/v1/webhooks", body).AssertInvalidField(testCase.path).
				AssertEqual("error.message", "Request validation failed").AssertEqual("error.details.body.0.code", testCase.code).
				AssertContains("error.details.body.0.message", testCase.cause)
		}
		acme.Get("/api/v1/webhooks").AssertEqual("data", []string{})
		acme.Get("/api/v1/audit").AssertEqual("data", []string{})
	})
}

func TestEventTypesAreMatchedByNamePrefixOrWildcard(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		acme := app.CreateWorkspace("acme")
		receiver := testkit.NewReceiver(t)
		app.PutEventType("lead.created")
		acme.Publish(M{"type": "lead.created"})
		subs := map[string]testkit.Subscription{}
		for _, entries := range []string{"*", "lead.*", "lead.created", "lead.*,lead.created, contact.created"} {
			subs[entries] = acme.Subscribe(receiver.URL, M{"events": strings.Split(entries, ",")})
		}
		for _, name := range []string{"contact.created", "lead.created", "lead.note.added", "leader.named"} {
			app.PutEventType(name)
			acme.Publish(M{"type": name})
		}
		for entries, expected := range map[string][]string{
			"*":                                    {"contact.created", "lead.created", "lead.note.added", "leader.named"},
			"lead.*":                               {"lead.created", "lead.note.added"},
			"lead.created":                         {"lead.created"},
			"lead.*,lead.created, contact.created": {"contact.created", "lead.created", "lead.note.added"},
		} {
			actual := collectStrings(subs[entries].WaitForAttempts(len(expected)), "event")
			slices.Sort(actual)
			testkit.AssertEqual(t, "events of "+entries, actual, expected)
		}
		testkit.AssertEqual(t, "requests", len(receiver.Requests()), 10)
	})
}

func TestResourcesOfAnotherWorkspaceAreNotFound(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		acme := app.CreateWorkspace("acme")
		other := app.CreateWorkspace("other")
		receiver := testkit.NewReceiver(t)
		sub, own := acme.Subscribe(receiver.URL), other.Subscribe(receiver.URL)
		event := acme.Publish()
		redeliver := fmt.Sprintf("/deliveries/%d/redeliver", sub.WaitForAttempts(1)[0].GetInt("id"))
		for _, route := range []string{
			"GET ", "PUT ", "PATCH ", "DELETE ", "POST /resume", "POST /claim", "POST /rotate-secret", "POST /end-rotation",
			"POST /test", "GET /deliveries", "GET /events", "GET /explain/" + event, "POST " + redeliver, "POST /recover",
		} {
			method, suffix, _ := strings.Cut(route, " ")
			other.Do(method, sub.Path+suffix, nil).AssertError(http.StatusNotFound, "NOT_FOUND")
		}
		other.Post(own.Path+redeliver, nil).AssertError(http.StatusNotFound, "NOT_FOUND")
		other.Get(own.Path+"/explain/"+event).AssertError(http.StatusNotFound, "NOT_FOUND")
		other.Get("/api/v1/webhooks").AssertEqual("data.0.id", own.ID).AssertAbsent("data.1")
		other.Get("/api/v1/audit").AssertEqual("data.0.subscription_id", own.ID).AssertAbsent("data.1")
		app.Get(other.AdminPath+"/keys/"+acme.KeyID).AssertError(http.StatusNotFound, "NOT_FOUND")
	})
}

func TestAuditLogRecordsActorAndAction(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		acme := app.CreateWorkspace("acme")
		receiver := testkit.NewReceiver(t)
		member := acme.WithMember("u1", M{"name": "Example Owner", "scopes": []string{"*"}})
		sub := acme.Subscribe(receiver.URL + "/token-in-path")
		member.Patch(sub.Path, M{"description": "Sync"}).AssertStatus(http.StatusOK)
		member.Patch(sub.Path, M{"description": "Sync"}).AssertStatus(http.StatusOK)
		receiver.RespondWith(http.StatusGone, "")
		acme.Publish()
		attemptID := sub.WaitForAttempts(1)[0].GetInt("id")
		for _, action := range []string{
			"resume", "resume", "claim", fmt.Sprintf("deliveries/%d/redeliver", attemptID), "test", "rotate-secret",
			"end-rotation",
		} {
			testkit.AssertEqual(t, "status class of "+action, member.Post(sub.Path+"/"+action, nil).Status/100, 2)
		}
		receiver.RespondWith(http.StatusOK, "")
		member.Post(sub.Path+"/recover", M{"since": app.Clock.Now()}).AssertStatus(http.StatusAccepted)
		member.Delete(sub.Path).AssertStatus(http.StatusNoContent)

		audit := acme.Get("/api/v1/audit").AssertStatus(http.StatusOK)
		var actual []string
		for _, entry := range slices.Backward(audit.GetList("data")) {
			entry.AssertEqual("subscription_id", sub.ID)
			actual = append(actual,
				fmt.Sprint(strings.TrimPrefix(entry.GetString("action"), "webhooks."), ":", entry.GetString("actor.kind")))
		}
		testkit.AssertEqual(t, "audit entries", actual, []string{
			"create:api_key", "update:member", "pause:system", "resume:member", "claim:member", "redeliver:member",
			"test:member", "rotate_secret:member", "end_rotation:member", "recover:member", "delete:member",
		})
		audit.AssertEqual("data.0.actor.id", "u1").AssertEqual("data.0.actor.name", "Example Owner").
			AssertEqual("data.9.details.fields", []string{"description"}).AssertEqual("data.10.actor.id", acme.KeyID)
		if strings.Contains(audit.Text, "token-in-path") || strings.Contains(audit.Text, "whsec_") {
			t.Errorf("the audit log contains a secret: %s", audit.Text)
		}
	})
}
