package store

import (
	"encoding/json"
	"fmt"

	"github.com/recado-dev/recado/internal/storage/sqldb"
	"github.com/recado-dev/recado/internal/webhook"
)

type subscriptionRow struct {
	webhook.Subscription
	encryptedCredentials []byte
}

var subscriptions = newTable("subscriptions", "key",
	`workspace id url events description enabled include_data format policy filter rate_limit max_concurrency ordered
	owner_member owner_key credentials paused_at paused_reason generation stop_reason created_seq changed_seq created_at
	updated_at`,
	func(s *subscriptionRow) []any {
		return []any{
			&s.Key, &s.Workspace, &s.ID, &s.URL, sqldb.JSON{Value: &s.EventPatterns}, &s.Description, &s.Enabled, &s.IncludeData,
			&s.Format, &s.Policy, &s.Filter, &s.Limits.Rate, &s.Limits.Concurrency, &s.Ordered, &s.Owner.MemberID,
			&s.Owner.KeyID, &s.encryptedCredentials, &s.PausedAt, &s.PausedReason, &s.Generation, &s.StopReason, &s.CreatedSeq,
			&s.ChangedSeq, &s.CreatedAt, &s.UpdatedAt,
		}
	})

func (r Reader) querySubscriptions(clauses string, args ...any) ([]*webhook.Subscription, error) {
	rows, err := subscriptions.queryAll(r, clauses, args...)
	if err != nil {
		return nil, err
	}
	decrypted := make([]*webhook.Subscription, len(rows))
	for i, row := range rows {
		plaintext, err := r.store.cipher.Decrypt(row.encryptedCredentials, row.ID)
		if err == nil {
			err = json.Unmarshal(plaintext, &row.Credentials)
		}
		if err != nil {
			return nil, fmt.Errorf("decrypt the credentials of subscription %s: %w", row.ID, err)
		}
		decrypted[i] = &row.Subscription
	}
	return decrypted, nil
}

func (tx *Tx) encryptSubscription(sub *webhook.Subscription) (*subscriptionRow, error) {
	plaintext, err := json.Marshal(sub.Credentials) //nolint:gosec // it is encrypted on the next line
	return &subscriptionRow{Subscription: *sub, encryptedCredentials: tx.store.cipher.Encrypt(plaintext, sub.ID)}, err
}

// ListSubscriptions returns a workspace's subscriptions, oldest first.
func (r Reader) ListSubscriptions(workspace int64) ([]*webhook.Subscription, error) {
	return r.querySubscriptions("WHERE workspace = $1 ORDER BY key", workspace)
}

// GetSubscription returns a workspace's subscription by id.
func (r Reader) GetSubscription(workspace int64, id string) (*webhook.Subscription, error) {
	return firstRow(r.querySubscriptions("WHERE workspace = $1 AND id = $2", workspace, id))
}

// GetSubscriptionsByKey returns those of the subscriptions that still exist.
func (r Reader) GetSubscriptionsByKey(keys ...int64) (map[int64]*webhook.Subscription, error) {
	found, err := r.querySubscriptions("WHERE key = ANY($1)", sortDistinct(keys))
	return indexBy(found, func(s *webhook.Subscription) int64 { return s.Key }), err
}

// CountSubscriptions returns the number of a workspace's subscriptions.
func (r Reader) CountSubscriptions(workspace int64) (int, error) {
	return sqldb.QueryScalar[int](r.conn, `SELECT count(*) FROM subscriptions WHERE workspace = $1`, workspace)
}

const selectAnySubscription = `SELECT TRUE
	FROM subscriptions JOIN workspaces ON workspaces.key = subscriptions.workspace WHERE `

// IsEventTypeInUse reports whether any subscription lists exactly name among its event types.
func (r Reader) IsEventTypeInUse(name string) (bool, error) {
	// Names need no escaping in JSON, so the quoted name is found in the list's text.
	return sqldb.QueryScalar[bool](r.conn, selectAnySubscription+`replace(events, $1, '') <> events LIMIT 1`, `"`+name+`"`)
}

// IsPolicyInUse reports whether any subscription has the policy.
func (r Reader) IsPolicyInUse(name string) (bool, error) {
	return sqldb.QueryScalar[bool](r.conn, selectAnySubscription+`policy = $1 LIMIT 1`, name)
}

// CreateSubscription stores a new subscription with its health row, and sets sub.Key.
func (tx *Tx) CreateSubscription(sub *webhook.Subscription) error {
	row, err := tx.encryptSubscription(sub)
	if err != nil {
		return err
	}
	if err := subscriptions.insertReturningKey(tx, row); err != nil {
		return err
	}
	sub.Key = row.Key
	health.insert(tx, &webhook.Health{Subscription: sub.Key})
	return nil
}

// SaveSubscription replaces a subscription.
func (tx *Tx) SaveSubscription(sub *webhook.Subscription) error {
	row, err := tx.encryptSubscription(sub)
	if err == nil {
		subscriptions.upsert(tx, row)
	}
	return err
}

// DeleteSubscription deletes a subscription with its secrets. Its history becomes unreachable, and a job purges it.
func (tx *Tx) DeleteSubscription(key int64) {
	tx.exec(`DELETE FROM health WHERE subscription = $1`, key)
	tx.exec(`DELETE FROM subscriptions WHERE key = $1`, key)
}

// ListSubscriptionKeys returns the keys of a workspace's subscriptions, ascending.
func (r Reader) ListSubscriptionKeys(workspace int64) ([]int64, error) {
	return sqldb.QueryColumn[int64](r.conn, `SELECT key FROM subscriptions WHERE workspace = $1 ORDER BY key`, workspace)
}
