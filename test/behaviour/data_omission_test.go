package behaviour_test

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/recado-dev/recado/internal/testkit"
)

// assertDataOmission checks that payload has data_omitted set to reason and no data, or the reverse if reason is "".
func assertDataOmission(t *testing.T, payload testkit.JSON, reason string) {
	t.Helper()
	if reason == "" {
		payload.AssertEqual("data.name", "Example").AssertAbsent("data_omitted")
	} else {
		payload.AssertEqual("data_omitted", reason).AssertAbsent("data")
	}
}

func TestDeliveryDataDependsOnOwnerPermissions(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		acme := app.CreateWorkspace("acme")
		app.PutEventType("contact.created", M{"read_scope": "contacts:read"})
		receivers := map[string]*testkit.Receiver{}
		subscribe := func(reason string, key, fields M) {
			receivers[reason] = testkit.NewReceiver(t)
			acme.WithKey(key).Subscribe(receivers[reason].URL, fields)
		}
		subscribe("", M{"scopes": []string{"webhooks:write", "contacts:read"}}, nil)
		subscribe("not_requested", M{"scopes": []string{"*"}}, M{"include_data": false})
		subscribe("missing_scope:contacts:read", M{"scopes": []string{"webhooks:read", "webhooks:write", "leads:read"}}, nil)
		subscribe("restricted_visibility", M{"scopes": []string{"*"}, "restricted_visibility": true}, nil)
		subscribe("owner_unavailable", M{"scopes": []string{"*"}, "expires_at": app.Clock.Now().Add(time.Hour)}, nil)
		app.Clock.Advance(time.Hour)

		id := acme.Publish(M{"resource": M{"id": "c1"}})
		for reason, receiver := range receivers {
			assertDataOmission(t, receiver.WaitForRequest(1).AssertEqual("id", id).AssertEqual("resource.id", "c1"), reason)
		}
	})
}

func TestDataOmissionIsEvaluatedPerAttemptInPriorityOrder(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		app.PutPolicy("hourly", M{"delays": slices.Repeat([]string{"1h"}, 20), "pause_after_failing": "0s"})
		acme := app.CreateWorkspace("acme")
		receiver := testkit.NewReceiver(t)
		receiver.RespondWith(http.StatusInternalServerError, "")
		sub := acme.WithMember("u1", M{"scopes": []string{"*"}}).Subscribe(receiver.URL, M{"policy": "hourly"})
		sub.Client = acme.Client
		acme.Publish(M{"resource": M{"id": "c1"}})
		sub.WaitForAttempts(1)
		assertDataOmission(t, receiver.WaitForRequest(1).JSON, "")

		updateEventType := func(fields M) func() { return func() { app.PutEventType("contact.created", fields) } }
		updateOwner := func(fields M) func() { return func() { acme.WithMember("u1", fields) } }
		for i, step := range []struct {
			change   func()
			omitted  string
			withheld string
		}{
			{updateOwner(M{"restricted_visibility": true}), "restricted_visibility", "restricted_visibility"},
			{updateOwner(M{"scopes": []string{"webhooks:write"}}), "missing_scope:contact:read", "missing_scope:contact:read"},
			{updateOwner(M{"active": false}), "owner_unavailable", "owner_unavailable"},
			{updateOwner(M{"active": true, "scopes": []string{"contact:read"}, "restricted_visibility": false}), "", ""},
			{updateEventType(M{"read_scope": "crm:read"}), "missing_scope:crm:read", "missing_scope:crm:read"},
			{func() { app.Delete(acme.AdminPath + "/members/u1") }, "owner_unavailable", "owner_unavailable"},
			{func() { eraseContact(acme, "c1") }, "erased", "owner_unavailable"},
			{updateEventType(M{"sensitive": true}), "sensitive", "sensitive"},
			{func() { sub.Update(M{"include_data": false}) }, "not_requested", ""},
		} {
			step.change()
			sub.Fetch().AssertEqual("data.data_withheld", strings.Fields(step.withheld))
			app.Clock.Advance(time.Hour + time.Second)
			sub.WaitForAttempts(i + 2)
			assertDataOmission(t, receiver.WaitForRequest(i+2).JSON, step.omitted)
		}
	})
}

func TestPermissionChangeAppliesToQueuedEvents(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		acme := app.CreateWorkspace("acme")
		receiver := testkit.NewReceiver(t)
		acme.Subscribe(receiver.URL, M{"max_concurrency": 1})
		release := receiver.BlockResponses()
		acme.PublishMany(5, nil)
		assertDataOmission(t, receiver.WaitForRequest(1).JSON, "")

		app.Delete(acme.AdminPath + "/keys/" + acme.KeyID).AssertStatus(http.StatusNoContent)
		release(http.StatusOK)
		for _, request := range receiver.WaitForRequests(5)[1:] {
			assertDataOmission(t, request.JSON, "owner_unavailable")
		}
	})
}

func TestSubscriptionOfRevokedOwnerOmitsDataUntilClaimed(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		acme := app.CreateWorkspace("acme")
		acme.WithMember("u1", M{"scopes": []string{"*"}})
		for _, key := range []M{{"scopes": []string{"*"}}, {"scopes": []string{"*"}, "member_id": "u1"}} {
			owner := acme.WithKey(key)
			receiver := testkit.NewReceiver(t)
			sub := owner.Subscribe(receiver.URL)
			app.Delete(acme.AdminPath + "/keys/" + owner.KeyID).AssertStatus(http.StatusNoContent)
			acme.Publish()
			assertDataOmission(t, receiver.WaitForRequest(1).JSON, "owner_unavailable")

			acme.Post(sub.Path+"/claim", nil).AssertStatus(http.StatusOK).AssertEqual("data.owner_kind", "api_key").
				AssertEqual("data.owner_id", acme.KeyID).AssertEqual("data.data_withheld", []string{})
			acme.Publish()
			assertDataOmission(t, receiver.WaitForRequest(2).JSON, "")
		}
	})
}

func TestOwnershipMovesToEditorOfPayloadOrDestination(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		acme := app.CreateWorkspace("acme")
		receiver := testkit.NewReceiver(t)
		editor := acme.WithMember("u1", M{"scopes": []string{"webhooks:write"}})
		url := strings.Replace(receiver.URL, "://", "://user:password@", 1)
		sub := acme.Subscribe(url, M{
			"events": []string{"contact.*", "*"}, "filter": "true", "headers": M{"X-Key": "one value"},
		})

		state := sub.Fetch()
		unchangedFields := M{"events": []string{"*", "contact.*"}}
		for _, field := range []string{"url", "include_data", "format", "filter", "headers"} {
			unchangedFields[field] = state.Get("data." + field)
		}
		for _, edit := range []M{
			unchangedFields,
			{"enabled": false},
			{"enabled": true},
			{"description": "Sync"},
			{"policy": "quick"},
			{"rate_limit": 50},
			{"max_concurrency": 2},
			{"ordered": true},
		} {
			editor.Put(sub.Path, edit).AssertStatus(http.StatusOK).AssertEqual("data.owner_id", acme.KeyID)
		}
		for _, edit := range []M{
			{"include_data": false},
			{"include_data": true},
			{"events": []string{"*"}},
			{"format": "object"},
			{"format": "notice"},
			{"filter": nil},
			{"headers": M{"X-Key": "another value"}},
			{"url": strings.Replace(url, "password", "changed", 1)},
			{"url": receiver.URL + "/new"},
		} {
			acme.Post(sub.Path+"/claim", nil).AssertStatus(http.StatusOK).AssertEqual("data.owner_id", acme.KeyID)
			editor.Put(sub.Path, edit).AssertStatus(http.StatusOK).AssertEqual("data.owner_kind", "member").
				AssertEqual("data.owner_id", "u1")
		}
		acme.Publish()
		assertDataOmission(t, receiver.WaitForRequest(1).JSON, "missing_scope:contact:read")
	})
}

func TestAttemptLogRedactsDataByReaderPermissions(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		acme := app.CreateWorkspace("acme")
		receiver := testkit.NewReceiver(t)
		receiver.Handle(func(w http.ResponseWriter, _ *http.Request, request testkit.Request) {
			_, _ = io.WriteString(w, request.Text)
		})
		notice, object := acme.Subscribe(receiver.URL), acme.Subscribe(receiver.URL, M{"format": "object"})
		withoutData := acme.Subscribe(receiver.URL, M{"include_data": false})
		acme.Publish(M{"data": M{"name": "confidential"}})
		notice.WaitForAttempts(1)[0].AssertEqual("redacted", nil).AssertEqual("request_payload.data.name", "confidential").
			AssertContains("response_excerpt", "confidential")
		object.WaitForAttempts(1)[0].AssertEqual("redacted", nil).
			AssertEqual("request_payload.data.object.name", "confidential")
		withoutData.WaitForAttempts(1)[0].AssertEqual("redacted", nil).AssertAbsent("request_payload.data")

		assertRedacted := func(reader testkit.Workspace, reason string) {
			t.Helper()
			for sub, field := range map[string]string{notice.Path: "data_omitted", object.Path: "dataOmitted"} {
				log := reader.Get(sub+"/deliveries").AssertStatus(http.StatusOK).AssertEqual("data.0.redacted", reason).
					AssertEqual("data.0.request_payload."+field, reason).AssertEqual("data.0.response_excerpt", nil).
					AssertEqual("data.0.status_code", 200)
				testkit.AssertEqual(t, fmt.Sprintf("data in %s", log.Text), strings.Contains(log.Text, "confidential"), false)
			}
			reader.Get(withoutData.Path+"/deliveries").AssertEqual("data.0.redacted", nil).
				AssertContains("data.0.response_excerpt", "not_requested")
		}
		assertRedacted(acme.WithKey(M{"scopes": []string{"webhooks:write"}}), "missing_scope:contact:read")
		assertRedacted(acme.WithMember("u1", M{"scopes": []string{"*"}, "restricted_visibility": true}),
			"restricted_visibility")

		notice.Update(M{"include_data": false, "format": "object"})
		notice.WaitForAttempts(1)[0].AssertEqual("request_payload.data.name", "confidential")
		app.PutEventType("contact.created", M{"sensitive": true})
		assertRedacted(acme, "sensitive")
	})
}
