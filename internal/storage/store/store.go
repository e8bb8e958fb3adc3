// Package store opens Recado's database and has its queries, written once for SQLite and PostgreSQL. It has no business
// rules.
//
// Locks are taken in one order: workspace states, then subscription health rows, each by ascending key, and an
// idempotency record last.
package store

import (
	"context"
	"errors"
	"time"

	"github.com/recado-dev/recado/internal/clock"
	"github.com/recado-dev/recado/internal/secrets"
	"github.com/recado-dev/recado/internal/storage/sqldb"
	"github.com/recado-dev/recado/internal/webhook"
)

// ErrUnavailable wraps transient errors. After one, a write may or may not have committed.
var ErrUnavailable = sqldb.ErrUnavailable

// ErrNotFound is returned by a query for one row, or a deletion of one, when there is no such row.
var ErrNotFound = errors.New("row not found")

// IgnoreNotFound returns nil for ErrNotFound, and any other error unchanged.
func IgnoreNotFound(err error) error {
	if errors.Is(err, ErrNotFound) {
		return nil
	}
	return err
}

// Store is an open database.
type Store struct {
	db            sqldb.DB
	cipher        *secrets.Cipher
	unlockDataDir func() error
	watchers      []func(Changes)

	// These are signaled when this node commits a job or a pending notification. Other nodes' rows are found by polling.
	JobAdded          clock.Signal
	NotificationAdded clock.Signal
}

// Changes describes the committed changes that caches and dispatchers must be notified of.
type Changes struct {
	States          []webhook.WorkspaceState
	CatalogRevision int64 // the catalog's revision, or 0 if that is not known to have changed
}

// Watch registers fn to be called with each change; for this node's changes, before Write returns. It must not be
// called once the store is in concurrent use.
func (s *Store) Watch(fn func(Changes)) { s.watchers = append(s.watchers, fn) }

func (s *Store) notifyWatchers(changes Changes) {
	if len(changes.States) > 0 || changes.CatalogRevision > 0 {
		for _, watcher := range s.watchers {
			watcher(changes)
		}
	}
}

// Cipher returns the cipher of the installation's data key.
func (s *Store) Cipher() *secrets.Cipher { return s.cipher }

// Close must not be called while the store is in use.
func (s *Store) Close() error {
	err := s.db.Close()
	_ = s.unlockDataDir() // the operating system releases the lock at exit
	return err
}

// Reader runs queries, inside a transaction or outside one.
type Reader struct {
	conn  sqldb.Conn
	store *Store
}

// Read returns a Reader whose every query sees the latest commit. It is for one goroutine, and unusable after an error.
func (s *Store) Read(ctx context.Context) Reader { return Reader{conn: s.db.Read(ctx), store: s} }

// Tx is a transaction. A write method without a result is sent with the next query or the commit, which reports its
// error.
type Tx struct {
	Reader
	changes     Changes
	afterCommit []func()
}

// Write runs fn in a transaction, which is durable when Write returns nil.
// Under a context from GroupWrites it joins the group's transaction, which commits later.
func (s *Store) Write(ctx context.Context, fn func(*Tx) error) error {
	if group, ok := ctx.Value(writeGroupKey{}).(*writeGroup); ok {
		return group.write(ctx, s, fn)
	}
	return s.runTransaction(ctx, fn)
}

func (s *Store) runTransaction(ctx context.Context, fn func(*Tx) error) error {
	var tx Tx
	err := s.db.Write(ctx, func(conn sqldb.Conn) error {
		tx.Reader = Reader{conn: conn, store: s}
		return fn(&tx)
	})
	if err != nil {
		return err
	}
	for _, fn := range tx.afterCommit {
		fn()
	}
	s.notifyWatchers(tx.changes)
	return nil
}

// AfterCommit registers fn to run after the transaction commits, before the watchers are notified.
func (tx *Tx) AfterCommit(fn func()) { tx.afterCommit = append(tx.afterCommit, fn) }

// AcquireAdvisoryLock serializes, from this call on, the transactions of all nodes that use the same name.
func (tx *Tx) AcquireAdvisoryLock(name string) { sqldb.AcquireAdvisoryLock(tx.conn, name) }

// TerminateStalledWrites ends the sessions of frozen nodes that have held row locks for longer than age.
// See sqldb.TerminateStalledWrites.
func (tx *Tx) TerminateStalledWrites(age time.Duration) {
	sqldb.TerminateStalledWrites(tx.conn, age, "counters", "health")
}

// GetDatabaseTime returns the time of the database's clock, on which all nodes agree.
func (r Reader) GetDatabaseTime() (time.Time, error) { return sqldb.QueryCurrentTime(r.conn) }

func (r Reader) isPostgres() bool { return r.conn.Dialect() == sqldb.DialectPostgres }

// exec queues a write. The next query or the commit reports its error.
func (tx *Tx) exec(sql string, args ...any) { sqldb.QueueExec(tx.conn, sql, args...) }
