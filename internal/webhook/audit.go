package webhook

import (
	"time"
)

// Actions of the audit log.
const (
	ActionCreate       = "webhooks.create"
	ActionUpdate       = "webhooks.update"
	ActionDelete       = "webhooks.delete"
	ActionPause        = "webhooks.pause"
	ActionResume       = "webhooks.resume"
	ActionClaim        = "webhooks.claim"
	ActionRedeliver    = "webhooks.redeliver"
	ActionRecover      = "webhooks.recover"
	ActionTest         = "webhooks.test"
	ActionRotateSecret = "webhooks.rotate_secret"
	ActionEndRotation  = "webhooks.end_rotation"
	ActionRevealSecret = "webhooks.reveal_secret"
	ActionOpenPanel    = "panel.open"
)

// Actor is the member, API key, operator or system that performed an audited action.
type Actor struct {
	Kind string
	ID   string
	Name string
}

// AuditEntry records one action on a subscription or the panel. Details never has a secret, a payload or a URL's path.
type AuditEntry struct {
	ID             int64
	Workspace      int64
	Action         string
	Actor          Actor
	SubscriptionID string
	Details        []byte // a JSON object
	CreatedAt      time.Time
}
