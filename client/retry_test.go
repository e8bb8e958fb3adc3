package client_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/recado-dev/recado/client"
	"github.com/recado-dev/recado/internal/testkit"
	"github.com/recado-dev/recado/rest"
)

// dropAlternateResponses sends each request to the server, and drops the first response of every two.
func dropAlternateResponses() client.Option {
	shouldDrop := false
	return withTransport(func(r *http.Request) (*http.Response, error) {
		response, err := http.DefaultTransport.RoundTrip(r)
		shouldDrop = !shouldDrop
		if shouldDrop && err == nil {
			response.Body.Close()
			return nil, io.ErrUnexpectedEOF
		}
		return response, err
	})
}

func TestRetryAfterLostResponseIsIdempotent(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		ctx, acme := t.Context(), app.CreateWorkspace("acme")
		admin := must(client.NewAdmin(app.URL, testkit.AdminKey, dropAlternateResponses()))
		event := rest.EventInput{WorkspaceID: "acme", Type: "contact.created"}
		batch := []rest.EventInput{event, event}
		must(admin.Publish(ctx, event))
		must(admin.PublishBatch(ctx, batch))
		testkit.AssertEqual(t, "events", len(acme.Get("/api/v1/events").GetList("data")), 3)
		testkit.AssertEqual(t, "ID of the caller's event", batch[0].ID, "")

		customer := admin.AsKey("acme", acme.KeyID)
		subscription := must(customer.CreateSubscription(ctx,
			rest.SubscriptionInput{URL: &testkit.NewReceiver(t).URL, Events: &[]string{"*"}}))
		testkit.AssertEqual(t, "secret length", len(subscription.Secret), 70)
		testkit.AssertEqual(t, "subscriptions", len(acme.Get("/api/v1/webhooks").GetList("data")), 1)
		testkit.AssertNoError(t, customer.DeleteSubscription(ctx, subscription.ID))

		key := must(admin.CreateKey(ctx, "acme", rest.KeyInput{Scopes: &[]string{"*"}}))
		app.WithToken(key.Token).Get("/api/v1/webhooks").AssertStatus(http.StatusOK)
		testkit.AssertEqual(t, "keys", len(app.Get(acme.AdminPath+"/keys").GetList("data")), 2)
	})
}

// failAfterCommit sends each request to the server, and replaces the first response of every two with the 503 of a
// commit whose outcome is unknown.
func failAfterCommit() client.Option {
	const body = `{"error":{"code":"UNAVAILABLE","message":"The database is unavailable","requestId":"r1"}}`
	shouldFail := false
	return withTransport(func(r *http.Request) (*http.Response, error) {
		response, err := http.DefaultTransport.RoundTrip(r)
		shouldFail = !shouldFail
		if shouldFail && err == nil {
			response.Body.Close()
			response.StatusCode, response.Body = http.StatusServiceUnavailable, io.NopCloser(strings.NewReader(body))
		}
		return response, err
	})
}

func TestRetryAfterCommitted503CreatesOneKeyAndReportsDeletion(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		ctx, acme := t.Context(), app.CreateWorkspace("acme")
		admin := must(client.NewAdmin(app.URL, testkit.AdminKey, failAfterCommit()))

		key := must(admin.CreateKey(ctx, "acme", rest.KeyInput{Scopes: &[]string{"*"}}))
		testkit.AssertEqual(t, "keys", len(app.Get(acme.AdminPath+"/keys").GetList("data")), 2)
		adminKey := must(admin.CreateAdminKey(ctx, rest.AdminKeyInput{}))
		app.WithToken(adminKey.Token).Get("/admin/v1/admin-keys").AssertStatus(http.StatusOK).
			AssertEqual("data.0.id", adminKey.ID).AssertAbsent("data.1")

		testkit.AssertNoError(t, admin.DeleteKey(ctx, "acme", key.ID))
		app.WithToken(key.Token).Get("/api/v1/webhooks").AssertStatus(http.StatusUnauthorized)
	})
}

func TestRetryDecisionAndDelayDependOnResponse(t *testing.T) {
	t.Parallel()
	const rateLimitedBody = `{"error":{"code":"RATE_LIMITED","message":"Slow down","requestId":"r1"}}`
	inOneHour := time.Now().Add(time.Hour).UTC().Format(http.TimeFormat)
	for name, test := range map[string]struct {
		status        int
		header, value string
		body          string
		message       string
		minDelay      time.Duration // 0: no retry
	}{
		"seconds":       {429, "Retry-After", "7", rateLimitedBody, "Slow down", 7 * time.Second},
		"distant date":  {429, "Retry-After", inOneHour, rateLimitedBody, "Slow down", 0},
		"invalid value": {429, "Retry-After", "-1", rateLimitedBody, "Slow down", 100 * time.Millisecond},
		"proxy error":   {502, "Server", "proxy", "<html>", "502 Bad Gateway", 100 * time.Millisecond},
		"redirect":      {301, "Location", "https://127.0.0.1:1/x", "", "redirects to https://127.0.0.1:1", 0},
		"other server":  {200, "Server", "web", "{}", "not a Recado API response", 0},
	} {
		server := testkit.NewReceiver(t)
		server.Handle(func(w http.ResponseWriter, _ *http.Request, _ testkit.Request) {
			w.Header().Set(test.header, test.value)
			w.WriteHeader(test.status)
			_, _ = io.WriteString(w, test.body)
		})
		ctx, cancel := context.WithCancel(t.Context())
		var retryDelay time.Duration
		admin := must(client.NewAdmin(server.URL, "key", client.WithRetryHook(func(_ error, delay time.Duration) {
			retryDelay = delay
			cancel()
		})))
		_, err := admin.Publish(ctx, rest.EventInput{})
		cancel()
		if err == nil || !strings.Contains(err.Error(), test.message) ||
			retryDelay < test.minDelay || (retryDelay == 0) != (test.minDelay == 0) {
			t.Errorf("%s: %v, retry delay %s", name, err, retryDelay)
		}
	}
}

func TestRetriesStopAtLimit(t *testing.T) {
	t.Parallel()
	server := testkit.NewReceiver(t)
	server.RespondWith(http.StatusServiceUnavailable, "")
	_, err := must(client.NewAdmin(server.URL, "key", client.WithRetries(2))).Workspace(t.Context(), "acme")
	testkit.AssertEqual(t, "is temporary", client.Temporary(err), true)
	testkit.AssertEqual(t, "request count", len(server.Requests()), 3)
}

func TestFollowMissesNothingAcrossLostResponses(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		acme := app.CreateWorkspace("acme")
		acme.Publish()
		cursor := must(must(client.NewAdmin(app.URL, testkit.AdminKey)).AsKey("acme", acme.KeyID).FeedEnd(t.Context()))
		ids := acme.PublishMany(450, nil)

		admin := must(client.NewAdmin(app.URL, testkit.AdminKey, client.WithRetries(0), dropAlternateResponses()))
		customer := admin.AsKey("acme", acme.KeyID)
		receivedCount := 0
		for event, err := range customer.Follow(t.Context(), client.FeedQuery{Cursor: cursor}) {
			if err != nil {
				testkit.AssertEqual(t, "event count", receivedCount, len(ids))
				testkit.AssertEqual(t, "is unauthorized", errors.Is(err, client.ErrUnauthorized), true)
				continue
			}
			testkit.AssertEqual(t, "event", event.ID, ids[receivedCount])
			receivedCount++
			if receivedCount == len(ids) {
				app.Delete(acme.AdminPath + "/keys/" + acme.KeyID).AssertStatus(http.StatusNoContent)
			}
		}
	})
}
