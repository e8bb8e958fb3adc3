// Package sqldb runs the same SQL on SQLite and PostgreSQL. It has the drivers, the dialects and generic query helpers,
// and does not depend on Recado's tables.
//
// Statements are written for PostgreSQL. For SQLite, row locks are dropped (it has one writer) and "= ANY($1)" reads a
// JSON array; dollar quotes and escape strings are not translated. SQLite has no statistics and prefers a primary key
// to a partial index, so the comment /* INDEXED BY name */ becomes a clause there.
//
// A batch statement is written for one row: PostgreSQL runs it once over arrays, and SQLite once for each row.
package sqldb

import "context"

// Dialect identifies a database engine.
type Dialect int

// The supported dialects.
const (
	DialectSQLite Dialect = iota
	DialectPostgres
)

// Statement is SQL with its arguments, which may be values or pointers to values (see Row.Scan for the types).
type Statement struct {
	SQL  string
	Args []any

	// RowArgs, if set, replaces Args and makes this a batch of RowCount rows; an empty batch is skipped. Except in an
	// INSERT ... VALUES, the SQL marks where PostgreSQL joins them: /* FROM rows */, /* USING rows */ or /* , rows */.
	RowArgs  func(i int) []any
	RowCount int

	// Prepared lets PostgreSQL cache the plan. Set it only if the statement just inserts, or uses only tables that grow
	// slowly: a plan made for an empty queue would scan all of a full one.
	Prepared bool

	Scan         func(Row) error // called for each row of the result
	RowsAffected *int64          // incremented by the number of rows written
}

func (s *Statement) isEmptyBatch() bool { return s.RowArgs != nil && s.RowCount == 0 }

// Conn runs statements in order. After an error it runs no more of them.
type Conn interface {
	// Queue reads the arguments immediately, but may defer the statement so that several share one round trip.
	Queue(Statement)
	// Flush completes the queued statements and returns the first error.
	Flush() error
	Dialect() Dialect
}

// DB is a database that is safe for concurrent use.
type DB interface {
	// Read returns a Conn on which each statement sees the latest commit. It holds no connection between statements.
	Read(ctx context.Context) Conn
	// Write runs fn in a transaction, which is durable when Write returns nil.
	Write(ctx context.Context, fn func(Conn) error) error
	// WriteWithoutTimeouts is Write without timeouts, for migrations and bulk loads. Cancelling ctx rolls the transaction
	// back.
	WriteWithoutTimeouts(ctx context.Context, fn func(Conn) error) error
	Close() error
}
