package rest

// Notification tells a workspace that one of its subscriptions needs attention.
type Notification struct {
	ID             int64  `json:"id"`
	Kind           string `json:"kind" enum:"webhook.failing,webhook.paused,webhook.owner_unavailable,webhook.undelivered_expiring"`
	SubscriptionID string `json:"subscription_id"`
	Message        string `json:"message" doc:"In English or Spanish: by Accept-Language, or else the member's locale."`
	ReadAt         *Time  `json:"read_at"`
	CreatedAt      Time   `json:"created_at"`
	Count          int    `json:"count,omitzero" doc:"Only in webhook.undelivered_expiring: the number of deliveries, capped at 10,000."`
	ExpiresAt      *Time  `json:"expires_at,omitzero" doc:"Only in webhook.undelivered_expiring: when their deletion starts."`
}

// SubscriptionNotice is the data of the webhook.* and delivery.failed events of the workspace _system.
type SubscriptionNotice struct {
	WorkspaceID    string  `json:"workspace_id"`
	SubscriptionID string  `json:"subscription_id"`
	Origin         string  `json:"origin" doc:"The URL's scheme, host and port. Its path may hold a token, and is omitted."`
	Description    *string `json:"description"`
	FailingSince   *Time   `json:"failing_since"`
	LastError      *string `json:"last_error"`
	PausedReason   *string `json:"paused_reason" enum:"consecutive_failures,failing_24h,gone"`
	OwnerKind      string  `json:"owner_kind" enum:"member,api_key"`
	OwnerID        string  `json:"owner_id"`
	Event          string  `json:"event,omitzero" doc:"Only in delivery.failed: the type of the event that was not delivered."`
	EventID        string  `json:"event_id,omitzero" doc:"Only in delivery.failed."`
	Count          int     `json:"count,omitzero" doc:"Only in webhook.undelivered_expiring: the number of deliveries, capped at 10,000."`
	ExpiresAt      *Time   `json:"expires_at,omitzero" doc:"Only in webhook.undelivered_expiring: when their deletion starts."`
}

// OutboxNotice is the data of outbox.rejected.
type OutboxNotice struct {
	Outbox string `json:"outbox" doc:"The outbox's name, without a password."`
	Row    int64  `json:"row"`
	Reason string `json:"reason"`
}
