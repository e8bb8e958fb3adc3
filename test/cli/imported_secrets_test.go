package cli_test

import (
	"testing"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/recado-dev/recado/internal/testkit"
)

func TestListenAndVerifyAgreeOnUnprefixedSecret(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		const secret = "c2VjcmV0LW9mLWFub3RoZXI="
		acme, receiver := app.CreateWorkspace("acme"), testkit.NewReceiver(t)
		sh := newCustomerShell(t, acme)
		listener := sh.start("listen --secret", secret, "--forward", receiver.URL)
		listener.waitForStdout("Signing secret")
		acme.Publish()
		request := receiver.WaitForRequest(1)
		listener.interrupt().assertExitCode(0)

		verifier, err := standardwebhooks.NewWebhook(secret)
		testkit.AssertNoError(t, err)
		testkit.AssertNoError(t, verifier.Verify([]byte(request.Text), request.Header))

		signature := request.Header.Get("X-Webhook-Signature")
		sh.writeFile("body.json", request.Text)
		sh.runJSON("verify body.json --signature", signature, "--secret", secret).AssertEqual("valid", true)
		sh.start("verify body.json --signature", signature, "--secret", "whsec_"+secret).
			assertExitCode(1).waitForStderr("imported without the whsec_ prefix")

		sh.start("listen --secret", "whsk_"+secret, "--forward", receiver.URL).assertExitCode(2).waitForStderr("Ed25519")
	})
}
