package store

import (
	"context"
	"errors"
	"iter"
)

type writeGroupKey struct{}

// writeGroup is a transaction that begins with its first Write and stays open between Writes.
type writeGroup struct {
	tx *Tx // nil until the first Write
	// resume continues the suspended Store.runTransaction, which commits. stop rolls back, unless it has committed.
	resume func() (*Tx, bool)
	stop   func()
	err    error // the first failure; nothing runs or commits after it
}

var errGroupRolledBack = errors.New("the write group was rolled back")

// GroupWrites runs fn with a context under which all calls of Write share one transaction. It commits if fn and every
// Write return nil. AfterCommit callbacks and watchers run only then.
//
// The transaction begins with the first Write, so fn may do slow work before that but not after: it holds locks, and
// on SQLite the only writer. Read does not see its changes. The context is for fn's goroutine, until fn returns.
func (s *Store) GroupWrites(ctx context.Context, fn func(context.Context) error) error {
	if ctx.Value(writeGroupKey{}) != nil {
		return fn(ctx) // a second transaction would wait for the locks of the enclosing one
	}
	group := &writeGroup{stop: func() {}}
	defer func() { group.stop() }()
	if err := fn(context.WithValue(ctx, writeGroupKey{}, group)); err != nil {
		return err
	}
	if group.tx != nil && group.err == nil {
		group.resume()
	}
	return group.err
}

func (g *writeGroup) write(ctx context.Context, s *Store, fn func(*Tx) error) error {
	if g.resume == nil {
		g.begin(ctx, s)
	}
	if g.err == nil {
		g.err = fn(g.tx)
	}
	if g.err == nil {
		g.err = g.tx.conn.Flush() // so that a Write reports the errors of its own statements
	}
	return g.err
}

// begin starts a transaction in a coroutine and suspends it inside its callback.
func (g *writeGroup) begin(ctx context.Context, s *Store) {
	g.resume, g.stop = iter.Pull(func(yield func(*Tx) bool) {
		g.err = s.runTransaction(ctx, func(tx *Tx) error {
			if !yield(tx) {
				return errGroupRolledBack
			}
			return nil
		})
	})
	g.tx, _ = g.resume()
}
