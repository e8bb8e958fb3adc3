package behaviour_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/recado-dev/recado/internal/testkit"
)

// assertSignatureHeader checks a signature header against the documented scheme, as a receiver would.
func assertSignatureHeader(t *testing.T, request testkit.Request, header string, secrets ...string) {
	t.Helper()
	expected := testkit.ComputeSignature(request.Header.Get("webhook-timestamp"), request.Text, secrets...)
	testkit.AssertEqual(t, header, request.Header.Get(header), expected)
}

func TestWireFormatsHaveExactBodiesAndHeaders(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		const id, objectID = "0d7c3b1e-5a52-4f0e-9c41-7b2a6e8d9f10", "evt_0d7c3b1e5a524f0e9c417b2a6e8d9f10"
		app.PutEventType("lead.stage_changed", M{
			"version": 2, "changes": []string{"stage"}, "resource_url": "https://crm.example/leads/{id}",
		})
		acme := app.CreateWorkspace("acme")
		notices := testkit.NewReceiver(t)
		objects := testkit.NewReceiver(t)
		noticeSub, objectSub := acme.Subscribe(notices.URL), acme.Subscribe(objects.URL, M{"format": "object"})
		app.Post("/admin/v1/events", acme.BuildEvent(M{
			"id":         strings.ToUpper(id),
			"type":       "lead.stage_changed",
			"created_at": "2026-03-01T21:30:00.123456-03:00",
			"resource":   M{"id": "a/b ñ"},
			"changes":    M{"stage": M{"from": nil, "to": "won"}},
			"author": M{
				"kind": "member", "id": "u1", "name": `Example "Owner"`, "via": M{"kind": "connected_app", "name": "Sync"},
			},
		})).AssertStatus(http.StatusAccepted).AssertEqual("data.id", id).
			AssertEqual("data.created_at", "2026-03-02T00:30:00.123Z").AssertEqual("data.deliveries", 2)

		notice := notices.WaitForRequest(1)
		testkit.AssertEqual(t, "notice body", notice.Text,
			`{"id":"`+id+`","type":"lead.stage_changed","version":2,"livemode":true,`+
				`"created_at":"2026-03-02T00:30:00.123Z","tenant_id":"acme",`+
				`"resource":{"type":"lead","id":"a/b ñ","url":"https://crm.example/leads/a%2Fb%20%C3%B1"},`+
				`"changes":{"stage":{"from":null,"to":"won"}},`+
				`"author":{"kind":"member","id":"u1","name":"Example \"Owner\"","via":{"kind":"connected_app","name":"Sync"}},`+
				`"data":{"name":"Example"}}`)
		for name, expected := range map[string]string{
			"Content-Type":        "application/json",
			"X-Webhook-Event":     "lead.stage_changed",
			"X-Webhook-Event-Id":  id,
			"webhook-id":          id,
			"X-Webhook-Timestamp": notice.Header.Get("webhook-timestamp"),
			"Acme-Crm-Livemode":   "true",
		} {
			testkit.AssertEqual(t, name, notice.Header.Get(name), expected)
		}
		assertSignatureHeader(t, notice, "X-Webhook-Signature", noticeSub.Secret)
		testkit.AssertEqual(t, "Idempotency-Key", notice.Header["Idempotency-Key"] == nil, true)

		object := objects.WaitForRequest(1)
		testkit.AssertEqual(t, "object body", object.Text,
			`{"id":"`+objectID+`","type":"lead.stage_changed","created":"2026-03-02T00:30:00.123Z",`+
				`"apiVersion":"v2","companyId":"acme","livemode":true,"data":{"object":{"name":"Example"}}}`)
		for name, expected := range map[string]string{
			"Acme-Crm-Event-Id":   objectID,
			"Acme-Crm-Event-Type": "lead.stage_changed",
			"Acme-Crm-Attempt":    "1",
			"webhook-id":          objectID,
		} {
			testkit.AssertEqual(t, name, object.Header.Get(name), expected)
		}
		testkit.AssertEqual(t, "a delivery id", strings.HasPrefix(object.Header.Get("Acme-Crm-Delivery-Id"), "dlv_"), true)
		assertSignatureHeader(t, object, "Acme-Crm-Signature", objectSub.Secret)

		objectSub.Update(M{"include_data": false})
		acme.Publish(M{"data": nil})
		notices.WaitForRequest(2).AssertEqual("resource", M{"type": "contact", "id": nil, "url": nil}).
			AssertEqual("author", M{"kind": "system", "id": nil, "name": nil}).AssertEqual("data", M{}).AssertAbsent("changes").
			AssertAbsent("data_omitted")
		objects.WaitForRequest(2).AssertEqual("data.object", M{"object": "contact", "id": nil}).
			AssertEqual("dataOmitted", "not_requested")

		acme.Publish(M{"type": "lead.stage_changed", "resource": M{"id": "l1", "url": "https://crm.example/own"}})
		notices.WaitForRequest(3).AssertEqual("resource.url", "https://crm.example/own")
	}, "--brand=Acme CRM")
}

func TestStandardWebhooksLibraryVerifiesDeliveries(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		const plain = "a secret from another sender"
		for i, fields := range []M{
			{}, {"format": "object"}, {"secret": "whsec_c2VjcmV0LW9mLWFub3RoZXItc2VuZGVy"}, {"secret": plain},
		} {
			acme := app.CreateWorkspace(fmt.Sprint("acme", i))
			receiver := testkit.NewReceiver(t)
			sub := acme.Subscribe(receiver.URL, fields)
			verifier, err := standardwebhooks.NewWebhook(sub.Secret)
			if sub.Secret == plain {
				verifier, err = standardwebhooks.NewWebhookRaw([]byte(plain))
			}
			testkit.AssertNoError(t, err)

			acme.Publish(M{"data": M{"amount": 100, "note": "año <1>"}})
			request := receiver.WaitForRequest(1)
			testkit.AssertNoError(t, verifier.Verify([]byte(request.Text), request.Header))
			changed := strings.Replace(request.Text, `"amount":100`, `"amount":900`, 1)
			err = verifier.Verify([]byte(changed), request.Header)
			if !errors.Is(err, standardwebhooks.ErrNoMatchingSignature) {
				t.Fatalf("Verify of a modified body = %v, expected ErrNoMatchingSignature", err)
			}
		}
	})
}
