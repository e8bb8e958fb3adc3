package openapi_test

import (
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/recado-dev/recado/internal/testkit"
)

// fixture is a workspace with one of each resource that a path parameter can identify.
type fixture struct {
	app      *testkit.App
	customer testkit.Workspace
	receiver *testkit.Receiver
	ids      map[string]string // keyed by the path segment that precedes the parameter
}

func newFixture(t *testing.T, app *testkit.App, workspace string) fixture {
	t.Helper()
	f := fixture{app: app, receiver: testkit.NewReceiver(t)}
	app.PutEventType("spare.type")
	app.PutPolicy("spare", M{})
	withKey := app.CreateWorkspace(workspace)
	f.customer = withKey.WithMember("owner", M{"role": "owner", "scopes": []string{"*"}})

	gone := testkit.NewReceiver(t)
	gone.RespondWith(http.StatusGone, "gone") // a 410 pauses the subscription, which creates a notification
	f.customer.Subscribe(gone.URL)
	sub := f.customer.Subscribe(f.receiver.URL)
	event := f.customer.Publish(M{"resource": M{"id": "c_1"}})
	attempt := sub.WaitForAttempts(1)[0]
	var notifications *testkit.Response
	testkit.WaitUntil(t, "a notification", func() bool {
		notifications = f.customer.Get("/api/v1/notifications").AssertStatus(http.StatusOK)
		return notifications.Has("data.0")
	})
	f.ids = map[string]string{
		"event-types": "spare.type", "policies": "spare", "workspaces": workspace, "members": "owner", "keys": withKey.KeyID,
		"admin-keys": app.Post("/admin/v1/admin-keys", M{}).AssertStatus(http.StatusCreated).GetString("data.id"),
		"webhooks":   sub.ID, "deliveries": strconv.Itoa(attempt.GetInt("id")), "explain": event,
		"notifications":     strconv.Itoa(notifications.GetInt("data.0.id")),
		"webhook-endpoints": sub.ID,
		"webhook-deliveries": f.customer.Get("/v1/webhook-deliveries?endpointId=" + sub.ID).AssertStatus(http.StatusOK).
			GetString("data.0.id"),
	}
	return f
}

var pathParameterPattern = regexp.MustCompile(`[^/]+/\{\w+\}`)

func (f fixture) buildPath(op operation) string {
	return pathParameterPattern.ReplaceAllStringFunc(op.path, func(part string) string {
		collection, _, _ := strings.Cut(part, "/")
		return collection + "/" + f.ids[collection]
	})
}

func (f fixture) selectClient(op operation) testkit.Client {
	if len(op.Security) > 0 && op.Security[0]["workspaceKey"] != nil {
		return f.customer.Client
	}
	return f.app.Client
}

// buildExampleBody returns the operation's example body, pointed at the fixture's receiver.
func (f fixture) buildExampleBody(op operation) string {
	return strings.ReplaceAll(string(op.RequestBody.Content[jsonMediaType].Example), "https://example.com", f.receiver.URL)
}

func TestExampleRequestsGetDocumentedResponses(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		d, shared := readDocument(t, app), newFixture(t, app, "acme")
		sendExample := func(f fixture, op operation) {
			actual := f.selectClient(op).Do(op.method, f.buildPath(op), f.buildExampleBody(op))
			d.assertDocumented(op, actual)
			if actual.Status >= http.StatusBadRequest {
				t.Errorf("%s: %d %s", op.OperationID, actual.Status, actual.Text)
			}
		}
		for _, op := range d.listOperations() {
			if op.method != http.MethodDelete {
				sendExample(shared, op)
			}
		}
		for _, op := range d.listOperations() {
			if op.method == http.MethodDelete {
				sendExample(newFixture(t, app, op.OperationID), op)
			}
		}
	})
}

func TestErrorResponsesAreDocumented(t *testing.T) {
	app := testkit.StartApp(t, testkit.NewSQLiteDatabase(t))
	d, f := readDocument(t, app), newFixture(t, app, "acme")
	publisher := app.WithToken(app.Post("/admin/v1/admin-keys", M{"publish_only": true}).
		AssertStatus(http.StatusCreated).GetString("data.token"))
	unknown := f
	unknown.ids = map[string]string{}
	for collection := range f.ids {
		unknown.ids[collection] = "999999"
	}
	for _, op := range d.listOperations() {
		client, path, body := f.selectClient(op), f.buildPath(op), f.buildExampleBody(op)
		if len(op.Security) == 0 || op.path == "/metrics" {
			d.assertDocumented(op, client.WithToken("").Do(op.method, path, body))
			continue
		}
		d.assertDocumented(op, client.WithToken("").Do(op.method, path, body).
			AssertError(http.StatusUnauthorized, "UNAUTHORIZED"))
		d.assertDocumented(op, client.Do(op.method, path+"?mistyped=1", body).
			AssertError(http.StatusBadRequest, "VALIDATION_ERROR"))
		d.assertDocumented(op, publisher.Do(op.method, path, body))
		if strings.Contains(op.path, "{") && op.method != http.MethodPut { // a PUT would create it
			d.assertDocumented(op, client.Do(op.method, unknown.buildPath(op), body).
				AssertError(http.StatusNotFound, "NOT_FOUND"))
		}
		if body != "" {
			d.assertDocumented(op, client.Do(op.method, path, `{"mistyped":1}`).
				AssertError(http.StatusBadRequest, "VALIDATION_ERROR"))
		}
		if op.method == http.MethodPost && client.Header.Get("Recado-Actor") != "" {
			idempotentClient := client.WithHeader("Idempotency-Key", op.OperationID)
			d.assertDocumented(op, idempotentClient.Do(op.method, path, body))
			d.assertDocumented(op, idempotentClient.Do(op.method, path, `{"other":1}`).
				AssertError(http.StatusConflict, "IDEMPOTENCY_KEY_CONFLICT"))
		}
	}
}

func TestDeliveriesMatchDocumentedWebhooks(t *testing.T) {
	app := testkit.StartApp(t, testkit.NewSQLiteDatabase(t), "--brand=Acme Pay")
	d, acme := readDocument(t, app), app.CreateWorkspace("acme")
	app.PutEventType("contact.created", M{"changes": []string{"stage"}})
	testkit.AssertEqual(t, "formats", len(d.Webhooks), 2)
	receivers := map[string]*testkit.Receiver{}
	for format := range d.Webhooks {
		receivers[format] = testkit.NewReceiver(t)
		acme.Subscribe(receivers[format].URL, M{"format": format})
		acme.Subscribe(receivers[format].URL, M{"format": format, "include_data": false})
	}
	acme.Publish()
	acme.Publish(M{
		"resource": M{"id": "c_1", "url": "https://example.com/c_1"}, "changes": M{"stage": M{"from": nil, "to": "won"}},
		"author": M{"kind": "member", "id": "m_1", "name": "Example Owner", "via": M{"kind": "connected_app"}},
	})
	for format, receiver := range receivers {
		op := d.Webhooks[format]["post"]
		for _, request := range receiver.WaitForRequests(4) {
			d.assertMatchesSchema(format, op.RequestBody.Content, request.Text)
			for _, header := range op.Parameters {
				if request.Header.Get(header.Name) == "" {
					t.Errorf("%s: no %s header", format, header.Name)
				}
				request.Header.Del(header.Name)
			}
			for name := range request.Header {
				if !slices.Contains([]string{"Accept", "Content-Length", "Content-Type", "User-Agent"}, name) {
					t.Errorf("%s: the header %s is not documented", format, name)
				}
			}
		}
	}
}
