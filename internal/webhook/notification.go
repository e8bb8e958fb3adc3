package webhook

import (
	"slices"
	"time"

	"github.com/google/uuid"
)

// PendingNotification is a system event that is still to be published and copied to its recipients. It is written in
// the transaction that caused it. EventType is one of the system workspace's event types.
type PendingNotification struct {
	ID        int64
	EventID   uuid.UUID // of the system event, so that publishing it is idempotent
	Workspace int64
	EventType string
	Details   NotificationDetails
	CreatedAt time.Time
}

// NotificationDetails is a notification's payload. It has only the origin of a URL, because a path may contain a token.
type NotificationDetails struct {
	SubscriptionID string      `json:"subscription_id,omitzero"`
	Origin         string      `json:"origin,omitzero"`
	Description    string      `json:"description,omitzero"`
	FailingSince   time.Time   `json:"failing_since,omitzero"`
	LastError      string      `json:"last_error,omitzero"`
	PausedReason   PauseReason `json:"paused_reason,omitzero"`
	OwnerKind      string      `json:"owner_kind,omitzero"`
	OwnerID        string      `json:"owner_id,omitzero"`
	EventID        string      `json:"event_id,omitzero"`
	EventType      string      `json:"event,omitzero"`
	Outbox         string      `json:"outbox,omitzero"`
	OutboxRow      int64       `json:"row,omitzero"`
	Reason         string      `json:"reason,omitzero"`
	Count          int         `json:"count,omitzero"`
	ExpiresAt      time.Time   `json:"expires_at,omitzero"`
}

// NewPendingNotification returns a notification about the current state of sub.
func NewPendingNotification(
	eventType string, sub *Subscription, origin string, health *Health, now time.Time,
) *PendingNotification {
	details := NotificationDetails{
		SubscriptionID: sub.ID, Origin: origin, Description: sub.Description,
		FailingSince: health.FailingSince, LastError: health.LastError, PausedReason: sub.PausedReason,
	}
	details.OwnerKind, details.OwnerID = sub.Owner.Identity()
	return &PendingNotification{
		EventID: uuid.Must(uuid.NewV7()), Workspace: sub.Workspace, EventType: eventType, Details: details, CreatedAt: now,
	}
}

// Notification is one recipient's copy of a PendingNotification.
type Notification struct {
	ID        int64
	EventID   uuid.UUID // the PendingNotification's EventID
	Workspace int64
	MemberID  string // empty for the copy that the workspace's API keys share
	EventType string
	Details   NotificationDetails
	CreatedAt time.Time
	ReadAt    time.Time

	MailDueAt    time.Time // zero unless an email is pending
	MailAttempts int
}

// NotifiesMembers reports whether the workspace's members are notified. Other event types go only to the platform.
func (n *PendingNotification) NotifiesMembers() bool {
	return slices.Contains([]string{TypeFailing, TypePaused, TypeOwnerUnavailable, TypeUndeliveredExpiring}, n.EventType)
}

// CopyForMember returns the notification for one member or, if memberID is empty, for the workspace's API keys.
func (n *PendingNotification) CopyForMember(memberID string) *Notification {
	return &Notification{
		EventID: n.EventID, Workspace: n.Workspace, MemberID: memberID,
		EventType: n.EventType, Details: n.Details, CreatedAt: n.CreatedAt,
	}
}

// ReceivesNotifications reports whether the member is a recipient of the workspace's notifications.
func (m *Member) ReceivesNotifications() bool {
	return m.Active && (m.Role == RoleOwner || m.Role == RoleAdmin)
}
