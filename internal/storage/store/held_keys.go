package store

import (
	"github.com/recado-dev/recado/internal/storage/sqldb"
	"github.com/recado-dev/recado/internal/webhook"
)

// HeldKey is an ordering key with held tasks. Task is its head.
type HeldKey struct {
	webhook.Task
	WaitingCount int
}

// ListHeldKeys returns up to limit held keys, oldest first, and counts up to scanLimit tasks of each. It searches the
// scanLimit oldest and the scanLimit newest held tasks, so that one key with many tasks does not hide all others.
func (r Reader) ListHeldKeys(sub *webhook.Subscription, limit, scanLimit int) ([]*HeldKey, error) {
	const fromGeneration = " FROM queue WHERE subscription = $1 AND generation = $2 AND "
	selectHeld := func(direction string) string {
		return "SELECT * FROM (SELECT ordering_key, seq" + fromGeneration + "due_at = " + heldDueAt +
			" ORDER BY seq " + direction + " LIMIT $3) part"
	}
	keys, err := sqldb.QueryColumn[string](r.conn, `SELECT ordering_key
		FROM (`+selectHeld("ASC")+` UNION ALL `+selectHeld("DESC")+`) held GROUP BY ordering_key ORDER BY min(seq) LIMIT $4`,
		sub.Key, sub.Generation, scanLimit, limit)
	if err != nil {
		return nil, err
	}
	const ofKey = fromGeneration + "ordering_key = $3 AND ordering_key <> ''"
	fields := func(k *HeldKey) []any { return append(queue.fields(&k.Task), &k.WaitingCount) }
	var found []*HeldKey
	for _, key := range keys {
		sqldb.QueueQuery(r.conn, &found, fields, sqldb.Statement{
			SQL: "SELECT " + queue.formatColumns("queue") + ", (SELECT count(*) FROM (SELECT 1" + ofKey +
				" AND due_at = " + heldDueAt + " LIMIT $4) waiting)" + ofKey + " ORDER BY due_at, seq LIMIT 1",
			Args: []any{sub.Key, sub.Generation, key, scanLimit},
		})
	}
	err = r.conn.Flush()
	return found, err
}
