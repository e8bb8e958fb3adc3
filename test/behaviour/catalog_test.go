package behaviour_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/recado-dev/recado/internal/testkit"
)

func TestEventTypeHasDefaultsAndUpdateKeepsOmittedFields(t *testing.T) {
	testkit.RunWithApp(t, func(_ *testing.T, app *testkit.App) {
		const path = "/admin/v1/event-types/lead.stage_changed"
		app.Put(path, nil).AssertStatus(http.StatusOK).AssertEqual("data.name", "lead.stage_changed").
			AssertEqual("data.version", 1).AssertEqual("data.resource_type", "lead").AssertEqual("data.read_scope", "lead:read").
			AssertEqual("data.sensitive", false).AssertEqual("data.changes", []string{}).AssertEqual("data.plans", []string{}).
			AssertEqual("data.description", nil).AssertEqual("data.data_schema", nil)

		app.PutEventType("lead.stage_changed", M{
			"sensitive":   true,
			"read_scope":  "leads:read",
			"plans":       []string{"Pro Plus"},
			"description": "Moved",
			"sample":      M{"id": 1},
		})
		app.PutEventType("lead.stage_changed", M{"version": 2, "description": nil})
		app.Get(path).AssertStatus(http.StatusOK).AssertEqual("data.version", 2).AssertEqual("data.description", nil).
			AssertEqual("data.sensitive", true).AssertEqual("data.read_scope", "leads:read").
			AssertEqual("data.plans", []string{"Pro Plus"}).AssertEqual("data.sample.id", 1)
		app.Put("/admin/v1/event-types/crm.note_added", M{"resource_type": "note"}).AssertStatus(http.StatusOK).
			AssertEqual("data.read_scope", "note:read")

		for _, name := range []string{"Lead.created", "lead..created", "lead.", "lead-created", "lead.*"} {
			app.Put("/admin/v1/event-types/"+name, nil).AssertInvalidField("name")
		}
		for field, value := range (M{
			"version":      0,
			"read_scope":   "",
			"sample":       []int{1},
			"data_schema":  M{"type": "thing"},
			"resource_url": "/leads/{lead_id}",
			"colour":       "red",
		}) {
			app.Put(path, M{field: value, "fires_when": "Never stored"}).AssertInvalidField(field)
		}
		app.Get(path).AssertEqual("data.fires_when", nil)

		app.Get("/admin/v1/event-types/webhook.test").AssertStatus(http.StatusOK)
		app.Put("/admin/v1/event-types/webhook.test", nil).AssertError(http.StatusConflict, "CONFLICT")
		app.Delete("/admin/v1/event-types/webhook.test").AssertError(http.StatusConflict, "CONFLICT")
	})
}

func TestCatalogEntryInUseCannotBeDeleted(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		const eventTypePath, policy = "/admin/v1/event-types/contact.created", "/admin/v1/policies/custom"
		app.PutPolicy("custom", nil)
		acme := app.CreateWorkspace("acme")
		receiver := testkit.NewReceiver(t)
		sub := acme.Subscribe(receiver.URL, M{"events": []string{"contact.created"}, "policy": "custom"})
		acme.Publish()
		sub.WaitForAttempts(1)
		app.Delete(eventTypePath).AssertError(http.StatusConflict, "CONFLICT")
		app.Delete(policy).AssertError(http.StatusConflict, "CONFLICT")

		sub.Update(M{"events": []string{"contact.*"}, "policy": "standard"})
		for _, path := range []string{eventTypePath, policy} {
			app.Delete(path).AssertStatus(http.StatusNoContent)
			app.Get(path).AssertError(http.StatusNotFound, "NOT_FOUND")
			app.Delete(path).AssertError(http.StatusNotFound, "NOT_FOUND")
		}
		app.Post("/admin/v1/events", acme.BuildEvent()).AssertInvalidField("type")
		sub.WaitForAttempts(1)[0].AssertEqual("request_payload.data.name", "Example")
		sub.Update(M{"events": []string{"contact.*"}}).AssertEqual("data.events", []string{"contact.*"})
	})
}

func TestPoliciesHaveDocumentedDefaults(t *testing.T) {
	testkit.RunWithApp(t, func(_ *testing.T, app *testkit.App) {
		names := []string{"standard", "quick", "patient"}
		for field, values := range map[string][]any{
			"timeout": {"10s", "10s", "5s"},
			"delays": {
				[]string{"5s", "10s", "20s", "40s", "80s", "5m", "30m", "2h", "6h", "12h", "24h"},
				[]string{"5s", "10s", "20s", "40s"},
				[]string{"1m", "5m", "30m", "2h", "6h", "12h", "24h"},
			},
			"jitter":                        {0.1, 0.1, 0.1},
			"pause_after_failed_deliveries": {20, 20, 0},
			"pause_after_failed_attempts":   {0, 0, 20},
			"pause_after_failing":           {"24h", "24h", "0s"},
			"pause_grace":                   {"0s", "0s", "1m"},
			"pause_on_gone":                 {true, false, false},
			"warn_after_failing":            {"30m", "30m", "30m"},
		} {
			for i, name := range names {
				app.Get("/admin/v1/policies/"+name).AssertStatus(http.StatusOK).AssertEqual("data."+field, values[i])
			}
		}

		app.Put("/admin/v1/policies/standard", M{"timeout": "500ms"}).AssertStatus(http.StatusOK).
			AssertEqual("data.pause_on_gone", true)
		const customPath = "/admin/v1/policies/own"
		app.Put(customPath, M{"delays": []string{"30d"}}).AssertStatus(http.StatusOK).AssertEqual("data.timeout", "500ms").
			AssertEqual("data.pause_after_failed_deliveries", 20)
		app.Put(customPath, M{"jitter": 0}).AssertStatus(http.StatusOK).AssertEqual("data.delays", []string{"30d"}).
			AssertEqual("data.jitter", 0)
		app.Delete("/admin/v1/policies/quick").AssertError(http.StatusConflict, "CONFLICT")

		for path, body := range map[string]M{
			"timeout": {"timeout": "0s"}, "pause_grace": {"pause_grace": 60}, "delays.1": {"delays": []string{"1s", "soon"}},
			"jitter": {"jitter": 1.5}, "pause_after_failed_attempts": {"pause_after_failed_attempts": -1},
		} {
			app.Put(customPath, body).AssertInvalidField(path)
		}
	})
}

func TestCatalogIsAppliedAtomically(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		app.PutEventType("lead.created", M{"description": "Old"})
		catalog := M{"event_types": M{"lead.created": M{"version": 2}, "lead.won": M{}}, "policies": M{"own": M{"jitter": 7}}}
		app.Put("/admin/v1/catalog", catalog).AssertInvalidField("policies.own.jitter")

		catalog["policies"] = M{"own": M{}}
		planned := app.Put("/admin/v1/catalog?dry_run=true", catalog).AssertStatus(http.StatusOK).
			AssertEqual("data.0.action", "update").AssertEqual("data.0.fields.description.to", nil).
			AssertEqual("data.1.action", "create").AssertEqual("data.2.name", "own")
		app.Get("/admin/v1/event-types/lead.won").AssertError(http.StatusNotFound, "NOT_FOUND")

		testkit.AssertEqual(t, "changes", app.Put("/admin/v1/catalog", catalog).AssertStatus(http.StatusOK).Text,
			planned.Text)
		app.Put("/admin/v1/catalog", catalog).AssertStatus(http.StatusOK).AssertEqual("data", []string{})

		large := M{"sample": M{"text": strings.Repeat("a", 300<<10)}}
		app.Put("/admin/v1/catalog", M{"event_types": M{"lead.won": large}}).AssertStatus(http.StatusOK)
	})
}

func TestCustomerCatalogListsEventTypesAndSigningScheme(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		app.PutEventType("contact.created", M{
			"version": 3, "description": "A new contact", "fires_when": "One is saved", "read_scope": "contacts:read",
			"data_schema": M{"type": "object"}, "sample": M{"name": "Example"},
		})
		catalog := app.CreateWorkspace("acme").WithKey(M{"scopes": []string{"webhooks:read"}}).Get("/api/v1/webhooks/events").
			AssertStatus(http.StatusOK)
		catalog.AssertEqual("data.events.1.name", "webhook.test").AssertAbsent("data.events.2").GetList("data.events")[0].
			AssertEqual("name", "contact.created").AssertEqual("version", 3).AssertEqual("resource_type", "contact").
			AssertEqual("read_scope", "contacts:read").AssertEqual("sensitive", false).
			AssertEqual("description", "A new contact").AssertEqual("fires_when", "One is saved").
			AssertEqual("data_schema.type", "object").AssertEqual("sample.name", "Example").AssertEqual("allowed", true)
		catalog.AssertEqual("data.signing.tolerance_seconds", 300).AssertEqual("data.signing.algorithm", "HMAC-SHA256").
			AssertEqual("data.signing.policies.1.name", "quick").
			AssertEqual("data.signing.policies.1.delays", []string{"5s", "10s", "20s", "40s"})
		for format, header := range map[string]any{"notice": "X-Webhook-Signature", "object": "Recado-Signature"} {
			if headers, _ := catalog.Get("data.signing.headers." + format).([]any); !slices.Contains(headers, header) {
				t.Errorf("headers of format %s = %v, expected them to include %s", format, headers, header)
			}
		}
	})
}
