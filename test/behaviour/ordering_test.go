package behaviour_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/recado-dev/recado/internal/testkit"
)

var keyBacklogSize = flag.Int("key-backlog", 150, "number of events queued behind a failing ordering key")

func buildKeyedEvent(key string) M { return M{"ordering_key": key, "data": M{"key": key}} }

// blockedKeyFixture is an ordered subscription whose receiver fails the ordering key "blocked" until isFixed is set.
type blockedKeyFixture struct {
	testkit.Subscription
	acme     testkit.Workspace
	receiver *testkit.Receiver
	isFixed  atomic.Bool
	eventIDs []string // of the blocked key; the first has failed once
}

func newBlockedKeyFixture(t *testing.T, app *testkit.App, eventCount int, policy M) *blockedKeyFixture {
	t.Helper()
	f := &blockedKeyFixture{acme: app.CreateWorkspace("acme"), receiver: testkit.NewReceiver(t)}
	f.receiver.Handle(func(w http.ResponseWriter, _ *http.Request, request testkit.Request) {
		if key, _ := request.Lookup("data.key"); key == "blocked" && !f.isFixed.Load() {
			w.WriteHeader(http.StatusInternalServerError)
		}
	})
	app.PutPolicy("hourly", policy)
	f.Subscription = f.acme.Subscribe(f.receiver.URL, M{"ordered": true, "policy": "hourly"})
	f.eventIDs = f.acme.PublishMany(eventCount, func(int) M { return buildKeyedEvent("blocked") })
	f.WaitForAttempts(1)[0].AssertEqual("event_id", f.eventIDs[0])
	return f
}

// assertSentEvents checks that an event of another key is delivered, and then checks the blocked key's requests.
func (f *blockedKeyFixture) assertSentEvents(expected ...[]string) {
	f.T.Helper()
	f.WaitForDelivery(f.acme.Publish(buildKeyedEvent("other")), "succeeded")
	sent := slices.DeleteFunc(slices.Clone(f.receiver.Requests()), func(r testkit.Request) bool {
		return r.GetString("data.key") != "blocked"
	})
	testkit.AssertEqual(f.T, "requests of the blocked key", collectEventIDs(sent), slices.Concat(expected...))
}

func TestFailingOrderingKeyBlocksOnlyItselfAcrossFailover(t *testing.T) {
	testkit.RunOnBothDatabases(t, func(t *testing.T, db testkit.Database) {
		app := startNode(t, db, nil)
		f := newBlockedKeyFixture(t, app, *keyBacklogSize, M{"delays": []string{"1h"}})
		f.assertSentEvents(f.eventIDs[:1])
		f.WaitForDelivery(f.eventIDs[1], "pending").AssertEqual("attempts", 0).AssertEqual("next_attempt_at", nil)
		f.Get(f.Path+"/explain/"+f.eventIDs[1]).AssertStatus(http.StatusOK).AssertContains("data.message", `"blocked"`)

		app = replaceNode(t, app)
		f.acme = f.acme.OnNode(app.Platform)
		f.Client = f.acme.Client
		f.eventIDs = append(f.eventIDs, f.acme.Publish(buildKeyedEvent("blocked")))
		f.assertSentEvents(f.eventIDs[:1])

		// When the first event exhausts its retry schedule, the second is sent and fails too.
		app.Clock.Advance(time.Hour + time.Second)
		f.WaitForDelivery(f.eventIDs[0], "failed")
		testkit.WaitUntil(t, "the second event to fail", func() bool {
			return f.WaitForDelivery(f.eventIDs[1], "pending").GetInt("attempts") == 1
		})
		f.assertSentEvents(f.eventIDs[:1], f.eventIDs[:2])

		f.isFixed.Store(true)
		app.Clock.Advance(time.Hour + time.Second)
		for done := 0; done < len(f.eventIDs); done += 1000 { // WaitTimeout applies to each 1000 events
			f.WaitForDelivery(f.eventIDs[min(done+1000, len(f.eventIDs)-1)], "succeeded")
		}
		f.assertSentEvents(f.eventIDs[:1], f.eventIDs[:2], f.eventIDs[1:])
	})
}

func TestRecoveryAfterPauseKeepsKeyOrder(t *testing.T) {
	runOnTwoNodes(t, func(t *testing.T, app, other *testkit.App) {
		f := newBlockedKeyFixture(t, app, 20, M{"delays": []string{"1h", "1h"}, "pause_after_failed_attempts": 2})
		app.Clock.Advance(time.Hour + time.Second)
		f.WaitForField("paused_reason", "consecutive_failures")
		f.eventIDs = append(f.eventIDs, f.acme.OnNode(other.Platform).Publish(buildKeyedEvent("blocked")))
		f.WaitForDelivery(f.eventIDs[10], "skipped")

		f.isFixed.Store(true)
		f.Post(f.Path+"/resume", nil).AssertStatus(http.StatusOK)
		f.Post(f.Path+"/recover", M{"since": distantPast}).AssertStatus(http.StatusAccepted).
			AssertEqual("data.queued", len(f.eventIDs))
		f.eventIDs = append(f.eventIDs, f.acme.OnNode(other.Platform).Publish(buildKeyedEvent("blocked")))
		waitForEmptyQueue(f.Subscription)
		f.assertSentEvents(f.eventIDs[:1], f.eventIDs[:1], f.eventIDs)
	})
}

func TestRecoveryKeepsKeyOrderAcrossBatches(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		const count, keyCount = 1100, 70
		acme := app.CreateWorkspace("acme")
		receiver := testkit.NewReceiver(t)
		sub := acme.Subscribe(receiver.URL, M{"ordered": true, "enabled": false})
		accepted, sent := map[string][]string{}, map[string][]string{}
		for i, id := range acme.PublishMany(count, func(i int) M { return buildKeyedEvent(fmt.Sprint(i % keyCount)) }) {
			accepted[fmt.Sprint(i%keyCount)] = append(accepted[fmt.Sprint(i%keyCount)], id)
		}
		sub.Update(M{"enabled": true})
		sub.Post(sub.Path+"/recover", M{"since": distantPast}).AssertStatus(http.StatusAccepted).
			AssertEqual("data.queued", count)
		for _, request := range receiver.WaitForRequests(count) {
			sent[request.GetString("data.key")] = append(sent[request.GetString("data.key")], request.GetString("id"))
		}
		testkit.AssertEqual(t, "delivery order", sent, accepted)
	})
}

func TestOrderingKeyIsUnblockedByRedeliveryOrRecovery(t *testing.T) {
	for name, unblock := range map[string]func(*blockedKeyFixture){
		"redelivery": func(f *blockedKeyFixture) {
			attemptID := f.Get(f.Path + "/deliveries?event_id=" + f.eventIDs[0]).GetInt("data.0.id")
			f.Post(buildRedeliverPath(f.Path, attemptID), nil).AssertStatus(http.StatusAccepted)
		},
		"recovery": func(f *blockedKeyFixture) {
			f.Post(f.Path+"/recover", M{"since": distantPast}).AssertStatus(http.StatusAccepted)
		},
	} {
		t.Run(name, func(t *testing.T) {
			testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
				f := newBlockedKeyFixture(t, app, 10, M{"delays": []string{"1h"}})
				unblock(f)
				f.WaitForAttempts(2)
				f.assertSentEvents(f.eventIDs[:1], f.eventIDs[:1])

				f.isFixed.Store(true)
				f.Update(M{"ordered": false}) // queued deliveries keep their order
				unblock(f)
				waitForEmptyQueue(f.Subscription)
				f.assertSentEvents(f.eventIDs[:1], f.eventIDs[:1], f.eventIDs)
			})
		})
	}
}

func TestEventsWithoutKeyOrResourceAreNotOrdered(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		acme := app.CreateWorkspace("acme")
		receiver := testkit.NewReceiver(t)
		app.PutEventType("lead.created")
		sub := acme.Subscribe(receiver.URL, M{"ordered": true})
		release := receiver.BlockResponses()
		sameResource := M{"resource": M{"id": "1"}}
		for _, fields := range [][]M{
			{}, {}, {sameResource}, {sameResource, {"type": "lead.created"}}, {sameResource, buildKeyedEvent("its own")},
		} {
			acme.Publish(fields...)
		}
		blockedID := acme.Publish(sameResource)
		receiver.WaitForRequests(5)
		sub.WaitForDelivery(blockedID, "pending").AssertEqual("next_attempt_at", nil)
		release(http.StatusOK)
		receiver.WaitForRequest(6).AssertEqual("id", blockedID)
	})
}

func TestKeyOrderIsKeptUnderConcurrentPublishingAndFailures(t *testing.T) {
	runOnTwoNodes(t, func(t *testing.T, app, other *testkit.App) {
		const publishers, eventsPerPublisher, keyCount = 4, 50, 7
		acme := app.CreateWorkspace("acme")
		receiver := testkit.NewReceiver(t)
		var mu sync.Mutex
		delivered := map[string][]string{}
		random := rand.New(rand.NewPCG(1, 2))
		receiver.Handle(func(w http.ResponseWriter, _ *http.Request, request testkit.Request) {
			mu.Lock()
			defer mu.Unlock()
			if key := request.GetString("data.key"); random.IntN(5) > 0 {
				delivered[key] = append(delivered[key], request.GetString("id"))
			} else {
				w.WriteHeader(http.StatusInternalServerError)
			}
		})
		app.PutPolicy("eager", M{"delays": slices.Repeat([]string{"10ms"}, 15)})
		sub := acme.Subscribe(receiver.URL, M{"ordered": true, "policy": "eager"})
		publishConcurrently(t, publishers, eventsPerPublisher, []*testkit.App{app, other}, func(i int) M {
			return acme.BuildEvent(buildKeyedEvent(fmt.Sprint(i % keyCount)))
		})()
		waitForEmptyQueue(sub)

		accepted := map[string][]string{}
		page := acme.Get("/api/v1/events?include_data=true&limit=200").AssertStatus(http.StatusOK)
		for _, event := range page.GetList("data") {
			accepted[event.GetString("data.key")] = append(accepted[event.GetString("data.key")], event.GetString("id"))
		}
		mu.Lock()
		defer mu.Unlock()
		testkit.AssertEqual(t, "delivery order", delivered, accepted)
	})
}
