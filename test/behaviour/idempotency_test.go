package behaviour_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/recado-dev/recado/internal/storage/sqldb"
	"github.com/recado-dev/recado/internal/testkit"
)

// idempotentPost is a request that inserts one row into table each time it takes effect.
type idempotentPost struct {
	client testkit.Client
	path   string
	table  string
	body   any
}

func (p idempotentPost) send() *testkit.Response {
	p.client.T.Helper()
	return p.client.WithHeader("Idempotency-Key", "key-1").Post(p.path, p.body)
}

func listIdempotentPosts(t *testing.T, app *testkit.App) []idempotentPost {
	acme := app.CreateWorkspace("acme")
	receiver := testkit.NewReceiver(t)
	gone := testkit.NewReceiver(t)
	gone.RespondWith(http.StatusGone, "")
	sub := acme.Subscribe(receiver.URL)
	acme.Publish()
	attemptID := sub.WaitForAttempts(1)[0].GetInt("id")
	delivery := acme.Get("/v1/webhook-deliveries").GetString("data.0.id")
	paused := acme.Subscribe(gone.URL)
	acme.Publish()
	testkit.WaitUntil(t, "the pause", func() bool { return paused.Fetch().Get("data.paused_at") != nil })

	endpoint := "/v1/webhook-endpoints/" + sub.ID
	creation, recovery := M{"url": receiver.URL, "events": []string{"*"}}, M{"since": "2020-01-01T00:00:00Z"}
	return []idempotentPost{
		{acme.Client, "/api/v1/webhooks", "subscriptions", creation},
		{acme.Client, "/v1/webhook-endpoints", "subscriptions", creation},
		{acme.Client, sub.Path + "/rotate-secret", "audit", nil},
		{acme.Client, endpoint + "/rotate-secret", "audit", nil},
		{acme.Client, sub.Path + "/end-rotation", "audit", nil},
		{acme.Client, sub.Path + "/claim", "audit", nil},
		{acme.Client, sub.Path + "/test", "events", nil},
		{acme.Client, endpoint + "/test", "events", nil},
		{acme.Client, buildRedeliverPath(sub.Path, attemptID), "audit", nil},
		{acme.Client, "/v1/webhook-deliveries/" + delivery + "/retry", "audit", nil},
		{acme.Client, sub.Path + "/recover", "audit", recovery},
		{acme.Client, endpoint + "/recover", "audit", recovery},
		{acme.Client, paused.Path + "/resume", "audit", nil},
		{app.Client, acme.AdminPath + "/keys", "api_keys", M{"scopes": []string{"*"}}},
		{app.Client, "/admin/v1/admin-keys", "admin_keys", M{"name": "deploy"}},
	}
}

func TestIdempotencyRecordFailureRollsBackTheChange(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		posts := listIdempotentPosts(t, app)
		db := app.Database.Open(t)
		// Notifications about the pause add events in the background.
		countRows := func(post idempotentPost) int {
			if post.table == "events" {
				return testkit.QueryCount(t, db, "SELECT count(*) FROM events WHERE type = 'webhook.test'")
			}
			return testkit.QueryCount(t, db, "SELECT count(*) FROM "+post.table)
		}
		const trigger = "CREATE TRIGGER fail_record BEFORE INSERT ON replays FOR EACH ROW WHEN (NEW.answer IS NOT NULL) "
		create := []string{trigger + "BEGIN SELECT RAISE(ABORT, 'injected'); END"}
		drop := "DROP TRIGGER fail_record"
		if db.Read(t.Context()).Dialect() == sqldb.DialectPostgres {
			create, drop = []string{
				"CREATE FUNCTION fail_record() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE ''injected''; END'",
				trigger + "EXECUTE FUNCTION fail_record()",
			}, drop+" ON replays"
		}

		testkit.Exec(t, db, create...)
		for _, post := range posts {
			before := countRows(post)
			status := post.send().Status
			if added := countRows(post) - before; status < http.StatusInternalServerError || added != 0 {
				t.Errorf("POST %s: status %d and %d new rows, expected a 5xx and none", post.path, status, added)
			}
		}
		testkit.Exec(t, db, drop)

		for _, post := range posts {
			before := countRows(post)
			first, retry := post.send(), post.send()
			testkit.AssertEqual(t, "status class of "+post.path, first.Status/100, 2)
			testkit.AssertEqual(t, "response to the retry", retry.AssertStatus(first.Status).Text, first.Text)
			testkit.AssertEqual(t, "Idempotent-Replayed at first", first.Header.Get("Idempotent-Replayed"), "")
			testkit.AssertEqual(t, "Idempotent-Replayed on the retry", retry.Header.Get("Idempotent-Replayed"), "true")
			testkit.AssertEqual(t, "new rows after "+post.path, countRows(post)-before, 1)
		}
	}, "--log-format=json") // SQLite's injected failure is logged as an error, which fails a test in the text format
}

func TestIdempotentConcurrentRequestsGetTheCommittedResponse(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		// At this limit a duplicate creation fails in its handler; the other duplicates conflict on the record.
		acme := app.CreateWorkspace("acme", M{"max_subscriptions": 2})
		receiver := testkit.NewReceiver(t)
		sub := acme.Subscribe(receiver.URL)
		db := app.Database.Open(t)
		for _, post := range []idempotentPost{
			{acme.Client, "/api/v1/webhooks", "subscriptions", M{"url": receiver.URL, "events": []string{"*"}}},
			{acme.Client, sub.Path + "/rotate-secret", "audit", nil},
			{app.Client, acme.AdminPath + "/keys", "api_keys", M{"scopes": []string{"*"}}},
			{app.Client, "/admin/v1/admin-keys", "admin_keys", nil},
		} {
			query := "SELECT count(*) FROM " + post.table
			executedCount := 0
			before := testkit.QueryCount(t, db, query)
			responses := postConcurrently(post.client.WithHeader("Idempotency-Key", "key-1"), post.path, post.body, 8)
			for _, response := range responses {
				testkit.AssertEqual(t, "status class of "+post.path, response.Status/100, 2)
				testkit.AssertEqual(t, "response of "+post.path, response.Text, responses[0].Text)
				if response.Header.Get("Idempotent-Replayed") == "" {
					executedCount++
				}
			}
			testkit.AssertEqual(t, "responses that are not replays", executedCount, 1)
			testkit.AssertEqual(t, "new rows in "+post.table, testkit.QueryCount(t, db, query)-before, 1)
		}
	})
}

func TestAdminIdempotencyKeyIsScopedToAdminKeyAndWorkspace(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		path := app.CreateWorkspace("acme").AdminPath + "/keys"
		body := M{"scopes": []string{"*"}}
		createToken := func(admin testkit.Client) string {
			return admin.WithHeader("Idempotency-Key", "key-1").Post(path, body).AssertStatus(http.StatusCreated).
				GetString("data.token")
		}
		token := createToken(app.Client)
		testkit.AssertEqual(t, "token of the retry", createToken(app.Client), token)
		app.WithHeader("Idempotency-Key", "key-1").Post(path, M{"scopes": []string{}}).
			AssertError(http.StatusConflict, "IDEMPOTENCY_KEY_CONFLICT")

		otherKey := app.Post("/admin/v1/admin-keys", nil).AssertStatus(http.StatusCreated)
		otherAdmin := app.WithToken(otherKey.GetString("data.token"))
		testkit.AssertEqual(t, "replayed to another admin key", createToken(otherAdmin) == token, false)

		app.Delete("/admin/v1/workspaces/acme").AssertStatus(http.StatusNoContent)
		app.CreateWorkspace("acme")
		token = createToken(app.Client)
		app.WithToken(token).Get("/api/v1/webhooks").AssertStatus(http.StatusOK)

		app.Clock.Advance(24 * time.Hour)
		testkit.AssertEqual(t, "replayed after 24 hours", createToken(app.Client) == token, false)
	})
}
