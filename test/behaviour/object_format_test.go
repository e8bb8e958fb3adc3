package behaviour_test

import (
	"net/http"
	"testing"

	"github.com/recado-dev/recado/internal/testkit"
)

func TestObjectDeliveryHasEnvelopeAndBrandedHeaders(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		acme := app.CreateWorkspace("acme")
		receiver := testkit.NewReceiver(t)
		endpoint := createEndpoint(acme, receiver.URL+"/hooks", "income.verified")
		const data = `{"object":"income","id":"inc_1","amount":9007199254740993,` +
			`"currency":"COP","status":"VERIFIED","reference":"<ñ>"}`
		id := app.Post("/admin/v1/events",
			`{"workspace_id":"acme","type":"income.verified","created_at":"2026-09-04T10:04:05-05:00","data":`+data+`}`).
			AssertStatus(http.StatusAccepted).GetString("data.id")

		actual := receiver.WaitForRequest(1)
		testkit.AssertEqual(t, "body", actual.Text,
			`{"id":"`+formatObjectEventID(id)+`","type":"income.verified","created":"2026-09-04T15:04:05.000Z",`+
				`"apiVersion":"v1","companyId":"acme","livemode":true,"data":{"object":`+data+`}}`)
		for name, expected := range map[string]string{
			"Content-Type":            "application/json",
			"Example-Pay-Event-Id":    formatObjectEventID(id),
			"Example-Pay-Event-Type":  "income.verified",
			"Example-Pay-Delivery-Id": endpoint.waitForAttemptNumber(id, 1).AssertContains("id", "dlv_").GetString("id"),
			"Example-Pay-Attempt":     "1",
			"Webhook-Id":              formatObjectEventID(id),
			"X-Webhook-Signature":     "",
		} {
			testkit.AssertEqual(t, name, actual.Header.Get(name), expected)
		}
		assertSigningSecrets(t, actual, "Example-Pay-Signature", endpoint.Secret)
	}, paymentsCatalogFlag, "--brand=Example Pay")
}

func TestObjectWithoutDataHasResourceAndOmissionReason(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		acme := app.CreateWorkspace("acme")
		receiver := testkit.NewReceiver(t)
		createEndpoint(acme.WithKey(M{"scopes": []string{"webhooks:write"}}), receiver.URL, "*")
		acme.Publish(buildIncomeEvent("income.created"))
		receiver.WaitForRequest(1).AssertEqual("data.object", M{"object": "income", "id": "inc_1"}).
			AssertEqual("dataOmitted", "missing_scope:income:read")
	}, paymentsCatalogFlag)
}

func TestEndpointReceivesOnlySubscribedEventTypes(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		acme := app.CreateWorkspace("acme")
		one := testkit.NewReceiver(t)
		both := testkit.NewReceiver(t)
		createEndpoint(acme, one.URL, "income.verified")
		createEndpoint(acme, both.URL, "income.verified", "income.status_changed")
		events := []M{
			acme.BuildEvent(buildIncomeEvent("income.status_changed")), acme.BuildEvent(buildIncomeEvent("income.verified")),
		}
		app.Post("/admin/v1/events/batch", M{"events": events}).AssertStatus(http.StatusAccepted).
			AssertEqual("data.0.deliveries", 1).AssertEqual("data.1.deliveries", 2)
		one.WaitForRequest(1).AssertEqual("type", "income.verified")
		for _, request := range both.WaitForRequests(2) {
			request.AssertEqual("data.object.previousStatus", "PENDING")
		}
	}, paymentsCatalogFlag)
}
