package behaviour_test

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/recado-dev/recado/internal/testkit"
)

// runRetrySchedules advances the clock over each retry delay until no delivery is pending. It returns the due times,
// keyed by the number of the preceding attempt.
func runRetrySchedules(t *testing.T, app *testkit.App, sub testkit.Subscription) map[int]time.Time {
	t.Helper()
	dueByAttempt := map[int]time.Time{}
	testkit.WaitUntil(t, "the retry schedules to end", func() bool {
		pending := sub.Get(sub.Path + "/events?status=pending&limit=200").AssertStatus(http.StatusOK).GetList("data")
		var dueTimes []time.Time
		for _, delivery := range pending {
			dueTimes = append(dueTimes, parseTimestamp(t, delivery, "next_attempt_at"))
		}
		if now := app.Clock.Now(); len(dueTimes) > 0 && slices.MinFunc(dueTimes, time.Time.Compare).After(now) {
			dueByAttempt[pending[0].GetInt("attempts")] = dueTimes[0]
			app.Clock.Advance(slices.MaxFunc(dueTimes, time.Time.Compare).Sub(now))
		}
		return len(pending) == 0
	})
	return dueByAttempt
}

func TestBuiltInPoliciesFollowTheirRetrySchedules(t *testing.T) {
	const s, m, h = time.Second, time.Minute, time.Hour
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		for policy, delays := range map[string][]time.Duration{
			"standard": {5 * s, 10 * s, 20 * s, 40 * s, 80 * s, 5 * m, 30 * m, 2 * h, 6 * h, 12 * h, 24 * h},
			"quick":    {5 * s, 10 * s, 20 * s, 40 * s},
			"patient":  {m, 5 * m, 30 * m, 2 * h, 6 * h, 12 * h, 24 * h},
		} {
			acme := app.CreateWorkspace(policy)
			receiver := testkit.NewReceiver(t)
			attempts := len(delays) + 1
			arrivals := make(chan time.Time, 2*attempts)
			receiver.Handle(func(w http.ResponseWriter, _ *http.Request, _ testkit.Request) {
				arrivals <- app.Clock.Now()
				w.WriteHeader(http.StatusInternalServerError)
			})
			sub := acme.Subscribe(receiver.URL, M{"policy": policy})
			event := acme.Publish()
			dueTimes := runRetrySchedules(t, app, sub)
			sub.WaitForDelivery(event, "failed").AssertEqual("attempts", attempts).AssertEqual("next_attempt_at", nil)
			sub.Fetch().AssertEqual("data.consecutive_failures", attempts).AssertEqual("data.consecutive_failed_deliveries", 1).
				AssertEqual("data.paused_reason", nil)

			log := sub.WaitForAttempts(attempts)
			previous := <-arrivals
			slices.Reverse(log)
			for i, delay := range delays {
				arrival := <-arrivals
				recorded := parseTimestamp(t, log[i].AssertEqual("attempt", i+1), "created_at")
				if due := dueTimes[i+1]; arrival.Sub(previous) < delay || due.Sub(recorded) > delay+delay/10+2*time.Millisecond {
					t.Errorf("%s: attempt %d came after %v and was due after %v, expected %v plus at most 10%%", policy, i+2,
						arrival.Sub(previous), due.Sub(recorded), delay)
				}
				previous = arrival
			}
			for _, request := range receiver.Requests() {
				testkit.AssertEqual(t, "body of a retry", request.Text, receiver.WaitForRequest(1).Text)
				testkit.AssertEqual(t, "X-Webhook-Event-Id of a retry", request.Header.Get("X-Webhook-Event-Id"), event)
				assertSignatureHeader(t, request, "X-Webhook-Signature", sub.Secret)
			}
		}
	})
}

func TestRetryAfterOnlyIncreasesDelayUpToOneHour(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		const delay = 10 * time.Minute
		app.PutPolicy("once", M{"delays": []string{"10m"}})
		receiver := testkit.NewReceiver(t)
		for i, response := range []struct {
			status        int
			header        string
			expectedDelay time.Duration
		}{
			{429, "2", delay}, {429, "-1", delay}, {503, "soon", delay}, {500, "1800", delay}, {429, "1800", 30 * time.Minute},
			{503, "9223372037", time.Hour}, {503, app.Clock.Now().AddDate(1, 0, 0).Format(http.TimeFormat), time.Hour},
		} {
			receiver.Handle(func(w http.ResponseWriter, _ *http.Request, _ testkit.Request) {
				w.Header().Set("Retry-After", response.header)
				w.WriteHeader(response.status)
			})
			acme := app.CreateWorkspace(fmt.Sprint("acme", i))
			sub := acme.Subscribe(receiver.URL, M{"policy": "once"})
			published := app.Clock.Now()
			event := acme.Publish()
			recorded := parseTimestamp(t, sub.WaitForAttempts(1)[0], "created_at")
			due := parseTimestamp(t, sub.WaitForDelivery(event, "pending"), "next_attempt_at")
			if due.Sub(published) < response.expectedDelay || due.Sub(recorded) > response.expectedDelay+2*time.Millisecond {
				t.Errorf("%d with Retry-After: %s waits %v, expected %v", response.status, response.header, due.Sub(recorded),
					response.expectedDelay)
			}
		}
	})
}

func TestPendingRetryUsesCurrentURLAndIsDeletedWithSubscription(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		app.PutPolicy("hourly", M{"delays": []string{"1h"}})
		acme := app.CreateWorkspace("acme")
		broken := testkit.NewReceiver(t)
		fixed := testkit.NewReceiver(t)
		broken.RespondWith(http.StatusNotFound, "")
		moved := acme.Subscribe(broken.URL, M{"policy": "hourly", "format": "object"})
		deleted := acme.Subscribe(broken.URL, M{"policy": "hourly"})
		event := acme.Publish()
		moved.WaitForAttempts(1)
		deleted.WaitForAttempts(1)

		moved.Update(M{"url": fixed.URL})
		deleted.Delete(deleted.Path).AssertStatus(http.StatusNoContent)
		for _, suffix := range []string{"", "/deliveries", "/events"} {
			deleted.Get(deleted.Path+suffix).AssertError(http.StatusNotFound, "NOT_FOUND")
		}
		app.Clock.Advance(2 * time.Hour)
		moved.WaitForDelivery(event, "succeeded")
		testkit.AssertEqual(t, "attempt's number", fixed.WaitForRequest(1).Header.Get("Recado-Attempt"), "2")

		sqlDB := app.Database.Open(t)
		testkit.WaitUntil(t, "the subscription's rows to be deleted", func() bool {
			return testkit.QueryCount(t, sqlDB,
				`SELECT (SELECT count(*) FROM queue) + (SELECT count(DISTINCT subscription) FROM attempts)`) == 1
		})
		app.Stop()
		testkit.AssertEqual(t, "requests to the broken URL", len(broken.Requests()), 2)
	})
}

func TestBriefOutageDuringBurstCausesNoLossOrPause(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		const burst = 200
		acme := app.CreateWorkspace("acme")
		receiver := testkit.NewReceiver(t)
		sub := acme.Subscribe(receiver.URL)
		receiver.RespondWith(http.StatusNotFound, "")
		acme.PublishMany(burst, nil)
		receiver.WaitForRequests(burst)
		app.Clock.Advance(10 * time.Second)
		receiver.WaitForRequests(burst + 1)

		receiver.RespondWith(http.StatusOK, "")
		runRetrySchedules(t, app, sub)
		testkit.AssertEqual(t, "deliveries that arrived",
			len(sub.Get(sub.Path+"/events?status=succeeded&limit=200").GetList("data")), burst)
		sub.Fetch().AssertEqual("data.paused_at", nil).AssertEqual("data.consecutive_failures", 0).
			AssertEqual("data.failing_since", nil)
	})
}
