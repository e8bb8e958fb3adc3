package behaviour_test

import (
	"net/http"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/recado-dev/recado/internal/testkit"
)

func TestWorkspaceHasDefaultsAndUpdateKeepsOmittedFields(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		const path = "/admin/v1/workspaces/org|A_1.b:c@d-e"
		var syncs sync.WaitGroup
		for range 5 {
			syncs.Go(func() {
				if response, err := app.TryDo(http.MethodPut, path, nil); err != nil || response.Status != http.StatusOK {
					t.Errorf("concurrent creation of the workspace: %+v, %v", response, err)
				}
			})
		}
		syncs.Wait()
		app.Get(path).AssertStatus(http.StatusOK).AssertEqual("data.id", "org|A_1.b:c@d-e").
			AssertEqual("data.livemode", true).AssertEqual("data.name", nil).AssertEqual("data.plan", nil).
			AssertEqual("data.max_subscriptions", 100).AssertEqual("data.allow_networks", []string{}).
			AssertEqual("data.allow_http", false)

		app.Put(path, M{"plan": "free", "max_subscriptions": 1, "allow_networks": []string{" 127.0.0.9/24", "::1"}}).
			AssertStatus(http.StatusOK)
		app.Put(path, M{"name": "Acme", "livemode": true}).AssertStatus(http.StatusOK).AssertEqual("data.plan", "free").
			AssertEqual("data.max_subscriptions", 1).AssertEqual("data.allow_networks", []string{"127.0.0.0/24", "::1/128"})
		app.Put(path, M{"livemode": false}).AssertError(http.StatusConflict, "CONFLICT")
		app.Put(path, M{"allow_networks": []string{"intranet"}}).AssertInvalidField("allow_networks.0")
		app.Put(path, M{"plan": "Pro Plus "}).AssertInvalidField("plan")
		app.Put(path, M{"name": "a\x00b"}).AssertInvalidField("name")
		for _, id := range []string{"a%20b", "a%2Fb", "%C3%B1", strings.Repeat("a", 129)} {
			app.Put("/admin/v1/workspaces/"+id, nil).AssertInvalidField("id")
		}
		app.Delete("/admin/v1/workspaces/_system").AssertError(http.StatusConflict, "CONFLICT")
	})
}

func TestMemberHasDefaultsAndPartialUpdateKeepsRestrictions(t *testing.T) {
	testkit.RunWithApp(t, func(_ *testing.T, app *testkit.App) {
		path := app.CreateWorkspace("acme").AdminPath + "/members/u1"
		app.Put(path, nil).AssertStatus(http.StatusOK).AssertEqual("data.id", "u1").AssertEqual("data.role", "member").
			AssertEqual("data.active", true).AssertEqual("data.scopes", []string{}).
			AssertEqual("data.restricted_visibility", false).AssertEqual("data.email", nil)

		app.Put(path, M{"restricted_visibility": true, "active": false, "scopes": []string{"leads:read"}, "locale": "es"}).
			AssertStatus(http.StatusOK)
		app.Put(path, M{"email": " owner@example.com\n", "active": nil, "restricted_visibility": nil}).
			AssertStatus(http.StatusOK)
		app.Get(path).AssertStatus(http.StatusOK).AssertEqual("data.email", "owner@example.com").
			AssertEqual("data.locale", "es").AssertEqual("data.restricted_visibility", true).AssertEqual("data.active", false).
			AssertEqual("data.scopes", []string{"leads:read"})

		for field, value := range (M{
			"role": "boss", "locale": "fr", "email": "a@example.com\nBcc: b@example.com", "scopes": "*", "active": "no",
		}) {
			app.Put(path, M{field: value}).AssertInvalidField(field)
		}
		app.Put("/admin/v1/workspaces/nobody/members/u1", nil).AssertError(http.StatusNotFound, "NOT_FOUND")
		app.Delete(path).AssertStatus(http.StatusNoContent)
		app.Get(path).AssertError(http.StatusNotFound, "NOT_FOUND")
	})
}

func TestRecreatedWorkspaceInheritsNothing(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		old := app.CreateWorkspace("acme")
		receiver := testkit.NewReceiver(t)
		sub := old.Subscribe(receiver.URL)
		old.WithMember("u1", M{})
		old.Publish(M{"idempotency_key": "k"})
		sub.WaitForAttempts(1)

		app.Delete(old.AdminPath).AssertStatus(http.StatusNoContent)
		app.Get(old.AdminPath).AssertError(http.StatusNotFound, "NOT_FOUND")
		app.Post("/admin/v1/events", old.BuildEvent()).AssertInvalidField("workspace_id")

		recreated := app.CreateWorkspace("acme")
		old.Get("/api/v1/webhooks").AssertError(http.StatusUnauthorized, "UNAUTHORIZED")
		recreated.Get(sub.Path).AssertError(http.StatusNotFound, "NOT_FOUND")
		app.Get(recreated.AdminPath+"/members").AssertStatus(http.StatusOK).AssertEqual("data", []string{})
		app.Post("/admin/v1/events", recreated.BuildEvent(M{"idempotency_key": "k"})).AssertStatus(http.StatusAccepted).
			AssertEqual("data.duplicate", false).AssertEqual("data.deliveries", 0)
	})
}

func TestSandboxDiffersOnlyInLivemodeAndIsIsolated(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		live := app.CreateWorkspace("acme")
		sandbox := app.CreateWorkspace("acme-sandbox", M{"livemode": false})
		receiver := testkit.NewReceiver(t)
		liveSub, sandboxSub := live.Subscribe(receiver.URL+"/live"), sandbox.Subscribe(receiver.URL+"/sandbox")
		app.Post(live.AdminPath+"/keys", M{"scopes": []string{}}).AssertContains("data.token", "rk_live_")
		app.Post(sandbox.AdminPath+"/keys", M{"scopes": []string{}}).AssertContains("data.token", "rk_test_")

		for i, testCase := range []struct {
			testkit.Workspace
			uri      string
			livemode bool
		}{{live, "/live", true}, {sandbox, "/sandbox", false}} {
			app.Post("/admin/v1/events", testCase.BuildEvent()).AssertStatus(http.StatusAccepted).
				AssertEqual("data.deliveries", 1)
			request := receiver.WaitForRequest(i + 1)
			request.AssertEqual("livemode", testCase.livemode).AssertEqual("tenant_id", testCase.ID).
				AssertEqual("data.name", "Example")
			testkit.AssertEqual(t, "Recado-Livemode", request.Header.Get("Recado-Livemode"),
				strconv.FormatBool(testCase.livemode))
			testkit.AssertEqual(t, "URL", request.URI, testCase.uri)
		}

		receiver.RespondWith(http.StatusGone, "")
		sandbox.Publish()
		sandboxSub.WaitForField("paused_reason", "gone")
		liveSub.Fetch().AssertEqual("data.paused_at", nil)
	})
}
