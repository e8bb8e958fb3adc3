package store

import (
	"cmp"
	"time"

	"github.com/recado-dev/recado/internal/storage/sqldb"
	"github.com/recado-dev/recado/internal/webhook"
)

// Events have no index by time. Their acceptance times ascend between clock resets, so a time is found by binary
// search. If a wrong clock makes an event's true time uncertain, a time range includes the event.

var clockResets = newTable("clock_resets", "workspace seq", "previous_time reset_at",
	func(c *webhook.ClockReset) []any { return []any{&c.Workspace, &c.Seq, &c.PreviousTime, &c.ResetAt} })

// ResetClock applies webhook.WorkspaceState.ResetClock to a locked state, which the caller must save.
func (tx *Tx) ResetClock(state *webhook.WorkspaceState, now time.Time) {
	if reset := state.ResetClock(now); reset != nil {
		tx.exec(clockResets.insertSQL+" ON CONFLICT (workspace, seq) DO NOTHING", clockResets.fields(reset)...)
	}
}

// FindUnresolvedClockResets returns up to limit of the workspaces' resets for which it is not known which clock was
// wrong.
func (r Reader) FindUnresolvedClockResets(workspaces []int64, limit int) ([]*webhook.ClockReset, error) {
	return clockResets.queryAll(r,
		"WHERE workspace = ANY($1) AND previous_time > reset_at ORDER BY workspace, seq LIMIT $2", workspaces, limit)
}

// ConfirmClockReset records that the events before a reset were accepted by ResetAt, whatever their stored times.
func (tx *Tx) ConfirmClockReset(reset *webhook.ClockReset) {
	tx.exec(`UPDATE clock_resets SET previous_time = reset_at WHERE workspace = $1 AND seq = $2`,
		reset.Workspace, reset.Seq)
}

// RaiseAcceptanceTimes sets the acceptance times of the events in (afterSeq, throughSeq] to at least t.
func (tx *Tx) RaiseAcceptanceTimes(workspace, afterSeq, throughSeq int64, t time.Time) {
	tx.exec(`UPDATE events SET accepted_at = $4 WHERE workspace = $1 AND seq > $2 AND seq <= $3 AND accepted_at < $4`,
		workspace, afterSeq, throughSeq, t)
}

// DeleteClockReset removes a reset after which times no longer go backwards.
func (tx *Tx) DeleteClockReset(reset *webhook.ClockReset) {
	tx.exec(`DELETE FROM clock_resets WHERE workspace = $1 AND seq = $2`, reset.Workspace, reset.Seq)
}

// DeleteUnusedClockResets removes a workspace's resets that precede all of its events.
func (tx *Tx) DeleteUnusedClockResets(workspace int64) {
	tx.exec(`DELETE FROM clock_resets WHERE workspace = $1
		AND seq < coalesce((SELECT e.seq FROM events e WHERE e.workspace = $1 ORDER BY e.seq LIMIT 1), seq + 1)`, workspace)
}

// FindClockSegment returns the range (afterSeq, throughSeq] between the two clock resets that enclose t. All events up
// to afterSeq were accepted before t. An event with a time in the future was accepted before its reset.
func (r Reader) FindClockSegment(
	state *webhook.WorkspaceState, t, now time.Time,
) (afterSeq, throughSeq int64, err error) {
	r.conn.Queue(sqldb.Statement{
		SQL: `SELECT (SELECT max(seq) FROM clock_resets
			WHERE workspace = $1 AND (segment.seq IS NULL OR seq < segment.seq)), seq FROM (
			SELECT min(seq) AS seq FROM clock_resets
			WHERE workspace = $1 AND CASE WHEN previous_time > $3 THEN reset_at ELSE previous_time END >= $2
		) segment`,
		Args: []any{state.Workspace, t.UnixMilli(), now.Add(webhook.ClockTolerance)},
		Scan: sqldb.ScanInto(&afterSeq, &throughSeq),
	})
	err = r.conn.Flush()
	throughSeq = min(cmp.Or(throughSeq, state.LastSeq), state.LastSeq)
	return min(afterSeq, throughSeq), throughSeq, err
}

// FindRangeStart returns a sequence number such that the retained events up to it were accepted before t.
func (r Reader) FindRangeStart(state *webhook.WorkspaceState, t, now time.Time) (int64, error) {
	afterSeq, throughSeq, err := r.FindClockSegment(state, t, now)
	if err != nil {
		return 0, err
	}
	return r.binarySearchByTime(state.Workspace, afterSeq, throughSeq, t)
}

// FindRangeEnd returns a sequence number such that the retained events after it were not accepted before t.
func (r Reader) FindRangeEnd(state *webhook.WorkspaceState, t, now time.Time) (int64, error) {
	afterSeq, err := sqldb.QueryScalar[int64](r.conn, `SELECT max(seq) FROM clock_resets c
		WHERE workspace = $1 AND seq <= $3
		AND (SELECT accepted_at FROM events WHERE workspace = $1 AND seq > c.seq ORDER BY seq LIMIT 1) < $2`,
		state.Workspace, t.UnixMilli(), state.LastSeq)
	if err != nil {
		return 0, err
	}
	end, err := r.binarySearchByTime(state.Workspace, afterSeq, state.LastSeq, t)
	if err != nil {
		return 0, err
	}
	next, err := firstRow(r.ListEventSummaries(state.Workspace, end, 1))
	if next == nil || !webhook.IsInFuture(next.AcceptedAt, now) {
		return end, IgnoreNotFound(err)
	}
	// Between sequence number next and the following reset, the true times are unknown.
	end, err = sqldb.QueryScalar[int64](r.conn, `SELECT min(seq) FROM clock_resets WHERE workspace = $1 AND seq >= $2`,
		state.Workspace, next.Seq)
	return cmp.Or(end, state.LastSeq), err
}

// binarySearchByTime returns the last sequence number in [low, high] up to which the retained events were accepted
// before t.
func (r Reader) binarySearchByTime(workspace, low, high int64, t time.Time) (int64, error) {
	for middle := high - 1; low < high; middle = (low + high) / 2 { // t is often after every event
		next, err := firstRow(r.ListEventSummaries(workspace, middle, 1))
		switch {
		case IgnoreNotFound(err) != nil:
			return 0, err
		case next != nil && next.Seq <= high && next.AcceptedAt.Before(t):
			low = next.Seq
		default:
			high = middle
		}
	}
	return low, nil
}
