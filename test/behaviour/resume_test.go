package behaviour_test

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/recado-dev/recado/internal/testkit"
)

func TestResumeWithRecoverMissesNoConcurrentEvent(t *testing.T) {
	runOnTwoNodes(t, func(t *testing.T, app, other *testkit.App) {
		for name, resume := range map[string]func(testkit.Workspace, testkit.Subscription){
			"api": func(_ testkit.Workspace, sub testkit.Subscription) {
				sub.Post(sub.Path+"/resume", M{"recover": true}).AssertStatus(http.StatusOK).AssertEqual("data.paused_at", nil)
			},
			"object": func(_ testkit.Workspace, sub testkit.Subscription) {
				sub.Patch("/v1/webhook-endpoints/"+sub.ID, M{"enabled": true, "recover": true}).AssertStatus(http.StatusOK).
					AssertEqual("status", "ACTIVE")
			},
			"panel": func(w testkit.Workspace, sub testkit.Subscription) {
				signInToPanel(t, w, "writer", "*").WithHeader("Content-Type", "application/x-www-form-urlencoded").
					Post("/panel/endpoints/"+sub.ID+"/resume", "send_missed=on").AssertStatus(http.StatusSeeOther)
			},
		} {
			acme := app.CreateWorkspace(name)
			receiver := testkit.NewReceiver(t)
			sub := createPausedSubscription(acme, M{"filter": `event.data.name != ""`})
			filterError := acme.Publish(M{"data": M{}})
			sub.Update(M{"url": receiver.URL})
			wait := publishConcurrently(t, 8, 60, []*testkit.App{app, other}, func(int) M { return acme.BuildEvent() })
			testkit.WaitUntil(t, "events to be skipped", func() bool {
				return sub.Get(sub.Path + "/events?status=skipped").Has("data.40")
			})
			resume(acme, sub)

			waitForDistinctEvents(t, receiver, len(wait())+1)
			testkit.AssertEqual(t, name+": skipped events",
				collectStrings(sub.Get(sub.Path+"/events?status=skipped").GetList("data"), "event_id"), []string{filterError})
		}
	})
}

func TestResumeWithRecoverChangesNothingWhenItFails(t *testing.T) {
	testkit.RunWithApp(t, func(_ *testing.T, app *testkit.App) {
		sub := createPausedSubscription(app.CreateWorkspace("acme"))
		sub.Update(M{"enabled": false})
		sub.Post(sub.Path+"/resume", M{"recover": true}).AssertError(http.StatusConflict, "CONFLICT")
		sub.Patch("/v1/webhook-endpoints/"+sub.ID, M{"recover": true}).AssertInvalidField("recover")
		sub.Fetch().AssertEqual("data.paused_reason", "gone").AssertEqual("data.undelivered_count", 1)
	})
}

func TestPausedEndpointStaysPausedAfterReadModifyWrite(t *testing.T) {
	testkit.RunWithApp(t, func(_ *testing.T, app *testkit.App) {
		sub := createPausedSubscription(app.CreateWorkspace("acme"))
		path := "/v1/webhook-endpoints/" + sub.ID
		sub.Patch(path, sub.Get(path).AssertEqual("enabled", false).Text).AssertStatus(http.StatusOK).
			AssertEqual("status", "DISABLED_AUTO")
		sub.Patch(path, M{"enabled": false}).AssertEqual("status", "DISABLED")
		sub.Patch(path, sub.Get(path).Text).AssertEqual("status", "DISABLED")
	})
}

func buildNumberedEvent(key string, number int) M {
	return M{"ordering_key": key, "data": M{"key": key, "number": number}}
}

// assertKeysInOrder fails the test unless data.number ascends within each ordering key.
func assertKeysInOrder(t *testing.T, requests []testkit.Request) {
	t.Helper()
	numbers := map[string][]int{}
	for _, request := range requests {
		number := request.GetInt("data.number")
		numbers[request.GetString("data.key")] = append(numbers[request.GetString("data.key")], number)
	}
	for key, received := range numbers {
		if key != "" && !slices.IsSorted(received) {
			t.Fatalf("key %s arrived in the order %v", key, received)
		}
	}
}

func TestOrderedRecoveryPrecedesNewEventsOfEachKey(t *testing.T) {
	runOnTwoNodes(t, func(t *testing.T, app, other *testkit.App) {
		const keyCount, missedCount = 1200, 3600
		acme := app.CreateWorkspace("acme")
		receiver := testkit.NewReceiver(t)
		sub := acme.Subscribe(receiver.URL, M{"ordered": true, "enabled": false})
		event := func(i int) M {
			if i%100 == 99 {
				return buildNumberedEvent("", i)
			}
			return buildNumberedEvent(fmt.Sprint("key", i%keyCount), i)
		}
		acme.PublishMany(missedCount, event)
		sub.Update(M{"enabled": true})
		sub.Post(sub.Path+"/recover", M{"since": distantPast}).AssertStatus(http.StatusAccepted).
			AssertEqual("data.queued", missedCount)
		acme.OnNode(other.Platform).PublishMany(keyCount, func(i int) M { return event(missedCount + keyCount - 1 - i) })

		requests := receiver.WaitForRequests(missedCount + keyCount)
		waitForEmptyQueue(sub)
		assertKeysInOrder(t, requests)
		testkit.AssertEqual(t, "requests", len(receiver.Requests()), missedCount+keyCount)
	})
}

func TestOrderedRecoveryDoesNotDelayOtherKeysAndSurvivesARestart(t *testing.T) {
	testkit.RunOnBothDatabases(t, func(t *testing.T, db testkit.Database) {
		const missedCount = 1100
		app := startNode(t, db, nil)
		receiver := testkit.NewReceiver(t)
		app.PutPolicy("hourly", M{"delays": []string{"1h"}})
		acme := app.CreateWorkspace("acme")
		sub := acme.Subscribe(receiver.URL, M{"ordered": true, "enabled": false, "policy": "hourly"})
		acme.PublishMany(missedCount, func(i int) M { return buildNumberedEvent("failing", i) })
		receiver.Handle(func(w http.ResponseWriter, _ *http.Request, request testkit.Request) {
			if request.GetString("data.key") == "failing" {
				w.WriteHeader(http.StatusInternalServerError)
			}
		})
		sub.Update(M{"enabled": true})
		sub.Post(sub.Path+"/recover", M{"since": distantPast}).AssertStatus(http.StatusAccepted)
		blocked := acme.Publish(buildNumberedEvent("failing", missedCount))
		unrelated := acme.Publish(buildNumberedEvent("other", 0))

		sub.Client = acme.OnNode(replaceNode(t, app).Platform).Client
		sub.WaitForDelivery(unrelated, "succeeded")
		sub.WaitForDelivery(blocked, "pending").AssertEqual("next_attempt_at", nil).AssertEqual("attempts", 0)
	})
}

func TestOrderedRecoveryPrecedesLaterEventWithPendingRetry(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		app.PutPolicy("hourly", M{"delays": []string{"1h"}})
		acme := app.CreateWorkspace("acme")
		broken := testkit.NewReceiver(t)
		fixed := testkit.NewReceiver(t)
		broken.RespondWith(http.StatusInternalServerError, "")
		sub := acme.Subscribe(broken.URL, M{"ordered": true, "policy": "hourly"})
		first := acme.Publish(buildNumberedEvent("key", 1))
		runRetrySchedules(t, app, sub)
		second, third := acme.Publish(buildNumberedEvent("key", 2)), acme.Publish(buildNumberedEvent("key", 3))
		sub.WaitForAttempts(3)
		sub.Update(M{"url": fixed.URL})
		sub.Post(sub.Path+"/recover", M{"since": distantPast}).AssertStatus(http.StatusAccepted)
		testkit.AssertEqual(t, "delivery order", collectEventIDs(fixed.WaitForRequests(3)), []string{first, second, third})
	})
}

func TestSucceededDeliveryStaysSucceededWhenItsRecoveryEnds(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		const count = 1200
		app.PutPolicy("single", M{"delays": []string{}})
		acme := app.CreateWorkspace("acme")
		receiver := testkit.NewReceiver(t)
		sqlDB := app.Database.Open(t)
		sub := acme.Subscribe(receiver.URL, M{"policy": "single"})
		ids := acme.PublishMany(count, nil)
		waitForEmptyQueue(sub)
		receiver.RespondWith(http.StatusInternalServerError, "")
		sub.Update(M{"rate_limit": 0.001})
		app.Clock.Advance(day)
		sub.Post(sub.Path+"/recover", M{"since": distantPast, "statuses": []string{"succeeded"}}).
			AssertEqual("data.queued", count)
		testkit.WaitUntil(t, "one failure, and the rest to be queued", func() bool {
			return testkit.QueryCount(t, sqlDB, `SELECT count(*) FROM queue`) == count-1
		})
		sub.Update(M{"enabled": false})
		assertAllSucceeded := func() {
			sub.Get(sub.Path + "/events?status=skipped").AssertAbsent("data.0")
			sub.Get(sub.Path + "/events?status=failed").AssertAbsent("data.0")
			sub.Get(sub.Path+"/events?event_id="+ids[count-1]).AssertEqual("data.0.status", "succeeded").
				AssertEqual("data.0.skip_reason", nil)
			sub.Fetch().AssertEqual("data.undelivered_count", 0)
		}
		assertAllSucceeded()
		testkit.WaitUntil(t, "the job to end", func() bool {
			return len(listNonEmptyTables(t, sqlDB, []string{"jobs"})) == 0
		})
		assertAllSucceeded()
	})
}

func TestOrderedRecoveryWaitsForALaterEventInFlight(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		app.PutPolicy("single", M{"delays": []string{}, "timeout": "1m"})
		acme := app.CreateWorkspace("acme")
		receiver := testkit.NewReceiver(t)
		receiver.RespondWith(http.StatusInternalServerError, "")
		sub := acme.Subscribe(receiver.URL, M{"ordered": true, "policy": "single"})
		first := acme.Publish(buildKeyedEvent("key"))
		sub.WaitForDelivery(first, "failed")
		release := receiver.BlockResponses()
		second := acme.Publish(buildKeyedEvent("key"))
		receiver.WaitForRequests(2)
		sub.Post(sub.Path+"/recover", M{"since": distantPast}).AssertStatus(http.StatusAccepted)
		due := parseTimestamp(t, sub.WaitForDelivery(first, "pending"), "next_attempt_at")
		testkit.AssertEqual(t, "recovered event is due later", due.After(app.Clock.Now()), true)

		release(http.StatusOK)
		sub.WaitForAttempts(2)
		app.Clock.Advance(time.Minute)
		testkit.AssertEqual(t, "delivery order", collectEventIDs(receiver.WaitForRequests(4)[1:]),
			[]string{second, first, second})
	})
}
