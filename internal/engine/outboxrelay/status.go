package outboxrelay

import (
	"context"
	"database/sql"
	"fmt"
	"time"

	"github.com/recado-dev/recado/internal/webhook"
)

// Status describes the contents of an outbox. The counts are capped at webhook.MaxResultCount.
type Status struct {
	PendingCount, RejectedCount int
	OldestPendingAt             time.Time // when the first pending row was written; zero if there is none
}

// RejectedRow is a row that could not be published, and whose error column is set.
type RejectedRow struct {
	ID        int64
	Error     string
	CreatedAt time.Time
}

// GetStatus queries the outbox, and works on any node. It fails if the outbox can be read but not drained.
func (r *Relay) GetStatus(ctx context.Context) (status Status, err error) {
	t := r.table
	countSQL := func(rows string) string {
		return fmt.Sprintf("(SELECT count(*) FROM (SELECT 1 FROM %s LIMIT %d) capped)", rows, webhook.MaxResultCount)
	}
	err = t.queryRow(ctx, "SELECT "+countSQL(t.pendingRowsSQL)+", "+countSQL(t.rejectedRowsSQL),
		&status.PendingCount, &status.RejectedCount)
	if err == nil && status.PendingCount > 0 {
		status.OldestPendingAt, _, err = t.getOldestPendingTime(ctx)
	}
	if err == nil {
		err = t.checkAccess(ctx)
	}
	if writeErr := r.writeErr.Load(); err == nil && writeErr != nil {
		err = *writeErr
	}
	return status, t.addRemediation(err)
}

// ListRejectedRows returns up to limit rejected rows, newest first.
func (r *Relay) ListRejectedRows(ctx context.Context, limit int) (rejected []RejectedRow, err error) {
	t := r.table
	//nolint:gosec // only constants and integers are formatted
	query := fmt.Sprintf("SELECT id, error, %s FROM %s ORDER BY id DESC LIMIT %d",
		t.createdAtExpr, t.rejectedRowsSQL, max(limit, 0))
	err = t.runReadOnly(ctx, func(ctx context.Context, tx *sql.Tx) error {
		rows, err := tx.QueryContext(ctx, query)
		if err != nil {
			return err
		}
		var row RejectedRow
		var created sql.NullInt64
		return scanRows(rows, func() {
			row.CreatedAt = toTime(created)
			rejected = append(rejected, row)
		}, &row.ID, &row.Error, &created)
	})
	return rejected, t.addRemediation(err)
}

// RetryRow makes a rejected row pending again. It does nothing to a row that is pending or deleted.
func (r *Relay) RetryRow(ctx context.Context, id int64) error {
	t := r.table
	rowCount, err := t.exec(ctx, fmt.Sprintf("UPDATE %s SET error = NULL WHERE id = %d", t.tableByIDSQL, id))
	if err != nil || rowCount > 0 {
		return t.addRemediation(err)
	}
	var rejectedCount int
	err = t.queryRow(ctx, fmt.Sprintf("SELECT count(*) FROM %s AND id = %d", t.rejectedRowsSQL, id),
		&rejectedCount)
	if rejectedCount > 0 {
		return newIgnoredWriteError("UPDATE", id)
	}
	return t.addRemediation(err)
}
