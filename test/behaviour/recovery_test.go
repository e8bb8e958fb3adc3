package behaviour_test

import (
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/recado-dev/recado/internal/server"
	"github.com/recado-dev/recado/internal/testkit"
)

// receiverOutage is a workspace whose receiver is down, with the default policy.
type receiverOutage struct {
	t         *testing.T
	app       *testkit.App
	smtp      *testkit.MailServer
	receiver  *testkit.Receiver
	acme      testkit.Workspace
	sub       testkit.Subscription
	startedAt time.Time
	eventIDs  []string
}

func beginReceiverOutage(t *testing.T, db testkit.Database) *receiverOutage {
	o := &receiverOutage{t: t, smtp: testkit.NewMailServer(t, testkit.StartTLS), receiver: testkit.NewReceiver(t)}
	o.app = testkit.StartApp(t, db, o.smtp.Flags()...)
	o.acme = o.app.CreateWorkspace("acme")
	o.acme.WithMember("owner", buildMemberWithEmail("owner", "owner@example.com", "en"))
	o.acme.WithMember("admin", buildMemberWithEmail("admin", "admin@example.com", "es"))
	o.sub = o.acme.Subscribe(o.receiver.URL)
	o.sub.WaitForDelivery(o.acme.Publish(), "succeeded")
	o.receiver.RespondWith(http.StatusInternalServerError, "")
	o.app.Clock.Advance(time.Minute)
	o.startedAt = o.app.Clock.Now()
	return o
}

// advanceTime advances the clock by duration in steps. Each step publishes an event and waits for all due attempts.
func (o *receiverOutage) advanceTime(duration, step time.Duration) {
	for range duration / step {
		o.eventIDs = append(o.eventIDs, o.acme.Publish())
		o.waitForDueAttempts()
		o.app.Clock.Advance(step)
	}
	o.waitForDueAttempts()
}

func (o *receiverOutage) waitForDueAttempts() {
	testkit.WaitUntil(o.t, "the due attempts", func() bool {
		now := o.app.Clock.Now()
		pending := o.sub.Get(o.sub.Path + "/events?status=pending&limit=200").AssertStatus(http.StatusOK).GetList("data")
		return !slices.ContainsFunc(pending, func(delivery testkit.JSON) bool {
			return !parseTimestamp(o.t, delivery, "next_attempt_at").After(now)
		})
	})
}

func (o *receiverOutage) restartServer() {
	o.app.Stop()
	o.app = testkit.StartAppWithEnvironment(o.t, o.app.Database, server.Environment{Clock: o.app.Clock},
		append(o.smtp.Flags(), testkit.AllowLoopback)...)
	o.acme = o.acme.OnNode(o.app.Platform)
	o.sub.Client = o.acme.Client
}

// assertNotifications fails the test unless each member and the system workspace received exactly eventTypes, in
// order.
func (o *receiverOutage) assertNotifications(eventTypes ...string) {
	waitForNotificationQueueDrain(o.t, o.app.Database.Open(o.t))
	subjects := map[string]map[string]string{
		"owner@example.com": {"webhook.failing": "Webhook failing", "webhook.paused": "Webhook paused"},
		"admin@example.com": {"webhook.failing": "Webhook con fallos", "webhook.paused": "Webhook en pausa"},
	}
	testkit.AssertEqual(o.t, "mails", len(o.smtp.Mails()), 2*len(eventTypes))
	for recipient, subject := range subjects {
		for i, mail := range o.smtp.WaitForMails(recipient, len(eventTypes)) {
			testkit.AssertEqual(o.t, "subject", mail.Subject, "[Recado] "+subject[eventTypes[i]]+": "+o.receiver.URL)
		}
	}
	waitForNotifications(o.acme, len(eventTypes))
	testkit.AssertEqual(o.t, "system events",
		slices.DeleteFunc(listSystemEventTypes(o.app), func(eventType string) bool { return eventType == "webhook.resumed" }),
		eventTypes)
}

// recoverAll ends the outage, and checks that one recovery delivers each event of the outage once.
func (o *receiverOutage) recoverAll() {
	var arrived testkit.Buffer
	o.receiver.Handle(func(_ http.ResponseWriter, _ *http.Request, request testkit.Request) {
		_, _ = arrived.Write([]byte(request.Header.Get("Webhook-Id") + " "))
	})
	o.sub.Post(o.sub.Path+"/recover", M{"since": o.startedAt}).AssertStatus(http.StatusAccepted).
		AssertEqual("data.queued", len(o.eventIDs))
	for _, id := range o.eventIDs {
		o.sub.WaitForDelivery(id, "succeeded")
	}
	testkit.AssertEqual(o.t, "events", slices.Sorted(strings.FieldsSeq(arrived.String())),
		slices.Sorted(slices.Values(o.eventIDs)))
	o.sub.Fetch().AssertEqual("data.failing_since", nil).AssertEqual("data.consecutive_failures", 0)
}

func TestOutageOfSixHoursIsNotifiedOnceAndRecovered(t *testing.T) {
	testkit.RunOnBothDatabases(t, func(t *testing.T, db testkit.Database) {
		o := beginReceiverOutage(t, db)
		o.advanceTime(20*time.Minute, 20*time.Minute)
		o.assertNotifications()
		o.advanceTime(340*time.Minute, 20*time.Minute)
		o.assertNotifications("webhook.failing")
		o.sub.Fetch().AssertEqual("data.paused_at", nil)
		o.recoverAll()

		o.receiver.RespondWith(http.StatusInternalServerError, "")
		o.advanceTime(time.Hour, 20*time.Minute)
		o.assertNotifications("webhook.failing", "webhook.failing")
	})
}

func TestOutageOfThreeDaysIsNotifiedPausedAndRecovered(t *testing.T) {
	testkit.RunOnBothDatabases(t, func(t *testing.T, db testkit.Database) {
		o := beginReceiverOutage(t, db)
		o.advanceTime(12*time.Hour, 3*time.Hour)
		o.restartServer()
		o.advanceTime(60*time.Hour, 3*time.Hour)
		o.sub.Fetch().AssertEqual("data.paused_reason", "failing_24h")
		o.sub.Post(o.sub.Path+"/resume", nil).AssertStatus(http.StatusOK)
		o.recoverAll()
		o.assertNotifications("webhook.failing", "webhook.paused")
	})
}

func TestRecoverySelectsByTimeRangeAndStatusAndResetsRetrySchedule(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		acme := app.CreateWorkspace("acme")
		receiver := testkit.NewReceiver(t)
		app.PutPolicy("twice", M{"delays": []string{"1h"}})
		sub := acme.Subscribe(receiver.URL, M{"policy": "twice", "enabled": false})
		var ids, accepted []string
		for i := range 4 {
			ids = append(ids, acme.Publish(M{"created_at": "2001-01-01T00:00:00Z"}))
			delivery := sub.WaitForDelivery(ids[i], "skipped").AssertEqual("skip_reason", "disabled")
			accepted = append(accepted, delivery.GetString("created_at"))
			app.Clock.Advance(time.Minute)
		}
		recoverWith := func(body M) *testkit.Response { return sub.Post(sub.Path+"/recover", body) }
		recoverWith(M{"since": accepted[0]}).AssertError(http.StatusConflict, "CONFLICT")
		sub.Update(M{"enabled": true})
		recoverWith(M{}).AssertInvalidField("since")
		recoverWith(M{"since": accepted[1], "until": accepted[0]}).AssertInvalidField("until")
		recoverWith(M{"since": accepted[0], "statuses": []string{"lost"}}).AssertInvalidField("statuses.0")

		recoverWith(M{"since": accepted[1], "until": accepted[2]}).AssertStatus(http.StatusAccepted).
			AssertEqual("data.queued", 2)
		sub.WaitForDelivery(ids[1], "succeeded")
		sub.WaitForDelivery(ids[2], "succeeded")
		recoverWith(M{"since": accepted[1], "until": accepted[2]}).AssertEqual("data.queued", 0)
		recoverWith(M{"since": accepted[2], "statuses": []string{"succeeded"}}).AssertEqual("data.queued", 1)
		sub.WaitForAttempts(3)[0].AssertEqual("event_id", ids[2])
		sub.WaitForDelivery(ids[0], "skipped")

		receiver.RespondWith(http.StatusInternalServerError, "")
		for _, attemptCount := range []int{3, 5} {
			recoverWith(M{"since": accepted[3]}).AssertEqual("data.queued", 1)
			sub.WaitForAttempts(attemptCount + 1)[0].AssertEqual("attempt", 1)
			app.Clock.Advance(time.Hour + time.Second)
			sub.WaitForDelivery(ids[3], "failed").AssertEqual("attempts", attemptCount-1)
		}
	})
}

func TestLargeRecoveryAppliesBackpressureAndSurvivesRestart(t *testing.T) {
	testkit.RunOnBothDatabases(t, func(t *testing.T, db testkit.Database) {
		const missedCount, concurrency, maxQueued = 2600, 8, 2500
		app := testkit.StartApp(t, db)
		receiver := testkit.NewReceiver(t)
		acme := app.CreateWorkspace("acme")
		sqlDB := db.Open(t)
		app.PutPolicy("standard", M{"timeout": "60s"})
		sub := acme.Subscribe(receiver.URL, M{"enabled": false, "max_concurrency": concurrency})
		acme.PublishMany(missedCount, nil)
		sub.Update(M{"enabled": true})

		var inFlight atomic.Int64
		released := make(chan struct{})
		receiver.Handle(func(_ http.ResponseWriter, incoming *http.Request, _ testkit.Request) {
			if inFlight.Add(1) > concurrency {
				t.Error("concurrent requests exceed max_concurrency")
			}
			defer inFlight.Add(-1)
			select {
			case <-released:
			case <-incoming.Context().Done():
			}
		})
		sub.Post(sub.Path+"/recover", M{"since": "2020-01-01T00:00:00Z"}).AssertStatus(http.StatusAccepted).
			AssertEqual("data.queued", missedCount)
		countQueued := func() int { return testkit.QueryCount(t, sqlDB, `SELECT count(*) FROM queue`) }
		testkit.WaitUntil(t, "the recovery to fill the queue", func() bool { return countQueued() >= 2000 })
		app.Stop()
		if countQueued() > maxQueued {
			t.Fatalf("%d deliveries are queued for a receiver that has not responded", countQueued())
		}

		testkit.WaitUntil(t, "the blocked requests to end", func() bool { return inFlight.Load() == 0 })
		close(released)
		testkit.StartApp(t, db)
		testkit.WaitUntil(t, "every delivery", func() bool {
			return testkit.QueryCount(t, sqlDB, `SELECT count(*) FROM outcomes WHERE status = 'succeeded'`) == missedCount
		})
		testkit.AssertEqual(t, "attempts", testkit.QueryCount(t, sqlDB, `SELECT count(*) FROM attempts`), missedCount)
	})
}
