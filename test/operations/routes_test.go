package operations_test

import (
	"crypto/rand"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/recado-dev/recado/internal/testkit"
)

// route is an operation of the OpenAPI document, so a new route is tested automatically.
type route struct {
	method, path    string
	isCustomerRoute bool
	scope           string
}

func (r route) String() string { return r.method + " " + r.path }

// publicRoutes need no key. The list is not read from the document, so that a route cannot exempt itself.
var publicRoutes = []string{"GET /healthz", "GET /readyz"}

func listRoutes(t *testing.T, app *testkit.App) (routes []route) {
	paths, _ := app.Get("/openapi.json").AssertStatus(http.StatusOK).Get("paths").(M)
	for path, item := range paths {
		operations, _ := item.(M)
		for method := range operations {
			r := route{method: strings.ToUpper(method), path: path}
			r.isCustomerRoute = strings.HasPrefix(path, "/api/") || strings.HasPrefix(path, "/v1/")
			switch {
			case strings.HasPrefix(path, "/api/v1/events"):
				r.scope = "events:read"
			case strings.HasPrefix(path, "/api/v1/audit"):
				r.scope = "audit:read"
			case r.method == http.MethodGet:
				r.scope = "webhooks:read"
			default:
				r.scope = "webhooks:write"
			}
			if !slices.Contains(publicRoutes, r.String()) {
				routes = append(routes, r)
			}
		}
	}
	if len(routes) < 60 {
		t.Fatalf("the document has only %d routes", len(routes))
	}
	return routes
}

// customer is a workspace with one resource of each type that has an id.
type customer struct {
	testkit.Workspace
	sub testkit.Subscription
	ids map[string]string // by a path's parameter, with the segment before it
}

func newCustomer(t *testing.T, app *testkit.App, gone *testkit.Receiver) customer {
	c := customer{Workspace: app.CreateWorkspace(rand.Text())}
	member := rand.Text()
	c.WithMember(member, M{"role": "owner", "scopes": []string{"*"}})
	c.sub = c.Subscribe(gone.URL)
	event := c.Publish()
	row := strconv.Itoa(c.sub.WaitForAttempts(1)[0].GetInt("id"))
	var notifications *testkit.Response
	testkit.WaitUntil(t, "a notification", func() bool {
		notifications = c.Get("/api/v1/notifications")
		return notifications.Has("data.0")
	})
	c.ids = map[string]string{
		"workspaces/{ws}": c.ID, "members/{id}": member, "keys/{id}": c.KeyID,
		"webhooks/{id}": c.sub.ID, "webhook-endpoints/{id}": c.sub.ID,
		"deliveries/{row}": row, "explain/{event_id}": event,
		"webhook-deliveries/{id}": c.Get("/v1/webhook-deliveries").GetString("data.0.id"),
		"notifications/{id}":      strconv.Itoa(notifications.GetInt("data.0.id")),
		// These belong to no workspace.
		"event-types/{name}": "contact.created", "policies/{name}": "standard", "admin-keys/{id}": "any",
	}
	return c
}

var pathParameterPattern = regexp.MustCompile(`[a-z-]+/\{\w+\}`)

// call fills the route's last path parameter with an id of last, and the preceding ones with ids of before.
func (r route) call(t *testing.T, client testkit.Client, before, last customer) *testkit.Response {
	t.Helper()
	remaining := strings.Count(r.path, "{")
	path := pathParameterPattern.ReplaceAllStringFunc(r.path, func(match string) string {
		owner := before
		remaining--
		if remaining == 0 {
			owner = last
		}
		if owner.ids[match] == "" {
			t.Fatalf("%s: newCustomer has no id for %s", r, match)
		}
		return match[:strings.IndexByte(match, '{')] + owner.ids[match]
	})
	var body any
	if strings.HasSuffix(path, "/recover") {
		body = M{"since": "2020-01-01T00:00:00Z"}
	}
	return client.Do(r.method, path, body)
}

func newGoneReceiver(t *testing.T) *testkit.Receiver {
	receiver := testkit.NewReceiver(t)
	receiver.RespondWith(http.StatusGone, "")
	return receiver
}

func TestRoutesRequireKeyAndScope(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		c := newCustomer(t, app, newGoneReceiver(t))
		publisher := app.WithToken(app.Post("/admin/v1/admin-keys", M{"publish_only": true}).GetString("data.token"))
		revoked := c.WithKey(M{"scopes": []string{"*"}})
		app.Delete(c.AdminPath + "/keys/" + revoked.KeyID).AssertStatus(http.StatusNoContent)
		inactive := c.WithMember("inactive", M{"scopes": []string{"*"}, "active": false})
		clientsWithoutScope := map[string]testkit.Client{}
		for scope, others := range map[string][]string{
			"webhooks:read":  {"events:read", "audit:read", "contact:read"},
			"webhooks:write": {"events:read", "audit:read", "contact:read", "webhooks:read"},
			"events:read":    {"audit:read", "contact:read", "webhooks:write"},
			"audit:read":     {"events:read", "contact:read", "webhooks:write"},
		} {
			clientsWithoutScope[scope] = c.WithKey(M{"scopes": others}).Client
		}

		for _, r := range listRoutes(t, app) {
			for _, unauthenticated := range []testkit.Client{
				app.WithHeader("Authorization", ""), app.WithToken("rk_live_unknown"), revoked.Client,
			} {
				r.call(t, unauthenticated, c, c).AssertError(http.StatusUnauthorized, "UNAUTHORIZED")
			}
			if r.isCustomerRoute {
				r.call(t, app.Client, c, c).AssertError(http.StatusUnauthorized, "UNAUTHORIZED")
				r.call(t, inactive.Client, c, c).AssertError(http.StatusUnauthorized, "UNAUTHORIZED")
				r.call(t, clientsWithoutScope[r.scope], c, c).AssertError(http.StatusForbidden, "FORBIDDEN").
					AssertContains("error.message", r.scope)
				actingPublisher := publisher.WithHeader("Recado-Workspace", c.ID).
					WithHeader("Recado-Actor", "api_key:"+c.KeyID)
				r.call(t, actingPublisher, c, c).AssertError(http.StatusForbidden, "FORBIDDEN")
				continue
			}
			r.call(t, c.Client, c, c).AssertError(http.StatusUnauthorized, "UNAUTHORIZED")
			if !strings.HasPrefix(r.path, "/admin/v1/events") {
				r.call(t, publisher, c, c).AssertError(http.StatusForbidden, "FORBIDDEN")
			}
		}
	})
}

func TestRoutesIsolateWorkspaces(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		gone := newGoneReceiver(t)
		own, other := newCustomer(t, app, gone), newCustomer(t, app, gone)
		readState := func() (text string) {
			for _, path := range []string{other.sub.Path, other.sub.Path + "/events", "/api/v1/audit", "/api/v1/notifications"} {
				text += other.Get(path).AssertStatus(http.StatusOK).Text
			}
			return text + app.Get(other.AdminPath+"/members").Text + app.Get(other.AdminPath+"/keys").Text
		}
		before := readState()

		var tried []route
		for _, r := range listRoutes(t, app) {
			switch parameters := strings.Count(r.path, "{"); {
			case r.isCustomerRoute && parameters == 0:
				response := r.call(t, own.Client, own, own)
				for _, secret := range []string{other.ID, other.sub.ID, other.ids["explain/{event_id}"]} {
					if strings.Contains(response.Text, secret) {
						t.Errorf("%s discloses another workspace: %s", r, response.Text)
					}
				}
			case r.isCustomerRoute:
				r.call(t, own.Client, other, other).AssertError(http.StatusNotFound, "NOT_FOUND")
				r.call(t, own.Client, own, other).AssertError(http.StatusNotFound, "NOT_FOUND")
				tried = append(tried, r)
			case parameters > 1 && r.method == http.MethodPut: // PUT creates the resource, so use a new workspace
				spare := customer{ids: map[string]string{"workspaces/{ws}": app.CreateWorkspace(rand.Text()).ID}}
				r.call(t, app.Client, spare, other)
			case parameters > 1:
				r.call(t, app.Client, own, other).AssertError(http.StatusNotFound, "NOT_FOUND")
				tried = append(tried, r)
			}
		}
		testkit.AssertEqual(t, "the other workspace", readState(), before)

		// A 404 proves nothing unless the same ids work for their owner.
		for _, r := range tried {
			c := other
			if r.method == http.MethodDelete {
				c = newCustomer(t, app, gone)
			}
			client := c.Client
			if !r.isCustomerRoute {
				client = app.Client
			}
			response := r.call(t, client, c, c)
			if response.Status >= http.StatusBadRequest && response.Status != http.StatusConflict {
				t.Errorf("%s fails for the owner too: %s", r, response.Text)
			}
		}
	})
}
