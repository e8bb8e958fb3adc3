package store

import (
	"fmt"
	"time"

	"github.com/recado-dev/recado/internal/storage/sqldb"
	"github.com/recado-dev/recado/internal/webhook"
)

// FindResourceEvents returns the sequence numbers above afterSeq of the events that an erasure covers, ascending.
func (r Reader) FindResourceEvents(
	workspace int64, erasure webhook.Erasure, afterSeq int64, limit int,
) ([]int64, error) {
	// "+ 0" keeps the planner from scanning all of the workspace's events by their primary key.
	return sqldb.QueryColumn[int64](r.conn, `SELECT seq FROM events
		WHERE workspace = $1 AND resource_id = $2 AND resource_id <> '' AND resource_type = $3 AND seq > $4 AND seq + 0 <= $5
		ORDER BY resource_id, seq LIMIT $6`,
		workspace, erasure.ResourceID, erasure.ResourceType, afterSeq, erasure.ThroughSeq, limit)
}

// EraseEvents clears the data and author names of events, and the stored responses of their attempts.
func (tx *Tx) EraseEvents(workspace int64, subscriptions, seqs []int64) {
	tx.exec(`UPDATE events SET data = NULL, author_name = '', erased = TRUE,
		withheld = CASE withheld WHEN '' THEN $3 ELSE withheld END
		WHERE workspace = $1 AND seq = ANY($2)`, workspace, seqs, webhook.OmitErased)
	tx.eraseResponses(subscriptions, seqs)
}

func (tx *Tx) eraseResponses(subscriptions, seqs []int64) {
	for _, subscription := range subscriptions {
		tx.exec(`UPDATE attempts SET excerpt = '', redirect_location = ''
			WHERE subscription = $1 AND (excerpt <> '' OR redirect_location <> '') AND `+attemptsOfEvents, subscription, seqs)
	}
}

// FindEventsWithData returns the sequence numbers in (afterSeq, throughSeq] of a type's events that have data,
// ascending.
func (r Reader) FindEventsWithData(
	workspace int64, eventType string, afterSeq, throughSeq int64, limit int,
) ([]int64, error) {
	return sqldb.QueryColumn[int64](r.conn, `SELECT seq FROM events
		WHERE workspace = $1 AND seq > $2 AND seq <= $3 AND type = $4 AND withheld = ''
		ORDER BY seq LIMIT $5`, workspace, afterSeq, throughSeq, eventType, limit)
}

// ScrubEvents leaves events as if their type had been sensitive when they were accepted.
func (tx *Tx) ScrubEvents(workspace int64, subscriptions, seqs []int64) {
	tx.exec(`UPDATE events SET data = NULL, withheld = $3 WHERE workspace = $1 AND seq = ANY($2)`,
		workspace, seqs, webhook.OmitSensitive)
	tx.eraseResponses(subscriptions, seqs)
}

// erasureRecord is the last erasure of one resource. It outlives the resource's events, so it holds only a hash of the
// id.
type erasureRecord struct {
	workspace    int64
	resourceHash []byte
	erasedAt     time.Time
	correctedAt  time.Time
}

var erasureRecords = newTable("erasures", "workspace resource", "erased_at corrected_at",
	func(e *erasureRecord) []any { return []any{&e.workspace, &e.resourceHash, &e.erasedAt, &e.correctedAt} })

func (r Reader) hashResource(workspace int64, resourceType, resourceID string) []byte {
	const length = 16
	sum := r.store.cipher.NewDigest()
	fmt.Fprintf(sum, "erasure %d %q %q", workspace, resourceType, resourceID)
	return sum.Sum(nil)[:length]
}

// RecordErasure records that a resource was erased at erasedAt, a time of the database's clock.
func (tx *Tx) RecordErasure(workspace int64, erasure webhook.Erasure, erasedAt time.Time) {
	resource := tx.hashResource(workspace, erasure.ResourceType, erasure.ResourceID)
	record := &erasureRecord{workspace: workspace, resourceHash: resource, erasedAt: erasedAt}
	tx.exec(erasureRecords.insertSQL+` ON CONFLICT (workspace, resource) DO UPDATE SET corrected_at = NULL,
		erased_at = CASE WHEN excluded.erased_at > erasures.erased_at THEN excluded.erased_at ELSE erasures.erased_at END`,
		erasureRecords.fields(record)...)
}

// CorrectFutureErasures sets an upper bound on erasures whose time is in the future, so that they do not cover later
// events. It keeps erased_at, because the current clock may be the wrong one.
func (tx *Tx) CorrectFutureErasures(limit int) (hasMore bool, err error) {
	now, err := tx.GetDatabaseTime()
	if err != nil {
		return false, err
	}
	count, err := sqldb.Exec(tx.conn, `UPDATE erasures SET corrected_at = $1 WHERE (workspace, resource) IN (
		SELECT workspace, resource FROM erasures /* INDEXED BY erasures_by_time */
		WHERE corrected_at IS NULL AND erased_at > $2 ORDER BY erased_at LIMIT $3)`,
		now, now.Add(webhook.ClockTolerance), limit)
	return count == limit, err
}

// FindErasureTimes returns when the resource of each event was last erased, or the zero time. now is the database's.
func (r Reader) FindErasureTimes(events []*webhook.Event, now time.Time) ([]time.Time, error) {
	keys := make([]*erasureRecord, len(events))
	for i, event := range events {
		resource := r.hashResource(event.Workspace, event.ResourceType, event.ResourceID)
		keys[i] = &erasureRecord{workspace: event.Workspace, resourceHash: resource}
	}
	found, err := queryBatch(r, erasureRecords, `workspace = $1 AND resource = $2`,
		keys, func(key *erasureRecord) []any { return erasureRecords.fields(key)[:2] })
	byResource := indexBy(found, func(e *erasureRecord) string { return string(e.resourceHash) })
	times := make([]time.Time, len(events))
	for i, key := range keys {
		switch record := byResource[string(key.resourceHash)]; {
		case record == nil:
		case !record.correctedAt.IsZero() && record.erasedAt.After(now):
			times[i] = record.correctedAt
		default:
			times[i] = record.erasedAt
		}
	}
	return times, err
}
