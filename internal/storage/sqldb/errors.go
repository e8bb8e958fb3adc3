package sqldb

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/ncruces/go-sqlite3"
)

// ErrUnavailable wraps transient errors, which the statement did not cause: an outage, a timeout, a full disk.
// If a commit returns it, the transaction may or may not have committed.
var ErrUnavailable = errors.New("the database is unavailable")

// The SQLSTATE classes of errors that a statement or its data causes: unsupported feature, cardinality, data,
// constraint, syntax and limit.
var permanentErrorClasses = []string{"0A", "21", "22", "23", "42", "54"}

func classifyPostgresError(err error) error {
	pgErr, ok := errors.AsType[*pgconn.PgError](err)
	if err == nil || ok && len(pgErr.Code) > 2 && slices.Contains(permanentErrorClasses, pgErr.Code[:2]) {
		return err
	}
	return fmt.Errorf("%w: %w", ErrUnavailable, err)
}

var transientSQLiteCodes = []sqlite3.ErrorCode{
	sqlite3.BUSY, sqlite3.FULL, sqlite3.IOERR, sqlite3.CANTOPEN, sqlite3.READONLY, sqlite3.INTERRUPT, sqlite3.NOMEM,
}

func classifySQLiteError(err error) error {
	for _, code := range transientSQLiteCodes {
		if errors.Is(err, code) {
			return fmt.Errorf("%w: %w", ErrUnavailable, err)
		}
	}
	return err
}

var (
	statementVerb  = regexp.MustCompile(`(?s)(?:WITH .*?\(\s*)?(\w+)`)
	statementTable = regexp.MustCompile(`\b(?:INTO|UPDATE|FROM|TABLE(?: IF NOT EXISTS)?)(\s\w+)`)
)

// wrapStatementError prefixes a non-nil err with the verb and the first table of sql, such as "insert events: ".
// The prefix contains no literal and no argument, because those may be payloads or secrets.
func wrapStatementError(sql string, err error) error {
	if err == nil {
		return nil
	}
	code := maskLiteralsAndComments(sql)
	var operation strings.Builder
	for _, pattern := range []*regexp.Regexp{statementVerb, statementTable} {
		if match := pattern.FindStringSubmatch(code); match != nil {
			operation.WriteString(match[1])
		}
	}
	return fmt.Errorf("%s: %w", strings.ToLower(operation.String()), err)
}
