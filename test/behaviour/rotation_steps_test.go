package behaviour_test

import (
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/recado-dev/recado/internal/testkit"
)

// partialVerifier is a receiver that checks one v1 value of the signature header and ignores the others.
type partialVerifier struct {
	*testkit.Receiver
	secrets atomic.Pointer[[]string]
}

func newPartialVerifier(t *testing.T, readsLast bool) *partialVerifier {
	verifier := &partialVerifier{Receiver: testkit.NewReceiver(t)}
	verifier.Handle(func(w http.ResponseWriter, _ *http.Request, request testkit.Request) {
		substrings := strings.Split(request.Header.Get("X-Webhook-Signature"), ",")
		timestamp, signature := substrings[0], substrings[1]
		if readsLast {
			signature = substrings[len(substrings)-1]
		}
		if !slices.ContainsFunc(*verifier.secrets.Load(), func(secret string) bool {
			return testkit.ComputeSignature(strings.TrimPrefix(timestamp, "t="), request.Text, secret) == timestamp+","+signature
		}) {
			w.WriteHeader(http.StatusBadRequest)
		}
	})
	return verifier
}

func (v *partialVerifier) deploySecrets(secrets ...string) { v.secrets.Store(&secrets) }

// The steps are those of docs/receiving.md and of the panel's Signing page.
func TestRotationStepsFailNoDeliveryToLastSignatureVerifier(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		acme := app.CreateWorkspace("acme")
		verifier := newPartialVerifier(t, true)
		sub := acme.Subscribe(verifier.URL)
		verifier.deploySecrets(sub.Secret)
		var newSecret string
		for index, runStep := range []func(){
			func() { newSecret = rotateSecret(sub, M{"overlap": "24h"}) },
			func() { verifier.deploySecrets(newSecret, sub.Secret) },
			func() { sub.Post(sub.Path+"/end-rotation", nil).AssertStatus(http.StatusOK) },
			func() { verifier.deploySecrets(newSecret) },
		} {
			runStep()
			acme.Publish()
			sub.WaitForAttempts(index + 1)[0].AssertEqual("status_code", http.StatusOK)
		}
	})
}

func TestRotationStepsLoseNoEventToSingleSecretVerifier(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		app.PutPolicy("hourly", M{"delays": []string{"1h"}})
		for position, readsLast := range map[string]bool{"first": false, "last": true} {
			workspace := app.CreateWorkspace(position)
			verifier := newPartialVerifier(t, readsLast)
			sub := workspace.Subscribe(verifier.URL, M{"policy": "hourly"})
			verifier.deploySecrets(sub.Secret)
			newSecret := rotateSecret(sub, nil)
			if readsLast {
				verifier.deploySecrets(newSecret)
			}
			eventID := workspace.Publish()
			sub.WaitForAttempts(1)[0].AssertEqual("status_code", http.StatusBadRequest)

			verifier.deploySecrets(newSecret)
			sub.Post(sub.Path+"/end-rotation", nil).AssertStatus(http.StatusOK)
			app.Clock.Advance(time.Hour)
			sub.WaitForDelivery(eventID, "succeeded")
		}
	})
}
