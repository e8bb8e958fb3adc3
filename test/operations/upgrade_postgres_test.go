package operations_test

import (
	"fmt"
	"net/http"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/recado-dev/recado/internal/storage/sqldb"
	"github.com/recado-dev/recado/internal/testkit"
)

// startingServer is a recado serve that may not be listening yet.
type startingServer struct {
	t      *testing.T
	cmd    *exec.Cmd
	output *testkit.Buffer
}

func launchServer(t *testing.T, db testkit.Database) *startingServer {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), testkit.BuildBinary(t), buildServeArgs(db)...)
	s := &startingServer{t: t, cmd: cmd, output: &testkit.Buffer{}}
	s.cmd.Stdout, s.cmd.Stderr = s.output, s.output
	testkit.AssertNoError(t, s.cmd.Start())
	t.Cleanup(func() { _ = s.cmd.Wait() }) // the end of t.Context kills it
	return s
}

func (s *startingServer) waitForOutput(text string) {
	s.t.Helper()
	testkit.WaitUntil(s.t, "the server to log "+text, func() bool {
		output := s.output.String()
		if !strings.Contains(output, text) && strings.Contains(output, "recado: ") {
			s.t.Fatalf("the server exited: %s", output)
		}
		return strings.Contains(output, text)
	})
}

func runSQL(t *testing.T, conn *pgx.Conn, script string) {
	t.Helper()
	_, err := conn.Exec(t.Context(), script)
	testkit.AssertNoError(t, err)
}

func queryStrings(t *testing.T, conn *pgx.Conn, query string) []string {
	t.Helper()
	rows, _ := conn.Query(t.Context(), query)
	texts, err := pgx.CollectRows(rows, pgx.RowTo[string])
	testkit.AssertNoError(t, err)
	return texts
}

func waitForBlockedMigration(t *testing.T, conn *pgx.Conn) {
	t.Helper()
	testkit.WaitUntil(t, "the migration to block", func() bool {
		return len(queryStrings(t, conn, selectLockWaiters)) > 0
	})
}

// With this lock, which pg_dump also takes, the migration's ALTER TABLE waits.
const (
	blockMigration    = `BEGIN; LOCK TABLE installation IN ACCESS SHARE MODE`
	selectLockWaiters = `SELECT pid::text FROM pg_locks WHERE relation = 'installation'::regclass AND NOT granted`
)

func TestMigrationOutlastsTimeoutsThroughPgBouncer(t *testing.T) {
	t.Parallel()
	postgres := testkit.StartDedicatedPostgres(t)
	direct := testkit.Database{URL: postgres.URL()}
	loadVersion1Fixture(t, direct)
	blocker := testkit.ConnectPostgres(t, direct.URL)
	runSQL(t, blocker, `ALTER ROLE recado SET statement_timeout = '10s'; ALTER DATABASE postgres SET lock_timeout = '1s'`)
	runSQL(t, blocker, blockMigration)
	pooled := testkit.Database{URL: postgres.StartPgBouncer(t)}

	migrating := launchServer(t, pooled)
	migrating.waitForOutput("migration step started")
	waiting := launchServer(t, pooled)
	waitForBlockedMigration(t, blocker)
	time.Sleep(16 * time.Second) // the longest timeout of an ordinary transaction is 15 s
	migrating.waitForOutput(fmt.Sprintf(`msg="migration step in progress" blocked_by_pids=%d step=migrations/0002/`,
		blocker.PgConn().PID()))
	waiting.waitForOutput("waiting for another process to finish migrating")

	runSQL(t, blocker, `COMMIT`)
	migrating.waitForOutput("database migrated")
	for _, node := range []*startingServer{migrating, waiting} {
		node.waitForOutput("listening")
		testkit.NewPlatform(t, testkit.ParseListeningURL(node.output.String())).
			Get("/admin/v1/workspaces/acme").AssertStatus(http.StatusOK)
	}
	testkit.AssertEqual(t, "the second node migrated", strings.Contains(waiting.output.String(), "migration step"), false)
}

func TestWriteLongOverridesRoleTimeouts(t *testing.T) {
	t.Parallel()
	db, _, role := testkit.CreateOwnedDatabase(t)
	runSQL(t, testkit.ConnectPostgres(t, db.URL), fmt.Sprintf(`ALTER ROLE %[1]s SET statement_timeout = '1h';
		ALTER ROLE %[1]s SET lock_timeout = '1h'; ALTER ROLE %[1]s SET idle_in_transaction_session_timeout = '1h';
		DO $$ BEGIN ALTER ROLE %[1]s SET transaction_timeout = '1h'; EXCEPTION WHEN OTHERS THEN NULL; END $$`, role))
	var activeTimeouts string
	testkit.AssertNoError(t, db.Open(t).WriteWithoutTimeouts(t.Context(), func(conn sqldb.Conn) error {
		conn.Queue(sqldb.Statement{
			SQL:  `SELECT string_agg(name, ' ') FROM pg_settings WHERE name LIKE '%timeout' AND setting = '3600000'`,
			Scan: func(row sqldb.Row) error { return row.Scan(&activeTimeouts) },
		})
		return nil
	}))
	testkit.AssertEqual(t, "active timeouts", activeTimeouts, "")
}

func TestCopyOutlastsStatementTimeout(t *testing.T) {
	t.Parallel()
	source := testkit.NewSQLiteDatabase(t)
	testkit.StartApp(t, source).Stop()
	target, superuser, role := testkit.CreateOwnedDatabase(t)
	runSQL(t, testkit.ConnectPostgres(t, superuser.URL), `ALTER ROLE `+role+` SET statement_timeout = '1s';
		CREATE FUNCTION delay_once() RETURNS event_trigger LANGUAGE plpgsql AS $$ BEGIN
			PERFORM pg_sleep(1.5), set_config('test.delayed', 'on', true) WHERE current_setting('test.delayed', true) IS NULL;
		END $$;
		CREATE EVENT TRIGGER delay_once ON ddl_command_end EXECUTE FUNCTION delay_once()`)
	assertContains(t, runSuccessfully(t, "copy", "--data-dir="+source.Dir, "--database="+target.URL), "Copied.")
}

func TestMigrationRollsBackOnSIGTERM(t *testing.T) {
	t.Parallel()
	db := testkit.NewPostgresDatabase(t)
	loadVersion1Fixture(t, db)
	blocker := testkit.ConnectPostgres(t, db.URL)
	runSQL(t, blocker, blockMigration)
	node := launchServer(t, db)
	node.waitForOutput("migration step started")
	waitForBlockedMigration(t, blocker)

	testkit.AssertNoError(t, node.cmd.Process.Signal(syscall.SIGTERM))
	node.waitForOutput("recado: interrupted")
	testkit.AssertEqual(t, "sessions left waiting", queryStrings(t, blocker, selectLockWaiters), []string{})
	testkit.AssertEqual(t, "schema version", getSchemaVersion(t, db), 1)
	runSQL(t, blocker, `COMMIT`)
	testkit.StartApp(t, db).Get("/admin/v1/workspaces/acme").AssertStatus(http.StatusOK)
}

func TestMigrationWaitsForRunningNodes(t *testing.T) {
	t.Parallel()
	db := testkit.NewPostgresDatabase(t)
	loadVersion1Fixture(t, db)
	conn := testkit.ConnectPostgres(t, db.URL)
	testkit.BuildBinary(t) // builds it before the 59 s of the row "running" start
	runSQL(t, conn, `INSERT INTO nodes
		SELECT host, host, 'v1', 1, extract(epoch FROM now() + term::interval) * 1000, FALSE
		FROM (VALUES ('running', '59 s'), ('killed', '-1 s'), ('dumped-under-another-clock', '1 year')) AS n(host, term)`)
	node := launchServer(t, db)
	node.waitForOutput(`stop them" nodes="[running (version v1)]"`)
	testkit.AssertEqual(t, "schema version", getSchemaVersion(t, db), 1)

	runSQL(t, conn, `DELETE FROM nodes WHERE id = 'running'`)
	node.waitForOutput("held=64")
}

func TestVersion1NodeCannotWriteAfterMigration(t *testing.T) {
	t.Parallel()
	db := testkit.NewPostgresDatabase(t)
	loadVersion1Fixture(t, db)
	migrateWithoutServing(t, db)
	const beginAsVersion1 = `BEGIN; SELECT set_config('enable_bitmapscan', 'off', true), set_config('jit', 'off', true),
		set_config('lock_timeout', '8s', true), set_config('idle_in_transaction_session_timeout', '4s', true);`
	conn := testkit.ConnectPostgres(t, db.URL)
	for _, write := range []string{
		`INSERT INTO nodes (id, host, version, started_at, expires_at, leaving) VALUES ('old', '', '', 1, 1, FALSE)`,
		`UPDATE counters SET revision = revision + 1`, `UPDATE health SET failures = 0`,
		`UPDATE installation SET revision = revision + 1`, `DELETE FROM jobs`,
	} {
		_, err := conn.Exec(t.Context(), beginAsVersion1+write)
		assertContains(t, fmt.Sprint(err), "stop this node and run a newer recado")
		runSQL(t, conn, `ROLLBACK`)
		runSQL(t, conn, write) // an operator's session
	}
}

func TestStartWithoutMigrationLocksNoTableAndLogsNothing(t *testing.T) {
	t.Parallel()
	db := testkit.NewPostgresDatabase(t)
	testkit.StartApp(t, db).Stop()
	conn := testkit.ConnectPostgres(t, db.URL)
	tables := queryStrings(t, conn, `SELECT tablename FROM pg_tables WHERE schemaname = current_schema()`)
	// This mode conflicts with the locks of all DDL, and with none of reading or writing rows.
	runSQL(t, conn, `BEGIN; LOCK TABLE `+strings.Join(tables, ", ")+` IN SHARE UPDATE EXCLUSIVE MODE`)
	log := testkit.StartApp(t, db).Log.String()
	testkit.AssertEqual(t, "the log mentions a migration", strings.Contains(log, "migrat"), false)
}

func TestMigrationDoesNotStartWithWrongMasterKey(t *testing.T) {
	testkit.RunOnBothDatabases(t, func(t *testing.T, db testkit.Database) {
		loadVersion1Fixture(t, db)
		assertCommandFails(t, "the master key does not decrypt this database",
			buildServeArgs(db, "--master-key="+otherMasterKey)...)
		testkit.AssertEqual(t, "schema version", getSchemaVersion(t, db), 1)
	})
}
