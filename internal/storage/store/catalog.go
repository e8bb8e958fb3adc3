package store

import (
	"github.com/recado-dev/recado/internal/storage/sqldb"
	"github.com/recado-dev/recado/internal/webhook"
)

var eventTypes = newTable("event_types", "name",
	`description fires_when version resource_type resource_url read_scope sensitive changes plans data_schema sample
	deleted`,
	func(t *webhook.EventType) []any {
		return []any{
			&t.Name, &t.Description, &t.FiresWhen, &t.Version, &t.ResourceType, &t.ResourceURLTemplate,
			&t.ReadScope, &t.Sensitive,
			sqldb.JSON{Value: &t.ChangeFieldNames}, sqldb.JSON{Value: &t.Plans}, &t.DataSchema, &t.Sample, &t.Deleted,
		}
	})

var policies = newTable("policies", "name",
	`timeout delays jitter pause_after_failed_deliveries pause_after_failed_attempts pause_after_failing pause_grace
	pause_on_gone warn_after_failing pause_min_failed_events`,
	func(p *webhook.Policy) []any {
		return []any{
			&p.Name, &p.Timeout, sqldb.JSON{Value: &p.Delays}, &p.Jitter, &p.PauseAfterFailedDeliveries,
			&p.PauseAfterFailedAttempts, &p.PauseAfterFailing, &p.PauseGrace, &p.PauseOnGone, &p.WarnAfterFailing,
			&p.PauseMinFailedEvents,
		}
	})

var adminKeys = newTable("admin_keys", "id", "name token_hash publish_only created_at",
	func(k *webhook.AdminKey) []any {
		return []any{&k.ID, &k.Name, &k.TokenHash, &k.PublishOnly, &k.CreatedAt}
	})

const selectCatalogRevision = `SELECT revision FROM installation`

// GetCatalogRevision returns a number that increases with every change of an event type, a policy or an admin key.
func (r Reader) GetCatalogRevision() (int64, error) {
	return sqldb.QueryScalar[int64](r.conn, selectCatalogRevision)
}

// IncrementCatalogRevision must come first in a transaction that changes the catalog. It serializes such transactions.
func (tx *Tx) IncrementCatalogRevision() (err error) {
	tx.changes.CatalogRevision, err = sqldb.QueryScalar[int64](tx.conn,
		`UPDATE installation SET revision = revision + 1 RETURNING revision`)
	return err
}

// LockCatalog returns the catalog's revision, which no other transaction can change until this one ends.
func (tx *Tx) LockCatalog() (int64, error) {
	return sqldb.QueryScalar[int64](tx.conn, selectCatalogRevision+" FOR SHARE")
}

// ListEventTypes returns the stored event types, including deleted ones.
func (r Reader) ListEventTypes() ([]*webhook.EventType, error) { return eventTypes.queryAll(r, "") }

// GetEventType returns a stored type, even a deleted one.
func (r Reader) GetEventType(name string) (*webhook.EventType, error) {
	return eventTypes.queryOne(r, "WHERE name = $1", name)
}

// SaveEventType creates or replaces a type.
func (tx *Tx) SaveEventType(eventType *webhook.EventType) { eventTypes.upsert(tx, eventType) }

// ListPolicies returns the stored policies.
func (r Reader) ListPolicies() ([]*webhook.Policy, error) { return policies.queryAll(r, "") }

// GetPolicy returns a stored policy.
func (r Reader) GetPolicy(name string) (*webhook.Policy, error) {
	return policies.queryOne(r, "WHERE name = $1", name)
}

// SavePolicy creates or replaces a policy.
func (tx *Tx) SavePolicy(policy *webhook.Policy) { policies.upsert(tx, policy) }

// DeletePolicy returns ErrNotFound if there is none.
func (tx *Tx) DeletePolicy(name string) error {
	return tx.deleteOne(`DELETE FROM policies WHERE name = $1`, name)
}

// ListAdminKeys returns the stored admin keys by id.
func (r Reader) ListAdminKeys() ([]*webhook.AdminKey, error) {
	return adminKeys.queryAll(r, "ORDER BY id")
}

// AddAdminKey stores a new key.
func (tx *Tx) AddAdminKey(key *webhook.AdminKey) { adminKeys.insert(tx, key) }

// DeleteAdminKey returns ErrNotFound if there is none.
func (tx *Tx) DeleteAdminKey(id string) error {
	return tx.deleteOne(`DELETE FROM admin_keys WHERE id = $1`, id)
}
