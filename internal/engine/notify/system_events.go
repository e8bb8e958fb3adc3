package notify

import (
	"cmp"
	"strconv"
	"time"

	"github.com/recado-dev/recado/internal/engine/ingest"
	"github.com/recado-dev/recado/internal/strictjson"
	"github.com/recado-dev/recado/internal/timefmt"
	"github.com/recado-dev/recado/internal/webhook"
)

// subscriptionPayload is the data of the webhook.* and delivery.failed events. Its JSON equals that of
// rest.SubscriptionNotice, which documents the fields.
type subscriptionPayload struct {
	WorkspaceID    string  `json:"workspace_id"`
	SubscriptionID string  `json:"subscription_id"`
	Origin         string  `json:"origin"`
	Description    *string `json:"description"`
	FailingSince   *string `json:"failing_since"`
	LastError      *string `json:"last_error"`
	PausedReason   *string `json:"paused_reason"`
	OwnerKind      string  `json:"owner_kind"`
	OwnerID        string  `json:"owner_id"`
	EventType      string  `json:"event,omitzero"`
	EventID        string  `json:"event_id,omitzero"`
	Count          int     `json:"count,omitzero"`
	ExpiresAt      *string `json:"expires_at,omitzero"`
}

// outboxPayload is the data of outbox.rejected. Its JSON equals that of rest.OutboxNotice.
type outboxPayload struct {
	Outbox string `json:"outbox"`
	Row    int64  `json:"row"`
	Reason string `json:"reason"`
}

func newSystemEvent(pending *webhook.PendingNotification, resourceID string, data any) *ingest.EventRequest {
	text, _ := strictjson.Marshal(data) // plain values, which always encode
	return &ingest.EventRequest{
		WorkspaceID: webhook.SystemWorkspaceID, Type: pending.EventType, ResourceID: resourceID, Data: text,
		DefaultID: pending.EventID, DefaultCreatedAt: pending.CreatedAt, IsBuiltIn: true,
	}
}

func newSubscriptionEvent(pending *webhook.PendingNotification, workspace *webhook.Workspace) *ingest.EventRequest {
	d := &pending.Details
	// The resource of a failed delivery is its event; that of the others is the subscription.
	return newSystemEvent(pending, cmp.Or(d.EventID, d.SubscriptionID), subscriptionPayload{
		WorkspaceID: workspace.ID, SubscriptionID: d.SubscriptionID, Origin: d.Origin,
		Description: nilIfEmpty(d.Description), FailingSince: formatTimeOrNil(d.FailingSince),
		LastError: nilIfEmpty(d.LastError), PausedReason: nilIfEmpty(string(d.PausedReason)),
		OwnerKind: d.OwnerKind, OwnerID: d.OwnerID, EventType: d.EventType, EventID: d.EventID,
		Count: d.Count, ExpiresAt: formatTimeOrNil(d.ExpiresAt),
	})
}

func newOutboxEvent(pending *webhook.PendingNotification) *ingest.EventRequest {
	d := &pending.Details
	return newSystemEvent(pending, strconv.FormatInt(d.OutboxRow, 10),
		outboxPayload{Outbox: d.Outbox, Row: d.OutboxRow, Reason: d.Reason})
}

func nilIfEmpty(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

func formatTimeOrNil(t time.Time) *string {
	if t.IsZero() {
		return nil
	}
	return nilIfEmpty(timefmt.FormatTime(t))
}
