package outboxrelay

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"

	"github.com/recado-dev/recado/outbox"
)

const privilegeRemediation = "the outbox user needs: GRANT SELECT, UPDATE, DELETE ON recado_outbox"

var errReadOnly = errors.New("the database is read-only; point --outbox at a primary that accepts writes")

// checkAccess returns an error with its remediation if the table cannot be drained, even while it is or appears empty.
// It writes nothing, since a write that matches no row still fires statement triggers.
func (t *table) checkAccess(ctx context.Context) error {
	switch t.engine {
	case outbox.Postgres:
		return t.checkPostgresAccess(ctx)
	case outbox.MySQL:
		return t.checkMySQLAccess(ctx)
	default:
		return nil // SQLite has no privileges, and a read-only file fails the first write
	}
}

func (t *table) checkMySQLAccess(ctx context.Context) error {
	var isReadOnly bool
	// Newer MariaDB versions report read_only as OFF or ON, not 0 or 1.
	if err := t.queryRow(ctx, "SELECT CONCAT(@@read_only) NOT IN ('0', 'OFF')", &isReadOnly); err != nil {
		return err
	}
	if isReadOnly {
		return errReadOnly
	}
	// EXPLAIN requires the privileges of its statement.
	_, err := t.exec(ctx, "EXPLAIN DELETE FROM recado_outbox WHERE FALSE")
	if err == nil {
		_, err = t.exec(ctx, "EXPLAIN UPDATE recado_outbox SET error = NULL WHERE FALSE")
	}
	return err
}

func (t *table) checkPostgresAccess(ctx context.Context) error {
	var role string
	var isReadOnly, canWrite, hasRowSecurity bool
	err := t.queryRow(ctx, `SELECT quote_ident(current_user), current_setting('transaction_read_only') = 'on',
		has_table_privilege('recado_outbox', 'DELETE') AND has_column_privilege('recado_outbox', 'error', 'UPDATE'),
		row_security_active('recado_outbox')`, &role, &isReadOnly, &canWrite, &hasRowSecurity)
	switch {
	case err != nil:
		return err
	case isReadOnly:
		return errReadOnly
	case !canWrite:
		return fmt.Errorf("%s TO %s", privilegeRemediation, role)
	case !hasRowSecurity:
		return nil
	}
	denied, err := t.findDeniedCommands(ctx)
	if err != nil || len(denied) == 0 {
		return err
	}
	return fmt.Errorf("row level security on recado_outbox denies %s to role %s; "+
		"exempt it from any restrictive policy, and run: CREATE POLICY recado_relay ON recado_outbox TO %[2]s USING (true)",
		strings.Join(denied, ", "), role)
}

// policyConditionsSQL selects each command with the condition that the current role's policies combine to:
// any permissive one, and every restrictive one.
const policyConditionsSQL = `SELECT command,
		coalesce('(' || string_agg(condition, ' OR ') FILTER (WHERE polpermissive) || ')', 'false') ||
		coalesce(' AND ' || string_agg(condition, ' AND ') FILTER (WHERE NOT polpermissive), '')
	FROM (VALUES (1, 'r', 'SELECT'), (2, 'w', 'UPDATE'), (3, 'd', 'DELETE')) commands (position, code, command)
	LEFT JOIN (
		SELECT polcmd::text, polpermissive, '(' || pg_get_expr(polqual, polrelid) || ')' AS condition FROM pg_policy
		WHERE polrelid = 'recado_outbox'::regclass
			AND EXISTS (SELECT FROM unnest(polroles) role
				WHERE CASE role WHEN 0 THEN true ELSE pg_has_role(role, 'USAGE') END)
	) policies ON polcmd IN (code, '*')
	GROUP BY position, command ORDER BY position`

const sampleRowSQL = `json_populate_record(NULL::recado_outbox, json_build_object(
	'id', 1, 'event', '{}', 'nonce', gen_random_uuid(), 'created_at', now())) recado_outbox`

// findDeniedCommands evaluates the policies on a sample row, because the rows that they hide cannot be counted.
func (t *table) findDeniedCommands(ctx context.Context) (denied []string, err error) {
	err = t.runReadOnly(ctx, func(ctx context.Context, tx *sql.Tx) error {
		rows, err := tx.QueryContext(ctx, policyConditionsSQL)
		if err != nil {
			return err
		}
		var command, condition string
		var checks []string
		err = scanRows(rows, func() {
			checks = append(checks, fmt.Sprintf("CASE WHEN (%s) IS NOT TRUE THEN '%s' END", condition, command))
		}, &command, &condition)
		if err != nil {
			return err
		}
		var commands string
		err = tx.QueryRowContext(ctx, "SELECT concat_ws(' ', "+strings.Join(checks, ", ")+") FROM "+sampleRowSQL).
			Scan(&commands)
		denied = strings.Fields(commands)
		return err
	})
	return denied, err
}

func newIgnoredWriteError(command string, id int64) error {
	return fmt.Errorf("%s had no effect on row %d of recado_outbox; "+
		"exempt the outbox user from the trigger, rule or row level security policy that cancels it", command, id)
}
