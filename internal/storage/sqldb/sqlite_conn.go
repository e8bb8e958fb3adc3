package sqldb

import (
	"errors"
	"net/url"
	"regexp"
	"strings"

	"github.com/ncruces/go-sqlite3"
)

// sqliteConn is one connection with its prepared statements. The set of statements is fixed, so none is evicted.
type sqliteConn struct {
	conn       *sqlite3.Conn
	statements map[string]preparedStatement

	erasingSQL *regexp.Regexp // matches the statements that can remove erasable data; may be nil
	hasErased  bool           // one of them changed a row
}

type preparedStatement struct {
	*sqlite3.Stmt
	canErase bool
}

// On macOS, fsync leaves the data in the drive's cache. With fullfsync, commits and checkpoints use F_FULLFSYNC.
const commonPragmas = `PRAGMA fullfsync = ON; PRAGMA synchronous = FULL; PRAGMA temp_store = MEMORY; `

// formatSQLiteURI returns the URI of a database file, with URI parameters such as "mode=ro".
func formatSQLiteURI(path string, parameters ...string) string {
	query := strings.Join(append([]string{"vfs=" + bufferedVFSName}, parameters...), "&")
	return (&url.URL{Scheme: "file", Opaque: url.PathEscape(path), RawQuery: query}).String()
}

func openSQLiteConn(uri, pragmas string) (*sqliteConn, error) {
	conn, err := sqlite3.Open(uri)
	if err != nil {
		return nil, classifySQLiteError(err)
	}
	// Otherwise SQLite recompiles a statement whenever an argument such as its limit is bound.
	_, err = conn.Config(sqlite3.DBCONFIG_ENABLE_QPSG, true)
	if err := errors.Join(err, conn.BusyTimeout(busyTimeout), conn.Exec(commonPragmas+pragmas)); err != nil {
		return nil, errors.Join(classifySQLiteError(err), conn.Close())
	}
	return &sqliteConn{conn: conn, statements: map[string]preparedStatement{}}, nil
}

func (c *sqliteConn) close() error {
	for _, statement := range c.statements {
		statement.Close()
	}
	return c.conn.Close()
}

func (c *sqliteConn) run(s Statement) error {
	if err := c.prepareAndExecute(&s); err != nil {
		return wrapStatementError(s.SQL, classifySQLiteError(err))
	}
	return nil
}

func (c *sqliteConn) prepareAndExecute(s *Statement) error {
	statement, isPrepared := c.statements[s.SQL]
	if !isPrepared {
		var err error
		statement.Stmt, _, err = c.conn.PrepareFlags(rewriteForSQLite(s.SQL), sqlite3.PREPARE_PERSISTENT)
		if err != nil {
			return err
		}
		statement.canErase = c.erasingSQL != nil && c.erasingSQL.MatchString(s.SQL)
		c.statements[s.SQL] = statement
	}
	defer statement.ClearBindings() //nolint:errcheck // it only frees what may be a large argument
	if s.RowArgs == nil {
		return c.execute(statement, s, s.Args)
	}
	for i := range s.RowCount {
		if err := c.execute(statement, s, s.RowArgs(i)); err != nil {
			return err
		}
	}
	return nil
}

func (c *sqliteConn) execute(statement preparedStatement, s *Statement, args []any) error {
	for i, arg := range args {
		if err := bindArgument(statement.Stmt, i+1, encodeArgument(arg)); err != nil {
			return err
		}
	}
	var err error
	if s.Scan == nil {
		err = statement.Exec()
	} else {
		err = scanRows(statement.Stmt, s.Scan)
	}
	if s.RowsAffected != nil && err == nil {
		*s.RowsAffected += c.conn.Changes()
	}
	if statement.canErase && c.conn.Changes() > 0 {
		c.hasErased = true
	}
	return err
}

func scanRows(statement *sqlite3.Stmt, scan func(Row) error) error {
	defer statement.Reset() //nolint:errcheck // it repeats the error of the last step
	var row Row
	for statement.Step() {
		if row == nil {
			row = make(Row, statement.ColumnCount())
		}
		if err := statement.Columns(row...); err != nil {
			return err
		}
		if err := scan(row); err != nil {
			return err
		}
	}
	return statement.Err()
}

func bindArgument(statement *sqlite3.Stmt, position int, v value) error {
	switch {
	case v.isNull:
		return statement.BindNull(position)
	case v.kind == kindText:
		return statement.BindText(position, v.text)
	case v.kind == kindBytes:
		return statement.BindBlob(position, v.bytes)
	case v.kind == kindFloat:
		return statement.BindFloat(position, v.float)
	case v.kind == kindList:
		return statement.BindText(position, mustMarshalJSON(v.list))
	default:
		return statement.BindInt64(position, v.int)
	}
}
