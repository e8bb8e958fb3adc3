package notify

import (
	"reflect"
	"testing"
	"time"

	"github.com/recado-dev/recado/internal/strictjson"
	"github.com/recado-dev/recado/internal/webhook"
	"github.com/recado-dev/recado/rest"
)

func TestSystemEventPayloadsMatchPublicTypes(t *testing.T) {
	failingSince := time.Date(2027, 1, 2, 3, 4, 5, 678_900_000, time.FixedZone("", -3*60*60))
	expiresAt := failingSince.Add(time.Hour).Truncate(time.Second)
	description, lastError, pausedReason := "<a> & \"ñ\"", "status 410", "gone"
	workspace := &webhook.Workspace{ID: "acme"}
	empty := &webhook.PendingNotification{}
	full := &webhook.PendingNotification{Details: webhook.NotificationDetails{
		SubscriptionID: "sub_1", Origin: "https://example.com", Description: description, FailingSince: failingSince,
		LastError: lastError, PausedReason: webhook.PauseReason(pausedReason), OwnerKind: "member", OwnerID: "ana",
		EventID: "evt_1", EventType: "contact.created", Count: 3, ExpiresAt: expiresAt,
		Outbox: "sqlite:app.db", OutboxRow: 7, Reason: "type: required",
	}}
	for name, test := range map[string]struct {
		actual   []byte
		expected any
	}{
		"empty subscription": {newSubscriptionEvent(empty, workspace).Data, rest.SubscriptionNotice{WorkspaceID: "acme"}},
		"full subscription": {newSubscriptionEvent(full, workspace).Data, rest.SubscriptionNotice{
			WorkspaceID: "acme", SubscriptionID: "sub_1", Origin: "https://example.com", Description: &description,
			FailingSince: rest.TimeOrNil(failingSince), LastError: &lastError, PausedReason: &pausedReason,
			OwnerKind: "member", OwnerID: "ana", Event: "contact.created", EventID: "evt_1",
			Count: 3, ExpiresAt: rest.TimeOrNil(expiresAt),
		}},
		"empty outbox": {newOutboxEvent(empty).Data, rest.OutboxNotice{}},
		"full outbox": {newOutboxEvent(full).Data, rest.OutboxNotice{
			Outbox: "sqlite:app.db", Row: 7, Reason: "type: required",
		}},
	} {
		expected, err := strictjson.Marshal(test.expected)
		if err != nil || string(test.actual) != string(expected) {
			t.Errorf("%s: data = %s, expected %s (error: %v)", name, test.actual, expected, err)
		}
	}
}

// A comparison of values would miss an omitzero field that is added to only one of the types.
func TestSystemEventPayloadsHaveThePublicJSONTags(t *testing.T) {
	listTags := func(value any) (tags []string) {
		structType := reflect.TypeOf(value)
		for _, field := range reflect.VisibleFields(structType) {
			tags = append(tags, field.Tag.Get("json"))
		}
		return tags
	}
	for payload, public := range map[any]any{
		subscriptionPayload{}: rest.SubscriptionNotice{}, outboxPayload{}: rest.OutboxNotice{},
	} {
		if actual, expected := listTags(payload), listTags(public); !reflect.DeepEqual(actual, expected) {
			t.Errorf("JSON tags of %T = %q, expected %q", payload, actual, expected)
		}
	}
}
