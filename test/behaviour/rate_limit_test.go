package behaviour_test

import (
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/recado-dev/recado/internal/testkit"
)

// assertMinDuration checks only a lower bound, so that it cannot fail on a slow machine.
func assertMinDuration(t *testing.T, description string, elapsed, minimum time.Duration) {
	t.Helper()
	if elapsed < minimum {
		t.Fatalf("%s took %v, expected at least %v", description, elapsed, minimum)
	}
}

func TestRateLimitAppliesAcrossNodes(t *testing.T) {
	runOnTwoNodes(t, func(t *testing.T, app, other *testkit.App) {
		const count, rate = 30, 40
		acme := app.CreateWorkspace("acme")
		limited := testkit.NewReceiver(t)
		unlimited := testkit.NewReceiver(t)
		sub := acme.Subscribe(limited.URL, M{"rate_limit": rate})
		acme.Subscribe(unlimited.URL)
		startedAt := time.Now()
		acme.PublishMany(count/2, nil)
		acme.OnNode(other.Platform).PublishMany(count/2, nil)
		for i, request := range limited.WaitForRequests(count) {
			assertMinDuration(t, fmt.Sprint("request ", i), request.ReceivedAt.Sub(startedAt),
				time.Duration(i)*time.Second/rate-10*time.Millisecond)
		}
		for _, row := range sub.WaitForAttempts(count) {
			row.AssertEqual("attempt", 1)
		}
		unlimited.WaitForRequests(count)
	})
}

func TestRateLimitDelayUsesNoAttemptAndEndsWhenLimitIsRemoved(t *testing.T) {
	runOnTwoNodes(t, func(t *testing.T, app, other *testkit.App) {
		acme := app.CreateWorkspace("acme")
		receiver := testkit.NewReceiver(t)
		unlimited := testkit.NewReceiver(t)
		sub := acme.Subscribe(receiver.URL, M{"rate_limit": 0.001})
		acme.Subscribe(unlimited.URL)
		ids := acme.OnNode(other.Platform).PublishMany(50, nil)
		unlimited.WaitForRequests(50)
		sub.WaitForAttempts(1)
		app.Clock.Advance(3000 * time.Second) // idle time accumulates no burst
		sub.WaitForAttempts(2)
		sub.WaitForDelivery(ids[2], "pending").AssertEqual("attempts", 0)

		// Recovering pending deliveries must not send them twice.
		sub.Post(sub.Path+"/recover", M{"since": distantPast}).AssertStatus(http.StatusAccepted).
			AssertEqual("data.queued", 48)
		app.Clock.Advance(1000 * time.Second)
		sub.WaitForDelivery(ids[2], "succeeded")
		sub.Update(M{"rate_limit": nil}).AssertEqual("data.rate_limit", nil)
		waitForEmptyQueue(sub)
		testkit.AssertEqual(t, "requests", len(receiver.Requests()), 50)

		for field, value := range map[string]any{"rate_limit": 0, "max_concurrency": 0} {
			sub.Patch(sub.Path, M{field: value}).AssertInvalidField(field)
		}
	})
}

func TestMaxConcurrencyIsReachedAndNeverExceeded(t *testing.T) {
	runOnTwoNodes(t, func(t *testing.T, app, other *testkit.App) {
		const count, limit = 60, 3
		acme := app.CreateWorkspace("acme")
		receiver := testkit.NewReceiver(t)
		var inFlight, overLimitCount atomic.Int32
		release := make(chan struct{})
		receiver.Handle(func(_ http.ResponseWriter, incoming *http.Request, _ testkit.Request) {
			if inFlight.Add(1) > limit {
				overLimitCount.Add(1)
			}
			defer inFlight.Add(-1)
			select {
			case <-release:
			case <-incoming.Context().Done():
			}
		})
		app.PutPolicy("patient", M{"timeout": "30s"})
		sub := acme.Subscribe(receiver.URL, M{"max_concurrency": limit, "policy": "patient"})
		acme.PublishMany(count/2, nil)
		acme.OnNode(other.Platform).PublishMany(count/2-1, nil)
		sub.Post(sub.Path+"/test", nil).AssertStatus(http.StatusAccepted)
		for responseCount := range count {
			receiver.WaitForRequests(min(responseCount+limit, count))
			release <- struct{}{}
		}
		sub.WaitForAttempts(count)
		testkit.AssertEqual(t, "requests above max_concurrency", overLimitCount.Load(), 0)
	})
}

func TestSubscriptionIsThrottledOnlyWhileReceiverIsOverloaded(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		const count = 200 // at the lowest send rate these would take longer than WaitTimeout
		acme := app.CreateWorkspace("acme")
		app.PutPolicy("slow", M{"delays": []string{"1h"}})
		receivers := map[int]*testkit.Receiver{}
		for _, status := range []int{
			http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout,
		} {
			receivers[status] = testkit.NewReceiver(t)
			receivers[status].RespondWith(status, "")
			acme.Subscribe(receivers[status].URL, M{"policy": "slow", "max_concurrency": 1})
		}
		startedAt := time.Now()
		acme.PublishMany(count, nil)
		for status, receiver := range receivers {
			// The interval between requests doubles, starting at 5 ms.
			assertMinDuration(t, fmt.Sprint("nine responses with status ", status),
				receiver.WaitForRequest(9).ReceivedAt.Sub(startedAt),
				time.Second)
		}
		for _, receiver := range receivers {
			receiver.RespondWith(http.StatusOK, "")
		}
		for _, receiver := range receivers {
			receiver.WaitForRequests(count)
		}
	})
}
