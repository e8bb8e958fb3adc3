package sqldb

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/ncruces/go-sqlite3"
)

const (
	sqliteReaderCount = 8
	busyTimeout       = 5 * time.Second
)

// SQLite is a database in one file, with one writer and a few readers.
type SQLite struct {
	uri string
	// Channels, because their waiters are served in FIFO order. A nil reader has not been opened yet.
	writer  chan *sqliteConn
	readers chan *sqliteConn

	checkpointDue    chan struct{}
	truncationDue    chan struct{}
	checkpointerDone chan struct{}
}

// OpenSQLite opens the database at path, and creates it if necessary.
//
// Deleted content is overwritten with zeros. Its earlier page versions remain in the WAL, so the WAL is truncated in
// the background after each commit in which an UPDATE or a DELETE changed one of erasableTables.
func OpenSQLite(path string, erasableTables ...string) (*SQLite, error) {
	uri := formatSQLiteURI(path)
	// auto_vacuum takes effect only if it is set before the first page is written.
	// secure_delete = FAST would skip freed pages, which hold most of a large value.
	writer, err := openSQLiteConn(uri, `PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL;
		PRAGMA journal_size_limit = 67108864; PRAGMA cache_size = -24000; PRAGMA secure_delete = ON`)
	if err != nil {
		return nil, err
	}
	checkpointer, err := openSQLiteConn(uri, `PRAGMA journal_mode = WAL`)
	if err != nil {
		return nil, errors.Join(err, writer.close())
	}
	db := &SQLite{
		uri:              uri,
		writer:           make(chan *sqliteConn, 1),
		readers:          make(chan *sqliteConn, sqliteReaderCount),
		checkpointDue:    make(chan struct{}, 1),
		truncationDue:    make(chan struct{}, 1),
		checkpointerDone: make(chan struct{}),
	}
	if len(erasableTables) > 0 {
		writer.erasingSQL = regexp.MustCompile(`\b(UPDATE|DELETE FROM)\s+(` + strings.Join(erasableTables, "|") + `)\b`)
		sendSignal(db.truncationDue) // the last process may have ended between an erasure and its truncation
	}
	// The hook replaces automatic checkpoints, which would run inside a commit.
	writer.conn.WALHook(func(_ *sqlite3.Conn, _ string, pages int) error {
		if pages >= checkpointPages {
			sendSignal(db.checkpointDue)
		}
		return nil
	})
	db.writer <- writer
	for range sqliteReaderCount {
		db.readers <- nil
	}
	go db.runCheckpoints(checkpointer)
	return db, nil
}

// Close must not be called while the database is in use.
func (db *SQLite) Close() error {
	close(db.checkpointDue)
	<-db.checkpointerDone
	var errs []error
	for range sqliteReaderCount {
		if reader := <-db.readers; reader != nil {
			errs = append(errs, reader.close())
		}
	}
	return errors.Join(append(errs, (<-db.writer).close())...)
}

func acquireConn(ctx context.Context, pool chan *sqliteConn) (*sqliteConn, error) {
	select {
	case c := <-pool:
		return c, nil
	case <-ctx.Done():
		return nil, fmt.Errorf("acquire a connection: %w: %w", ErrUnavailable, ctx.Err())
	}
}

// Write implements DB. Once it has begun, the transaction ignores the cancellation of ctx.
func (db *SQLite) Write(ctx context.Context, fn func(Conn) error) error {
	c, err := acquireConn(ctx, db.writer)
	if err != nil {
		return err
	}
	defer db.releaseWriter(c)
	return c.runTransaction(context.WithoutCancel(ctx), fn)
}

// WriteWithoutTimeouts implements DB. The writer has no timeouts.
func (db *SQLite) WriteWithoutTimeouts(ctx context.Context, fn func(Conn) error) error {
	c, err := acquireConn(ctx, db.writer)
	if err != nil {
		return err
	}
	defer db.releaseWriter(c)
	return c.runTransaction(ctx, fn)
}

func (db *SQLite) releaseWriter(c *sqliteConn) {
	if c.hasErased {
		c.hasErased = false
		sendSignal(db.truncationDue)
	}
	db.writer <- c
}

// runTransaction runs fn in a transaction. ctx interrupts its statements, but not the commit or the rollback.
func (c *sqliteConn) runTransaction(ctx context.Context, fn func(Conn) error) error {
	previous := c.conn.SetInterrupt(ctx)
	defer func() {
		c.conn.SetInterrupt(previous)
		if !c.conn.GetAutocommit() {
			_ = c.run(Statement{SQL: "ROLLBACK"}) // the error that led here is the one to report
		}
	}()
	tx := &immediateConn{run: c.run}
	tx.Queue(Statement{SQL: "BEGIN IMMEDIATE"})
	if err := fn(tx); err != nil {
		return err
	}
	if err := tx.Flush(); err != nil {
		return err
	}
	c.conn.SetInterrupt(previous)
	return c.commit()
}

// Read implements DB.
func (db *SQLite) Read(ctx context.Context) Conn {
	return &immediateConn{run: func(s Statement) error {
		c, err := acquireConn(ctx, db.readers)
		if err != nil {
			return err
		}
		defer func() { db.readers <- c }()
		if c == nil {
			c, err = openSQLiteConn(db.uri, `PRAGMA query_only = TRUE; PRAGMA cache_size = -1000`)
			if err != nil {
				return err
			}
		}
		defer c.conn.SetInterrupt(c.conn.SetInterrupt(ctx))
		return c.run(s)
	}}
}

// immediateConn is a Conn that runs each statement when it is queued.
type immediateConn struct {
	run func(Statement) error
	err error
}

func (*immediateConn) Dialect() Dialect { return DialectSQLite }

func (c *immediateConn) Queue(s Statement) {
	if c.err == nil && !s.isEmptyBatch() {
		c.err = c.run(s)
	}
}

func (c *immediateConn) Flush() error { return c.err }
