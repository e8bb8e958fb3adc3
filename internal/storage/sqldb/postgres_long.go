package sqldb

import (
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgconn/ctxwatch"
)

// beginWithoutTimeoutsSQL overrides the timeouts of the server, the database and the role. It is one simple query, so
// that none of them can expire between its statements.
//
// Without an idle timeout, keepalives and the connection check are what frees the locks of a client that has died.
// Older servers lack transaction_timeout (before 17) and the check (before 14), and some systems reject the check.
const beginWithoutTimeoutsSQL = `BEGIN ISOLATION LEVEL READ COMMITTED;
	SET LOCAL statement_timeout = 0;
	SET LOCAL lock_timeout = 0;
	SET LOCAL idle_in_transaction_session_timeout = 0;
	SELECT set_config('transaction_timeout', '0', true) WHERE current_setting('transaction_timeout', true) IS NOT NULL;
	SET LOCAL tcp_keepalives_idle = 15;
	SET LOCAL tcp_keepalives_interval = 5;
	SET LOCAL tcp_keepalives_count = 9;
	DO $$ BEGIN
		SET LOCAL client_connection_check_interval = '1s';
	EXCEPTION WHEN undefined_object OR invalid_parameter_value THEN NULL;
	END $$;
	` + writeSettings

// WriteWithoutTimeouts implements DB, on a connection outside the pools.
func (db *Postgres) WriteWithoutTimeouts(ctx context.Context, fn func(Conn) error) error {
	config := db.writers.Config().ConnConfig
	// By default pgx sends the cancel request in the background, and the process would exit before it.
	config.BuildContextWatcherHandler = func(conn *pgconn.PgConn) ctxwatch.Handler {
		return &pgconn.CancelRequestContextWatcherHandler{Conn: conn, DeadlineDelay: postgresConnectTimeout}
	}
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return wrapStatementError("BEGIN", classifyPostgresError(err))
	}
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), postgresConnectTimeout)
		defer cancel()
		if conn.PgConn().TxStatus() != 'I' {
			_, _ = conn.Exec(ctx, "ROLLBACK") // a pooler would otherwise discard its server connection
		}
		_ = conn.Close(ctx)
	}()
	beginCtx, cancel := context.WithTimeout(ctx, roundTripTimeout)
	defer cancel()
	err = conn.PgConn().Exec(beginCtx, beginWithoutTimeoutsSQL).Close()
	if err != nil {
		return wrapStatementError("BEGIN", classifyPostgresError(err))
	}
	tx := &pipeline{ctx: ctx, sender: conn, hasNoTimeout: true}
	if err := fn(tx); err != nil {
		return err
	}
	if err := tx.Flush(); err != nil {
		return err
	}
	// Cancellation must not leave the result of the commit unknown.
	_, err = conn.Exec(context.WithoutCancel(ctx), "COMMIT")
	return wrapStatementError("COMMIT", classifyPostgresError(err))
}
