package outboxrelay

import (
	"context"
	"database/sql"
	"errors"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/recado-dev/recado/outbox"
)

// Every statement on an outbox runs through this file. On PostgreSQL each sets its isolation level: a serializable
// read takes predicate locks that abort the platform's transactions, and PgBouncer does not keep a session's settings.

// runReadOnly runs queries in a read-only transaction.
func (t *table) runReadOnly(ctx context.Context, queries func(context.Context, *sql.Tx) error) error {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	tx, err := t.db.BeginTx(ctx, &sql.TxOptions{Isolation: t.isolation, ReadOnly: true})
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // it has only read
	if t.readSetupSQL != "" {
		if _, err := tx.ExecContext(ctx, t.readSetupSQL); err != nil {
			return err
		}
	}
	return queries(ctx, tx)
}

// queryRow scans the first row of a query in one round trip. Without a row, the error matches sql.ErrNoRows.
func (t *table) queryRow(ctx context.Context, query string, destinations ...any) error {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	if t.engine != outbox.Postgres {
		return t.db.QueryRowContext(ctx, query).Scan(destinations...)
	}
	return t.sendReadCommitted(ctx, query, nil, func(results pgx.BatchResults) error {
		return results.QueryRow().Scan(destinations...)
	})
}

// exec runs and commits a write in one round trip, so that a frozen node holds no lock in the platform's database.
func (t *table) exec(ctx context.Context, statement string, args ...any) (rowCount int64, err error) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	if t.engine != outbox.Postgres {
		result, err := t.db.ExecContext(ctx, statement, args...)
		if err != nil {
			return 0, err
		}
		return result.RowsAffected()
	}
	err = t.sendReadCommitted(ctx, statement, args, func(results pgx.BatchResults) error {
		tag, err := results.Exec()
		rowCount = tag.RowsAffected()
		return err
	})
	return rowCount, err
}

// sendReadCommitted pipelines BEGIN, one PostgreSQL statement and COMMIT.
func (t *table) sendReadCommitted(
	ctx context.Context, statement string, args []any, readResult func(pgx.BatchResults) error,
) error {
	pooled, err := t.db.Conn(ctx)
	if err != nil {
		return err
	}
	defer pooled.Close()
	return pooled.Raw(func(driverConn any) error {
		conn := driverConn.(*stdlib.Conn).Conn() //nolint:forcetypeassert // openPostgres chose the driver
		var batch pgx.Batch
		batch.Queue("BEGIN ISOLATION LEVEL READ COMMITTED")
		batch.Queue(statement, args...)
		batch.Queue("COMMIT")
		results := conn.SendBatch(ctx, &batch)
		_, err := results.Exec()
		if err == nil {
			err = readResult(results)
		}
		if closeErr := results.Close(); closeErr != nil && (err == nil || errors.Is(err, sql.ErrNoRows)) {
			err = closeErr
		}
		if conn.PgConn().TxStatus() != 'I' { // after an error, the server skips COMMIT
			_, _ = conn.Exec(ctx, "ROLLBACK") // if this fails, the driver discards the connection
		}
		return err
	})
}
