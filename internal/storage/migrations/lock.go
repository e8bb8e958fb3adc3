package migrations

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/recado-dev/recado/internal/clock"
	"github.com/recado-dev/recado/internal/storage/sqldb"
)

const (
	// A node's row expires 18 s after its last renewal. One that expires later than this was written under a wrong clock.
	maxNodeTTL = time.Minute
	// stalledWriteAge is how long a node whose row has expired may leave a statement incomplete.
	stalledWriteAge = 6 * time.Second
)

var errMigrationBlocked = errors.New("the migration is blocked by another node")

// RunWithLock runs fn in a transaction that has no timeouts and holds the migration lock. While the lock is taken or
// fn returns errMigrationBlocked it polls, so that a waiting node holds no connection of a pooler.
func RunWithLock(ctx context.Context, db sqldb.DB, progress *ProgressLog, fn func(*Runner) error) error {
	for delay := 10 * time.Millisecond; ; delay = min(2*delay, time.Second) {
		err := db.WriteWithoutTimeouts(ctx, func(conn sqldb.Conn) (err error) {
			defer progress.backendPID.Store(0)
			r := &Runner{Conn: conn, progress: progress}
			if err := r.tryLock(); err != nil {
				return err
			}
			r.Version, err = GetVersion(conn)
			if err != nil {
				return err
			}
			return fn(r)
		})
		if errors.Is(err, errMigrationBlocked) && clock.Sleep(ctx, delay) {
			continue
		}
		if err != nil && ctx.Err() != nil {
			return fmt.Errorf("interrupted; the transaction was rolled back: %w", ctx.Err())
		}
		return err
	}
}

// tryLock takes the advisory lock "migrate", which version 1 also waits for at startup.
func (r *Runner) tryLock() error {
	if r.Conn.Dialect() == sqldb.DialectSQLite {
		return nil
	}
	// current_schema() is NULL if the search path names no schema, which the first CREATE TABLE reports.
	backendPID, err := sqldb.QueryScalar[int64](r.Conn, `SELECT CAST(pg_backend_pid() AS BIGINT)
		WHERE coalesce(pg_try_advisory_xact_lock(hashtext(current_schema()), $1), TRUE)`,
		sqldb.HashLockName("migrate"))
	if err == nil && backendPID == 0 {
		r.progress.SetActivity("waiting for another process to finish migrating or copying the database")
		return errMigrationBlocked
	}
	r.progress.backendPID.Store(backendPID)
	return err
}

// requireStoppedNodes returns errMigrationBlocked while a node is running on the old schema version.
// Otherwise no node can renew its row until the transaction ends.
func (r *Runner) requireStoppedNodes() error {
	if r.Conn.Dialect() == sqldb.DialectSQLite {
		return nil // the data directory's lock excludes other servers
	}
	sqldb.AcquireAdvisoryLock(r.Conn, "leases")
	now, err := sqldb.QueryCurrentTime(r.Conn)
	if err != nil {
		return err
	}
	running, err := sqldb.QueryColumn[string](r.Conn, `SELECT host || ' (version ' || version || ')' FROM nodes
		WHERE expires_at > $1 AND expires_at <= $2 ORDER BY id`, now, now.Add(maxNodeTTL))
	if err != nil {
		return err
	}
	if len(running) > 0 {
		const message = "waiting to migrate until the nodes of the previous version have stopped; stop them"
		isNew := r.progress.SetActivity(message, "nodes", running)
		if isNew {
			r.progress.log.Warn(message, "nodes", running)
		}
		return errMigrationBlocked
	}
	sqldb.QueueExec(r.Conn, `DELETE FROM nodes`)
	sqldb.TerminateStalledWrites(r.Conn, stalledWriteAge, "counters", "health")
	return r.Conn.Flush()
}
