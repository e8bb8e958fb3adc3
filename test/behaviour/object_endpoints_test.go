package behaviour_test

import (
	"context"
	"fmt"
	"net/http"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/recado-dev/recado/internal/server"
	"github.com/recado-dev/recado/internal/testkit"
)

const paymentsCatalogFlag = "--catalog=../../examples/catalogs/payments.yaml"

// objectEndpoint is a subscription created through /v1.
type objectEndpoint struct {
	testkit.Subscription
	ObjectPath string // under /v1
}

func createEndpoint(w testkit.Workspace, url string, events ...string) objectEndpoint {
	w.T.Helper()
	created := w.Post("/v1/webhook-endpoints", M{"url": url, "events": events}).AssertStatus(http.StatusCreated)
	id := created.GetString("id")
	return objectEndpoint{
		testkit.Subscription{Client: w.Client, ID: id, Secret: created.GetString("secret"), Path: "/api/v1/webhooks/" + id},
		"/v1/webhook-endpoints/" + id,
	}
}

// waitForAttemptNumber waits until the latest attempt for eventID has the given number, and returns the delivery.
func (e objectEndpoint) waitForAttemptNumber(eventID string, number int) (delivery testkit.JSON) {
	e.T.Helper()
	testkit.WaitUntil(e.T, fmt.Sprint("attempt ", number), func() bool {
		delivery = e.Get("/v1/webhook-deliveries?endpointId=" + e.ID + "&eventId=" + eventID).AssertStatus(http.StatusOK).
			GetList("data")[0]
		return delivery.GetInt("attempt") == number
	})
	return delivery
}

func formatObjectEventID(uuid string) string { return "evt_" + strings.ReplaceAll(uuid, "-", "") }

func buildIncomeEvent(eventType string) M {
	return M{"type": eventType, "resource": M{"id": "inc_1"}, "data": M{
		"object":         "income",
		"id":             "inc_1",
		"amount":         82000,
		"currency":       "COP",
		"status":         "VERIFIED",
		"previousStatus": "PENDING",
	}}
}

// assertSigningSecrets fails the test unless exactly these secrets signed request, in this order.
func assertSigningSecrets(t testing.TB, request testkit.Request, header string, secrets ...string) {
	t.Helper()
	testkit.AssertEqual(t, header, request.Header.Get(header),
		testkit.ComputeSignature(request.Header.Get("Webhook-Timestamp"), request.Text, secrets...))
	testkit.AssertEqual(t, "standard signatures", len(strings.Fields(request.Header.Get("Webhook-Signature"))),
		len(secrets))
}

func TestEndpointsAreCreatedListedUpdatedAndDeleted(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		acme := app.CreateWorkspace("acme")
		url := testkit.NewReceiver(t).URL
		testkit.AssertEqual(t, "an empty list", acme.Get("/v1/webhook-endpoints").Text,
			`{"object":"list","data":[],"hasMore":false,"nextCursor":null}`)
		created := acme.Post("/v1/webhook-endpoints", M{
			"url": url, "events": []string{"contact.created"}, "description": "producción",
		}).AssertStatus(http.StatusCreated)
		created.AssertEqual("object", "webhookEndpoint").AssertEqual("url", url).AssertEqual("description", "producción").
			AssertEqual("status", "ACTIVE").AssertEqual("enabled", true).AssertEqual("consecutiveFailures", 0)
		testkit.AssertEqual(t, "fields", listFieldNames(created.JSON), []string{
			"consecutiveFailures", "createdAt", "dataWithheld", "description", "enabled", "events", "id", "object", "secret",
			"status", "undeliveredCount", "url",
		})
		id, secret := created.GetString("id"), created.GetString("secret")
		testkit.AssertEqual(t, "length of the secret", len(secret), len("whsec_")+64)

		path := "/v1/webhook-endpoints/" + id
		acme.Get(path).AssertStatus(http.StatusOK).AssertEqual("secret", secret[:9])
		acme.Get("/v1/webhook-endpoints").AssertEqual("data.0.description", "producción").
			AssertEqual("data.0.secret", secret[:9])
		acme.Get("/api/v1/webhooks/"+id).AssertEqual("data.format", "object").AssertEqual("data.include_data", true).
			AssertEqual("data.policy", "patient")
		acme.Patch(path, M{"enabled": false}).AssertStatus(http.StatusOK).AssertEqual("status", "DISABLED").
			AssertEqual("enabled", false).AssertEqual("description", "producción")
		acme.Patch(path, M{"description": nil, "events": []string{"*"}}).AssertEqual("status", "DISABLED").
			AssertEqual("description", nil).AssertEqual("events.0", "*")
		acme.Patch(path, M{"enabled": true, "url": url + "/new"}).AssertEqual("status", "ACTIVE").
			AssertEqual("url", url+"/new")

		reader := acme.WithKey(M{"scopes": []string{"webhooks:read"}})
		reader.Get(path).AssertStatus(http.StatusOK)
		reader.Delete(path).AssertError(http.StatusForbidden, "FORBIDDEN")
		app.CreateWorkspace("other").Get(path).AssertError(http.StatusNotFound, "NOT_FOUND")
		acme.WithToken("unknown").Get(path).AssertError(http.StatusUnauthorized, "UNAUTHORIZED")
		acme.Delete(path).AssertStatus(http.StatusNoContent)
		acme.Get(path).AssertError(http.StatusNotFound, "NOT_FOUND")
	})
}

func TestEndpointRequiresURLAndKnownEventTypes(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		acme := app.CreateWorkspace("acme")
		url := testkit.NewReceiver(t).URL
		create := func(body M) *testkit.Response { return acme.Post("/v1/webhook-endpoints", body) }
		create(M{"events": []string{"*"}}).AssertInvalidField("url")
		create(M{"url": url}).AssertInvalidField("events")
		create(M{"url": url, "events": []string{}}).AssertInvalidField("events")
		create(M{"url": url, "events": []string{"contact.made"}}).AssertInvalidField("events.0").
			AssertContains("error.details.body.0.message", "contact.created")
		create(M{"url": url, "events": []string{"*"}, "format": "notice"}).AssertInvalidField("format")
	})
}

// rebindingResolver resolves every host name to 127.0.0.1, or to 127.0.0.2 once isRebound is set.
type rebindingResolver struct{ isRebound atomic.Bool }

func (h *rebindingResolver) LookupNetIP(context.Context, string, string) ([]netip.Addr, error) {
	if h.isRebound.Load() {
		return []netip.Addr{netip.MustParseAddr("127.0.0.2")}, nil
	}
	return []netip.Addr{netip.MustParseAddr("127.0.0.1")}, nil
}

func TestEndpointAddressIsCheckedOnSaveAndOnSend(t *testing.T) {
	testkit.RunOnBothDatabases(t, func(t *testing.T, db testkit.Database) {
		resolver := &rebindingResolver{}
		receiver := testkit.NewReceiver(t)
		app := testkit.StartAppWithEnvironment(t, db, server.Environment{Resolver: resolver})
		url := strings.Replace(receiver.URL, "127.0.0.1", "hooks.test", 1)
		app.CreateWorkspace("strict").Post("/v1/webhook-endpoints", M{"url": url, "events": []string{"*"}}).
			AssertInvalidField("url").AssertContains("error.details.body.0.message", "private/blocked")

		acme := app.CreateWorkspace("acme", M{"allow_networks": []string{"127.0.0.1/32"}})
		endpoint := createEndpoint(acme, url, "*")
		resolver.isRebound.Store(true)
		endpoint.waitForAttemptNumber(acme.Publish(), 1).AssertEqual("responseStatus", nil).
			AssertContains("error", "private/blocked")
		testkit.AssertEqual(t, "requests", len(receiver.Requests()), 0)
	})
}

func TestPlanIsEnforcedOnSubscribeAndOnPublish(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		acme := app.CreateWorkspace("acme", M{"plan": "free"})
		receiver := testkit.NewReceiver(t)
		allowed := map[string]any{}
		page := acme.Get("/v1/webhook-events").AssertStatus(http.StatusOK).AssertEqual("object", "list")
		for _, event := range page.GetList("data") {
			testkit.AssertEqual(t, "fields", listFieldNames(event.AssertEqual("object", "webhookEvent")),
				[]string{"allowed", "description", "key", "object"})
			allowed[event.GetString("key")] = event.Get("allowed")
		}
		testkit.AssertEqual(t, "catalog", allowed, map[string]any{
			"income.created":            true,
			"income.verified":           true,
			"income.status_changed":     true,
			"income.updated":            true,
			"income.deleted":            true,
			"expense.created":           false,
			"expense.updated":           false,
			"expense.deleted":           false,
			"suspicious.created":        false,
			"suspicious.resolved":       false,
			"connection.status_changed": true,
			"team.member_added":         true,
			"team.member_removed":       true,
			"plan.limit_reached":        true,
			"webhook.test":              true,
			"contact.created":           true,
		})
		expenses := M{"url": receiver.URL, "events": []string{"expense.created"}}
		acme.Post("/v1/webhook-endpoints", expenses).AssertError(http.StatusForbidden, "PLAN_RESTRICTED")
		all := createEndpoint(acme, receiver.URL, "*")
		acme.Patch(all.ObjectPath, expenses).AssertError(http.StatusForbidden, "PLAN_RESTRICTED")

		assertDeliveryCount := func(count int) {
			t.Helper()
			event := acme.BuildEvent(M{
				"type": "expense.created", "data": M{"object": "expense", "id": "exp_1", "amount": 1, "currency": "COP"},
			})
			app.Post("/admin/v1/events", event).AssertStatus(http.StatusAccepted).AssertEqual("data.deliveries", count)
		}
		assertDeliveryCount(0)
		app.Put(acme.AdminPath, M{"plan": "pro"}).AssertStatus(http.StatusOK)
		named := createEndpoint(acme, receiver.URL, "expense.created")
		assertDeliveryCount(2)
		receiver.WaitForRequests(2)
		app.Put(acme.AdminPath, M{"plan": "free"}).AssertStatus(http.StatusOK)
		assertDeliveryCount(0)
		acme.Patch(named.ObjectPath, M{"description": "kept after a downgrade"}).AssertStatus(http.StatusOK).
			AssertEqual("events.0", "expense.created")
	}, paymentsCatalogFlag)
}

func TestEndpointTestEventIsSentOnceAndOnlyToThatEndpoint(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		acme := app.CreateWorkspace("acme")
		receiver := testkit.NewReceiver(t)
		endpoint := createEndpoint(acme.WithKey(M{"scopes": []string{"webhooks:write"}}), receiver.URL, "contact.created")
		createEndpoint(acme, receiver.URL, "*")
		receiver.RespondWith(http.StatusInternalServerError, "")
		id := endpoint.Post(endpoint.ObjectPath+"/test", nil).AssertStatus(http.StatusAccepted).GetString("eventId")

		actual := receiver.WaitForRequest(1)
		actual.AssertEqual("id", id).AssertEqual("type", "webhook.test").AssertAbsent("dataOmitted").
			AssertContains("data.object.message", "test")
		assertSigningSecrets(t, actual, "Recado-Signature", endpoint.Secret)
		endpoint.WaitForDelivery(id, "failed").AssertEqual("attempts", 1)
		acme.Get(endpoint.ObjectPath).AssertEqual("consecutiveFailures", 0)
		acme.Get("/v1/webhook-deliveries").AssertEqual("data.0.eventId", id).AssertAbsent("data.1")
		acme.Get("/api/v1/events").AssertStatus(http.StatusOK).AssertAbsent("data.0")
		acme.Post(endpoint.ObjectPath+"/recover", M{"since": "2020-01-01T00:00:00Z"}).AssertStatus(http.StatusAccepted).
			AssertEqual("queued", 0)
		app.Post("/admin/v1/events", acme.BuildEvent(M{"type": "webhook.test"})).AssertInvalidField("type")

		acme.Patch(endpoint.ObjectPath, M{"enabled": false}).AssertStatus(http.StatusOK)
		acme.Post(endpoint.ObjectPath+"/test", nil).AssertError(http.StatusConflict, "CONFLICT")
	})
}
