package behaviour_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/recado-dev/recado/internal/storage/sqldb"
	"github.com/recado-dev/recado/internal/testkit"
)

// waitForNotifications waits until reader has count notifications, and returns them newest first. It fails the test
// if there are more.
func waitForNotifications(reader testkit.Workspace, count int) (rows []testkit.JSON) {
	reader.T.Helper()
	testkit.WaitUntil(reader.T, fmt.Sprint(count, " notifications"), func() bool {
		rows = reader.Get("/api/v1/notifications").AssertStatus(http.StatusOK).GetList("data")
		return len(rows) >= count
	})
	testkit.AssertEqual(reader.T, "notifications", len(rows), count)
	return rows
}

// waitForNotificationQueueDrain waits until every pending notification is processed and no mail is due.
func waitForNotificationQueueDrain(t testing.TB, sqlDB sqldb.DB) {
	t.Helper()
	testkit.WaitUntil(t, "the pending notifications to be processed", func() bool {
		return testkit.QueryCount(t, sqlDB,
			`SELECT (SELECT count(*) FROM notices) + (SELECT count(mail_due_at) FROM notifications)`) == 0
	})
}

func getSystemWorkspace(app *testkit.App) testkit.Workspace { return app.CreateWorkspace("_system") }

// listSystemEventTypes returns the types in the system workspace's feed, oldest first.
func listSystemEventTypes(app *testkit.App) (types []string) {
	app.T.Helper()
	page := getSystemWorkspace(app).Get("/api/v1/events?limit=200").AssertStatus(http.StatusOK)
	for _, event := range page.GetList("data") {
		types = append(types, event.GetString("type"))
	}
	return types
}

// createPausedSubscription creates a subscription, and pauses it with a 410 response.
func createPausedSubscription(w testkit.Workspace, fields ...M) testkit.Subscription {
	w.T.Helper()
	receiver := testkit.NewReceiver(w.T)
	receiver.RespondWith(http.StatusGone, "")
	sub := w.Subscribe(receiver.URL, fields...)
	w.Publish()
	sub.WaitForField("paused_reason", "gone")
	return sub
}

func buildMemberWithEmail(role, email, locale string) M {
	return M{"role": role, "email": email, "locale": locale, "scopes": []string{"webhooks:read"}}
}

func TestConcurrentFailuresCauseOnePauseAndOneNotification(t *testing.T) {
	testkit.RunOnBothDatabases(t, func(t *testing.T, db testkit.Database) {
		smtp := testkit.NewMailServer(t, testkit.StartTLS)
		receiver := testkit.NewReceiver(t)
		app := testkit.StartApp(t, db, smtp.Flags()...)
		acme := app.CreateWorkspace("acme")
		owner := acme.WithMember("owner", buildMemberWithEmail("owner", "owner@example.com", "en"))
		app.PutPolicy("strict", M{"pause_after_failed_attempts": 20, "delays": []string{"1h"}})
		sub := acme.Subscribe(receiver.URL, M{"policy": "strict"})
		acme.PublishMany(200, nil) // successes raise the adaptive concurrency limit
		sub.WaitForAttempts(200)
		release := receiver.BlockResponses()
		acme.PublishMany(50, nil)
		receiver.WaitForRequests(250)
		release(http.StatusInternalServerError)
		testkit.WaitUntil(t, "the failures", func() bool {
			return len(sub.Get(sub.Path+"/deliveries?status=failed").GetList("data")) == 50
		})

		waitForNotificationQueueDrain(t, db.Open(t))
		sub.Fetch().AssertEqual("data.paused_reason", "consecutive_failures")
		waitForNotifications(owner, 1)[0].AssertEqual("kind", "webhook.paused")
		testkit.AssertEqual(t, "mails", len(smtp.Mails()), 1)
		testkit.AssertEqual(t, "system events", listSystemEventTypes(app), []string{"webhook.paused"})
		testkit.AssertEqual(t, "pauses audited", strings.Count(acme.Get("/api/v1/audit").Text, "webhooks.pause"), 1)
	})
}

func TestNotificationsAreSeparatePerOwnerAndAdmin(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		acme := app.CreateWorkspace("acme")
		owner := acme.WithMember("owner", buildMemberWithEmail("owner", "owner@example.com", "en"))
		admin := acme.WithMember("admin", buildMemberWithEmail("admin", "admin@example.com", "es"))
		regularMember := acme.WithMember("plain", buildMemberWithEmail("member", "plain@example.com", "en"))
		acme.WithMember("inactive", M{"role": "admin", "active": false})
		first, second := createPausedSubscription(acme), createPausedSubscription(acme, M{"description": "ERP"})

		newest := waitForNotifications(owner, 2)[0].AssertEqual("subscription_id", second.ID).AssertEqual("read_at", nil).
			AssertContains("message", "We paused http://127.0.0.1")
		testkit.AssertEqual(t, "fields", listFieldNames(newest), []string{
			"created_at", "id", "kind", "message", "read_at", "subscription_id",
		})
		waitForNotifications(admin, 2)[0].AssertContains("message", "(«ERP»)")
		admin.WithHeader("Accept-Language", "en-GB").Get("/api/v1/notifications").
			AssertContains("data.0.message", "We paused")
		cursor := owner.Get("/api/v1/notifications?limit=1").GetString("meta.pagination.next_cursor")
		owner.Get("/api/v1/notifications?cursor="+cursor).AssertEqual("data.0.subscription_id", first.ID).
			AssertAbsent("meta.pagination.next_cursor")
		other := app.CreateWorkspace("other").WithMember("owner", buildMemberWithEmail("owner", "owner@example.com", "en"))
		for _, nonRecipient := range []testkit.Workspace{
			regularMember, other, acme.WithMember("inactive", M{"active": true, "scopes": []string{"*"}}),
		} {
			waitForNotifications(nonRecipient, 0)
		}

		readPath := fmt.Sprintf("/api/v1/notifications/%d/read", newest.GetInt("id"))
		for _, nonRecipient := range []testkit.Workspace{admin, other, acme} {
			nonRecipient.Post(readPath, nil).AssertError(http.StatusNotFound, "NOT_FOUND")
		}
		readAt := parseTimestamp(t, owner.Post(readPath, nil).AssertStatus(http.StatusOK).JSON, "data.read_at")
		app.Clock.Advance(time.Hour)
		token := acme.WithKey(M{"member_id": "owner", "scopes": []string{"*"}})
		testkit.AssertEqual(t, "read_at",
			parseTimestamp(t, token.Post(readPath, nil).AssertStatus(http.StatusOK).JSON, "data.read_at"), readAt)
		waitForNotifications(admin, 2)[0].AssertEqual("read_at", nil)

		reader := acme.WithKey(M{"scopes": []string{"webhooks:read"}})
		unread := waitForNotifications(reader, 2)[0].AssertEqual("read_at", nil)
		readPath = fmt.Sprintf("/api/v1/notifications/%d/read", unread.GetInt("id"))
		reader.Post(readPath, nil).AssertError(http.StatusForbidden, "FORBIDDEN")
		waitForNotifications(reader, 2)[0].AssertEqual("read_at", nil)
		shared := acme.Post(readPath, nil).AssertStatus(http.StatusOK).GetString("data.read_at")
		waitForNotifications(reader, 2)[0].AssertEqual("read_at", shared)
		acme.WithKey(M{"scopes": []string{"events:read"}}).Get("/api/v1/notifications").
			AssertError(http.StatusForbidden, "FORBIDDEN")
	})
}

func TestOwnerUnavailableIsNotifiedOncePerDeactivation(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		acme := app.CreateWorkspace("acme")
		receiver := testkit.NewReceiver(t)
		sqlDB := app.Database.Open(t)
		sub := acme.WithMember("author", M{"scopes": []string{"*"}}).Subscribe(receiver.URL)
		sub.Client = acme.Client
		for i, active := range []bool{false, true, false} {
			acme.WithMember("author", M{"active": active})
			acme.PublishMany(3, nil)
			sub.WaitForAttempts(3 * (i + 1))
		}
		waitForNotificationQueueDrain(t, sqlDB)
		waitForNotifications(acme, 2)[0].AssertEqual("kind", "webhook.owner_unavailable").
			AssertContains("message", "claim the endpoint")
		getSystemWorkspace(app).Get("/api/v1/events?include_data=true").AssertEqual("data.1.data.owner_kind", "member").
			AssertEqual("data.1.data.owner_id", "author").AssertAbsent("data.2")
	})
}

func TestSystemWorkspaceReceivesEventsAboutOtherWorkspaces(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		acme := app.CreateWorkspace("acme")
		system := getSystemWorkspace(app)
		platform := testkit.NewReceiver(t)
		receiver := testkit.NewReceiver(t)
		acme.Post("/api/v1/webhooks", M{"url": receiver.URL, "events": []string{"webhook.paused"}}).
			AssertInvalidField("events.0")
		app.Post("/admin/v1/events", system.BuildEvent(M{"type": "webhook.paused"})).AssertInvalidField("type")
		systemSub := system.Subscribe(platform.URL, M{"events": []string{"webhook.*", "delivery.failed"}})
		app.PutPolicy("short", M{"delays": []string{"1h", "1h"}, "pause_after_failed_deliveries": 1})
		sub := acme.Subscribe(receiver.URL+"/token-in-path", M{"policy": "short", "description": "ERP"})
		receiver.RespondWith(http.StatusBadGateway, "")
		id := acme.Publish()
		for attempts := 1; attempts < 3; attempts++ {
			sub.WaitForAttempts(attempts)
			systemSub.WaitForAttempts(attempts - 1)
			app.Clock.Advance(time.Hour + time.Second)
		}
		since := sub.WaitForField("paused_reason", "consecutive_failures").GetString("data.failing_since")
		sub.Post(sub.Path+"/resume", nil).AssertStatus(http.StatusOK)

		byType := map[string]testkit.Request{}
		for _, event := range platform.WaitForRequests(4) {
			byType[event.GetString("type")] = event
			event.AssertEqual("tenant_id", "_system").AssertEqual("data.workspace_id", "acme").
				AssertEqual("data.subscription_id", sub.ID).AssertEqual("data.origin", receiver.URL).
				AssertEqual("data.description", "ERP").AssertEqual("data.failing_since", since).
				AssertEqual("data.last_error", "http_502")
			testkit.AssertEqual(t, "event contains the URL path", strings.Contains(event.Text, "token-in-path"), false)
			assertSigningSecrets(t, event, "X-Webhook-Signature", systemSub.Secret)
		}
		testkit.AssertEqual(t, "types", len(byType), 4)
		byType["webhook.failing"].AssertEqual("data.paused_reason", nil).AssertEqual("resource.id", sub.ID).
			AssertAbsent("data.event_id")
		byType["webhook.paused"].AssertEqual("data.paused_reason", "consecutive_failures")
		byType["webhook.resumed"].AssertEqual("resource.id", sub.ID)
		byType["delivery.failed"].AssertEqual("data.event_id", id).AssertEqual("data.event", "contact.created").
			AssertEqual("resource.id", id)
		waitForNotifications(acme, 2)
	})
}

func TestSystemWorkspaceReceivesNoEventAboutItself(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		system := getSystemWorkspace(app)
		platform := testkit.NewReceiver(t)
		operator := system.WithMember("operator", buildMemberWithEmail("owner", "operator@example.com", "en"))
		platform.RespondWith(http.StatusGone, "")
		systemSub := system.Subscribe(platform.URL)
		createPausedSubscription(app.CreateWorkspace("acme"))

		waitForNotifications(operator, 1)[0].AssertEqual("subscription_id", systemSub.ID)
		waitForNotificationQueueDrain(t, app.Database.Open(t))
		testkit.AssertEqual(t, "system events", listSystemEventTypes(app), []string{"webhook.paused"})
	})
}

func TestNotificationsAreDeletedWithWorkspaceOrByRetention(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		acme := app.CreateWorkspace("acme")
		deleted := app.CreateWorkspace("deleted")
		sqlDB := app.Database.Open(t)
		for _, w := range []testkit.Workspace{acme, deleted} {
			createPausedSubscription(w)
			waitForNotifications(w, 1)
		}
		app.Delete(deleted.AdminPath).AssertStatus(http.StatusNoContent)
		testkit.WaitUntil(t, "the deletion", func() bool {
			return testkit.QueryCount(t, sqlDB, `SELECT count(*) FROM notifications`) == 1
		})
		waitForNotifications(acme, 1)
		app.Clock.Advance(31 * 24 * time.Hour)
		testkit.WaitUntil(t, "retention", func() bool {
			return testkit.QueryCount(t, sqlDB, `SELECT count(*) FROM notifications WHERE kind = 'webhook.paused'`) == 0
		})
	})
}
