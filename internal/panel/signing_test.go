package panel_test

import (
	"net/http"
	"net/url"
	"testing"

	"github.com/recado-dev/recado/internal/testkit"
)

func TestEndpointFormExplainsRejectedAsymmetricKey(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		client := signIn(t, app.CreateWorkspace("acme"), "owner", M{"scopes": wildcard})
		form := withFields(client.get(endpointsPath+"/new").getFormValues(),
			"url", testkit.NewReceiver(t).URL, "events", "*", "secret", "whsk_c2VjcmV0LW9mLWFub3RoZXI=")
		client.post(endpointsPath+"/new", form).assertStatus(http.StatusBadRequest).assertText("main", "Ed25519")
	})
}

func TestSigningPageShowsLibraryCallsAndRotationSteps(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		acme := app.CreateWorkspace("acme")
		path := getEndpointPath(acme.Subscribe(testkit.NewReceiver(t).URL))
		client := signIn(t, acme, "owner", M{"scopes": wildcard})
		client.get(path+"/signing").assertText("libraries", "webhook.ValidatePayload(body, signature, secret)",
			"ConstructEvent").
			assertText("rotation-steps", "accepts either secret")
		client.post(path+"/rotate", url.Values{"overlap": {"1h"}}).assertText("rotation-steps", "accepts either secret")
	})
}
