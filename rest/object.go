package rest

import "encoding/json"

// List is a list of /v1. It may be short, or even empty, and still have more.
type List[T any] struct {
	Object     string  `json:"object" enum:"list"`
	Data       []T     `json:"data"`
	HasMore    bool    `json:"hasMore"`
	NextCursor *string `json:"nextCursor" doc:"Send it as cursor to get the next page."`
}

// WebhookEvent is an event type, as /v1 shows it.
type WebhookEvent struct {
	Object      string  `json:"object" enum:"webhookEvent"`
	Key         string  `json:"key"`
	Description *string `json:"description"`
	Allowed     bool    `json:"allowed" doc:"The workspace's plan includes it."`
}

// WebhookEndpointInput creates an endpoint.
type WebhookEndpointInput struct {
	URL         *string     `json:"url" doc:"https, and a public address."`
	Events      *[]string   `json:"events" doc:"1 to 20 keys, * or prefixes such as income.*."`
	Description Opt[string] `json:"description,omitzero"`
}

// WebhookEndpointChangeInput updates the given fields of an endpoint.
type WebhookEndpointChangeInput struct {
	URL         *string     `json:"url,omitzero"`
	Events      *[]string   `json:"events,omitzero"`
	Description Opt[string] `json:"description,omitzero"`
	Enabled     *bool       `json:"enabled,omitzero" doc:"true also clears DISABLED_AUTO. false is ignored in an endpoint sent back with the status DISABLED_AUTO."`
	Recover     bool        `json:"recover,omitzero" doc:"With enabled: true, also recover, atomically, every FAILED and SKIPPED delivery except those skipped by a filter error."`
}

// WebhookEndpoint is a subscription, as /v1 shows it.
type WebhookEndpoint struct {
	Object              string   `json:"object" enum:"webhookEndpoint"`
	ID                  string   `json:"id"`
	URL                 string   `json:"url"`
	Events              []string `json:"events"`
	Description         *string  `json:"description"`
	Enabled             bool     `json:"enabled" doc:"True only when the status is ACTIVE."`
	Status              string   `json:"status" enum:"ACTIVE,DISABLED,DISABLED_AUTO"`
	Secret              string   `json:"secret" doc:"Complete at creation and rotation; otherwise its first characters."`
	ConsecutiveFailures int      `json:"consecutiveFailures" doc:"Failed attempts since the last success."`
	CreatedAt           Time     `json:"createdAt"`
	DataWithheld        []string `json:"dataWithheld" doc:"Why event data would currently be omitted. Empty if it would be sent."`
	UndeliveredCount    int      `json:"undeliveredCount" doc:"FAILED and SKIPPED deliveries that can still be recovered. Capped at 10,000."`
}

// WebhookTest identifies the event that a test sends.
type WebhookTest struct {
	EventID string `json:"eventId"`
}

// WebhookDelivery is one event for one endpoint, with the result of its last attempt.
type WebhookDelivery struct {
	Object          string  `json:"object" enum:"webhookDelivery"`
	ID              string  `json:"id"`
	EndpointID      string  `json:"endpointId"`
	EventID         string  `json:"eventId"`
	EventType       string  `json:"eventType"`
	Status          string  `json:"status" enum:"PENDING,SUCCEEDED,FAILED,SKIPPED"`
	Attempt         int     `json:"attempt" doc:"The number of the last attempt; 0 before the first. A manual retry is number 1."`
	ResponseStatus  *int    `json:"responseStatus"`
	ResponseSnippet *string `json:"responseSnippet" doc:"The first 500 characters of the response body. null in the response to a retry."`
	DurationMS      *int64  `json:"durationMs"`
	Error           *string `json:"error" doc:"A sentence, in Spanish for Accept-Language: es."`
	NextRetryAt     *Time   `json:"nextRetryAt"`
	CreatedAt       Time    `json:"createdAt" doc:"When the event was accepted."`
	Redacted        *string `json:"redacted" doc:"Why the data that was sent and the response are hidden from the caller."`

	Payload json.RawMessage `json:"payload,omitzero" doc:"Only when one delivery is fetched: the body of its last attempt, or null before the first."`
}
