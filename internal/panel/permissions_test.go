package panel_test

import (
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"testing"

	"github.com/recado-dev/recado/internal/testkit"
)

var (
	readScopePages  = []string{"", "/events", "/held", "/signing", "/settings", "/progress"}
	writeScopePages = []string{"/edit", "/resume", "/recover", "/delete"}
	actionPaths     = []string{
		"/edit", "/preview", "/resume", "/recover", "/recover/preview", "/delete", "/test", "/resend",
		"/enable", "/disable", "/claim", "/rotate", "/end-rotation", "/reveal",
	}
)

func TestRoutesCheckScopeWorkspaceAndOrigin(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		acme, receiver := app.CreateWorkspace("acme"), testkit.NewReceiver(t)
		sub := acme.Subscribe(receiver.URL)
		event := acme.Publish()
		attemptID := strconv.Itoa(sub.WaitForAttempts(1)[0].GetInt("id"))
		form := url.Values{"attempt": {attemptID}, "overlap": {"0s"}, "url": {receiver.URL}, "events": wildcard,
			"workspace": {"acme"}}

		other := app.CreateWorkspace("other")
		owner, otherTenant := signIn(t, acme, "owner", M{"scopes": wildcard}), signIn(t, other, "owner",
			M{"scopes": wildcard})
		reader, anonymous := signIn(t, acme, "reader", M{"scopes": []string{"webhooks:read"}}), newPanelClient(t, app.URL)
		for _, path := range append([]string{"/events/" + event}, readScopePages...) {
			reader.get(getEndpointPath(sub)+path).assertStatus(http.StatusOK).
				assertAbsent(sub.Secret, `action="`+getEndpointPath(sub)+"/test", "/resend", "/rotate", "/delete")
			otherTenant.get(getEndpointPath(sub) + path).assertStatus(http.StatusNotFound).assertAbsent(receiver.URL)
			anonymous.get(getEndpointPath(sub) + path).assertStatus(http.StatusUnauthorized)
		}
		for _, path := range writeScopePages {
			reader.get(getEndpointPath(sub) + path).assertStatus(http.StatusForbidden)
			otherTenant.get(getEndpointPath(sub) + path).assertStatus(http.StatusNotFound)
		}
		for _, action := range actionPaths {
			reader.post(getEndpointPath(sub)+action, form).assertStatus(http.StatusForbidden)
			otherTenant.post(getEndpointPath(sub)+action, form).assertStatus(http.StatusNotFound)
			anonymous.post(getEndpointPath(sub)+action, form).assertStatus(http.StatusUnauthorized)
			owner.withHeader("Sec-Fetch-Site", "same-site").post(getEndpointPath(sub)+action, form).
				assertStatus(http.StatusForbidden).assertText("main", "another site")
			owner.withHeader("Origin", "http://localhost:1").post(getEndpointPath(sub)+action, form).
				assertStatus(http.StatusForbidden)
		}
		owner.get(getEndpointPath(sub) + "/disable").assertStatus(http.StatusNotFound)
		owner.post(getEndpointPath(sub)+"/reveal", nil).assertStatus(http.StatusForbidden)
		reader.post(endpointsPath+"/new", form).assertStatus(http.StatusForbidden)
		reader.get("/panel/audit").assertStatus(http.StatusForbidden)
		otherTenant.post(endpointsPath+"/new", form).assertStatus(http.StatusConflict).assertText("main", "another workspace")

		otherTenantPath := getEndpointPath(other.Subscribe(receiver.URL))
		otherTenant.get(otherTenantPath + "/events/" + event).assertStatus(http.StatusNotFound)
		otherTenant.post(otherTenantPath+"/resend", form).assertStatus(http.StatusNotFound)
		testkit.AssertEqual(t, "audited changes", len(acme.Get("/api/v1/audit").GetList("data")), 1)

		acme.WithMember("reader", M{"scopes": []string{}})
		reader.get(endpointsPath).assertStatus(http.StatusForbidden).assertAbsent(receiver.URL)
	})
}

func TestEventPageRedactsDataByPermissions(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		acme, receiver := app.CreateWorkspace("acme"), testkit.NewReceiver(t)
		receiver.RespondWith(http.StatusBadRequest, "echo: private-value")
		sub := acme.Subscribe(receiver.URL)
		path := getEndpointPath(sub) + "/events/" + acme.Publish(M{"resource": M{"id": "c1"},
			"data": M{"name": "private-value"}})
		testkit.WaitUntil(t, "an attempt", func() bool { return sub.Get(sub.Path + "/deliveries").Has("data.0") })

		allowed := signIn(t, acme, "allowed", M{"scopes": []string{"webhooks:read", "contact:read"}})
		allowed.get(path).assertText("request", "private-value").assertText("response", "private-value").
			assertText("outcome", "Next attempt")
		signIn(t, acme, "unscoped", M{"scopes": []string{"webhooks:write"}}).get(path).assertAbsent("private-value").
			assertText("redacted", "contact:read")
		signIn(t, acme, "restricted", M{"scopes": wildcard, "restricted_visibility": true}).get(path).
			assertAbsent("private-value").assertText("redacted", "only some records")
		acme.Admin.Post(acme.AdminPath+"/erase", M{"resource": M{"type": "contact", "id": "c1"}}).
			AssertStatus(http.StatusAccepted)
		allowed.get(path).assertAbsent("private-value").assertText("redacted", "erased")
	})
}

func TestUserInputIsEscaped(t *testing.T) {
	const markup = `"'></textarea></pre></title><marquee>%d {{.}}`
	const data = `{"z":1,"a":1.10,"id":9007199254740993,"u":"<marquee>&c","n":"x\u0000y"}`
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		acme, receiver := app.CreateWorkspace("acme", M{"name": markup}), testkit.NewReceiver(t)
		app.PutEventType("contact.created", M{"description": markup, "fires_when": markup, "sample": M{"a": markup}})
		app.PutPolicy("once", M{"delays": []string{}, "pause_after_failed_deliveries": 1})
		receiver.RespondWith(http.StatusInternalServerError, markup)
		client := signIn(t, acme, "owner", M{"name": markup, "role": "owner", "scopes": wildcard})
		sub := acme.WithMember("owner", M{}).Subscribe(receiver.URL+`/"><marquee>`,
			M{"description": markup, "policy": "once", "filter": `event.type != "<marquee>"`})
		event := app.Post("/admin/v1/events", `{"workspace_id":"acme","type":"contact.created","data":`+data+`}`).
			GetString("data.id")
		testkit.WaitUntil(t, "a notification", func() bool { return sub.Get("/api/v1/notifications").Has("data.0") })

		eventPage := client.get(getEndpointPath(sub)+"/events/"+event).assertAbsent("<marquee").
			assertText("request", `"a": 1.10`, `"id": 9007199254740993`, `"x\u0000y"`)
		testkit.AssertEqual(t, "the exact body", eventPage.getText("exact"), receiver.WaitForRequest(1).Text)
		testkit.AssertEqual(t, "the body has the data", strings.Contains(eventPage.getText("exact"), data), true)
		testkit.AssertEqual(t, "the response", eventPage.getText("response"), markup)
		testkit.AssertEqual(t, "the description in its field",
			client.get(getEndpointPath(sub)+"/edit").getText("description"), markup)

		query := "?" + url.Values{"event": {markup}, "id": {markup}, "done": {markup}, "q": {markup}, "period": {markup}}.
			Encode()
		for _, path := range append(append([]string{"/lookup"}, readScopePages...), writeScopePages...) {
			client.get(getEndpointPath(sub) + path + query).assertAbsent("<marquee")
		}
		for _, path := range []string{endpointsPath, "/panel/catalog", "/panel/notifications", "/panel/audit"} {
			client.get(path).assertStatus(http.StatusOK).assertAbsent("<marquee").assertText("main", markup)
		}
		operator := signInOperator(t, app, testkit.AdminKey)
		for _, path := range []string{"", "/workspaces" + query, "/workspaces/acme"} {
			operator.get("/panel/operator"+path).assertStatus(http.StatusOK).assertAbsent("<marquee").assertText("main", markup)
		}
	})
}

func TestMalformedRequestsCauseNoServerError(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		acme := app.CreateWorkspace("acme")
		endpointPath := getEndpointPath(acme.Subscribe(testkit.NewReceiver(t).URL))
		client, operator := signIn(t, acme, "owner", M{"scopes": wildcard}), signInOperator(t, app, testkit.AdminKey)
		for path, status := range map[string]int{
			"/panel/unknown": 404, "/panel/assets/unknown": 404, endpointsPath + "/%00": 404,
			endpointsPath + "?cursor=-5": 200, endpointsPath + "?cursor=99": 200,
			endpointPath + "?status=invalid": 400, endpointPath + "?cursor=invalid": 400, endpointPath + "?event=%00%ff": 200,
			endpointPath + "?a=%zz":         400,
			endpointPath + "/lookup?id=%00": 404, endpointPath + "/progress?since=invalid&total=-1": 200,
			endpointPath + "/recover?since=invalid": 400,
		} {
			client.get(path).assertStatus(status)
		}
		client.post(endpointPath+"/edit", url.Values{"description": {strings.Repeat("a", 300<<10)}}).
			assertStatus(http.StatusRequestEntityTooLarge)
		client.post(endpointPath+"/rotate", url.Values{"overlap": {"8d"}}).assertStatus(http.StatusBadRequest)
		client.post("/panel/notifications/invalid/read", nil).assertStatus(http.StatusNotFound)
		operator.get("/panel/operator/workspaces?q=%00").assertStatus(http.StatusBadRequest)
		operator.get("/panel/operator/workspaces/%ff").assertStatus(http.StatusNotFound)
		operator.post("/panel/operator/workspaces/acme/open", url.Values{"member": {"\x00"}}).
			assertStatus(http.StatusNotFound)
		operator.post("/panel/operator/outbox/retry", url.Values{"outbox": {"none"}, "row": {"1"}}).
			assertStatus(http.StatusNotFound)
	})
}
