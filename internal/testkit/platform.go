package testkit

import (
	"fmt"
	"maps"
	"net/http"
	"reflect"
	"testing"
)

// Platform is a client with the admin key, and has helpers that create common fixtures.
type Platform struct {
	Client
}

// NewPlatform returns an admin client for the server at url.
func NewPlatform(t testing.TB, url string) Platform {
	transport := &http.Transport{MaxIdleConnsPerHost: 100}
	t.Cleanup(transport.CloseIdleConnections)
	client := &http.Client{
		Transport: transport, Timeout: WaitTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	return Platform{Client{T: t, URL: url, Header: http.Header{"Authorization": {"Bearer " + AdminKey}}, http: client}}
}

// mergeFields copies the fields of each override into base, and returns base.
func mergeFields(base M, overrides []M) M {
	for _, override := range overrides {
		maps.Copy(base, override)
	}
	return base
}

// PutEventType creates or updates an event type.
func (p Platform) PutEventType(name string, fields ...M) {
	p.T.Helper()
	p.Put("/admin/v1/event-types/"+name, mergeFields(M{}, fields)).AssertStatus(http.StatusOK)
}

// PutPolicy creates or updates a retry policy. jitter defaults to 0.
func (p Platform) PutPolicy(name string, fields M) {
	p.T.Helper()
	p.Put("/admin/v1/policies/"+name, mergeFields(M{"jitter": 0}, []M{fields})).AssertStatus(http.StatusOK)
}

// WaitForReadiness waits until /readyz responds with status.
func (p Platform) WaitForReadiness(status int) {
	p.T.Helper()
	WaitUntil(p.T, "/readyz to respond with "+http.StatusText(status), func() bool {
		return p.Get("/readyz").Status == status
	})
}

// Workspace is a workspace created by a test. By default its Client has an API key with every scope.
type Workspace struct {
	Client
	ID        string
	KeyID     string
	Admin     Client
	AdminPath string // under /admin/v1
}

// CreateWorkspace creates a workspace with a key, and makes sure that the type contact.created exists.
func (p Platform) CreateWorkspace(id string, fields ...M) Workspace {
	p.T.Helper()
	w := Workspace{ID: id, Admin: p.Client, AdminPath: "/admin/v1/workspaces/" + id}
	p.PutEventType("contact.created")
	p.Put(w.AdminPath, mergeFields(M{}, fields)).AssertStatus(http.StatusOK)
	return w.WithKey(M{"scopes": []string{"*"}})
}

// WithKey creates an API key, and returns a copy of the workspace whose Client uses it.
func (w Workspace) WithKey(fields M) Workspace {
	w.Admin.T.Helper()
	key := w.Admin.Post(w.AdminPath+"/keys", fields).AssertStatus(http.StatusCreated)
	w.Client = w.Admin.WithToken(key.GetString("data.token"))
	w.KeyID = key.GetString("data.id")
	return w
}

// WithMember creates or updates a member, and returns a copy of the workspace whose Client acts as that member.
func (w Workspace) WithMember(id string, fields M) Workspace {
	w.Admin.T.Helper()
	w.Admin.Put(w.AdminPath+"/members/"+id, fields).AssertStatus(http.StatusOK)
	w.Client = w.Admin.WithHeader("Recado-Workspace", w.ID).WithHeader("Recado-Actor", "member:"+id)
	w.KeyID = ""
	return w
}

// CreatePortalLink returns a new link that signs a member in to the panel.
func (w Workspace) CreatePortalLink(member string) string {
	w.Admin.T.Helper()
	return w.Admin.Post(w.AdminPath+"/members/"+member+"/portal-link", nil).AssertStatus(http.StatusCreated).
		GetString("data.url")
}

// OnNode returns a copy of the workspace whose clients send to node.
func (w Workspace) OnNode(node Platform) Workspace {
	w.URL, w.Admin = node.URL, node.Client
	return w
}

// BuildEvent returns the request body of a contact.created event, overridden by fields.
func (w Workspace) BuildEvent(fields ...M) M {
	return mergeFields(M{"workspace_id": w.ID, "type": "contact.created", "data": M{"name": "Example"}}, fields)
}

// Publish publishes BuildEvent(fields) and returns the event ID.
func (w Workspace) Publish(fields ...M) string {
	w.T.Helper()
	return w.Admin.Post("/admin/v1/events", w.BuildEvent(fields...)).AssertStatus(http.StatusAccepted).GetString("data.id")
}

// PublishMany publishes count events in batches, each with the fields returned for its index, and returns their IDs.
func (w Workspace) PublishMany(count int, fields func(i int) M) (ids []string) {
	w.T.Helper()
	for len(ids) < count {
		events := make([]M, min(count-len(ids), 1000))
		for i := range events {
			events[i] = w.BuildEvent()
			if fields != nil {
				events[i] = w.BuildEvent(fields(len(ids) + i))
			}
		}
		response := w.Admin.Post("/admin/v1/events/batch", M{"events": events}).AssertStatus(http.StatusAccepted)
		for _, receipt := range response.GetList("data") {
			ids = append(ids, receipt.GetString("id"))
		}
	}
	return ids
}

// Subscription is a subscription created by a test. Its Client has the creator's credentials.
type Subscription struct {
	Client
	ID     string
	Secret string
	Path   string // under /api/v1
}

// Subscribe subscribes url to every event type with include_data, unless fields override that.
func (w Workspace) Subscribe(url string, fields ...M) Subscription {
	w.T.Helper()
	body := mergeFields(M{"url": url, "events": []string{"*"}, "include_data": true}, fields)
	created := w.Post("/api/v1/webhooks", body).AssertStatus(http.StatusCreated)
	id := created.GetString("data.id")
	return Subscription{Client: w.Client, ID: id, Secret: created.GetString("data.secret"), Path: "/api/v1/webhooks/" + id}
}

// Fetch returns the API's response for the subscription, whose fields are under data.
func (s Subscription) Fetch() JSON {
	s.T.Helper()
	return s.Get(s.Path).AssertStatus(http.StatusOK).JSON
}

// Update edits the subscription.
func (s Subscription) Update(fields M) JSON {
	s.T.Helper()
	return s.Patch(s.Path, fields).AssertStatus(http.StatusOK).JSON
}

// WaitForField waits until a field of the subscription equals expected, as JSON.AssertEqual compares them.
func (s Subscription) WaitForField(field string, expected any) (state JSON) {
	s.T.Helper()
	expectedValue := convertToJSON(s.T, expected).value
	WaitUntil(s.T, fmt.Sprintf("%s to be %#v", field, expected), func() bool {
		state = s.Fetch()
		return reflect.DeepEqual(state.Get("data."+field), expectedValue)
	})
	return state
}

// WaitForAttempts waits until the attempt log has count rows (at most 200), and returns them newest first. It fails
// the test if there are more.
func (s Subscription) WaitForAttempts(count int) (rows []JSON) {
	s.T.Helper()
	WaitUntil(s.T, fmt.Sprintf("%d logged attempts", count), func() bool {
		rows = s.Get(s.Path + "/deliveries?limit=200").AssertStatus(http.StatusOK).GetList("data")
		return len(rows) >= count
	})
	AssertEqual(s.T, "attempt count", len(rows), count)
	return rows
}

// WaitForDelivery waits until the delivery of eventID has the given status, and returns it.
func (s Subscription) WaitForDelivery(eventID, status string) (delivery JSON) {
	s.T.Helper()
	WaitUntil(s.T, "event "+eventID+" to be "+status, func() bool {
		rows := s.Get(s.Path + "/events?event_id=" + eventID).AssertStatus(http.StatusOK).GetList("data")
		if len(rows) == 1 {
			delivery = rows[0]
		}
		return len(rows) == 1 && delivery.GetString("status") == status
	})
	return delivery
}
