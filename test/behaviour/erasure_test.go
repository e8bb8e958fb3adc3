package behaviour_test

import (
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/recado-dev/recado/internal/testkit"
)

const personalText = "personal-text"

func buildPersonalEvent(resource, text string) M {
	return M{
		"resource": M{"id": resource}, "data": M{"name": text}, "author": M{"kind": "contact", "id": resource, "name": text},
	}
}

func echoRequestBody(w http.ResponseWriter, _ *http.Request, request testkit.Request) {
	_, _ = io.WriteString(w, request.Text)
}

func eraseContact(acme testkit.Workspace, id string) testkit.JSON {
	acme.T.Helper()
	return acme.Admin.Post(acme.AdminPath+"/erase", M{"resource": M{"type": "contact", "id": id}}).
		AssertStatus(http.StatusAccepted).JSON
}

// dumpEventResponses concatenates the responses of every route that exposes a subscription's events.
func dumpEventResponses(sub testkit.Subscription) string {
	sub.T.Helper()
	var responses strings.Builder
	for _, row := range fetchAllPages(sub.Client, sub.Path+"/deliveries?limit=200", func() {}) {
		responses.WriteString(row.Text)
	}
	deliveries := sub.Get("/v1/webhook-deliveries?limit=200").AssertStatus(http.StatusOK)
	responses.WriteString(deliveries.Text)
	for _, delivery := range deliveries.GetList("data")[:1] {
		responses.WriteString(sub.Get("/v1/webhook-deliveries/" + delivery.GetString("id")).AssertStatus(http.StatusOK).Text)
	}
	for cursor, hasMore := "", true; hasMore; {
		page := sub.Get("/api/v1/events?include_data=true&limit=200&cursor=" + cursor).AssertStatus(http.StatusOK)
		cursor = page.GetString("meta.pagination.next_cursor")
		hasMore = page.Has("data.0")
		responses.WriteString(page.Text)
	}
	return responses.String()
}

// waitForPersonalTextRemoval waits for all jobs to finish, and then checks that no row contains personalText.
func waitForPersonalTextRemoval(t *testing.T, app *testkit.App) {
	t.Helper()
	sqlDB := app.Database.Open(t)
	testkit.WaitUntil(t, "the jobs to end", func() bool {
		return len(listNonEmptyTables(t, sqlDB, []string{"jobs"})) == 0
	})
	testkit.AssertEqual(t, "database contains personalText", strings.Contains(dumpDatabase(t, sqlDB), personalText), false)
}

func TestErasureRedactsResponsesImmediatelyAndRowsInBackground(t *testing.T) {
	runOnTwoNodes(t, func(t *testing.T, app, other *testkit.App) {
		const count = 350 // several batches
		acme := app.CreateWorkspace("acme")
		globex := app.CreateWorkspace("globex")
		receiver := testkit.NewReceiver(t)
		app.PutEventType("lead.created")
		receiver.Handle(echoRequestBody)
		sub := acme.Subscribe(receiver.URL)
		globex.Publish(buildPersonalEvent("c1", "other-workspace"))
		acme.Publish(buildPersonalEvent("c2", "other-resource"))
		acme.Publish(buildPersonalEvent("c1", "other-type"), M{"type": "lead.created"})
		ids := acme.PublishMany(count-1, func(int) M { return buildPersonalEvent("c1", personalText) })
		idempotentEvent := acme.BuildEvent(buildPersonalEvent("c1", personalText), M{"idempotency_key": "last"})
		app.Post("/admin/v1/events", idempotentEvent).AssertStatus(http.StatusAccepted)
		waitForEmptyQueue(sub)
		retryPath := "/v1/webhook-deliveries/" + acme.Get("/v1/webhook-deliveries").GetString("data.0.id") + "/retry"
		acme.WithHeader("Idempotency-Key", "stored").Post(retryPath, nil).AssertStatus(http.StatusAccepted)
		receiver.WaitForRequests(count + 3)
		testkit.AssertEqual(t, "responses contain personalText before the erasure",
			strings.Contains(dumpEventResponses(sub), personalText), true)

		eraseContact(acme, "c1").AssertEqual("data.events", count)
		sub.Client = acme.OnNode(other.Platform).Client
		responses := dumpEventResponses(sub)
		responses += acme.WithHeader("Idempotency-Key", "stored").Post(retryPath, nil).AssertStatus(http.StatusAccepted).Text
		testkit.AssertEqual(t, "responses contain personalText", strings.Contains(responses, personalText), false)
		sub.Get(sub.Path+"/deliveries?event_id="+ids[count-2]).AssertEqual("data.0.redacted", "erased").
			AssertEqual("data.0.response_excerpt", nil).AssertEqual("data.0.request_payload.data_omitted", "erased").
			AssertEqual("data.0.request_payload.author.name", nil).AssertEqual("data.0.request_payload.resource.id", "c1")

		app.Post("/admin/v1/events", idempotentEvent).AssertStatus(http.StatusAccepted).AssertEqual("data.duplicate", true)
		sub.WaitForDelivery(acme.Publish(buildPersonalEvent("c1", "published-later")), "succeeded")
		waitForPersonalTextRemoval(t, app)
		kept := dumpEventResponses(sub) + globex.Get("/api/v1/events?include_data=true").Text
		for _, text := range []string{"other-workspace", "other-resource", "other-type", "published-later"} {
			testkit.AssertEqual(t, text+" is kept", strings.Contains(kept, `"data":{"name":"`+text), true)
		}

		eraseContact(acme, "unknown").AssertEqual("data.events", 0)
		app.Post(acme.AdminPath+"/erase", M{"resource": M{"type": "contact"}}).AssertInvalidField("resource.id")
	})
}

func TestErasureAppliesToInFlightAttemptsAndQueuedEvents(t *testing.T) {
	runOnTwoNodes(t, func(t *testing.T, app, other *testkit.App) {
		const count, inFlight = 150, 2
		acme := app.CreateWorkspace("acme")
		receiver := testkit.NewReceiver(t)
		erased := make(chan struct{})
		receiver.Handle(func(w http.ResponseWriter, incoming *http.Request, request testkit.Request) {
			select {
			case <-erased:
				echoRequestBody(w, incoming, request)
			case <-incoming.Context().Done():
			}
		})
		app.PutPolicy("patient", M{"timeout": "30s"})
		sub := acme.Subscribe(receiver.URL, M{"max_concurrency": inFlight, "policy": "patient"})
		acme.PublishMany(count, func(int) M { return buildPersonalEvent("c1", personalText) })
		receiver.WaitForRequests(inFlight)

		eraseContact(acme, "c1").AssertEqual("data.events", count)
		acme.OnNode(other.Platform).Get(sub.Path).AssertStatus(http.StatusOK) // refreshes that node's configuration cache
		close(erased)
		for _, request := range receiver.WaitForRequests(count)[inFlight:] {
			request.AssertEqual("data_omitted", "erased").AssertAbsent("data").AssertEqual("author.name", nil)
		}
		sub.WaitForAttempts(count)
		testkit.AssertEqual(t, "responses contain personalText", strings.Contains(dumpEventResponses(sub), personalText),
			false)
		waitForPersonalTextRemoval(t, app)
	})
}

func TestErasureCompletesAfterRestart(t *testing.T) {
	testkit.RunOnBothDatabases(t, func(t *testing.T, db testkit.Database) {
		app := startNode(t, db, nil)
		acme := app.CreateWorkspace("acme")
		acme.PublishMany(3000, func(int) M { return buildPersonalEvent("c1", personalText) })
		eraseContact(acme, "c1").AssertEqual("data.events", 3000)
		app.Stop()
		waitForPersonalTextRemoval(t, startNode(t, db, nil))
	})
}

func TestWorkspaceDeletionRemovesAllRows(t *testing.T) {
	runOnTwoNodes(t, func(t *testing.T, app, other *testkit.App) {
		acme := app.CreateWorkspace("acme", M{"name": personalText})
		sqlDB := app.Database.Open(t)
		fillHistory(t, app, acme, personalText)
		receiver := testkit.NewReceiver(t)
		release := receiver.BlockResponses()
		acme.Subscribe(receiver.URL, M{"description": personalText, "max_concurrency": 1})
		acme.PublishMany(10, nil)
		receiver.WaitForRequests(1)

		app.Delete(acme.AdminPath).AssertStatus(http.StatusNoContent)
		acme.OnNode(other.Platform).Get("/api/v1/events").AssertError(http.StatusUnauthorized, "UNAUTHORIZED")
		other.Post("/admin/v1/events", acme.BuildEvent()).AssertInvalidField("workspace_id")
		release(http.StatusInternalServerError)
		app.Clock.Advance(time.Hour) // the purge waits for other nodes to observe the deletion
		waitForPersonalTextRemoval(t, app)

		workspaceTables := slices.Concat(historyTables[1:], []string{
			"members", "api_keys", "subscriptions", "health", "notices",
		})
		testkit.AssertEqual(t, "tables with rows", listNonEmptyTables(t, sqlDB, workspaceTables), nil)
		for _, table := range []string{"events", "counters"} {
			rowCount := testkit.QueryCount(t, sqlDB,
				`SELECT count(*) FROM `+table+` WHERE workspace <> (SELECT key FROM workspaces WHERE id = '_system')`)
			testkit.AssertEqual(t, "rows of "+table, rowCount, 0)
		}
		testkit.AssertEqual(t, "requests", len(receiver.Requests()), 1)
	})
}

func TestEventTypeMarkedSensitiveLosesStoredData(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		receiver := testkit.NewReceiver(t)
		receiver.Handle(echoRequestBody)
		app.PutEventType("lead.created")
		var subs []testkit.Subscription
		for _, id := range []string{"acme", "globex"} {
			w := app.CreateWorkspace(id)
			subs = append(subs, w.Subscribe(receiver.URL))
			w.PublishMany(150, func(int) M { return M{"data": M{"name": personalText}} })
			w.Publish(M{"type": "lead.created", "data": M{"name": "other-type"}})
		}
		for _, sub := range subs {
			waitForEmptyQueue(sub)
		}
		app.PutEventType("contact.created", M{"sensitive": true})
		waitForPersonalTextRemoval(t, app)

		app.PutEventType("contact.created", M{"sensitive": false})
		subs[1].Get(subs[1].Path+"/deliveries?event=contact.created").
			AssertEqual("data.0.request_payload.data_omitted", "sensitive")
		subs[1].Get(subs[1].Path+"/deliveries?event=lead.created").
			AssertEqual("data.0.request_payload.data.name", "other-type")
	})
}

func TestRedirectLocationFollowsTheReadAndErasureRulesOfAnExcerpt(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		const location = "https://example.com/moved/" + personalText
		acme := app.CreateWorkspace("acme")
		receiver := testkit.NewReceiver(t)
		receiver.Handle(func(w http.ResponseWriter, incoming *http.Request, _ testkit.Request) {
			http.Redirect(w, incoming, location+"?token=secret", http.StatusPermanentRedirect)
		})
		sub := acme.Subscribe(receiver.URL, M{"policy": "patient"})
		acme.Publish(buildPersonalEvent("c1", "Example"))
		sub.WaitForAttempts(1)[0].AssertEqual("error", "http_308").AssertEqual("redirect_location", location)
		acme.WithKey(M{"scopes": []string{"webhooks:read"}}).Get(sub.Path+"/deliveries").
			AssertEqual("data.0.redirect_location", nil)

		eraseContact(acme, "c1")
		sub.WaitForAttempts(1)[0].AssertEqual("redirect_location", nil)
		waitForPersonalTextRemoval(t, app)
	})
}
