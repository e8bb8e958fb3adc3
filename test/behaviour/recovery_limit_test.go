package behaviour_test

import (
	"net/http"
	"testing"

	"github.com/recado-dev/recado/internal/testkit"
)

func TestConcurrentRecoveriesAreLimitedPerSubscription(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		acme := app.CreateWorkspace("acme")
		fullRange := M{"since": "2000-01-01T00:00:00Z"}
		sub := acme.Subscribe(testkit.NewReceiver(t).URL, M{"rate_limit": 0.001})
		acme.PublishMany(2100, func(int) M { return M{} }) // so many are due that a recovery waits before queuing more
		for range 10 {
			sub.Post(sub.Path+"/recover", fullRange).AssertStatus(http.StatusAccepted)
		}
		sub.Post(sub.Path+"/recover", fullRange).AssertError(http.StatusConflict, "CONFLICT").
			AssertContains("error.message", "still running")

		// Disabling cancels the running recoveries, so a new one is accepted immediately.
		sub.Update(M{"enabled": false})
		sub.Update(M{"enabled": true})
		sub.Post(sub.Path+"/recover", fullRange).AssertStatus(http.StatusAccepted)
	})
}
