package behaviour_test

import (
	"net/http"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/recado-dev/recado/internal/storage/sqldb"
	"github.com/recado-dev/recado/internal/testkit"
)

func TestAcknowledgedEventsAreDeliveredAfterKill(t *testing.T) {
	t.Parallel()
	const publishers, eventsPerPublisher, responsesBeforeKill, backlog = 16, 500, 200, 300
	db := testkit.NewSQLiteDatabase(t)
	receiver := testkit.NewReceiver(t)
	first := testkit.StartProcess(t, db)
	acme := first.CreateWorkspace("acme")
	sub := acme.Subscribe(receiver.URL)

	// The receiver stops responding, so that at the kill there are delivered, in-flight, queued and uncommitted events.
	var acknowledged, delivered sync.Map
	var accepted, remainingResponses atomic.Int64
	remainingResponses.Store(responsesBeforeKill)
	receiver.Handle(func(_ http.ResponseWriter, incoming *http.Request, request testkit.Request) {
		if remainingResponses.Add(-1) < 0 {
			<-incoming.Context().Done()
			return
		}
		delivered.Store(request.GetString("id"), true)
	})
	var load sync.WaitGroup
	for range publishers {
		load.Go(func() {
			for range eventsPerPublisher {
				response, err := first.TryDo(http.MethodPost, "/admin/v1/events", acme.BuildEvent())
				if err != nil || response.Status != http.StatusAccepted {
					return
				}
				acknowledged.Store(response.GetString("data.id"), true)
				accepted.Add(1)
			}
		})
	}
	testkit.WaitUntil(t, "a backlog", func() bool {
		return remainingResponses.Load() < 0 && accepted.Load() >= responsesBeforeKill+backlog
	})
	first.Kill()
	load.Wait()

	remainingResponses.Store(1 << 30)
	sub.URL = testkit.StartProcess(t, db).URL
	testkit.WaitUntil(t, "the queue to empty", func() bool {
		return !sub.Get(sub.Path + "/events?status=pending&limit=1").AssertStatus(http.StatusOK).Has("data.0")
	})
	for id := range acknowledged.Range {
		if _, arrived := delivered.Load(id); !arrived {
			t.Errorf("event %s was acknowledged and never arrived", id)
		}
	}
	requests := receiver.Requests()
	assertSignatureHeader(t, requests[len(requests)-1], "X-Webhook-Signature", sub.Secret)
}

func TestAttemptCanceledByShutdownIsNotCounted(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		app.PutPolicy("strict", M{"delays": []string{}, "timeout": "1m", "pause_after_failed_attempts": 1})
		acme := app.CreateWorkspace("acme")
		receiver := testkit.NewReceiver(t)
		sub := acme.Subscribe(receiver.URL, M{"policy": "strict", "max_concurrency": 1})
		receiver.BlockResponses()
		acme.PublishMany(3, nil)
		receiver.WaitForRequests(1)
		app.Stop()

		receiver.RespondWith(http.StatusOK, "")
		sub.URL = testkit.StartApp(t, app.Database).URL
		for _, row := range sub.WaitForAttempts(3) {
			row.AssertEqual("attempt", 1).AssertEqual("error", nil)
		}
		sub.Fetch().AssertEqual("data.paused_at", nil)
	}, "--shutdown-timeout=100ms")
}

func TestFailedResultWriteIsRetriedWithoutResending(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		acme := app.CreateWorkspace("acme")
		receiver := testkit.NewReceiver(t)
		sqlDB := app.Database.Open(t)
		sub := acme.Subscribe(receiver.URL)
		release := receiver.BlockResponses()
		event := acme.Publish()
		receiver.WaitForRequests(1)
		respondAndWaitForWriteError := func() {
			release(http.StatusOK)
			app.Log.WaitForText(t, "cannot record attempts")
		}

		if sqlDB.Read(t.Context()).Dialect() == sqldb.DialectPostgres {
			testkit.Exec(t, sqlDB,
				`CREATE FUNCTION fail_insert() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END'`,
				`CREATE TRIGGER fail_insert BEFORE INSERT ON attempts EXECUTE FUNCTION fail_insert()`)
			respondAndWaitForWriteError()
			testkit.Exec(t, sqlDB, `DROP TRIGGER fail_insert ON attempts`)
		} else {
			testkit.AssertNoError(t, sqlDB.Write(t.Context(), func(sqldb.Conn) error { // holds the SQLite write lock
				respondAndWaitForWriteError()
				return nil
			}))
		}
		sub.WaitForDelivery(event, "succeeded").AssertEqual("attempts", 1)
		app.Stop()
		testkit.AssertEqual(t, "requests", len(receiver.Requests()), 1)
	})
}
