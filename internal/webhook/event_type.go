package webhook

import (
	"net/url"
	"slices"
	"strings"
)

// Built-in event types. All except TypeTest exist only in the system workspace.
const (
	TypeTest                = "webhook.test"
	TypeFailing             = "webhook.failing"
	TypePaused              = "webhook.paused"
	TypeOwnerUnavailable    = "webhook.owner_unavailable"
	TypeUndeliveredExpiring = "webhook.undelivered_expiring"
	TypeResumed             = "webhook.resumed"
	TypeDeliveryFailed      = "delivery.failed"
	TypeOutboxRejected      = "outbox.rejected"
)

// EventType is an entry of the catalog, which defines the events that the platform may publish.
type EventType struct {
	Name                string
	Description         string
	FiresWhen           string
	Version             int
	ResourceType        string
	ResourceURLTemplate string   // a template in which {id} is the resource's ID
	ReadScope           string   // the scope required to receive or read Data
	Sensitive           bool     // Data is never stored or sent
	ChangeFieldNames    []string // the field names that an event's Changes may have
	Plans               []string // the plans that include the type; empty means all
	DataSchema          []byte   // a JSON Schema for Data, or nil
	Sample              []byte   // an example of Data
	// Deleted types are kept, because ReadScope still applies to their stored events.
	Deleted bool
	BuiltIn bool
}

// NewEventType returns an event type with the defaults derived from its name.
func NewEventType(name string) *EventType {
	resource, _, _ := strings.Cut(name, ".")
	return &EventType{Name: name, Version: 1, ResourceType: resource, ReadScope: DefaultReadScope(resource)}
}

// DefaultReadScope returns the ReadScope of an event type that specifies none.
func DefaultReadScope(resourceType string) string { return resourceType + ":read" }

// BuiltInTypes returns the types that no catalog can change.
func BuiltInTypes() []*EventType {
	newBuiltInType := func(name, scope, description string) *EventType {
		eventType := NewEventType(name)
		eventType.BuiltIn, eventType.ReadScope, eventType.Description = true, scope, description
		return eventType
	}
	test := newBuiltInType(TypeTest, "", "A test, sent on request to one subscription.")
	test.FiresWhen = "Someone presses Test, or calls the test route."
	test.Sample = []byte(`{"message":"This is a test event."}`)
	return []*EventType{
		test,
		newBuiltInType(TypeFailing, ScopeRead, "A subscription has been failing for a while."),
		newBuiltInType(TypePaused, ScopeRead, "A subscription was paused."),
		newBuiltInType(TypeOwnerUnavailable, ScopeRead, "Data was withheld because a subscription's owner is gone."),
		newBuiltInType(TypeUndeliveredExpiring, ScopeRead, "Retention will soon delete deliveries that never arrived."),
		newBuiltInType(TypeResumed, ScopeRead, "A paused subscription was resumed."),
		newBuiltInType(TypeDeliveryFailed, ScopeRead, "A delivery used its last attempt."),
		newBuiltInType(TypeOutboxRejected, ScopeRead, "An outbox row could not become an event."),
	}
}

// IsBuiltInType reports whether name is one of BuiltInTypes.
func IsBuiltInType(name string) bool {
	return slices.ContainsFunc(BuiltInTypes(), func(eventType *EventType) bool { return eventType.Name == name })
}

// ExistsIn reports whether the type is in that workspace's catalog.
func (t *EventType) ExistsIn(workspace *Workspace) bool {
	return !t.Deleted && (t.Name == TypeTest || t.BuiltIn == (workspace.ID == SystemWorkspaceID))
}

// IsInPlan reports whether the workspace's plan includes the type.
func (t *EventType) IsInPlan(workspace *Workspace) bool {
	return len(t.Plans) == 0 || slices.Contains(t.Plans, workspace.Plan)
}

// BuildResourceURL expands the ResourceURL template. It returns "" if the template or resourceID is empty.
func (t *EventType) BuildResourceURL(resourceID string) string {
	if t.ResourceURLTemplate == "" || resourceID == "" {
		return ""
	}
	// The template may put the id in a path or in a query, so it is escaped for both.
	return strings.ReplaceAll(t.ResourceURLTemplate, "{id}", strings.ReplaceAll(url.QueryEscape(resourceID), "+", "%20"))
}

// MatchesPattern reports whether an event type's name matches pattern: an exact name, *, or a prefix such as lead.*.
func MatchesPattern(pattern, name string) bool {
	if pattern == "*" || strings.HasSuffix(pattern, ".*") {
		return strings.HasPrefix(name, pattern[:len(pattern)-1])
	}
	return pattern == name
}

// MatchesAnyPattern reports whether an event type's name matches any of patterns.
func MatchesAnyPattern(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return MatchesPattern(pattern, name) })
}
