package store

import (
	"time"

	"github.com/recado-dev/recado/internal/storage/sqldb"
)

// IdempotencyRecord is the stored response to a request that had an idempotency key.
type IdempotencyRecord struct {
	ID                []byte
	Workspace         int64 // 0 for a request outside any workspace
	RequestHash       []byte
	EncryptedResponse []byte
	ExpiresAt         time.Time
}

var idempotencyRecords = newTable("replays", "id", "workspace request answer expires_at",
	func(r *IdempotencyRecord) []any {
		return []any{&r.ID, &r.Workspace, &r.RequestHash, &r.EncryptedResponse, &r.ExpiresAt}
	})

// GetIdempotencyRecord returns the record with id, unless it has expired at now.
func (r Reader) GetIdempotencyRecord(id []byte, now time.Time) (*IdempotencyRecord, error) {
	return idempotencyRecords.queryOne(r, "WHERE id = $1 AND expires_at > $2", id, now)
}

// InsertIdempotencyRecord stores record, unless an unexpired one has the same id. It waits for a concurrent transaction
// that is inserting that id.
func (tx *Tx) InsertIdempotencyRecord(record *IdempotencyRecord, now time.Time) (inserted bool, err error) {
	count, err := sqldb.Exec(tx.conn, idempotencyRecords.upsertSQL+" WHERE replays.expires_at <= $6",
		append(idempotencyRecords.fields(record), now)...)
	return count > 0, err
}
