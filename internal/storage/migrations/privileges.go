package migrations

import (
	"fmt"
	"maps"
	"slices"

	"github.com/recado-dev/recado/internal/storage/sqldb"
)

// From this schema version on, a privilege on an existing table was granted by the operator, and is kept.
const firstRestrictedVersion = 2

// ownRelations selects the tables named in $1 and their sequences.
const ownRelations = `WITH own_tables AS (
	SELECT c.oid FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
	WHERE n.nspname = current_schema() AND CAST(c.relname AS TEXT) = ANY($1)
), own_relations AS (
	SELECT oid FROM own_tables
	UNION SELECT s.oid FROM pg_depend d JOIN pg_class s ON s.oid = d.objid AND s.relkind = 'S'
	WHERE d.classid = 'pg_class'::regclass AND d.refclassid = 'pg_class'::regclass
		AND d.refobjid IN (SELECT oid FROM own_tables)
) `

const selectOwnRelationOIDs = ownRelations + `SELECT CAST(oid AS BIGINT) FROM own_relations`

// revokePrivileges leaves only the owner's privileges on Recado's tables and sequences, except on exemptOIDs.
// Default privileges may have granted them to others. No other session sees a new table before the commit.
func (r *Runner) revokePrivileges(exemptOIDs []int64) error {
	r.beginStep("revoke other roles' privileges")
	type grant struct{ relation, role string }
	fields := func(g *grant) []any { return []any{&g.relation, &g.role} }
	grants, err := sqldb.Query(r.Conn, fields, ownRelations+`
		SELECT DISTINCT c.oid::regclass::text, CASE acl.grantee WHEN 0 THEN 'PUBLIC' ELSE acl.grantee::regrole::text END
		FROM pg_class c JOIN own_relations USING (oid), aclexplode(c.relacl) acl
		WHERE acl.grantee <> c.relowner AND CAST(c.oid AS BIGINT) <> ALL($2)`,
		listOwnRelations(), append([]int64{}, exemptOIDs...)) // a nil slice would be NULL
	if err != nil {
		return err
	}
	roles := map[string]bool{}
	for _, g := range grants {
		roles[g.role] = true
		sqldb.QueueExec(r.Conn, fmt.Sprintf("REVOKE ALL ON %s FROM %s CASCADE", g.relation, g.role))
	}
	if r.isUpgrade && len(exemptOIDs) == 0 && len(roles) > 0 {
		r.progress.log.Warn("revoking other roles' privileges on Recado's tables; grant again those that are needed",
			"roles", slices.Sorted(maps.Keys(roles)))
	}
	return r.Conn.Flush()
}
