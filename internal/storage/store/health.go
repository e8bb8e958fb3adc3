package store

import (
	"time"

	"github.com/recado-dev/recado/internal/storage/sqldb"
	"github.com/recado-dev/recado/internal/webhook"
)

var health = newTable("health", "subscription",
	`failures failed_deliveries failing_since warned owner_warned last_attempt last_status last_error erased minute_start
	minute_succeeded minute_failed minute_latency_sum minute_latency_max failed_events blocked_for retry_after`,
	func(h *webhook.Health) []any {
		return []any{
			&h.Subscription, &h.FailedAttempts, &h.FailedDeliveries, &h.FailingSince,
			&h.HasSentFailingWarning, &h.HasSentOwnerWarning,
			&h.LastAttemptID, &h.LastStatusCode, &h.LastError, &h.ErasureRevision, &h.CurrentMinute.Start,
			&h.CurrentMinute.Succeeded, &h.CurrentMinute.Failed, &h.CurrentMinute.LatencySum, &h.CurrentMinute.LatencyMax,
			sqldb.JSON{Value: &h.FailedEventSeqs}, &h.BlockedDuration, &h.DelayedUntil,
		}
	})

const healthBySubscriptions = "WHERE subscription = ANY($1) ORDER BY subscription"

func indexHealth(rows []*webhook.Health) map[int64]*webhook.Health {
	return indexBy(rows, func(h *webhook.Health) int64 { return h.Subscription })
}

// GetHealth returns the health of those subscriptions that still exist.
func (r Reader) GetHealth(subscriptions ...int64) (map[int64]*webhook.Health, error) {
	found, err := health.queryAll(r, healthBySubscriptions, sortDistinct(subscriptions))
	return indexHealth(found), err
}

// LockHealth is GetHealth with row locks, for which it waits.
func (tx *Tx) LockHealth(subscriptions ...int64) (map[int64]*webhook.Health, error) {
	locked, _, err := tx.LockHealthAndGetLeases(subscriptions, nil)
	return locked, err
}

// LockHealthAndGetLeases is LockHealth, and then reads the named leases in the same round trip.
func (tx *Tx) LockHealthAndGetLeases(
	subscriptions []int64, leaseNames []string,
) (map[int64]*webhook.Health, map[string]*Lease, error) {
	var locked []*webhook.Health
	var leaseRows []*Lease
	health.queueQuery(tx.Reader, &locked, healthBySubscriptions+" FOR NO KEY UPDATE", sortDistinct(subscriptions))
	if len(leaseNames) > 0 {
		leases.queueQuery(tx.Reader, &leaseRows, "WHERE name = ANY($1)", leaseNames)
	}
	err := tx.conn.Flush()
	return indexHealth(locked), indexLeases(leaseRows), err
}

// SaveHealth updates locked rows.
func (tx *Tx) SaveHealth(rows ...*webhook.Health) { health.execPrepared(tx, health.updateSQL, rows) }

// Rollup is a subscription's attempt statistics for one minute or one hour.
type Rollup struct {
	Subscription int64
	Span         time.Duration
	webhook.AttemptStats
}

var rollups = newTable("rollups", "subscription span start", "succeeded failed latency_sum latency_max",
	func(r *Rollup) []any {
		return []any{&r.Subscription, &r.Span, &r.Start, &r.Succeeded, &r.Failed, &r.LatencySum, &r.LatencyMax}
	})

var addToRollup = rollups.insertSQL + ` ON CONFLICT (subscription, span, start) DO UPDATE SET
	succeeded = rollups.succeeded + excluded.succeeded, failed = rollups.failed + excluded.failed,
	latency_sum = rollups.latency_sum + excluded.latency_sum,
	latency_max = CASE WHEN excluded.latency_max > rollups.latency_max THEN excluded.latency_max
	ELSE rollups.latency_max END`

// AddRollups adds completed minutes, by subscription key, to the minute and hour rollups.
func (tx *Tx) AddRollups(minutes map[int64]webhook.AttemptStats) {
	var rows []*Rollup
	for subscription, stats := range minutes {
		for _, span := range []time.Duration{time.Minute, time.Hour} {
			stats.Start = stats.Start.Truncate(span)
			rows = append(rows, &Rollup{Subscription: subscription, Span: span, AttemptStats: stats})
		}
	}
	tx.conn.Queue(sqldb.NewBatch(addToRollup, rows, rollups.fields))
}

// ListRollups returns the rollups of one span that start at or after since. Each subscription's latest minute is in its
// health row instead.
func (r Reader) ListRollups(subscriptions []int64, span time.Duration, since time.Time) ([]*Rollup, error) {
	return rollups.queryAll(r, "WHERE subscription = ANY($1) AND span = $2 AND start >= $3", subscriptions, span, since)
}
