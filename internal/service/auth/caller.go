package auth

import (
	"cmp"
	"strings"

	"github.com/recado-dev/recado/internal/apperror"
	"github.com/recado-dev/recado/internal/engine/configcache"
	"github.com/recado-dev/recado/internal/storage/store"
	"github.com/recado-dev/recado/internal/strictjson"
	"github.com/recado-dev/recado/internal/webhook"
)

// Caller is an authenticated principal and its workspace, both as they were when the request began.
type Caller struct {
	Workspace   *configcache.WorkspaceConfig
	State       *webhook.WorkspaceState
	Permissions webhook.Permissions
	// Actor is who the audit log names: the principal, or the operator who impersonates it.
	Actor webhook.Actor

	ticket *admissionTicket // set by Admit
}

// RequireScope returns an error unless the caller has the scope.
func (c *Caller) RequireScope(scope string) error {
	if !c.Permissions.HasScope(scope) {
		return apperror.NewError(apperror.CodeForbidden, "Missing scope: %s", scope)
	}
	return nil
}

// GetSubscription checks the scope, and returns one of the workspace's subscriptions.
func (c *Caller) GetSubscription(scope, id string) (*configcache.SubscriptionConfig, error) {
	if err := c.RequireScope(scope); err != nil {
		return nil, err
	}
	if sub := c.Workspace.FindSubscriptionByID(strings.ToLower(id)); sub != nil {
		return sub, nil
	}
	return nil, apperror.NotFound("Subscription")
}

// ResolveDeliveryID checks the scope, and returns the subscription and the sequence number that deliveryID encodes.
func (c *Caller) ResolveDeliveryID(scope, deliveryID string) (*webhook.Subscription, int64, error) {
	if err := c.RequireScope(scope); err != nil {
		return nil, 0, err
	}
	subscriptionID, seq, ok := webhook.ParseDeliveryID(deliveryID)
	sub := c.Workspace.FindSubscriptionByID(subscriptionID)
	if !ok || sub == nil {
		return nil, 0, apperror.NotFound("Delivery")
	}
	return sub.Subscription, seq, nil
}

// Locale returns the member's locale, or "" for an API key.
func (c *Caller) Locale() string { return cmp.Or(c.Permissions.Member, &webhook.Member{}).Locale }

// AddAuditEntry stores entry with details, which must be plain values, as its JSON.
func AddAuditEntry(tx *store.Tx, entry webhook.AuditEntry, details map[string]any) {
	entry.Details, _ = strictjson.Marshal(details) // plain values always encode
	tx.AddAuditEntry(&entry)
}
