package behaviour_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/recado-dev/recado/internal/storage/sqldb"
	"github.com/recado-dev/recado/internal/testkit"
)

type pendingNotification struct {
	id        uuid.UUID
	eventType string
	workspace string
}

// insertPendingNotifications inserts rows in one transaction, as a node does that crashes before processing them.
func insertPendingNotifications(t testing.TB, sqlDB sqldb.DB, notifications ...pendingNotification) {
	t.Helper()
	keys := map[string]int{"": 0, "deleted": 999}
	now := time.Now()
	for _, notification := range notifications {
		if _, known := keys[notification.workspace]; !known {
			keys[notification.workspace] = testkit.QueryCount(t, sqlDB, `SELECT key FROM workspaces WHERE id = $1`,
				notification.workspace)
		}
	}
	testkit.AssertNoError(t, sqlDB.Write(t.Context(), func(conn sqldb.Conn) error {
		conn.Queue(sqldb.Statement{
			SQL:      `INSERT INTO notices (event_id, workspace, kind, details, created_at) VALUES ($1, $2, $3, $4, $5)`,
			RowCount: len(notifications),
			RowArgs: func(i int) []any {
				return []any{
					notifications[i].id,
					keys[notifications[i].workspace],
					notifications[i].eventType,
					`{"origin":"https://example.com","row":7,"reason":"Bad"}`,
					now,
				}
			},
		})
		return conn.Flush()
	}))
}

func TestNotificationProcessedTwiceIsSentOnce(t *testing.T) {
	testkit.RunOnBothDatabases(t, func(t *testing.T, db testkit.Database) {
		smtp := testkit.NewMailServer(t, testkit.StartTLS)
		app := testkit.StartApp(t, db, smtp.Flags()...)
		owner := app.CreateWorkspace("acme").WithMember("owner", buildMemberWithEmail("owner", "owner@example.com", "en"))
		sqlDB := db.Open(t)
		notifications := []pendingNotification{
			{uuid.New(), "webhook.paused", "acme"},
			{uuid.New(), "webhook.paused", "deleted"},
			{uuid.New(), "outbox.rejected", ""},
		}
		for range 2 {
			insertPendingNotifications(t, sqlDB, notifications...)
			waitForNotificationQueueDrain(t, sqlDB)
		}
		waitForNotifications(owner, 1)
		testkit.AssertEqual(t, "notification rows", testkit.QueryCount(t, sqlDB, `SELECT count(*) FROM notifications`), 2)
		testkit.AssertEqual(t, "mails", len(smtp.Mails()), 1)
		getSystemWorkspace(app).Get("/api/v1/events?include_data=true").AssertEqual("data.0.id", notifications[0].id).
			AssertEqual("data.1.type", "outbox.rejected").AssertEqual("data.1.data.row", 7).
			AssertEqual("data.1.data.reason", "Bad").AssertAbsent("data.2")
	})
}

func TestNotificationsAreSentWhilePublishingIsUnavailable(t *testing.T) {
	t.Parallel()
	db := testkit.NewSQLiteDatabase(t)
	full := testkit.StartApp(t, db, "--min-free-mb=4000000000")
	acme := full.CreateWorkspace("acme")
	sqlDB := db.Open(t)
	testkit.WaitUntil(t, "the disk to count as full", func() bool {
		return full.Get("/readyz").Status == http.StatusServiceUnavailable
	})
	insertPendingNotifications(t, sqlDB, pendingNotification{uuid.New(), "webhook.paused", "acme"})
	waitForNotifications(acme, 1)
	full.Stop()
	testkit.AssertEqual(t, "events", testkit.QueryCount(t, sqlDB, `SELECT count(*) FROM events`), 0)

	app := testkit.StartApp(t, db)
	waitForNotificationQueueDrain(t, sqlDB)
	waitForNotifications(acme.OnNode(app.Platform), 1)
	testkit.AssertEqual(t, "system events", listSystemEventTypes(app), []string{"webhook.paused"})
}

func TestPauseNotificationHasPriorityOverDeliveryFailures(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		const failureCount = 1000
		app.CreateWorkspace("acme")
		var notifications []pendingNotification
		for range failureCount {
			notifications = append(notifications, pendingNotification{uuid.New(), "delivery.failed", "acme"})
		}
		sqlDB := app.Database.Open(t)
		insertPendingNotifications(t, sqlDB,
			append(notifications, pendingNotification{uuid.New(), "webhook.paused", "acme"})...)
		waitForNotificationQueueDrain(t, sqlDB)
		testkit.AssertEqual(t, "system events", testkit.QueryCount(t, sqlDB, `SELECT count(*) FROM events`), failureCount+1)
		sequenceNumber := testkit.QueryCount(t, sqlDB, `SELECT seq FROM events WHERE type = 'webhook.paused'`)
		if sequenceNumber > 201 {
			t.Fatalf("webhook.paused has sequence number %d, expected it first or after one batch", sequenceNumber)
		}
	})
}
