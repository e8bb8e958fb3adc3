package behaviour_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/recado-dev/recado/internal/testkit"
)

// publishAndReceive publishes an event and returns its request.
func publishAndReceive(w testkit.Workspace, receiver *testkit.Receiver) testkit.Request {
	w.T.Helper()
	sent := len(receiver.Requests())
	w.Publish(M{"data": M{"name": "Señal <1> & ☃"}})
	return receiver.WaitForRequest(sent + 1)
}

func rotateSecret(sub testkit.Subscription, body any) string {
	sub.T.Helper()
	return sub.Post(sub.Path+"/rotate-secret", body).AssertStatus(http.StatusOK).GetString("data.secret")
}

func TestRotationSignsWithBothSecretsForOneDay(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		acme := app.CreateWorkspace("acme")
		receiver := testkit.NewReceiver(t)
		endpoint := createEndpoint(acme, receiver.URL, "*")
		idempotentClient := acme.WithHeader("Idempotency-Key", "rotation-1")
		newSecret := idempotentClient.Post(endpoint.ObjectPath+"/rotate-secret", nil).AssertStatus(http.StatusOK).
			AssertEqual("object", "webhookEndpoint").GetString("secret")
		idempotentClient.Post(endpoint.ObjectPath+"/rotate-secret", nil).AssertEqual("secret", newSecret)
		acme.Get(endpoint.ObjectPath).AssertEqual("secret", newSecret[:9])

		app.Clock.Advance(24*time.Hour - 5*time.Minute)
		assertSigningSecrets(t, publishAndReceive(acme, receiver), "Recado-Signature", newSecret, endpoint.Secret)
		app.Clock.Advance(5 * time.Minute)
		assertSigningSecrets(t, publishAndReceive(acme, receiver), "Recado-Signature", newSecret)
		endpoint.Fetch().AssertEqual("data.rotation_ends_at", nil)
	})
}

func TestOverlappingRotationsKeepExpiryOfEachSecret(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		acme := app.CreateWorkspace("acme")
		receiver := testkit.NewReceiver(t)
		sub := acme.Subscribe(receiver.URL)
		assertSecrets := func(secrets ...string) {
			t.Helper()
			assertSigningSecrets(t, publishAndReceive(acme, receiver), "X-Webhook-Signature", secrets...)
		}
		first := sub.Secret
		second := rotateSecret(sub, M{"overlap": "7d"})
		third := rotateSecret(sub, M{"overlap": "1h"})
		assertSecrets(third, second, first)
		app.Clock.Advance(time.Hour)
		assertSecrets(third, first)
		fourth, fifth := rotateSecret(sub, nil), rotateSecret(sub, nil)
		assertSecrets(fifth, fourth, third)

		sub.Post(sub.Path+"/end-rotation", nil).AssertStatus(http.StatusOK).AssertEqual("data.rotation_ends_at", nil)
		assertSecrets(fifth)
		rotateSecret(sub, nil)
		last := rotateSecret(sub, M{"overlap": "0s"})
		for _, overlap := range []string{"8d", "-1h", "soon"} {
			sub.Post(sub.Path+"/rotate-secret", M{"overlap": overlap}).AssertInvalidField("overlap")
		}
		assertSecrets(last)
	})
}

func TestImportedSecretSignsAndCanBeRotated(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		const imported = "from another sender!"
		acme := app.CreateWorkspace("acme")
		receiver := testkit.NewReceiver(t)
		acme.Post("/api/v1/webhooks", M{"url": receiver.URL, "events": []string{"*"}, "secret": "too short"}).
			AssertInvalidField("secret")
		sub := acme.Subscribe(receiver.URL, M{"secret": imported, "format": "object"})
		acme.Get("/v1/webhook-endpoints/"+sub.ID).AssertEqual("secret", imported[:5])
		sub.Patch(sub.Path, M{"secret": imported + "-changed"}).AssertInvalidField("secret")
		assertSignatureHeader(t, publishAndReceive(acme, receiver), "Recado-Signature", imported)

		newSecret := rotateSecret(sub, nil)
		assertSignatureHeader(t, publishAndReceive(acme, receiver), "Recado-Signature", newSecret, imported)
	})
}
