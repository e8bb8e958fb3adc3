package rest

import "encoding/json"

// EventInput is an event to publish.
type EventInput struct {
	WorkspaceID    string          `json:"workspace_id"`
	Type           string          `json:"type"`
	Resource       *ResourceInput  `json:"resource,omitzero"`
	Data           json.RawMessage `json:"data,omitzero" doc:"An object, delivered byte for byte except for the whitespace between tokens."`
	Changes        json.RawMessage `json:"changes,omitzero" doc:"{field: {from, to}}, with scalar values and only the type's declared fields."`
	Author         *AuthorInput    `json:"author,omitzero"`
	CreatedAt      *Time           `json:"created_at,omitzero"`
	ID             string          `json:"id,omitzero" doc:"A UUID; generated if absent. Unique in the workspace."`
	IdempotencyKey string          `json:"idempotency_key,omitzero" doc:"Unique in the workspace while the event is retained."`
	OrderingKey    string          `json:"ordering_key,omitzero" doc:"Ordered subscriptions get the events of one key one at a time. Default: the resource."`
}

// ResourceInput identifies the record that an event is about.
type ResourceInput struct {
	ID  string `json:"id,omitzero"`
	URL string `json:"url,omitzero" doc:"Default: the type's resource_url with the id filled in."`
}

// AuthorInput identifies who caused an event.
type AuthorInput struct {
	Kind string    `json:"kind" enum:"member,api_key,ai_agent,system,contact"`
	ID   string    `json:"id,omitzero"`
	Name string    `json:"name,omitzero"`
	Via  *ViaInput `json:"via,omitzero"`
}

// ViaInput is the token or application that an author used.
type ViaInput struct {
	Kind string `json:"kind" enum:"personal_token,connected_app"`
	Name string `json:"name,omitzero"`
}

// BatchInput is events of any workspaces, accepted atomically.
type BatchInput struct {
	Events []EventInput `json:"events"`
}

// Receipt confirms that an event and its deliveries are on disk.
type Receipt struct {
	ID         string `json:"id"`
	CreatedAt  Time   `json:"created_at"`
	Deliveries int    `json:"deliveries" doc:"The number of queued deliveries."`
	Duplicate  bool   `json:"duplicate" doc:"The event had been accepted before."`
}

// NoticeEnvelope is the body of a delivery in the notice format, and an entry of the feed.
// It has exactly one of Data and DataOmitted.
type NoticeEnvelope struct {
	ID          string                 `json:"id" doc:"The same on every attempt, redelivery and subscription."`
	Type        string                 `json:"type"`
	Version     int                    `json:"version"`
	Livemode    bool                   `json:"livemode"`
	CreatedAt   Time                   `json:"created_at"`
	TenantID    string                 `json:"tenant_id"`
	Resource    Resource               `json:"resource"`
	Changes     map[string]FieldChange `json:"changes,omitzero"`
	Author      Author                 `json:"author"`
	Data        json.RawMessage        `json:"data,omitzero"`
	DataOmitted string                 `json:"data_omitted,omitzero" doc:"Why data is omitted."`
}

// Resource is the record that an event is about.
type Resource struct {
	Type *string `json:"type"`
	ID   *string `json:"id"`
	URL  *string `json:"url"`
}

// Author is who caused an event.
type Author struct {
	Kind string  `json:"kind" enum:"member,api_key,ai_agent,system,contact"`
	ID   *string `json:"id"`
	Name *string `json:"name"`
	Via  *Via    `json:"via,omitzero"`
}

// Via is the token or application that an author used.
type Via struct {
	Kind string  `json:"kind" enum:"personal_token,connected_app"`
	Name *string `json:"name"`
}

// ObjectEnvelope is the body of a delivery in the object format.
type ObjectEnvelope struct {
	ID          string     `json:"id" doc:"evt_ and the 32 hex digits of the event's UUID."`
	Type        string     `json:"type"`
	Created     Time       `json:"created"`
	APIVersion  string     `json:"apiVersion"`
	CompanyID   string     `json:"companyId"`
	Livemode    bool       `json:"livemode"`
	Data        ObjectData `json:"data"`
	DataOmitted string     `json:"dataOmitted,omitzero" doc:"Why data.object holds only the resource's type and id."`
}

// ObjectData holds an event's data in the object format.
type ObjectData struct {
	Object json.RawMessage `json:"object"`
}
