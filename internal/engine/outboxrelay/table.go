package outboxrelay

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/recado-dev/recado/internal/clock"
	"github.com/recado-dev/recado/internal/webhook"
)

const (
	// MariaDB turns a list of 1,000 ids into a join, which may scan the table.
	maxBatchRows  = 999
	maxBatchBytes = 4 << 20
	// queryTimeout bounds the wait for an unresponsive database.
	queryTimeout = 20 * time.Second
)

// table is recado_outbox in one of the platform's databases.
type table struct {
	*dialect
	db   *sql.DB
	name string
	host string // set if name is local to a machine, as a SQLite path is
}

// scanRows scans each row into destinations, and then calls onRow.
func scanRows(rows *sql.Rows, onRow func(), destinations ...any) error {
	defer rows.Close()
	for rows.Next() {
		if err := rows.Scan(destinations...); err != nil {
			return err
		}
		onRow()
	}
	return rows.Err()
}

// formatIDList returns the ids as SQL literals, the only list syntax that all three databases accept.
func formatIDList(rows []*row) string {
	ids := make([]string, len(rows))
	for i, r := range rows {
		ids[i] = strconv.FormatInt(r.id, 10)
	}
	return strings.Join(ids, ",")
}

// addRemediation appends instructions to an error that the operator can fix.
func (t *table) addRemediation(err error) error {
	if t.isSchemaError(err) {
		return fmt.Errorf("%w; create the table recado_outbox with the SQL from: recado outbox schema %s",
			err, t.engine)
	}
	if t.isPrivilegeError(err) {
		return fmt.Errorf("%w; %s", err, privilegeRemediation)
	}
	return err
}

// getOldestPendingTime returns the creation time of the first pending row. It is the only query of an idle poll.
func (t *table) getOldestPendingTime(ctx context.Context) (createdAt time.Time, found bool, err error) {
	var created sql.NullInt64
	err = t.queryRow(ctx, "SELECT "+t.createdAtExpr+" FROM "+t.pendingRowsSQL+" ORDER BY id LIMIT 1", &created)
	if errors.Is(err, sql.ErrNoRows) {
		return time.Time{}, false, nil
	}
	return toTime(created), err == nil, err
}

// readNextBatch returns the first pending rows in order of id, excluding the batch being published. It always starts
// from the first row, because a transaction may commit a low id after higher ones were deleted.
func (t *table) readNextBatch(ctx context.Context, publishing []*row, options Options) (batch []*row, err error) {
	err = t.runReadOnly(ctx, func(ctx context.Context, tx *sql.Tx) error {
		selected, err := t.selectBatchIDs(ctx, tx, publishing)
		if len(selected) > 0 && err == nil {
			batch, err = t.fetchRows(ctx, tx, selected, options)
		}
		return err
	})
	return batch, err
}

func compareRowID(r *row, id int64) int { return cmp.Compare(r.id, id) }

// selectBatchIDs reads only ids and sizes, so that a batch is bounded before any event is fetched.
func (t *table) selectBatchIDs(ctx context.Context, tx *sql.Tx, publishing []*row) (selected []*row, err error) {
	rows, err := tx.QueryContext(ctx, fmt.Sprintf("SELECT id, coalesce(%s, 0) FROM %s ORDER BY id LIMIT %d",
		t.sizeExpr, t.pendingRowsSQL, len(publishing)+maxBatchRows))
	if err != nil {
		return nil, err
	}
	var id, size, totalBytes int64
	err = scanRows(rows, func() {
		_, isPublishing := slices.BinarySearchFunc(publishing, id, compareRowID)
		if isPublishing || len(selected) == maxBatchRows || totalBytes >= maxBatchBytes {
			return
		}
		selected = append(selected, &row{id: id})
		if size <= webhook.MaxEventBytes {
			totalBytes += size
		}
	}, &id, &size)
	return selected, err
}

func (t *table) fetchRows(ctx context.Context, tx *sql.Tx, selected []*row, options Options) (batch []*row, err error) {
	//nolint:gosec // only constants and integers are formatted
	query := fmt.Sprintf(
		"SELECT id, nonce, %s, %s, coalesce(%s, 0), CASE WHEN %[3]s <= %d THEN %s END FROM %s WHERE id IN (%s)",
		t.nowExpr, t.createdAtExpr, t.sizeExpr, webhook.MaxEventBytes, t.eventExpr, t.tableByIDSQL, formatIDList(selected))
	clocks := clock.Comparison{Before: options.Clock.Now()}
	rows, err := tx.QueryContext(ctx, query)
	if err != nil {
		return nil, err
	}
	var id, now, size int64
	var created sql.NullInt64
	var nonce, event []byte
	err = scanRows(rows, func() {
		if len(batch) == 0 { // at the first row, so that transfer and parsing do not widen the sample
			clocks.Database, clocks.After = time.UnixMilli(now), options.Clock.Now()
		}
		r := &row{id: id, eventID: deriveEventID(id, nonce, toTime(created))}
		r.rejection = recoverPanic(options.Log, func() error {
			return r.parse(options.ParseEvent, event, size, toTime(created), clocks)
		})
		batch = append(batch, r)
	}, &id, &nonce, &now, &created, &size, &event)
	slices.SortFunc(batch, func(a, b *row) int { return cmp.Compare(a.id, b.id) })
	return batch, err
}

// toTime returns the zero time for a value that no event may have.
func toTime(milliseconds sql.NullInt64) time.Time {
	if t := time.UnixMilli(milliseconds.Int64).UTC(); milliseconds.Int64 > 0 && t.Year() <= 9999 {
		return t
	}
	return time.Time{}
}

func (t *table) deleteRows(ctx context.Context, accepted []*row) error {
	if len(accepted) == 0 {
		return nil
	}
	_, err := t.exec(ctx, fmt.Sprintf(t.deleteFormat, formatIDList(accepted)))
	return err
}

func (t *table) markRejected(ctx context.Context, rejected []*row) (rowCount int64, err error) {
	var cases strings.Builder
	messages := make([]any, len(rejected))
	for i, r := range rejected {
		fmt.Fprintf(&cases, " WHEN %d THEN %s", r.id, t.placeholder(i+1))
		messages[i] = r.formatErrorMessage()
	}
	return t.exec(ctx, fmt.Sprintf("UPDATE %s SET error = CASE id%s END WHERE id IN (%s)",
		t.tableByIDSQL, &cases, formatIDList(rejected)), messages...)
}
