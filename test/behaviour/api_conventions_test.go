package behaviour_test

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/recado-dev/recado/internal/testkit"
)

func TestErrorResponsesShareOneFormat(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		acme := app.CreateWorkspace("acme")
		for _, path := range []string{
			"/api/v1/nothing", "/admin/v2/events", "/admin/v1/events", "/admin/v1/workspaces/%00", "/admin/v1/workspaces/%FF",
		} {
			response := app.Get(path).AssertError(http.StatusNotFound, "NOT_FOUND")
			response.AssertAbsent("error.details").AssertAbsent("data")
			testkit.AssertEqual(t, "Content-Type", response.Header.Get("Content-Type"), "application/json")
		}
		for query, name := range map[string]string{
			"limit=0":         "limit",
			"limit=201":       "limit",
			"limit=many":      "limit",
			"limit=1&limit=2": "limit",
			"cursor=made-up":  "cursor",
			"page=2":          "page",
		} {
			acme.Get("/api/v1/audit?"+query).AssertError(http.StatusBadRequest, "VALIDATION_ERROR").
				AssertEqual("error.details.query.0.path", name).AssertAbsent("error.details.body")
		}
		for _, body := range []string{`name=Acme`, `{} {}`, `[]`, `"{}"`} {
			app.Put(acme.AdminPath, body).AssertInvalidField("")
		}
		app.WithHeader("Content-Type", "application/x-www-form-urlencoded").Put(acme.AdminPath, `{"name":"A&B=C+D"}`).
			AssertStatus(http.StatusOK).AssertEqual("data.name", "A&B=C+D")
		acme.Post("/api/v1/webhooks", M{"format": "xml"}).AssertInvalidField("url").
			AssertEqual("error.details.body.1.path", "events").AssertEqual("error.details.body.2.path", "format")
	})
}

func TestAdminListsArePaginated(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		acme := app.CreateWorkspace("acme")
		for _, list := range []struct {
			path         string
			key          string
			body         M
			initialCount int
		}{
			{"/admin/v1/workspaces", "id", nil, 1},
			{"/admin/v1/event-types", "name", nil, 2},
			{"/admin/v1/policies", "name", nil, 3},
			{acme.AdminPath + "/members", "id", nil, 0},
			{acme.AdminPath + "/keys", "id", M{"scopes": []string{}}, 1},
		} {
			for _, id := range []string{"b", "a_1", "a.1", "c", "a1"} {
				app.Put(list.path+"/"+id, list.body).AssertStatus(http.StatusOK)
			}
			allRows := app.Get(list.path).AssertStatus(http.StatusOK).AssertEqual("meta.pagination.limit", 50).
				AssertAbsent("meta.pagination.next_cursor").GetList("data")
			testkit.AssertEqual(t, "rows of "+list.path, len(allRows), 5+list.initialCount)
			paged := fetchAllPages(app.Client, list.path+"?limit=2", func() {})
			testkit.AssertEqual(t, "pages of "+list.path, collectStrings(paged, list.key),
				slices.Sorted(slices.Values(collectStrings(allRows, list.key))))
			app.Get(fmt.Sprint(list.path, "?limit=", len(allRows))).AssertAbsent("meta.pagination.next_cursor")
		}
		cursor := app.Get("/admin/v1/policies?limit=1").GetString("meta.pagination.next_cursor")
		app.Get("/admin/v1/workspaces?cursor="+cursor).AssertError(http.StatusBadRequest, "VALIDATION_ERROR")
	})
}

func TestCustomerPostRunsOncePerIdempotencyKey(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		const path = "/api/v1/webhooks"
		acme := app.CreateWorkspace("acme")
		receiver := testkit.NewReceiver(t)
		withIdempotencyKey := func(w testkit.Workspace) testkit.Client { return w.WithHeader("Idempotency-Key", "setup-1") }
		body := M{"url": receiver.URL, "events": []string{"*"}}
		withIdempotencyKey(acme).Post(path, M{"url": receiver.URL}).AssertInvalidField("events")

		responses := postConcurrently(withIdempotencyKey(acme), path, body, 5)
		first := withIdempotencyKey(acme).Post(path, "\uFEFF{ \"url\": \""+receiver.URL+"\", \"events\": [\"*\"] }\n").
			AssertStatus(http.StatusCreated)
		for _, response := range responses {
			testkit.AssertEqual(t, "replayed response", response.AssertStatus(http.StatusCreated).Text, first.Text)
		}
		acme.Get(path).AssertAbsent("data.1")
		withIdempotencyKey(acme).Post(path, M{"url": receiver.URL + "/other", "events": []string{"*"}}).
			AssertError(http.StatusConflict, "IDEMPOTENCY_KEY_CONFLICT")

		assertNotReplayed := func(description string, client testkit.Client) {
			t.Helper()
			if client.Post(path, body).AssertStatus(http.StatusCreated).GetString("data.id") == first.GetString("data.id") {
				t.Errorf("%s received the stored response", description)
			}
		}
		assertNotReplayed("another principal", withIdempotencyKey(acme.WithKey(M{"scopes": []string{"*"}})))
		assertNotReplayed("another workspace", withIdempotencyKey(app.CreateWorkspace("other")))
		withIdempotencyKey(acme).Post(path+"/"+first.GetString("data.id")+"/claim", nil).AssertStatus(http.StatusOK)

		setScope := func(scope string) {
			app.Put(acme.AdminPath+"/keys/"+acme.KeyID, M{"scopes": []string{scope}}).AssertStatus(http.StatusOK)
		}
		setScope("webhooks:read")
		withIdempotencyKey(acme).Post(path, body).AssertError(http.StatusForbidden, "FORBIDDEN")
		setScope("*")
		app.Clock.Advance(23 * time.Hour)
		testkit.AssertEqual(t, "response after 23 hours", withIdempotencyKey(acme).Post(path, body).Text, first.Text)
		app.Clock.Advance(time.Hour)
		assertNotReplayed("a request after 24 hours", withIdempotencyKey(acme))
	})
}

func TestErrorMessagesSuggestValidAlternatives(t *testing.T) {
	app := testkit.StartApp(t, testkit.NewSQLiteDatabase(t))
	acme := app.CreateWorkspace("acme")
	app.Patch(acme.AdminPath, M{}).AssertError(http.StatusNotFound, "NOT_FOUND").
		AssertContains("error.message", "takes GET, PUT, DELETE")
	acme.Get("/api/v1/webhooks/").AssertError(http.StatusNotFound, "NOT_FOUND").
		AssertContains("error.message", "final slash")
	acme.Get("/api/v1/hooks").AssertError(http.StatusNotFound, "NOT_FOUND").AssertContains("error.message", "/docs")
	acme.Get("/v1/webhook-deliveries?endpoint=1").AssertContains("error.details.query.0.message", "endpointId, eventId")
	app.WithHeader("Recado-Workspace", "acme").WithHeader("Recado-Actor", "member:nobody").Get("/api/v1/webhooks").
		AssertError(http.StatusUnauthorized, "UNAUTHORIZED").AssertContains("error.message", "Recado-Actor")
	app.Post("/admin/v1/events", acme.BuildEvent(M{"workspace_id": "_system"})).AssertInvalidField("type").
		AssertContains("error.details.body.0.message", "None is defined")
}

func TestFeedEventsParameterIsRepeatable(t *testing.T) {
	app := testkit.StartApp(t, testkit.NewSQLiteDatabase(t))
	acme := app.CreateWorkspace("acme")
	for _, name := range []string{"a.done", "b.done", "c.done", "d.done"} {
		app.PutEventType(name)
		acme.Publish(M{"type": name})
	}
	rows := acme.Get("/api/v1/events?events=a.done,b.*&events=d.done").AssertStatus(http.StatusOK).GetList("data")
	testkit.AssertEqual(t, "types", collectStrings(rows, "type"), []string{"a.done", "b.done", "d.done"})
}
