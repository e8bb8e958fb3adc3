package store

import (
	"fmt"
	"slices"
	"strings"

	"github.com/recado-dev/recado/internal/storage/sqldb"
)

// table maps a model type to a database table.
type table[T any] struct {
	columns []string
	fields  func(*T) []any // one pointer for each column, used both as an argument and as a scan destination

	selectSQL           string
	insertSQL           string
	insertWithoutKeySQL string // omits the first column, which the database generates
	upsertSQL           string
	updateSQL           string
}

// newTable takes whitespace-separated column names. keyColumns is the primary key.
func newTable[T any](name, keyColumns, otherColumns string, fields func(*T) []any) *table[T] {
	t := &table[T]{columns: strings.Fields(keyColumns + " " + otherColumns), fields: fields}
	keys := strings.Fields(keyColumns)
	var placeholders, equalities, updates []string
	for i, column := range t.columns {
		placeholders = append(placeholders, fmt.Sprintf("$%d", i+1))
		equalities = append(equalities, column+" = "+placeholders[i])
		updates = append(updates, column+" = excluded."+column)
	}
	formatInsert := func(columns []string) string {
		return fmt.Sprintf("INSERT INTO %s (%s) VALUES (%s)",
			name, strings.Join(columns, ", "), strings.Join(placeholders[:len(columns)], ", "))
	}
	t.selectSQL = "SELECT " + t.formatColumns(name) + " FROM " + name + " "
	t.insertSQL = formatInsert(t.columns)
	t.insertWithoutKeySQL = formatInsert(t.columns[1:])
	t.upsertSQL = fmt.Sprintf("%s ON CONFLICT (%s) DO UPDATE SET %s",
		t.insertSQL, strings.Join(keys, ", "), strings.Join(updates[len(keys):], ", "))
	t.updateSQL = fmt.Sprintf("UPDATE %s SET %s /* FROM rows */ WHERE %s",
		name, strings.Join(equalities[len(keys):], ", "), strings.Join(equalities[:len(keys)], " AND "))
	return t
}

// formatColumns returns the column list of a SELECT, qualified by alias.
func (t *table[T]) formatColumns(alias string) string {
	return alias + "." + strings.Join(t.columns, ", "+alias+".")
}

// queryAll returns the rows selected by clauses, which follow "FROM table".
func (t *table[T]) queryAll(r Reader, clauses string, args ...any) ([]*T, error) {
	return sqldb.Query(r.conn, t.fields, t.selectSQL+clauses, args...)
}

// queryOne returns the first row of queryAll, or ErrNotFound.
func (t *table[T]) queryOne(r Reader, clauses string, args ...any) (*T, error) {
	return firstRow(t.queryAll(r, clauses, args...))
}

// queueQuery is queryAll for a pipelined query: the next Flush appends to *rows.
func (t *table[T]) queueQuery(r Reader, rows *[]*T, clauses string, args ...any) {
	sqldb.QueueQuery(r.conn, rows, t.fields, sqldb.Statement{SQL: t.selectSQL + clauses, Args: args})
}

// queryBatch returns the rows of t that match condition with getArgs of any of keys.
func queryBatch[T, K any](r Reader, t *table[T], condition string, keys []K, getArgs func(K) []any) ([]*T, error) {
	batch := sqldb.NewBatch(t.selectSQL+"/* , rows */ WHERE "+condition, keys, getArgs)
	return sqldb.QueryStatement(r.conn, t.fields, batch)
}

// insertReturningKey inserts row and sets its key to the generated one.
func (t *table[T]) insertReturningKey(tx *Tx, row *T) error {
	fields := t.fields(row)
	sql := t.insertWithoutKeySQL + " RETURNING " + t.columns[0]
	tx.conn.Queue(sqldb.Statement{SQL: sql, Args: fields[1:], Scan: sqldb.ScanInto(fields[0])})
	return tx.conn.Flush()
}

// insertWithoutKeys inserts rows without reading their generated keys. onConflict is an optional clause.
func (t *table[T]) insertWithoutKeys(tx *Tx, onConflict string, rows ...*T) {
	tx.conn.Queue(sqldb.NewBatch(t.insertWithoutKeySQL+onConflict, rows, func(row *T) []any { return t.fields(row)[1:] }))
}

func (t *table[T]) insert(tx *Tx, rows ...*T) { t.execPrepared(tx, t.insertSQL, rows) }

// upsert inserts rows, or replaces those with the same keys. No two of rows may have the same key.
func (t *table[T]) upsert(tx *Tx, rows ...*T) { t.execPrepared(tx, t.upsertSQL, rows) }

// execPrepared queues a batch whose arguments are whole rows; see sqldb.Statement.Prepared.
func (t *table[T]) execPrepared(tx *Tx, sql string, rows []*T) {
	if len(rows) > 0 {
		statement := sqldb.NewBatch(sql, rows, t.fields)
		statement.Prepared = true
		tx.conn.Queue(statement)
	}
}

// deleteOne runs a DELETE immediately, and returns ErrNotFound if it matched no row.
func (tx *Tx) deleteOne(sql string, args ...any) error {
	count, err := sqldb.Exec(tx.conn, sql, args...)
	if err == nil && count == 0 {
		return ErrNotFound
	}
	return err
}

func firstRow[T any](rows []*T, err error) (*T, error) {
	if err != nil {
		return nil, err
	}
	if len(rows) == 0 {
		return nil, ErrNotFound
	}
	return rows[0], nil
}

func dereferenceAll[T any](pointers []*T) []T {
	values := make([]T, len(pointers))
	for i, pointer := range pointers {
		values[i] = *pointer
	}
	return values
}

func indexBy[K comparable, T any](rows []*T, getKey func(*T) K) map[K]*T {
	index := make(map[K]*T, len(rows))
	for _, row := range rows {
		index[getKey(row)] = row
	}
	return index
}

// sortDistinct returns a sorted copy of keys without duplicates.
func sortDistinct(keys []int64) []int64 { return slices.Compact(slices.Sorted(slices.Values(keys))) }
