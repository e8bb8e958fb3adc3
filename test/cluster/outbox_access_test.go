package cluster_test

import (
	"fmt"
	"log/slog"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/recado-dev/recado/internal/engine/outboxrelay"
	"github.com/recado-dev/recado/internal/testkit"
	"github.com/recado-dev/recado/outbox"
)

// createRole creates a role that can use the database's PostgreSQL schema. Its name is unique on the shared server.
func (p *platformDB) createRole(suffix string) (role string) {
	p.t.Helper()
	schema := p.queryString(`SELECT current_schema()`)
	role = schema + "_" + suffix
	p.exec(fmt.Sprintf(`CREATE ROLE %s LOGIN; GRANT USAGE ON SCHEMA %s TO %[1]s`, role, schema))
	return role
}

// newUnprivilegedOutbox returns a PostgreSQL outbox whose URL has a role with only the privileges that the manual
// requires.
func newUnprivilegedOutbox(t *testing.T) (source *platformDB, role string) {
	t.Helper()
	source = newOutbox(t, outbox.Postgres)
	role = source.createRole("relay")
	source.exec(`GRANT SELECT, UPDATE, DELETE ON recado_outbox TO ` + role)
	source.url = strings.Replace(source.url, "//recado:", "//"+role+":", 1)
	return source, role
}

// newRelay returns a relay for GetStatus, ListRejectedRows and RetryRow. It does not drain.
func (p *platformDB) newRelay() *outboxrelay.Relay {
	p.t.Helper()
	relay, err := outboxrelay.New(p.url, outboxrelay.Options{Log: slog.New(slog.DiscardHandler)})
	testkit.AssertNoError(p.t, err)
	p.t.Cleanup(relay.Close)
	return relay
}

// assertStatusError expects no error if expected is empty.
func (p *platformDB) assertStatusError(expected string) {
	p.t.Helper()
	_, err := p.newRelay().GetStatus(p.t.Context())
	if (err == nil) != (expected == "") || !strings.Contains(fmt.Sprint(err), expected) {
		p.t.Errorf("GetStatus: got %v, expected %q", err, expected)
	}
}

func waitForOutboxUp(app *testkit.App, expected int) {
	app.T.Helper()
	gauge := regexp.MustCompile(fmt.Sprintf(`(?m)^recado_outbox_up\{.*\} %d$`, expected))
	testkit.WaitUntil(app.T, gauge.String(), func() bool { return gauge.MatchString(app.Get("/metrics").Text) })
}

func TestRowLevelSecurityIsReportedUntilPoliciesAllowDraining(t *testing.T) {
	t.Parallel()
	for name, policy := range map[string]string{
		"no policy":   ``,
		"only SELECT": `CREATE POLICY reading ON recado_outbox FOR SELECT USING (true)`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			source, role := newUnprivilegedOutbox(t)
			f := startRelay(t, testkit.NewSQLiteDatabase(t), source)
			waitForOutboxUp(f.app, 1)
			f.exec(`ALTER TABLE recado_outbox ENABLE ROW LEVEL SECURITY;` + policy)
			f.insert(fmt.Sprintf(numberedEventFormat, 1))
			f.insert(`not an event`)
			f.app.Clock.Advance(time.Minute) // past the next access check
			createPolicy := `CREATE POLICY recado_relay ON recado_outbox TO ` + role + ` USING (true)`
			waitForLog(t, f.app.Log, createPolicy)
			waitForOutboxUp(f.app, 0)

			f.exec(createPolicy)
			f.waitForRowCounts(0, 1)
			waitForOutboxUp(f.app, 1)
			testkit.AssertEqual(t, "events", countStoredEvents(t, f.app.Database), 1)
		})
	}
}

func TestStatusReportsMissingPostgresAccess(t *testing.T) {
	t.Parallel()
	const enable = `ALTER TABLE recado_outbox ENABLE ROW LEVEL SECURITY; `
	const policy = `CREATE POLICY p ON recado_outbox `
	const allowAll = enable + `CREATE POLICY allow_all ON recado_outbox USING (true); `
	for setup, expected := range map[string]string{
		allowAll:                            "",
		enable + `ALTER ROLE {r} BYPASSRLS`: "",
		enable + `ALTER TABLE recado_outbox OWNER TO {r}`:                                       "",
		enable + policy + `USING (current_user = '{r}' AND recado_outbox.id > 0)`:               "",
		enable + policy + `TO pg_monitor USING (true); GRANT pg_monitor TO {r}`:                 "",
		allowAll + policy + `AS RESTRICTIVE WITH CHECK (event <> '')`:                           "",
		`REVOKE UPDATE ON recado_outbox FROM {r}; GRANT UPDATE (error) ON recado_outbox TO {r}`: "",

		enable + policy + `TO pg_monitor USING (true)`:                          "denies SELECT, UPDATE, DELETE",
		enable + policy + `USING (event = current_setting('app.tenant', true))`: "denies SELECT, UPDATE, DELETE",
		enable + policy + `FOR SELECT USING (true)`:                             "denies UPDATE, DELETE",
		allowAll + policy + `AS RESTRICTIVE FOR DELETE USING (false)`:           "denies DELETE",
		`REVOKE SELECT ON recado_outbox FROM {r}`:                               "GRANT SELECT, UPDATE, DELETE",
		`REVOKE UPDATE ON recado_outbox FROM {r}`:                               "GRANT SELECT, UPDATE, DELETE",
		`REVOKE DELETE ON recado_outbox FROM {r}`:                               "GRANT SELECT, UPDATE, DELETE",
		`ALTER ROLE {r} SET default_transaction_read_only = on`:                 "read-only",
	} {
		t.Run(strings.TrimPrefix(setup, enable), func(t *testing.T) {
			source, role := newUnprivilegedOutbox(t)
			source.exec(strings.ReplaceAll(setup, "{r}", role))
			source.assertStatusError(expected)
		})
	}
}

func TestStatusReportsAPostgresStandby(t *testing.T) {
	t.Parallel()
	postgres := testkit.StartDedicatedPostgres(t)
	source := &platformDB{t: t, dialect: outbox.Postgres, url: postgres.URL()}
	source.open("pgx", source.url)
	source.exec(outbox.Postgres.Schema())
	postgres.RestartAsStandby(t)
	source.assertStatusError("read-only")
}

func TestStatusReportsMissingMariaDBPrivileges(t *testing.T) {
	t.Parallel()
	for _, privilege := range []string{"UPDATE", "DELETE"} {
		source := newOutbox(t, outbox.MySQL)
		database := source.queryString(`SELECT database()`)
		source.exec(fmt.Sprintf(`REVOKE %s ON %[2]s.* FROM %[2]s@'127.0.0.1'`, privilege, database))
		source.assertStatusError("GRANT SELECT, UPDATE, DELETE")
	}
}

// ignoreWrites installs a trigger that silently cancels every DELETE or UPDATE, and returns the SQL that drops it.
func (p *platformDB) ignoreWrites(command string) (dropTrigger string) {
	p.t.Helper()
	trigger := `CREATE TRIGGER ignore_writes BEFORE ` + command + ` ON recado_outbox FOR EACH ROW `
	switch p.dialect {
	case outbox.Postgres:
		p.exec(`CREATE FUNCTION skip() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END'`)
		p.exec(trigger + `EXECUTE FUNCTION skip()`)
		return `DROP TRIGGER ignore_writes ON recado_outbox`
	case outbox.MySQL: // it cannot cancel a DELETE silently
		p.exec(trigger + `SET NEW.error = OLD.error`)
	case outbox.SQLite:
		p.exec(trigger + `BEGIN SELECT RAISE(IGNORE); END`)
	}
	return `DROP TRIGGER ignore_writes`
}

func TestIgnoredDeleteIsReportedAndNotRepublished(t *testing.T) {
	runForDialects(t, []outbox.Dialect{outbox.Postgres, outbox.SQLite}, func(t *testing.T, dialect outbox.Dialect) {
		t.Parallel()
		source := newOutbox(t, dialect)
		dropTrigger := source.ignoreWrites("DELETE")
		f := startRelay(t, testkit.NewSQLiteDatabase(t), source)
		f.insert(fmt.Sprintf(numberedEventFormat, 1))
		waitForLog(t, f.app.Log, "DELETE had no effect on row 1")
		waitForOutboxUp(f.app, 0)

		// With this edit, publishing the row again would store another event, as it would after retention.
		f.exec(`UPDATE recado_outbox SET event = ?`,
			`{"workspace_id":"acme","type":"contact.created","id":"3f2b8c1e-5d4a-4e6f-9a7b-0c1d2e3f4a5b"}`)
		f.exec(dropTrigger)
		f.waitForRowCounts(0, 0)
		waitForOutboxUp(f.app, 1)
		testkit.AssertEqual(t, "events", countStoredEvents(t, f.app.Database), 1)
	})
}

func TestIgnoredUpdateIsReported(t *testing.T) {
	runForDialects(t, allDialects, func(t *testing.T, dialect outbox.Dialect) {
		t.Parallel()
		source := newOutbox(t, dialect)
		source.exec(`INSERT INTO recado_outbox (event, error) VALUES ('', 'why')`)
		dropTrigger := source.ignoreWrites("UPDATE")
		err := source.newRelay().RetryRow(t.Context(), 1)
		if !strings.Contains(fmt.Sprint(err), "UPDATE had no effect on row 1") {
			t.Errorf("RetryRow: got %v, expected an error", err)
		}
		testkit.AssertNoError(t, source.newRelay().RetryRow(t.Context(), 99))

		f := startRelay(t, testkit.NewSQLiteDatabase(t), source)
		f.insert(`not an event`)
		waitForLog(t, f.app.Log, "UPDATE had no effect on row 2")
		waitForOutboxUp(f.app, 0)
		f.exec(dropTrigger)
		f.waitForRowCounts(0, 2)
		waitForOutboxUp(f.app, 1)
		waitForLog(t, f.app.Log, "drained again")
		testkit.AssertEqual(t, "rejection warnings", strings.Count(f.app.Log.String(), "were rejected"), 1)
	})
}

func TestPostgresSchemaRevokesDefaultPrivilegesOnlyAtCreation(t *testing.T) {
	t.Parallel()
	source := newPlatformDB(t, outbox.Postgres)
	schema := source.queryString(`SELECT current_schema()`)
	owner, app := source.createRole("owner"), source.createRole("app")
	anonymous := `"` + schema + ` Anon"`
	source.exec(`CREATE ROLE ` + anonymous + `; GRANT CREATE ON SCHEMA ` + schema + ` TO ` + owner)
	source.open("pgx", strings.Replace(source.url, "//recado:", "//"+owner+":", 1))
	for _, objects := range []string{"TABLES", "SEQUENCES"} {
		source.exec(fmt.Sprintf(`ALTER DEFAULT PRIVILEGES GRANT ALL ON %s TO PUBLIC, %s, %s`, objects, anonymous, app))
	}
	getGrants := func() string {
		return source.queryString(`
			SELECT coalesce(string_agg(relname || ' ' || privilege_type || ' ' || grantee::regrole, ', '), '')
			FROM pg_class, aclexplode(relacl) WHERE relnamespace = current_schema()::regnamespace AND grantee <> relowner`)
	}
	// Migration tools such as goose split a script at each line that ends with a semicolon.
	for statement := range strings.SplitSeq(strings.TrimSpace(outbox.Postgres.Schema()), ";\n") {
		source.exec(statement)
	}
	testkit.AssertEqual(t, "grants after creation", getGrants(), "")
	source.insert("by the owner")

	source.exec(`GRANT INSERT ON recado_outbox TO ` + app)
	source.exec(outbox.Postgres.Schema())
	testkit.AssertEqual(t, "grants after a second run", getGrants(), "recado_outbox INSERT "+app)
	source.open("pgx", strings.Replace(source.url, "//recado:", "//"+app+":", 1))
	source.insert("with no privilege on the sequence")
}
