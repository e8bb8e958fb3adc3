package store

import (
	"slices"
	"time"

	"github.com/recado-dev/recado/internal/storage/sqldb"
	"github.com/recado-dev/recado/internal/webhook"
)

var downtimes = newTable("downtimes", "started_at", "ended_at",
	func(d *webhook.Downtime) []any { return []any{&d.Start, &d.End} })

// LockUptime returns when a node last reported that it could send, or the zero time if none ever has.
func (tx *Tx) LockUptime() (aliveAt time.Time, err error) {
	tx.AcquireAdvisoryLock("uptime")
	return sqldb.QueryScalar[time.Time](tx.conn, `SELECT alive_at FROM uptime`)
}

// SaveUptime records that a node could send at aliveAt, and that no downtime is later than that.
func (tx *Tx) SaveUptime(aliveAt time.Time) {
	tx.exec(`INSERT INTO uptime (id, alive_at) VALUES (1, $1)
		ON CONFLICT (id) DO UPDATE SET alive_at = excluded.alive_at`, aliveAt)
	tx.exec(`DELETE FROM downtimes WHERE started_at >= $1`, aliveAt)
	tx.exec(`UPDATE downtimes SET ended_at = $1 WHERE ended_at > $1`, aliveAt)
}

// AddDowntime stores an interval that is later than all stored ones, and keeps only the latest maxCount.
func (tx *Tx) AddDowntime(downtime webhook.Downtime, maxCount int) {
	downtimes.upsert(tx, &downtime)
	tx.exec(`DELETE FROM downtimes
		WHERE started_at <= (SELECT started_at FROM downtimes ORDER BY started_at DESC LIMIT 1 OFFSET $1)`, maxCount)
}

// ListDowntimes returns the stored intervals.
func (r Reader) ListDowntimes() (webhook.Downtimes, error) {
	found, err := downtimes.queryAll(r, "ORDER BY started_at")
	return slices.Clip(dereferenceAll(found)), err
}
