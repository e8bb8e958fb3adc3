package rest

import "encoding/json"

// Masked is the placeholder for a header's value or a URL's password. Sending it back keeps the stored value.
const Masked = "***"

// SubscriptionInput creates or changes a subscription.
type SubscriptionInput struct {
	URL            *string                `json:"url,omitzero" doc:"Required at creation. https, and a public address."`
	Events         *[]string              `json:"events,omitzero" doc:"Required at creation. 1 to 20 names, * or prefixes such as lead.*."`
	Description    Opt[string]            `json:"description,omitzero"`
	Enabled        *bool                  `json:"enabled,omitzero"`
	IncludeData    *bool                  `json:"include_data,omitzero" doc:"Requests data, which is sent while the owner may read it."`
	Format         *string                `json:"format,omitzero" enum:"notice,object"`
	Policy         *string                `json:"policy,omitzero" doc:"Default standard."`
	Secret         *string                `json:"secret,omitzero" doc:"At creation only: an existing secret of 16 to 256 printable characters."`
	Headers        Opt[map[string]string] `json:"headers,omitzero" doc:"Extra request headers. *** keeps a stored value."`
	Filter         Opt[string]            `json:"filter,omitzero" doc:"A CEL expression over event, the notice envelope as this subscription would get it."`
	RateLimit      Opt[float64]           `json:"rate_limit,omitzero" doc:"Maximum attempts per second."`
	MaxConcurrency Opt[int]               `json:"max_concurrency,omitzero" doc:"Maximum concurrent attempts. Default 64."`
	Ordered        *bool                  `json:"ordered,omitzero" doc:"Events with the same ordering key are delivered one at a time."`
}

// Subscription is a URL and the event types that are delivered to it.
type Subscription struct {
	ID                          string            `json:"id"`
	TenantID                    string            `json:"tenant_id"`
	URL                         string            `json:"url"`
	Secret                      string            `json:"secret" doc:"Complete at creation and rotation; otherwise its first characters."`
	Events                      []string          `json:"events"`
	Enabled                     bool              `json:"enabled"`
	Description                 *string           `json:"description"`
	CreatedAt                   Time              `json:"created_at"`
	UpdatedAt                   Time              `json:"updated_at"`
	LastDeliveryAt              *Time             `json:"last_delivery_at"`
	LastStatus                  *int              `json:"last_status" doc:"The HTTP status of the last attempt."`
	ConsecutiveFailures         int               `json:"consecutive_failures" doc:"Failed attempts since the last success."`
	OwnerKind                   string            `json:"owner_kind" enum:"member,api_key"`
	OwnerID                     string            `json:"owner_id"`
	IncludeData                 bool              `json:"include_data"`
	PausedAt                    *Time             `json:"paused_at"`
	PausedReason                *string           `json:"paused_reason" enum:"consecutive_failures,failing_24h,gone"`
	FailingSince                *Time             `json:"failing_since"`
	ConsecutiveFailedDeliveries int               `json:"consecutive_failed_deliveries" doc:"Deliveries that exhausted their retry schedule since the last success."`
	DataWithheld                []string          `json:"data_withheld" doc:"Why requested data would currently be omitted."`
	Format                      string            `json:"format" enum:"notice,object"`
	Policy                      string            `json:"policy"`
	Headers                     map[string]string `json:"headers" doc:"Values read back as ***."`
	Filter                      *string           `json:"filter"`
	RateLimit                   *float64          `json:"rate_limit"`
	MaxConcurrency              int               `json:"max_concurrency"`
	Ordered                     bool              `json:"ordered"`
	RotationEndsAt              *Time             `json:"rotation_ends_at" doc:"When the last older secret stops signing."`
	UndeliveredCount            int               `json:"undelivered_count" doc:"Failed and skipped deliveries that can still be recovered. Capped at 10,000."`
}

// ResumeInput resumes a paused subscription.
type ResumeInput struct {
	Recover bool `json:"recover,omitzero" doc:"Also recover, atomically, every failed and skipped delivery except those skipped with filter_error."`
}

// Catalog is what a workspace can subscribe to, and how deliveries are signed.
type Catalog struct {
	Events  []CatalogEvent `json:"events"`
	Signing Signing        `json:"signing"`
}

// CatalogEvent is an event type, as a customer sees it.
type CatalogEvent struct {
	Name         string          `json:"name"`
	Version      int             `json:"version"`
	ResourceType string          `json:"resource_type"`
	ReadScope    *string         `json:"read_scope"`
	Sensitive    bool            `json:"sensitive"`
	Description  *string         `json:"description"`
	FiresWhen    *string         `json:"fires_when"`
	DataSchema   json.RawMessage `json:"data_schema"`
	Sample       json.RawMessage `json:"sample"`
	Allowed      bool            `json:"allowed" doc:"The workspace's plan includes it."`
}

// Signing describes the signature of a delivery and the retry policies.
type Signing struct {
	Algorithm        string              `json:"algorithm"`
	Scheme           string              `json:"scheme"`
	SignedContent    string              `json:"signed_content"`
	ToleranceSeconds int                 `json:"tolerance_seconds"`
	Headers          map[string][]string `json:"headers" doc:"The headers of each format."`
	Policies         []Policy            `json:"policies"`
}

// Attempt is one delivery attempt in a subscription's log.
type Attempt struct {
	ID               int64           `json:"id"`
	SubscriptionID   string          `json:"subscription_id"`
	Event            string          `json:"event"`
	EventID          string          `json:"event_id"`
	Attempt          int             `json:"attempt"`
	StatusCode       *int            `json:"status_code"`
	Error            *string         `json:"error" doc:"null, http_ followed by the status code, timeout, or the network error."`
	ResponseExcerpt  *string         `json:"response_excerpt" doc:"The first 500 characters of the response body."`
	LatencyMS        int64           `json:"latency_ms"`
	CreatedAt        Time            `json:"created_at"`
	RedeliveryOf     *int64          `json:"redelivery_of"`
	RequestPayload   json.RawMessage `json:"request_payload" doc:"The body as sent, unless redacted."`
	Redacted         *string         `json:"redacted" doc:"Why the data that was sent is hidden from the caller."`
	RedirectLocation *string         `json:"redirect_location" doc:"The Location of a 3xx, without its query. Hidden whenever response_excerpt is."`
}

// Delivery is the state of one event for one subscription.
type Delivery struct {
	Event         string  `json:"event"`
	EventID       string  `json:"event_id"`
	Status        string  `json:"status" enum:"pending,succeeded,failed,skipped"`
	SkipReason    *string `json:"skip_reason" enum:"paused,disabled,filter_error,expired"`
	Attempts      int     `json:"attempts" doc:"The number of logged attempts."`
	NextAttemptAt *Time   `json:"next_attempt_at" doc:"null unless pending, and while blocked by an earlier event of its ordering key."`
	CreatedAt     Time    `json:"created_at" doc:"When the event was accepted."`
}

// Redelivery confirms that the event of a logged attempt is queued again.
type Redelivery struct {
	SubscriptionID string `json:"subscription_id"`
	DeliveryID     int64  `json:"delivery_id"`
	Event          string `json:"event"`
	EventID        string `json:"event_id"`
	Status         string `json:"status" enum:"queued"`
}

// RotateInput replaces a subscription's secret.
type RotateInput struct {
	Overlap *Duration `json:"overlap,omitzero" doc:"How long the replaced secret still signs. Default 24h, at most 7d; 0s revokes every older secret."`
}

// TestEvent identifies the event that a test sends.
type TestEvent struct {
	EventID string `json:"event_id"`
}

// RecoverInput selects deliveries to requeue, by when their event was accepted.
type RecoverInput struct {
	Since    *Time    `json:"since"`
	Until    *Time    `json:"until,omitzero"`
	Statuses []string `json:"statuses,omitzero" enum:"pending,failed,skipped,succeeded" doc:"Default: pending, failed and skipped."`
}

// Recovered is the response to a recovery.
type Recovered struct {
	Queued int `json:"queued" doc:"The count is capped at 10,000; the recovery is not."`
}

// Explanation reports why an event was or was not delivered.
type Explanation struct {
	Outcome string `json:"outcome" enum:"pending,succeeded,failed,skipped,before_subscription,changed_since,not_subscribed,plan_restricted,filtered"`
	Message string `json:"message"`
}

// AuditEntry records an action on a subscription, and its actor.
type AuditEntry struct {
	ID             int64           `json:"id"`
	Action         string          `json:"action"`
	Actor          Actor           `json:"actor"`
	SubscriptionID *string         `json:"subscription_id"`
	Details        json.RawMessage `json:"details"`
	CreatedAt      Time            `json:"created_at"`
}

// Actor is the principal that performed an audited action.
type Actor struct {
	Kind string  `json:"kind" enum:"member,api_key,system,operator"`
	ID   *string `json:"id"`
	Name *string `json:"name"`
}
