package store

import (
	"github.com/recado-dev/recado/internal/storage/sqldb"
	"github.com/recado-dev/recado/internal/webhook"
)

var attempts = newTable("attempts", "subscription id",
	`seq number status_code error latency format omitted redelivery_of routine excerpt redirect_location`,
	func(a *webhook.Attempt) []any {
		return []any{
			&a.Subscription, &a.ID, &a.Seq, &a.Number, &a.StatusCode, &a.Error, &a.Latency, &a.Format, &a.OmissionReason,
			&a.RedeliveredAttemptID, &a.IsFirstTrySuccess, &a.ResponseExcerpt, &a.RedirectLocation,
		}
	})

// attemptsOfEvents selects the attempts of subscription $1 for the sequence numbers $2.
const attemptsOfEvents = `id IN (
	SELECT first_attempt FROM outcomes WHERE subscription = $1 AND seq = ANY($2)
	UNION ALL SELECT id FROM attempts /* INDEXED BY attempts_by_event */
	WHERE subscription = $1 AND seq = ANY($2) AND NOT routine)`

// AddAttempts appends to the attempt log.
func (tx *Tx) AddAttempts(newAttempts ...*webhook.Attempt) { attempts.insert(tx, newAttempts...) }

// GetAttempt returns one attempt of a subscription.
func (r Reader) GetAttempt(subscription, id int64) (*webhook.Attempt, error) {
	return attempts.queryOne(r, "WHERE subscription = $1 AND id = $2", subscription, id)
}

// AttemptQuery filters a subscription's attempts.
type AttemptQuery struct {
	FromID, BeforeID int64 // the ids in [FromID, BeforeID)
	Seq              int64 // 0: any event
	FailedOnly       bool
	Limit            int
}

// ListAttempts returns a subscription's attempts, newest first.
func (r Reader) ListAttempts(subscription int64, q AttemptQuery) ([]*webhook.Attempt, error) {
	where := "WHERE subscription = $1"
	if q.FailedOnly {
		where += " AND error <> ''"
	}
	if q.Seq != 0 {
		// "+ 0" keeps the planner from scanning the range of ids instead of looking up the event's attempts.
		return attempts.queryAll(r,
			where+" AND "+attemptsOfEvents+" AND id + 0 >= $3 AND id + 0 < $4 ORDER BY id + 0 DESC LIMIT $5",
			subscription, []int64{q.Seq}, q.FromID, q.BeforeID, q.Limit)
	}
	if q.FailedOnly {
		where = "/* INDEXED BY attempts_failed */ " + where
	}
	return attempts.queryAll(r, where+" AND id >= $2 AND id < $3 ORDER BY id DESC LIMIT $4",
		subscription, q.FromID, q.BeforeID, q.Limit)
}

// AttemptSummary is the attempt count and the last attempt of one delivery.
type AttemptSummary struct {
	Count int
	Last  webhook.Attempt
}

// GetAttemptSummaries returns, by sequence number, the summary of each of seqs that has an attempt.
func (r Reader) GetAttemptSummaries(subscription int64, seqs []int64) (map[int64]*AttemptSummary, error) {
	fields := func(s *AttemptSummary) []any { return append(attempts.fields(&s.Last), &s.Count) }
	found, err := sqldb.Query(r.conn, fields, `SELECT `+attempts.formatColumns("last")+`, totals.count FROM (
			SELECT count(*) AS count, max(id) AS id FROM attempts WHERE subscription = $1 AND `+attemptsOfEvents+` GROUP BY seq
		) totals CROSS JOIN attempts last WHERE last.subscription = $1 AND last.id = totals.id`, subscription, seqs)
	return indexBy(found, func(summary *AttemptSummary) int64 { return summary.Last.Seq }), err
}
