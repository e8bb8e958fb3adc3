package sqldb

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

const (
	defaultPoolSize        = 8
	postgresConnectTimeout = 3 * time.Second
	// roundTripTimeout bounds the wait for an unresponsive server.
	roundTripTimeout = 15 * time.Second

	codeReadOnlyTransaction = "25006"
)

// Settings are local to the transaction, because a pooler reuses the session for other clients.
//
// Every query is meant to scan an index and stop at its limit. With statistics that predate a workspace or a backlog,
// the planner would instead collect all of its rows in a bitmap and sort them.
const planSettings = `SELECT set_config('enable_bitmapscan', 'off', true), set_config('jit', 'off', true)`

// Commits are synchronous even on a server with synchronous_commit = off.
// recado.client_version lets a trigger distinguish these transactions from those of a release that did not set it.
const writeSettings = planSettings + `, set_config('recado.client_version', '2', true),
	set_config('synchronous_commit', replace(current_setting('synchronous_commit'), 'off', 'on'), true)`

// The idle timeout frees the locks of a frozen node.
const transactionSettings = writeSettings + `, set_config('lock_timeout', '8s', true),
	set_config('idle_in_transaction_session_timeout', '4s', true)`

// Postgres is a DB that several nodes may share. It keeps no session state, so it works behind a pooler.
type Postgres struct {
	// Two pools, so that transactions that wait for a lock cannot block reads.
	readers, writers *pgxpool.Pool
}

// OpenPostgres validates the URL. It connects on first use.
func OpenPostgres(ctx context.Context, url string) (*Postgres, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		// pgx's error may contain the password.
		return nil, errors.New("expected a URL such as postgres://user:password@host/database")
	}
	if !strings.Contains(url, "pool_max_conns") {
		config.MaxConns = defaultPoolSize
	}
	if !strings.Contains(url, "default_query_exec_mode") {
		config.ConnConfig.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe // only Prepared statements are named
	}
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = postgresConnectTimeout
	}
	db := &Postgres{}
	db.readers, err = pgxpool.NewWithConfig(ctx, config.Copy())
	if err != nil {
		return nil, err
	}
	config.AfterConnect = detectDirectConnection
	db.writers, err = pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		db.readers.Close()
		return nil, err
	}
	return db, nil
}

const directConnectionKey = "direct connection"

// detectDirectConnection records whether conn bypasses any pooler, so that a named statement outlives its transaction.
// A pooler reports a synthetic process id to its client, because any of its backends may serve it.
func detectDirectConnection(ctx context.Context, conn *pgx.Conn) error {
	ctx, cancel := context.WithTimeout(ctx, roundTripTimeout)
	defer cancel()
	var backendPID int64
	err := conn.QueryRow(ctx, "SELECT pg_backend_pid()", pgx.QueryExecModeExec).Scan(&backendPID)
	conn.PgConn().CustomData()[directConnectionKey] = backendPID == int64(conn.PgConn().PID())
	return err
}

// Close waits for the connections in use.
func (db *Postgres) Close() error {
	db.readers.Close()
	db.writers.Close()
	return nil
}

// Read implements DB.
func (db *Postgres) Read(ctx context.Context) Conn {
	return &pipeline{ctx: ctx, sender: db.readers, isReadOnly: true}
}

// Write implements DB. BEGIN is pipelined with the first statements, and COMMIT with the last.
func (db *Postgres) Write(ctx context.Context, fn func(Conn) error) error {
	acquireCtx, cancel := context.WithTimeout(ctx, roundTripTimeout)
	conn, err := db.writers.Acquire(acquireCtx)
	cancel()
	if err != nil {
		return wrapStatementError("BEGIN", classifyPostgresError(err))
	}
	// Cancellation must not leave the result of the commit unknown.
	ctx = context.WithoutCancel(ctx)
	defer func() {
		if conn.Conn().PgConn().TxStatus() != 'I' {
			ctx, cancel := context.WithTimeout(ctx, postgresConnectTimeout)
			_, _ = conn.Exec(ctx, "ROLLBACK") // if this fails, the pool drops the connection
			cancel()
		}
		conn.Release()
	}()
	tx := &pipeline{ctx: ctx, sender: conn}
	if isDirect, _ := conn.Conn().PgConn().CustomData()[directConnectionKey].(bool); isDirect {
		tx.directConn = conn.Conn()
	}
	defer func() {
		// After a failover these connections point to a standby, and the pools would keep them for an hour.
		if pgErr, ok := errors.AsType[*pgconn.PgError](tx.err); ok && pgErr.Code == codeReadOnlyTransaction {
			db.writers.Reset()
			db.readers.Reset()
		}
	}()
	tx.Queue(Statement{SQL: "BEGIN ISOLATION LEVEL READ COMMITTED", Prepared: true})
	tx.Queue(Statement{SQL: transactionSettings, Prepared: true})
	if err := fn(tx); err != nil {
		return err
	}
	tx.Queue(Statement{SQL: "COMMIT", Prepared: true})
	return tx.Flush()
}
