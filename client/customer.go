package client

import (
	"context"
	"iter"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/recado-dev/recado/rest"
)

// Customer calls /api/v1, as a principal of one workspace. It is safe for concurrent use.
type Customer struct{ conn *connection }

// NewCustomer returns a client that authenticates with a workspace's API key or a personal token.
func NewCustomer(serverURL, key string, options ...Option) (*Customer, error) {
	conn, err := newConnection(serverURL, customerPathPrefix, key, options)
	if err != nil {
		return nil, err
	}
	return &Customer{conn}, nil
}

// Catalog returns the event types that the workspace can subscribe to, and how deliveries are signed.
func (c *Customer) Catalog(ctx context.Context) (rest.Catalog, error) {
	return get[rest.Catalog](ctx, c.conn, "webhooks", "events")
}

// Subscriptions returns all of the workspace's subscriptions.
func (c *Customer) Subscriptions(ctx context.Context) ([]rest.Subscription, error) {
	return get[[]rest.Subscription](ctx, c.conn, "webhooks")
}

// Subscription returns one subscription.
func (c *Customer) Subscription(ctx context.Context, id string) (rest.Subscription, error) {
	return get[rest.Subscription](ctx, c.conn, "webhooks", id)
}

// CreateSubscription subscribes a URL. Only this response contains the complete secret.
func (c *Customer) CreateSubscription(ctx context.Context, input rest.SubscriptionInput) (rest.Subscription, error) {
	return postIdempotent[rest.Subscription](ctx, c.conn, input, "webhooks")
}

// UpdateSubscription updates the given fields.
func (c *Customer) UpdateSubscription(
	ctx context.Context, id string, input rest.SubscriptionInput,
) (rest.Subscription, error) {
	return fetchData[rest.Subscription](ctx, c.conn,
		request{method: http.MethodPatch, path: []string{"webhooks", id}, body: input})
}

// DeleteSubscription deletes a subscription with its secret and its log.
func (c *Customer) DeleteSubscription(ctx context.Context, id string) error {
	return c.conn.delete(ctx, "webhooks", id)
}

// ResumeAndRecover atomically resumes a subscription and recovers every failed and skipped delivery, so that no event
// is missed in between. It excludes deliveries skipped with filter_error.
func (c *Customer) ResumeAndRecover(ctx context.Context, id string) (rest.Subscription, error) {
	return postIdempotent[rest.Subscription](ctx, c.conn, rest.ResumeInput{Recover: true}, "webhooks", id, "resume")
}

// Resume resumes a paused subscription, without recovering skipped deliveries.
func (c *Customer) Resume(ctx context.Context, id string) (rest.Subscription, error) {
	return postIdempotent[rest.Subscription](ctx, c.conn, nil, "webhooks", id, "resume")
}

// Claim makes the caller the subscription's owner.
func (c *Customer) Claim(ctx context.Context, id string) (rest.Subscription, error) {
	return postIdempotent[rest.Subscription](ctx, c.conn, nil, "webhooks", id, "claim")
}

// RotateSecret generates a new secret, and returns the subscription with the complete secret.
func (c *Customer) RotateSecret(ctx context.Context, id string, input rest.RotateInput) (rest.Subscription, error) {
	return postIdempotent[rest.Subscription](ctx, c.conn, input, "webhooks", id, "rotate-secret")
}

// EndRotation revokes every secret except the newest.
func (c *Customer) EndRotation(ctx context.Context, id string) (rest.Subscription, error) {
	return postIdempotent[rest.Subscription](ctx, c.conn, nil, "webhooks", id, "end-rotation")
}

// Test sends one webhook.test to a subscription.
func (c *Customer) Test(ctx context.Context, id string) (rest.TestEvent, error) {
	return postIdempotent[rest.TestEvent](ctx, c.conn, nil, "webhooks", id, "test")
}

// HistoryQuery filters a subscription's attempts or deliveries. Its zero value selects all.
type HistoryQuery struct {
	Event        string // a type, or a prefix such as lead.*
	EventID      string
	Status       string
	Since, Until time.Time
	PageSize     int // rows per request; at most 200, which is the default
}

func (q HistoryQuery) encode() url.Values {
	query := buildQuery(map[string]string{
		"event": q.Event, "event_id": q.EventID, "status": q.Status,
		"since": formatTimeParameter(q.Since), "until": formatTimeParameter(q.Until),
	})
	if q.PageSize > 0 {
		query.Set("limit", strconv.Itoa(min(q.PageSize, maxPageSize)))
	}
	return query
}

// Attempts lists a subscription's attempt log, newest first.
func (c *Customer) Attempts(ctx context.Context, id string, q HistoryQuery) iter.Seq2[rest.Attempt, error] {
	return list[rest.Attempt](ctx, c.conn, q.encode(), "webhooks", id, "deliveries")
}

// Deliveries lists the state of each event for a subscription, newest first.
func (c *Customer) Deliveries(ctx context.Context, id string, q HistoryQuery) iter.Seq2[rest.Delivery, error] {
	return list[rest.Delivery](ctx, c.conn, q.encode(), "webhooks", id, "events")
}

// Redeliver queues one more attempt for the event of a logged attempt.
func (c *Customer) Redeliver(ctx context.Context, id string, attemptID int64) (rest.Redelivery, error) {
	return postIdempotent[rest.Redelivery](ctx, c.conn, nil, "webhooks", id, "deliveries",
		strconv.FormatInt(attemptID, 10), "redeliver")
}

// Recover requeues the deliveries of a time range, and restarts their retry schedules.
func (c *Customer) Recover(ctx context.Context, id string, input rest.RecoverInput) (rest.Recovered, error) {
	return postIdempotent[rest.Recovered](ctx, c.conn, input, "webhooks", id, "recover")
}

// Explain reports why an event was or was not delivered to a subscription.
func (c *Customer) Explain(ctx context.Context, id, eventID string) (rest.Explanation, error) {
	return get[rest.Explanation](ctx, c.conn, "webhooks", id, "explain", eventID)
}

// Audit lists the audit log of the workspace's subscriptions, newest first.
func (c *Customer) Audit(ctx context.Context) iter.Seq2[rest.AuditEntry, error] {
	return list[rest.AuditEntry](ctx, c.conn, nil, "audit")
}

// Notifications lists the caller's notifications about failing subscriptions, newest first.
func (c *Customer) Notifications(ctx context.Context) iter.Seq2[rest.Notification, error] {
	return list[rest.Notification](ctx, c.conn, nil, "notifications")
}

// ReadNotification marks a notification as read.
func (c *Customer) ReadNotification(ctx context.Context, id int64) (rest.Notification, error) {
	return postIdempotent[rest.Notification](ctx, c.conn, nil, "notifications", strconv.FormatInt(id, 10), "read")
}
