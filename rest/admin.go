package rest

import "encoding/json"

// EventTypeInput creates or changes an event type.
type EventTypeInput struct {
	Description  Opt[string]     `json:"description,omitzero"`
	FiresWhen    Opt[string]     `json:"fires_when,omitzero"`
	Version      *int            `json:"version,omitzero" doc:"Incremented on a breaking change to data. Default 1."`
	ResourceType *string         `json:"resource_type,omitzero" doc:"Default: the first segment of the name."`
	ResourceURL  Opt[string]     `json:"resource_url,omitzero" doc:"The template of a resource's URL, with {id}."`
	ReadScope    *string         `json:"read_scope,omitzero" doc:"The scope that an owner needs to get data. Default: the resource type and :read."`
	Sensitive    *bool           `json:"sensitive,omitzero" doc:"Its data is never stored or sent."`
	Changes      *[]string       `json:"changes,omitzero" doc:"The fields that an event's changes may carry."`
	Plans        *[]string       `json:"plans,omitzero" doc:"The plans that include it. Empty: every plan."`
	DataSchema   json.RawMessage `json:"data_schema,omitzero" doc:"A JSON Schema, enforced at publish."`
	Sample       json.RawMessage `json:"sample,omitzero" doc:"An example of data."`
}

// EventType is an entry of the catalog, as the platform sees it.
type EventType struct {
	Name         string          `json:"name"`
	Description  *string         `json:"description"`
	FiresWhen    *string         `json:"fires_when"`
	Version      int             `json:"version"`
	ResourceType string          `json:"resource_type"`
	ResourceURL  *string         `json:"resource_url"`
	ReadScope    *string         `json:"read_scope"`
	Sensitive    bool            `json:"sensitive"`
	Changes      []string        `json:"changes"`
	Plans        []string        `json:"plans"`
	DataSchema   json.RawMessage `json:"data_schema"`
	Sample       json.RawMessage `json:"sample"`
}

// PolicyInput creates or changes a retry policy. A new one starts from the values of standard.
type PolicyInput struct {
	Timeout                    *Duration   `json:"timeout,omitzero"`
	Delays                     *[]Duration `json:"delays,omitzero" doc:"The retry schedule: the delays between attempts. The number of attempts is one more."`
	Jitter                     *float64    `json:"jitter,omitzero" doc:"The maximum fraction added to a delay at random, from 0 to 1."`
	PauseAfterFailedDeliveries *int        `json:"pause_after_failed_deliveries,omitzero" doc:"0: never."`
	PauseAfterFailedAttempts   *int        `json:"pause_after_failed_attempts,omitzero" doc:"0: never."`
	PauseAfterFailing          *Duration   `json:"pause_after_failing,omitzero" doc:"0s: never."`
	PauseGrace                 *Duration   `json:"pause_grace,omitzero" doc:"The count thresholds do not pause a subscription until it has been failing for this long."`
	PauseOnGone                *bool       `json:"pause_on_gone,omitzero" doc:"Pause on a 410."`
	WarnAfterFailing           *Duration   `json:"warn_after_failing,omitzero" doc:"0s: never."`
	PauseMinFailedEvents       *int        `json:"pause_min_failed_events,omitzero" doc:"pause_after_failing applies only once this many distinct events have failed since the last success. At most 1,000."`
}

// Policy defines how deliveries are retried and when a subscription is paused.
type Policy struct {
	Name                       string     `json:"name"`
	Timeout                    Duration   `json:"timeout"`
	Delays                     []Duration `json:"delays"`
	Jitter                     float64    `json:"jitter"`
	PauseAfterFailedDeliveries int        `json:"pause_after_failed_deliveries"`
	PauseAfterFailedAttempts   int        `json:"pause_after_failed_attempts"`
	PauseAfterFailing          Duration   `json:"pause_after_failing"`
	PauseGrace                 Duration   `json:"pause_grace"`
	PauseOnGone                bool       `json:"pause_on_gone"`
	WarnAfterFailing           Duration   `json:"warn_after_failing"`
	PauseMinFailedEvents       int        `json:"pause_min_failed_events"`
}

// CatalogInput is the content of a catalog file.
type CatalogInput struct {
	EventTypes map[string]EventTypeInput `json:"event_types,omitzero"`
	Policies   map[string]PolicyInput    `json:"policies,omitzero"`
}

// CatalogChange is one entry that applying a catalog creates or changes.
type CatalogChange struct {
	Kind   string                 `json:"kind" enum:"event_type,policy"`
	Name   string                 `json:"name"`
	Action string                 `json:"action" enum:"create,update"`
	Fields map[string]FieldChange `json:"fields" doc:"The changed fields of an update."`
}

// FieldChange is a value before and after.
type FieldChange struct {
	From json.RawMessage `json:"from"`
	To   json.RawMessage `json:"to"`
}

// WorkspaceInput creates or changes a workspace.
type WorkspaceInput struct {
	Name             Opt[string] `json:"name,omitzero"`
	Livemode         *bool       `json:"livemode,omitzero" doc:"False for a sandbox. Default true; cannot be changed."`
	Plan             Opt[string] `json:"plan,omitzero"`
	MaxSubscriptions *int        `json:"max_subscriptions,omitzero" doc:"Default 100."`
	AllowNetworks    *[]string   `json:"allow_networks,omitzero" doc:"Private CIDRs that this workspace may deliver to, by http too."`
	AllowHTTP        *bool       `json:"allow_http,omitzero" doc:"Allows http to public addresses."`
}

// Workspace is one customer of the platform.
type Workspace struct {
	ID               string   `json:"id"`
	Name             *string  `json:"name"`
	Livemode         bool     `json:"livemode"`
	Plan             *string  `json:"plan"`
	MaxSubscriptions int      `json:"max_subscriptions"`
	AllowNetworks    []string `json:"allow_networks"`
	AllowHTTP        bool     `json:"allow_http"`
	CreatedAt        Time     `json:"created_at"`
	UpdatedAt        Time     `json:"updated_at"`
}

// MemberInput creates or changes a member.
type MemberInput struct {
	Name                 Opt[string] `json:"name,omitzero"`
	Email                Opt[string] `json:"email,omitzero"`
	Locale               Opt[string] `json:"locale,omitzero" enum:"en,es"`
	Role                 *string     `json:"role,omitzero" enum:"owner,admin,member" doc:"Determines who is notified; it grants no permissions."`
	Scopes               *[]string   `json:"scopes,omitzero" doc:"* is every scope."`
	RestrictedVisibility *bool       `json:"restricted_visibility,omitzero" doc:"The member sees only some records, so gets no data."`
	Active               *bool       `json:"active,omitzero"`
}

// Member is a user in a workspace.
type Member struct {
	ID                   string   `json:"id"`
	WorkspaceID          string   `json:"workspace_id"`
	Name                 *string  `json:"name"`
	Email                *string  `json:"email"`
	Locale               *string  `json:"locale" enum:"en,es"`
	Role                 string   `json:"role" enum:"owner,admin,member"`
	Scopes               []string `json:"scopes"`
	RestrictedVisibility bool     `json:"restricted_visibility"`
	Active               bool     `json:"active"`
	CreatedAt            Time     `json:"created_at"`
	UpdatedAt            Time     `json:"updated_at"`
}

// KeyInput creates or changes an API key or a personal token.
type KeyInput struct {
	Name                 Opt[string] `json:"name,omitzero"`
	Scopes               *[]string   `json:"scopes,omitzero" doc:"Required for a new key. * is every scope."`
	RestrictedVisibility *bool       `json:"restricted_visibility,omitzero"`
	ExpiresAt            Opt[Time]   `json:"expires_at,omitzero"`
	MemberID             *string     `json:"member_id,omitzero" doc:"Makes it that member's personal token. Cannot be changed."`
}

// Key is an API key or a personal token.
type Key struct {
	ID                   string   `json:"id"`
	WorkspaceID          string   `json:"workspace_id"`
	Name                 *string  `json:"name"`
	Scopes               []string `json:"scopes"`
	RestrictedVisibility bool     `json:"restricted_visibility"`
	ExpiresAt            *Time    `json:"expires_at"`
	MemberID             *string  `json:"member_id"`
	CreatedAt            Time     `json:"created_at"`
	Token                string   `json:"token,omitzero" doc:"Only in the response that creates it."`
}

// AdminKeyInput creates an admin key.
type AdminKeyInput struct {
	Name        string `json:"name,omitzero"`
	PublishOnly bool   `json:"publish_only,omitzero" doc:"The key can only publish events."`
}

// AdminKey is a credential of the platform.
type AdminKey struct {
	ID          string  `json:"id"`
	Name        *string `json:"name"`
	PublishOnly bool    `json:"publish_only"`
	CreatedAt   Time    `json:"created_at"`
	Token       string  `json:"token,omitzero" doc:"Only in the response that creates it."`
}

// PortalLink signs a member in to the panel, once.
type PortalLink struct {
	URL       string `json:"url"`
	ExpiresAt Time   `json:"expires_at"`
}

// EraseInput names the resource whose data is to be erased.
type EraseInput struct {
	Resource ResourceRef `json:"resource"`
}

// ResourceRef identifies one of the platform's records.
type ResourceRef struct {
	Type string `json:"type"`
	ID   string `json:"id"`
}

// Erased is the response to an erasure.
type Erased struct {
	Events int `json:"events" doc:"The number of affected events, capped at 10,000."`
}
