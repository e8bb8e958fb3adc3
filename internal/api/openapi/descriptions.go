package openapi

import (
	"fmt"

	"github.com/recado-dev/recado/internal/api/middleware"
	"github.com/recado-dev/recado/internal/apperror"
)

// This file holds the descriptions and examples that do not come from the route table or the wire types.

const (
	operationsTag = "Operations"
	webhooksTag   = "Webhooks"
)

func newBaseDocument(version string) Document {
	newBearerScheme := func(description string) SecurityScheme {
		return SecurityScheme{Type: "http", Scheme: "bearer", Description: description}
	}
	return Document{
		OpenAPI: "3.1.0",
		Info: Info{
			Title: "Recado API", Version: version, License: License{Name: "MIT", Identifier: "MIT"},
			Description: "The platform publishes events and manages its customers under `/admin/v1`. Customers manage their " +
				"webhooks under `/api/v1`, or under `/v1`, which exposes the same subscriptions as camelCase objects.\n\n" +
				"Send a key as `Authorization: Bearer KEY`. Bodies are JSON, and an unknown field or parameter is a " +
				"validation error that names it. Times are RFC 3339; durations are strings such as `500ms`, `10s`, `24h` or " +
				"`30d`. In an update, an omitted field keeps its value, and a fetched object can be sent back unmodified. To " +
				"paginate a list, send each page's next cursor as `cursor` until there is none.",
		},
		Servers: []Server{{URL: "/"}},
		Tags: []Tag{
			{Name: "Publishing", Description: "A 202 means that the event and its deliveries are durably stored."},
			{Name: "Catalog", Description: "The event types that the platform publishes, and the retry policies that " +
				"customers choose from."},
			{Name: "Workspaces", Description: "A customer of the platform, identified by the platform's own id."},
			{Name: "Members", Description: "The users of a workspace. Their permissions determine which data their " +
				"subscriptions receive."},
			{Name: "Keys", Description: "The API keys and personal tokens of a workspace."},
			{Name: "Admin keys", Description: "The platform's own credentials."},
			{Name: "Subscriptions", Description: "A destination URL and the event types that it subscribes to."},
			{Name: "Deliveries", Description: "A subscription's delivery history, redelivery and recovery."},
			{Name: "Feed and audit", Description: "The event feed, for polling a workspace's events without a receiver, and " +
				"the audit log."},
			{Name: "Notifications", Description: "The messages that members receive when a subscription fails, is paused or " +
				"loses its owner."},
			{Name: "Object API", Description: "The same subscriptions and deliveries as camelCase objects without an " +
				"envelope. The same business rules apply."},
			{Name: webhooksTag, Description: "The requests that Recado sends to a subscription's URL. Delivery is at least " +
				"once, so deduplicate by the event's `id`."},
			{Name: operationsTag, Description: "For load balancers and monitoring."},
		},
		Components: Components{SecuritySchemes: OrderedMap[SecurityScheme]{
			{Key: adminKeyScheme, Value: newBearerScheme("The platform's key. On a customer's route it requires " +
				"`Recado-Workspace` and `Recado-Actor`, and has that principal's permissions.")},
			{Key: workspaceKeyScheme, Value: newBearerScheme("A workspace's API key or a member's personal token: " +
				"`rk_live_…` or `rk_test_…`. `webhooks:write` includes `webhooks:read`.")},
		}},
	}
}

// operationDescriptions is keyed by operation id.
var operationDescriptions = map[string]string{
	"publishEvent": "Repeating an `id` or an `idempotency_key` with the same content returns the first event, with " +
		"`duplicate` true. An unknown workspace or type is a 400. At most 1 MiB.",
	"publishBatch": "At most 1,000 events and 16 MiB, from any number of workspaces. The receipts are in the " +
		"order of the events.",
	"applyCatalog": "Each entry replaces its event type or policy. Unlisted ones are unchanged. At most 16 MiB.",
	"eraseResource": "Erases the `data`, the author's name and the response excerpts of the resource's " +
		"existing events, including undrained outbox rows. The events are still delivered, without data.",
	"createKey":      "The `token` is returned only in this response.",
	"createAdminKey": "The `token` is returned only in this response.",
	"createSubscription": "`url` and `events` are required. The caller becomes the owner, whose permissions " +
		"determine at every attempt whether `data` is sent.",
	"updateSubscription": "Changing `url`, `events`, `include_data`, `format`, `filter` or `headers` makes the " +
		"caller the owner.",
	"resumeSubscription": "Without `recover`, skipped deliveries are not sent. With it, a disabled subscription is " +
		"a 409.",
	"redeliver": "Makes one attempt to the current URL, with a new signature. It works while the " +
		"subscription is paused, and is a 409 while it is disabled.",
	"recoverDeliveries": "Each delivery becomes due immediately, and its retry schedule restarts. A 409 while the " +
		"subscription is paused or disabled, or has 10 unfinished recoveries.",
	"listEvents": "`next_cursor` is always present, and following it skips no event.",
	"noticeDelivery": "The body has exactly one of `data` and `data_omitted`. Verify a signature over the raw " +
		"body before you parse it.",
	"objectDelivery": "Verify a signature over the raw body before you parse it.",
}

const (
	exampleRecovery = `{"since":"2026-01-15T09:30:00Z"}`
	exampleEvent    = `{"workspace_id":"acme","type":"contact.created","resource":{"id":"c_1"},` +
		`"data":{"name":"Example Contact"}}`
)

// requestExamples holds example request bodies by operation id. A test sends each route's example.
var requestExamples = map[string]string{ //nolint:gosec // none of them is a credential
	"publishEvent":       exampleEvent,
	"publishBatch":       `{"events":[` + exampleEvent + `]}`,
	"applyCatalog":       `{"event_types":{"lead.created":{"description":"A lead was created."}}}`,
	"putEventType":       `{"description":"A contact was created.","read_scope":"contacts:read"}`,
	"putPolicy":          `{"timeout":"5s","delays":["1m","10m","1h"]}`,
	"putWorkspace":       `{"name":"Acme","plan":"pro"}`,
	"eraseResource":      `{"resource":{"type":"contact","id":"c_1"}}`,
	"putMember":          `{"email":"owner@example.com","role":"owner","scopes":["*"]}`,
	"createKey":          `{"name":"CRM sync","scopes":["webhooks:write","contacts:read"]}`,
	"putKey":             `{"scopes":["webhooks:read"]}`,
	"createAdminKey":     `{"name":"Publisher","publish_only":true}`,
	"createSubscription": `{"url":"https://example.com/webhooks","events":["contact.created"],"include_data":true}`,
	"putSubscription":    `{"description":"CRM sync"}`,
	"updateSubscription": `{"events":["contact.*"]}`,
	"rotateSecret":       `{"overlap":"24h"}`,
	"recoverDeliveries":  exampleRecovery,

	"createWebhookEndpoint":  `{"url":"https://example.com/webhooks","events":["contact.created"]}`,
	"updateWebhookEndpoint":  `{"enabled":true}`,
	"recoverWebhookEndpoint": exampleRecovery,

	"noticeDelivery": `{"id":"019bc0f4-7a52-7c1e-9d0b-3f6a8e21c5d4","type":"contact.created","version":1,` +
		`"livemode":true,"created_at":"2026-01-15T09:30:00.000Z","tenant_id":"acme",` +
		`"resource":{"type":"contact","id":"c_1","url":null},` +
		`"author":{"kind":"system","id":null,"name":null},"data":{"name":"Example Contact"}}`,
	"objectDelivery": `{"id":"evt_019bc0f47a527c1e9d0b3f6a8e21c5d4","type":"contact.created",` +
		`"created":"2026-01-15T09:30:00.000Z","apiVersion":"v1","companyId":"acme","livemode":true,` +
		`"data":{"object":{"name":"Example Contact"}}}`,
}

// localizedOperations lists the operations that support Accept-Language.
var localizedOperations = []string{
	"listNotifications", "readNotification", "listWebhookDeliveries", "getWebhookDelivery", "retryWebhookDelivery",
}

// pathParameterDescriptions is keyed by the path segment that precedes the parameter.
var pathParameterDescriptions = map[string]string{
	"event-types":        "Dot-separated segments of `a-z 0-9 _`.",
	"policies":           "The policy's name.",
	"workspaces":         "The platform's own id for the workspace.",
	"members":            "The platform's own id for the member.",
	"keys":               "The key's id, not its token.",
	"admin-keys":         "The key's id, not its token.",
	"webhooks":           "The subscription's id.",
	"deliveries":         "The `id` of an attempt in the delivery log.",
	"explain":            "The event's id, as a UUID or as `evt_…`.",
	"notifications":      "The notification's id.",
	"webhook-endpoints":  "The endpoint's id.",
	"webhook-deliveries": "The delivery's id: `dlv_…`.",
}

type errorDescription struct {
	code          apperror.Code
	componentName string
	description   string
}

func (e errorDescription) String() string {
	return fmt.Sprintf("`%d %s`: %s", middleware.StatusByCode[e.code], e.code, e.description)
}

var errorDescriptions = []errorDescription{
	{apperror.CodeValidation, "Invalid", "the body or the query is invalid; `details` lists the fields."},
	{apperror.CodeUnauthorized, "Unauthorized",
		"the key is missing, unknown, revoked or expired, or its member is inactive."},
	{apperror.CodeForbidden, "Forbidden", "a scope is missing, or the admin key may only publish."},
	{apperror.CodePlanRestricted, "PlanRestricted", "an event type is not included in the workspace's plan."},
	{apperror.CodeNotFound, "NotFound", "the resource does not exist, or belongs to another workspace."},
	{apperror.CodeConflict, "Conflict", "the request conflicts with the resource's current state."},
	{apperror.CodeIdempotencyConflict, "KeyReused", "the key or the id was already used with different content."},
	{apperror.CodeCursorExpired, "CursorExpired", "the feed no longer retains the events after that cursor."},
	{apperror.CodeTooLarge, "TooLarge", "the body exceeds its size limit."},
	{apperror.CodeRateLimited, "RateLimited", "too many requests from this principal; retry after `Retry-After`."},
	{apperror.CodeInternal, "Internal", "an internal server error, logged with the request's id."},
	{apperror.CodeUnavailable, "Unavailable", "the server is temporarily unavailable; retry after `Retry-After`."},
}

// deliveryHeaderDescriptions is keyed by the header name's suffix, because the prefix may be the brand.
var deliveryHeaderDescriptions = OrderedMap[string]{
	{Key: "-Event", Value: "The event's type."},
	{Key: "-Event-Type", Value: "The event's type."},
	{Key: "-Event-Id", Value: "The body's `id`."},
	{Key: "-Delivery-Id", Value: "`dlv_…`: identifies the delivery of this event to this subscription."},
	{Key: "-Attempt", Value: "The attempt number, starting at 1."},
	{Key: "-Livemode", Value: "`true`, or `false` from a sandbox."},
	{Key: "-Timestamp", Value: "The signature's `t`."},
	{Key: "-Signature", Value: "`t=<unix seconds>,v1=<hex>`: the HMAC-SHA256 of `t`, a dot and the raw body, keyed " +
		"with the entire secret as a string. During a rotation there is a `v1` for each active secret. Reject a `t` " +
		"more than 300 seconds from now."},
	{Key: "webhook-id", Value: "Standard Webhooks: the body's `id`."},
	{Key: "webhook-timestamp", Value: "Standard Webhooks: Unix seconds."},
	{Key: "webhook-signature", Value: "Standard Webhooks: `v1,<base64>` for each active secret, separated by spaces. " +
		"An imported secret can have several."},
}
