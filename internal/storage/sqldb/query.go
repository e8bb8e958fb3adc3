package sqldb

// NewBatch returns a statement that runs sql, which is written for one row, with getArgs of each of rows.
func NewBatch[T any](sql string, rows []T, getArgs func(T) []any) Statement {
	return Statement{SQL: sql, RowCount: len(rows), RowArgs: func(i int) []any { return getArgs(rows[i]) }}
}

// QueueExec queues a statement without a result. The next Flush reports its error.
func QueueExec(conn Conn, sql string, args ...any) { conn.Queue(Statement{SQL: sql, Args: args}) }

// Exec runs a statement immediately and returns the number of rows that it wrote.
func Exec(conn Conn, sql string, args ...any) (int, error) {
	var rowCount int64
	conn.Queue(Statement{SQL: sql, Args: args, RowsAffected: &rowCount})
	err := conn.Flush()
	return int(rowCount), err
}

// ScanInto returns a Statement.Scan function for a query of one row.
func ScanInto(destinations ...any) func(Row) error {
	return func(row Row) error { return row.Scan(destinations...) }
}

// QueueQuery queues a query whose rows are appended to *rows by the next Flush, so that several queries can share a
// round trip. fields returns the scan destinations of one row.
func QueueQuery[T any](conn Conn, rows *[]*T, fields func(*T) []any, s Statement) {
	s.Scan = func(row Row) error {
		value := new(T)
		*rows = append(*rows, value)
		return row.Scan(fields(value)...)
	}
	conn.Queue(s)
}

// QueryStatement runs a query immediately and returns its rows.
func QueryStatement[T any](conn Conn, fields func(*T) []any, s Statement) ([]*T, error) {
	var rows []*T
	QueueQuery(conn, &rows, fields, s)
	err := conn.Flush()
	return rows, err
}

// Query is QueryStatement for SQL and its arguments.
func Query[T any](conn Conn, fields func(*T) []any, sql string, args ...any) ([]*T, error) {
	return QueryStatement(conn, fields, Statement{SQL: sql, Args: args})
}

// QueryColumn returns the values of a query's only column.
func QueryColumn[T any](conn Conn, sql string, args ...any) ([]T, error) {
	values := []T{}
	conn.Queue(Statement{SQL: sql, Args: args, Scan: func(row Row) error {
		var value T
		err := row.Scan(&value)
		values = append(values, value)
		return err
	}})
	err := conn.Flush()
	return values, err
}

// QueryScalar returns a query's only value, or the zero value if there is no row, the value is NULL or the query fails.
func QueryScalar[T any](conn Conn, sql string, args ...any) (value T, err error) {
	values, err := QueryColumn[T](conn, sql, args...)
	if err == nil && len(values) > 0 {
		value = values[0]
	}
	return value, err
}
