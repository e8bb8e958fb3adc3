package store

import "github.com/recado-dev/recado/internal/webhook"

var auditEntries = newTable("audit", "id",
	`workspace action actor_kind actor_id actor_name subscription_id details created_at`,
	func(a *webhook.AuditEntry) []any {
		return []any{
			&a.ID, &a.Workspace, &a.Action, &a.Actor.Kind, &a.Actor.ID, &a.Actor.Name, &a.SubscriptionID, &a.Details,
			&a.CreatedAt,
		}
	})

// AddAuditEntry appends to a workspace's audit log.
func (tx *Tx) AddAuditEntry(entry *webhook.AuditEntry) {
	auditEntries.insertWithoutKeys(tx, "", entry)
}

// ListAuditEntries returns a page of a workspace's audit log, newest first.
func (r Reader) ListAuditEntries(workspace, beforeID int64, limit int) ([]*webhook.AuditEntry, error) {
	return auditEntries.queryAll(r, "WHERE workspace = $1 AND id < $2 ORDER BY id DESC LIMIT $3",
		workspace, beforeID, limit)
}
