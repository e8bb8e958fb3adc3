package client_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/recado-dev/recado/client"
	"github.com/recado-dev/recado/internal/testkit"
	"github.com/recado-dev/recado/rest"
)

type roundTripperFunc func(*http.Request) (*http.Response, error)

func (f roundTripperFunc) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// withTransport sends a client's requests through fn.
func withTransport(fn roundTripperFunc) client.Option {
	return client.WithHTTPClient(&http.Client{Transport: fn})
}

// The OpenAPI document comes from the server's own routes, so this fails if the client lacks a route.
func TestClientCallsEveryRoute(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		routes, uncalled := http.NewServeMux(), map[string]bool{}
		var document struct{ Paths map[string]map[string]any }
		response := app.Get("/openapi.json").AssertStatus(http.StatusOK)
		testkit.AssertNoError(t, json.Unmarshal([]byte(response.Text), &document))
		for path, methods := range document.Paths {
			for method := range methods {
				pattern := strings.ToUpper(method) + " " + path
				if strings.HasPrefix(path, "/admin/v1/") || strings.HasPrefix(path, "/api/v1/") {
					routes.Handle(pattern, http.NotFoundHandler())
					uncalled[pattern] = true
				}
			}
		}
		delete(uncalled, "PUT /api/v1/webhooks/{id}") // an alias of PATCH
		recordRoutes := withTransport(func(r *http.Request) (*http.Response, error) {
			_, pattern := routes.Handler(r)
			delete(uncalled, pattern)
			return http.DefaultTransport.RoundTrip(r)
		})
		admin := must(client.NewAdmin(app.URL+"/", testkit.AdminKey+"\n", recordRoutes))

		key := setUpPlatform(t, admin)
		callCustomerRoutes(t, admin, admin.AsKey("acme|1", key.ID))
		tearDownPlatform(t, admin, key)
		testkit.AssertEqual(t, "routes that the client never called", uncalled, map[string]bool{})
	})
}

func setUpPlatform(t *testing.T, admin *client.Admin) rest.Key {
	ctx, allScopes := t.Context(), &[]string{"*"}
	catalog := rest.CatalogInput{EventTypes: map[string]rest.EventTypeInput{"lead.won": {}}}
	testkit.AssertEqual(t, "a dry run", must(admin.ApplyCatalog(ctx, catalog, true))[0].Action, "create")
	testkit.AssertEqual(t, "changes", len(must(admin.ApplyCatalog(ctx, catalog, false))), 1)
	must(admin.PutEventType(ctx, "lead.won", rest.EventTypeInput{Version: new(2)}))
	testkit.AssertEqual(t, "version", must(admin.EventType(ctx, "lead.won")).Version, 2)
	testkit.AssertEqual(t, "first type", must(client.Collect(admin.EventTypes(ctx)))[0].Name, "lead.won")
	must(admin.PutPolicy(ctx, "once", rest.PolicyInput{Delays: &[]rest.Duration{}, PauseAfterFailedDeliveries: new(1)}))
	testkit.AssertEqual(t, "delays", must(admin.Policy(ctx, "once")).Delays, []rest.Duration{})
	testkit.AssertEqual(t, "policies", len(must(client.Collect(admin.Policies(ctx)))), 4)

	must(admin.PutWorkspace(ctx, "acme|1", rest.WorkspaceInput{Name: rest.Set("Acme"), Plan: rest.Set("pro")}))
	must(admin.PutWorkspace(ctx, "acme|1", rest.WorkspaceInput{Plan: rest.Null[string]()}))
	workspace := must(admin.Workspace(ctx, "acme|1"))
	testkit.AssertEqual(t, "name", *workspace.Name, "Acme")
	testkit.AssertEqual(t, "plan", workspace.Plan, nil)
	workspaces := must(client.Collect(admin.Workspaces(ctx)))
	testkit.AssertEqual(t, "last workspace", workspaces[len(workspaces)-1].ID, "acme|1")
	must(admin.PutMember(ctx, "acme|1", "m@1", rest.MemberInput{Role: new("owner"), Scopes: allScopes}))
	testkit.AssertEqual(t, "role", must(admin.Member(ctx, "acme|1", "m@1")).Role, "owner")
	testkit.AssertEqual(t, "members", len(must(client.Collect(admin.Members(ctx, "acme|1")))), 1)
	testkit.AssertEqual(t, "a link to the panel",
		strings.Contains(must(admin.PortalLink(ctx, "acme|1", "m@1")).URL, "/panel/"), true)

	key := must(admin.CreateKey(ctx, "acme|1", rest.KeyInput{Scopes: allScopes}))
	must(admin.PutKey(ctx, "acme|1", key.ID, rest.KeyInput{Name: rest.Set("Backend")}))
	testkit.AssertEqual(t, "key", *must(admin.Key(ctx, "acme|1", key.ID)).Name, "Backend")
	testkit.AssertEqual(t, "keys", len(must(client.Collect(admin.Keys(ctx, "acme|1")))), 1)
	return key
}

func callCustomerRoutes(t *testing.T, admin *client.Admin, customer *client.Customer) {
	const data = `{"z":1.10,"id":9007199254740993,"u":"a<b>&c` + "\u2028" + `","n":"x\u0000y"}`
	ctx := t.Context()
	receiver := testkit.NewReceiver(t)
	member := admin.AsMember("acme|1", "m@1")
	testkit.AssertEqual(t, "tolerance", must(customer.Catalog(ctx)).Signing.ToleranceSeconds, 300)
	subscription := must(customer.CreateSubscription(ctx,
		rest.SubscriptionInput{URL: &receiver.URL, Events: &[]string{"*"}, IncludeData: new(true)}))
	updated := must(customer.UpdateSubscription(ctx, subscription.ID, rest.SubscriptionInput{Policy: new("once")}))
	testkit.AssertEqual(t, "policy", updated.Policy, "once")
	testkit.AssertEqual(t, "owner", must(member.Claim(ctx, subscription.ID)).OwnerID, "m@1")
	rotated := must(customer.RotateSecret(ctx, subscription.ID, rest.RotateInput{}))
	testkit.AssertEqual(t, "secret changed", rotated.Secret != subscription.Secret, true)
	testkit.AssertEqual(t, "rotation", must(customer.EndRotation(ctx, subscription.ID)).RotationEndsAt, nil)

	receiver.RespondWith(http.StatusInternalServerError, "")
	event := rest.EventInput{
		WorkspaceID: "acme|1", Type: "lead.won", Data: json.RawMessage(data), Resource: &rest.ResourceInput{ID: "l1"},
	}
	receipt := must(admin.Publish(ctx, event))
	testkit.AssertEqual(t, "data is unchanged", strings.HasSuffix(receiver.WaitForRequest(1).Text, data+"}"), true)
	var notifications []rest.Notification
	testkit.WaitUntil(t, "the pause notification", func() bool {
		notifications = must(client.Collect(member.Notifications(ctx)))
		return len(notifications) > 0
	})
	testkit.AssertEqual(t, "read", must(member.ReadNotification(ctx, notifications[0].ID)).ReadAt != nil, true)
	testkit.AssertEqual(t, "paused", *must(customer.Subscription(ctx, subscription.ID)).PausedReason,
		"consecutive_failures")
	testkit.AssertEqual(t, "outcome", must(customer.Explain(ctx, subscription.ID, receipt.ID)).Outcome, "failed")

	must(admin.PublishBatch(ctx, []rest.EventInput{event, event, event}))
	skipped := must(client.Collect(customer.Deliveries(ctx, subscription.ID,
		client.HistoryQuery{Status: "skipped", PageSize: 2})))
	testkit.AssertEqual(t, "skipped, over two pages", len(skipped), 3)
	receiver.RespondWith(http.StatusOK, "")
	must(customer.Resume(ctx, subscription.ID))
	failedAttempt := must(client.Collect(customer.Attempts(ctx, subscription.ID,
		client.HistoryQuery{EventID: receipt.ID, Since: receipt.CreatedAt.Add(-time.Hour)})))[0]
	testkit.AssertEqual(t, "redelivered", must(customer.Redeliver(ctx, subscription.ID, failedAttempt.ID)).EventID,
		receipt.ID)
	recovered := must(customer.Recover(ctx, subscription.ID,
		rest.RecoverInput{Since: &receipt.CreatedAt, Statuses: []string{"skipped"}}))
	testkit.AssertEqual(t, "recovered", recovered.Queued, 3)
	receiver.WaitForRequests(5)
	testEvent := must(customer.Test(ctx, subscription.ID))
	receiver.WaitForRequest(6).AssertEqual("id", testEvent.EventID)

	testkit.AssertEqual(t, "erased", must(admin.Erase(ctx, "acme|1", rest.ResourceRef{Type: "lead", ID: "l1"})).Events, 4)
	feed, nextCursor, err := customer.Feed(ctx, client.FeedQuery{Events: []string{"lead.*"}, IncludeData: true}, 0)
	testkit.AssertNoError(t, err)
	testkit.AssertEqual(t, "feed length", len(feed), 4)
	testkit.AssertEqual(t, "data_omitted", feed[0].DataOmitted, "erased")
	testkit.AssertEqual(t, "first cursor", feed[0].Cursor, "")
	testkit.AssertEqual(t, "last cursor", feed[3].Cursor, nextCursor)
	testkit.AssertEqual(t, "last action", must(client.Collect(customer.Audit(ctx)))[0].Action, "webhooks.test")
	testkit.AssertNoError(t, customer.DeleteSubscription(ctx, subscription.ID))
	testkit.AssertEqual(t, "subscriptions", len(must(customer.Subscriptions(ctx))), 0)
}

func tearDownPlatform(t *testing.T, admin *client.Admin, key rest.Key) {
	ctx := t.Context()
	adminKey := must(admin.CreateAdminKey(ctx, rest.AdminKeyInput{PublishOnly: true}))
	testkit.AssertEqual(t, "publish only", must(admin.AdminKey(ctx, adminKey.ID)).PublishOnly, true)
	testkit.AssertEqual(t, "admin keys", len(must(client.Collect(admin.AdminKeys(ctx)))), 1)
	testkit.AssertEqual(t, "a path as an id", fmt.Sprint(admin.DeleteMember(ctx, "acme|1", "..")), `".." is not an id`)
	testkit.AssertNoError(t, errors.Join(
		admin.DeleteAdminKey(ctx, adminKey.ID),
		admin.DeleteKey(ctx, "acme|1", key.ID),
		admin.DeleteMember(ctx, "acme|1", "m@1"),
		admin.DeletePolicy(ctx, "once"),
		admin.DeleteEventType(ctx, "lead.won"),
		admin.DeleteWorkspace(ctx, "acme|1"),
	))
	testkit.AssertEqual(t, "is not found", errors.Is(admin.DeleteWorkspace(ctx, "acme|1"), client.ErrNotFound), true)
}
