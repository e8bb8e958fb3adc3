package behaviour_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/recado-dev/recado/internal/testkit"
)

// signInToPanel creates a member with scope, and returns a client signed in through a portal link.
func signInToPanel(t *testing.T, workspace testkit.Workspace, member, scope string) testkit.Client {
	t.Helper()
	workspace.WithMember(member, M{"scopes": []string{scope}})
	link, err := url.Parse(workspace.CreatePortalLink(member))
	testkit.AssertNoError(t, err)
	client := workspace.WithHeader("Authorization", "")
	for _, path := range []string{link.RequestURI(), link.Path} {
		for _, line := range client.Get(path).Header.Values("Set-Cookie") {
			if cookie, _, _ := strings.Cut(line, ";"); !strings.HasSuffix(cookie, "=") {
				client = client.WithHeader("Cookie", cookie)
			}
		}
	}
	return client
}

func TestSecretRevealRequiresWriteScopeAndIsAudited(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		acme := app.CreateWorkspace("acme")
		sub := acme.Subscribe(testkit.NewReceiver(t).URL)
		newest := sub.Post(sub.Path+"/rotate-secret", nil).AssertStatus(http.StatusOK).GetString("data.secret")
		reveal := "/panel/endpoints/" + sub.ID + "/reveal"

		signInToPanel(t, acme, "reader", "webhooks:read").Post(reveal, nil).AssertStatus(http.StatusForbidden)
		acme.Get("/api/v1/audit").AssertEqual("data.0.action", "webhooks.rotate_secret")

		page := signInToPanel(t, acme, "writer", "webhooks:write").Post(reveal, nil).AssertStatus(http.StatusOK)
		testkit.AssertEqual(t, "page contains the current secret", strings.Contains(page.Text, newest), true)
		testkit.AssertEqual(t, "page contains the previous secret", strings.Contains(page.Text, sub.Secret), false)
		audit := acme.Get("/api/v1/audit").AssertEqual("data.0.action", "webhooks.reveal_secret").
			AssertEqual("data.0.subscription_id", sub.ID).AssertEqual("data.0.actor.kind", "member").
			AssertEqual("data.0.actor.id", "writer")
		testkit.AssertEqual(t, "secret is in a log or in the API",
			strings.Contains(audit.Text+app.Log.String()+sub.Fetch().Text, newest), false)
	}, "--reveal-secrets")
}
