package panel_test

import (
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/recado-dev/recado/internal/secrets"
	"github.com/recado-dev/recado/internal/testkit"
)

const endpointsPath = "/panel/endpoints"

func TestPortalLinkIsSingleUseAndExpiresAfterFiveMinutes(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		acme := app.CreateWorkspace("acme").WithMember("owner", M{"scopes": wildcard})
		link, expiredLink := createLinkPath(acme, "owner"), createLinkPath(acme, "owner")
		token := strings.TrimPrefix(link, "/panel/enter?token=")
		testkit.AssertEqual(t, "links stored by hash", testkit.QueryCount(t, app.Database.Open(t),
			`SELECT count(*) FROM sessions WHERE token_hash = $1`, secrets.HashToken(token)), 1)

		// None of these requests consumes the link.
		preview := newPanelClient(t, app.URL)
		preview.httpClient.Jar = nil
		preview.get(link).assertStatus(http.StatusUnauthorized).assertText("main", "Cookies are needed")
		preview.withHeader("Cookie", "recado_member="+token).get(endpointsPath).assertStatus(http.StatusUnauthorized)
		newPanelClient(t, app.URL).withHeader("Sec-Purpose", "prefetch;prerender").get(link).
			assertStatus(http.StatusForbidden)
		newPanelClient(t, app.URL).send(http.MethodHead, link, nil).assertStatus(http.StatusForbidden)

		var signInCount atomic.Int64
		var requests sync.WaitGroup
		for range 8 {
			client := newPanelClient(t, app.URL)
			requests.Go(func() {
				if p, err := client.trySend(http.MethodGet, link, nil); err == nil && p.response.StatusCode == http.StatusOK {
					signInCount.Add(1)
				}
			})
		}
		requests.Wait()
		testkit.AssertEqual(t, "successful sign-ins", signInCount.Load(), 1)

		app.Clock.Advance(5 * time.Minute)
		newPanelClient(t, app.URL).get(expiredLink).assertStatus(http.StatusUnauthorized).
			assertText("main", "Each link works once")
		testkit.AssertEqual(t, "the token is in the log", strings.Contains(app.Log.String(), token), false)

		acme.Admin.Post(acme.AdminPath+"/members/nobody/portal-link", nil).AssertError(http.StatusNotFound, "NOT_FOUND")
		acme.Admin.WithToken("wrong").Post(acme.AdminPath+"/members/owner/portal-link", nil).
			AssertError(http.StatusUnauthorized, "UNAUTHORIZED")
	})
}

func TestSessionsEndOnDeactivationDeletionSignOutAndExpiry(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		acme, member := app.CreateWorkspace("acme"), M{"scopes": wildcard, "active": true}

		deactivated := signIn(t, acme, "a", member)
		unusedLink := createLinkPath(acme, "a")
		acme.WithMember("a", M{"active": false})
		acme.Admin.Post(acme.AdminPath+"/members/a/portal-link", nil).AssertError(http.StatusConflict, "CONFLICT")
		acme.WithMember("a", member)
		deactivated.get(endpointsPath).assertStatus(http.StatusUnauthorized)
		deactivated.get(unusedLink).assertStatus(http.StatusUnauthorized)

		deleted := signIn(t, acme, "b", member)
		acme.Admin.Delete(acme.AdminPath + "/members/b").AssertStatus(http.StatusNoContent)
		acme.WithMember("b", member)
		deleted.get(endpointsPath).assertStatus(http.StatusUnauthorized)

		signedOut := signIn(t, acme, "c", member)
		copiedCookie := newPanelClient(t, app.URL).
			withHeader("Cookie", signedOut.get(endpointsPath).response.Request.Header.Get("Cookie"))
		copiedCookie.get(endpointsPath).assertStatus(http.StatusOK)
		signedOut.post("/panel/sign-out", nil).assertText("main", "You have signed out")
		copiedCookie.get(endpointsPath).assertStatus(http.StatusUnauthorized)

		other := app.CreateWorkspace("other")
		deletedWorkspace := signIn(t, other, "c", member)
		other.Admin.Delete(other.AdminPath).AssertStatus(http.StatusNoContent)
		app.CreateWorkspace("other").WithMember("c", member)
		deletedWorkspace.get(endpointsPath).assertStatus(http.StatusUnauthorized)

		expiring, operator := signIn(t, acme, "c", member), signInOperator(t, app, testkit.AdminKey)
		app.Clock.Advance(11 * time.Hour)
		expiring.get(endpointsPath).assertStatus(http.StatusOK)
		app.Clock.Advance(time.Hour)
		expiring.get(endpointsPath).assertStatus(http.StatusUnauthorized)
		operator.get("/panel/operator").assertPath("/panel/operator/sign-in")
		db := app.Database.Open(t)
		testkit.WaitUntil(t, "expired sessions to be removed", func() bool {
			app.Clock.Advance(time.Minute)
			return testkit.QueryCount(t, db, `SELECT count(*) FROM sessions`) == 0
		})
	})
}

func TestPortalLinkAndSessionWorkOnAnyNode(t *testing.T) {
	db := testkit.NewPostgresDatabase(t)
	first, second := testkit.StartApp(t, db), testkit.StartApp(t, db)
	client := newPanelClient(t, second.URL)
	client.get(createLinkPath(first.CreateWorkspace("acme").WithMember("owner", M{"scopes": wildcard}), "owner")).
		assertStatus(http.StatusOK)
	client.origin = first.URL // cookies are not scoped by port
	client.get(endpointsPath).assertStatus(http.StatusOK)
}

func TestImpersonationIsAuditedAndEndsOnKeyRevocation(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		acme := app.CreateWorkspace("acme")
		sub := acme.Subscribe(testkit.NewReceiver(t).URL)
		key := app.Post("/admin/v1/admin-keys", M{"name": "support"}).AssertStatus(http.StatusCreated)
		publisher := app.Post("/admin/v1/admin-keys", M{"publish_only": true}).GetString("data.token")

		member := signIn(t, acme, "auth|1", M{"scopes": []string{"webhooks:write"}})
		member.get("/panel/operator/workspaces").assertPath("/panel/operator/sign-in")
		member.post("/panel/operator/workspaces/acme/open", url.Values{"member": {"auth|1"}}).
			assertPath("/panel/operator/sign-in")
		token := strings.TrimPrefix(member.get(endpointsPath).response.Request.Header.Get("Cookie"), "recado_member=")
		newPanelClient(t, app.URL).withHeader("Cookie", "recado_operator="+token).get("/panel/operator").
			assertPath("/panel/operator/sign-in")
		for _, invalidKey := range []string{"", "wrong", publisher, acme.Token()} {
			member.post("/panel/operator/sign-in", url.Values{"key": {invalidKey}}).assertStatus(http.StatusUnauthorized).
				assertText("key-faults", "not an admin key")
		}

		operator := signInOperator(t, app, key.GetString("data.token"))
		operator.get(endpointsPath).assertStatus(http.StatusUnauthorized)
		operator.post("/panel/operator/workspaces/acme/open", url.Values{"member": {"auth|1"}}).assertPath(endpointsPath)
		operator.get("/panel/audit").assertStatus(http.StatusForbidden)
		operator.post(getEndpointPath(sub)+"/disable", nil).assertStatus(http.StatusOK)
		acme.Get("/api/v1/audit").AssertEqual("data.0.action", "webhooks.update").
			AssertEqual("data.0.actor.kind", "operator").AssertEqual("data.0.actor.name", "support").
			AssertEqual("data.1.action", "panel.open").AssertEqual("data.1.actor.id", key.GetString("data.id")).
			AssertEqual("data.1.details.member_id", "auth|1")

		signedOut := signInOperator(t, app, testkit.AdminKey)
		signedOut.post("/panel/operator/workspaces/acme/open", url.Values{"member": {"auth|1"}}).assertPath(endpointsPath)
		signedOut.post("/panel/operator/sign-out", nil).assertPath("/panel/operator/sign-in")
		signedOut.get(endpointsPath).assertStatus(http.StatusUnauthorized)

		app.Delete("/admin/v1/admin-keys/" + key.GetString("data.id")).AssertStatus(http.StatusNoContent)
		operator.get(endpointsPath).assertStatus(http.StatusUnauthorized)
		operator.get("/panel/operator").assertPath("/panel/operator/sign-in")
	})
}

func TestCookieAttributesAndFrameAncestorsFollowFlags(t *testing.T) {
	const https = "--public-url=https://hooks.example.com"
	for _, test := range []struct {
		flags     []string
		cookie    string
		ancestors string
	}{
		{nil, "recado_link=x; Path=/; HttpOnly; SameSite=Lax", "'none'"},
		{[]string{https}, "__Host-recado_link=x; Path=/; HttpOnly; Secure; SameSite=Lax", "'none'"},
		{
			[]string{https, "--frame-ancestor=https://App.example.com/, https://*.example.org"},
			"__Host-recado_link=x; Path=/; HttpOnly; Secure; SameSite=None; Partitioned",
			"https://app.example.com https://*.example.org",
		},
	} {
		app := testkit.StartApp(t, testkit.NewSQLiteDatabase(t), test.flags...)
		getAncestors := func(path string) string {
			_, sources, _ := strings.Cut(app.Get(path).Header.Get("Content-Security-Policy"), "frame-ancestors ")
			return sources
		}
		testkit.AssertEqual(t, "cookie", app.Get("/panel/enter?token=x").Header.Get("Set-Cookie"), test.cookie)
		testkit.AssertEqual(t, "frame-ancestors", getAncestors(endpointsPath), test.ancestors)
		testkit.AssertEqual(t, "frame-ancestors of operator pages", getAncestors("/panel/operator/sign-in"), "'none'")
	}
}
