package outboxrelay

import (
	"database/sql"
	"errors"
	"strconv"
	"strings"

	"github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/ncruces/go-sqlite3"

	"github.com/recado-dev/recado/outbox"
)

// dialect holds the SQL fragments that differ between the databases.
type dialect struct {
	engine outbox.Dialect

	pendingRowsSQL, rejectedRowsSQL string // follow FROM, and select those rows by an index that is in order of id
	tableByIDSQL                    string // the table, for a statement that lists ids
	deleteFormat                    string // a format that takes a list of ids

	sizeExpr      string // of the event in bytes, without reading it
	eventExpr     string // as UTF-8
	createdAtExpr string // in Unix milliseconds, or NULL
	nowExpr       string // the database's clock during the statement, in Unix milliseconds

	isolation        sql.IsolationLevel
	readSetupSQL     string // starts the transaction that reads a batch
	placeholder      func(position int) string
	isSchemaError    func(error) bool
	isPrivilegeError func(error) bool
}

func formatQuestionMark(int) string { return "?" }

var postgresDialect = &dialect{
	engine:          outbox.Postgres,
	pendingRowsSQL:  "recado_outbox WHERE error IS NULL",
	rejectedRowsSQL: "recado_outbox WHERE error IS NOT NULL",
	tableByIDSQL:    "recado_outbox",
	deleteFormat:    "DELETE FROM recado_outbox WHERE id IN (%s)",
	sizeExpr:        "octet_length(event)",
	// A SQL_ASCII database may hold bytes that are not UTF-8, and asking it to convert them would fail the whole read.
	eventExpr:     "convert_to(event, CASE getdatabaseencoding() WHEN 'SQL_ASCII' THEN 'SQL_ASCII' ELSE 'UTF8' END)",
	createdAtExpr: "CASE WHEN isfinite(created_at) THEN CAST(date_part('epoch', created_at) * 1000 AS BIGINT) END",
	nowExpr:       "CAST(date_part('epoch', statement_timestamp()) * 1000 AS BIGINT)",
	isolation:     sql.LevelReadCommitted,
	// The statistics are of a table that is mostly empty, so after a burst the planner would sort all of it for each
	// batch.
	readSetupSQL: "SELECT set_config('enable_sort', 'off', true), " +
		"set_config('idle_in_transaction_session_timeout', '10s', true)",
	placeholder: func(position int) string { return "$" + strconv.Itoa(position) },
	isSchemaError: func(err error) bool {
		const undefinedTable, undefinedColumn = "42P01", "42703"
		pgErr, ok := errors.AsType[*pgconn.PgError](err)
		return ok && (pgErr.Code == undefinedTable || pgErr.Code == undefinedColumn)
	},
	isPrivilegeError: func(err error) bool {
		const insufficientPrivilege = "42501"
		pgErr, ok := errors.AsType[*pgconn.PgError](err)
		return ok && pgErr.Code == insufficientPrivilege
	},
}

// A write that scanned the table would wait for every row that the platform has not committed yet, so indexes are
// forced.
var mysqlDialect = &dialect{
	engine:          outbox.MySQL,
	pendingRowsSQL:  "recado_outbox FORCE INDEX (recado_outbox_state) WHERE refused = 0",
	rejectedRowsSQL: "recado_outbox FORCE INDEX (recado_outbox_state) WHERE refused = 1",
	tableByIDSQL:    "recado_outbox FORCE INDEX (PRIMARY)",
	// With a list of ids, MariaDB's DELETE scans in spite of the hint.
	deleteFormat: `DELETE o FROM JSON_TABLE('[%s]', '$[*]' COLUMNS (id BIGINT PATH '$')) given
		STRAIGHT_JOIN recado_outbox o FORCE INDEX (PRIMARY) ON o.id = given.id`,
	sizeExpr:      "bytes",
	eventExpr:     "event",
	createdAtExpr: "TIMESTAMPDIFF(MICROSECOND, '1970-01-01', created_at) DIV 1000",
	nowExpr:       "TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(3)) DIV 1000",
	isolation:     sql.LevelReadCommitted, // the server's default may let uncommitted rows be read
	placeholder:   formatQuestionMark,
	isSchemaError: func(err error) bool {
		const noSuchTable, noSuchColumn, noSuchIndex = 1146, 1054, 1176
		mysqlErr, ok := errors.AsType[*mysql.MySQLError](err)
		return ok && (mysqlErr.Number == noSuchTable || mysqlErr.Number == noSuchColumn || mysqlErr.Number == noSuchIndex)
	},
	isPrivilegeError: func(err error) bool {
		const tableAccessDenied, columnAccessDenied = 1142, 1143
		mysqlErr, ok := errors.AsType[*mysql.MySQLError](err)
		return ok && (mysqlErr.Number == tableAccessDenied || mysqlErr.Number == columnAccessDenied)
	},
}

var sqliteDialect = &dialect{
	engine:          outbox.SQLite,
	pendingRowsSQL:  "recado_outbox WHERE error IS NULL",
	rejectedRowsSQL: "recado_outbox WHERE error IS NOT NULL",
	tableByIDSQL:    "recado_outbox",
	deleteFormat:    "DELETE FROM recado_outbox WHERE id IN (%s)",
	sizeExpr:        "octet_length(event)",
	eventExpr:       "event",
	createdAtExpr:   "CAST(round(unixepoch(created_at, 'subsec') * 1000) AS INTEGER)",
	nowExpr:         "CAST(round(unixepoch('now', 'subsec') * 1000) AS INTEGER)",
	placeholder:     formatQuestionMark,
	isSchemaError: func(err error) bool {
		return errors.Is(err, sqlite3.ERROR) && strings.Contains(err.Error(), "no such ")
	},
	isPrivilegeError: func(error) bool { return false },
}
