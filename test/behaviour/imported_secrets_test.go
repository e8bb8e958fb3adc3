package behaviour_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/recado-dev/recado/internal/testkit"
	"github.com/recado-dev/recado/verify"
)

func TestImportedSecretVerifiesWithEveryKeyThatLibrariesDerive(t *testing.T) {
	const key, encoded = "secret-of-another", "c2VjcmV0LW9mLWFub3RoZXI"
	svixOnly := slices.Concat(stripeLibraries, []string{"npm svix"})
	secrets := []struct {
		value     string
		libraries []string // those that load value
		// The decoded keys are the output of Python's b64decode, PHP's base64_decode and Ruby's decode64.
		decodedKeys []string
		signsRaw    bool // the bytes of value are a key too
	}{
		{"whsec_" + encoded + "=", allLibraries, []string{key}, false},
		{encoded + "=", allLibraries, []string{key}, true},
		{"whsec_" + encoded, svixOnly, []string{key}, true},
		{encoded, svixOnly, []string{key}, true},
		{"whsec_c2VjcmV0LW9mLWFub", svixOnly, []string{"secret-of-an"}, true},
		{"whsec_" + encoded + "==", svixOnly, []string{key}, true},
		{"whsec_c2VjcmV0-LW9m_LWFub3RoZXI", stripeLibraries, []string{key}, true},
		{"c2VjcmV0 LW9m ñ LWFub3RoZXI=", stripeLibraries, []string{key}, true},
		{
			"YWJjZGVmZw=aGlq==bG1u", stripeLibraries,
			[]string{"abcdefg", "abcdefg\x06\x86\x96", "abcdefg\x06\x86\x96\xa6\xc6\xd6"}, true,
		},
		{"!!!!----????____", stripeLibraries, nil, true},
	}
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		var cases []libraryCase
		for index, secret := range secrets {
			workspace := app.CreateWorkspace(fmt.Sprint("acme", index))
			receiver := testkit.NewReceiver(t)
			workspace.Subscribe(receiver.URL, M{"secret": secret.value})
			request := publishAndReceive(workspace, receiver)
			cases = append(cases, libraryCase{secret.value, request, secret.value, secret.libraries, "accepted"})
			_, err := verify.New(secret.value).Verify(request.Header, []byte(request.Text))
			testkit.AssertNoError(t, err)

			keys := slices.Clone(secret.decodedKeys)
			if secret.signsRaw {
				keys = append(keys, secret.value)
			}
			if count := len(strings.Fields(request.Header.Get("webhook-signature"))); count != len(keys) {
				t.Errorf("secret %q has %d signatures, expected %d", secret.value, count, len(keys))
			}
			for _, key := range keys {
				verifier, err := standardwebhooks.NewWebhookRaw([]byte(key))
				testkit.AssertNoError(t, err)
				if err := verifier.Verify([]byte(request.Text), request.Header); err != nil {
					t.Errorf("secret %q, key %q: %v", secret.value, key, err)
				}
			}
		}
		assertLibraryResults(t, cases)
	})
}

func TestAsymmetricKeyIsRejectedAtImport(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		const encoded = "MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3ODlhYmNkZWY="
		acme := app.CreateWorkspace("acme")
		receiver := testkit.NewReceiver(t)
		for _, prefix := range []string{"whsk_", "whpk_", " whsk_"} {
			acme.Post("/api/v1/webhooks", M{"url": receiver.URL, "events": []string{"*"}, "secret": prefix + encoded}).
				AssertInvalidField("secret").AssertEqual("error.details.body.0.code", "asymmetric_key").
				AssertContains("error.details.body.0.message", "Ed25519")
		}
		acme.Get("/api/v1/webhooks").AssertStatus(http.StatusOK).AssertAbsent("data.0")
	})
}
