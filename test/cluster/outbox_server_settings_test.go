package cluster_test

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/recado-dev/recado/internal/testkit"
	"github.com/recado-dev/recado/outbox"
)

func TestRelayTakesNoPredicateLocksWhenSerializableIsTheDefault(t *testing.T) {
	t.Parallel()
	postgres := testkit.StartDedicatedPostgres(t)
	source := &platformDB{t: t, dialect: outbox.Postgres}
	source.open("pgx", postgres.URL()+"&default_transaction_isolation=read%20committed")
	source.exec(outbox.Postgres.Schema())
	source.exec(`CREATE TABLE balances (amount INTEGER); INSERT INTO balances VALUES (0)`)
	source.exec(`ALTER DATABASE postgres SET default_transaction_isolation = serializable`)
	platform := &platformDB{t: t, dialect: outbox.Postgres}
	platform.open("pgx", postgres.URL())

	for name, url := range map[string]string{"direct": postgres.URL(), "PgBouncer": postgres.StartPgBouncer(t)} {
		// PostgreSQL keeps a committed transaction's predicate locks while one that overlaps it is open.
		tx := platform.beginWithEvents()
		_, err := tx.ExecContext(t.Context(), `SELECT amount FROM balances`)
		testkit.AssertNoError(t, err)
		// Given this read-write conflict, tx is aborted if a serializable transaction also misses its insert.
		platform.exec(`UPDATE balances SET amount = amount + 1`)

		source.url = url
		f := startRelay(t, testkit.NewSQLiteDatabase(t), source)
		source.insert(fmt.Sprintf(numberedEventFormat, 1))
		source.exec(`INSERT INTO recado_outbox (id, event) VALUES (-1, 'not an event')`)
		source.waitForRowCounts(0, 1)
		relay := source.newRelay()
		_, err = relay.GetStatus(t.Context())
		testkit.AssertNoError(t, err)
		_, err = relay.ListRejectedRows(t.Context(), 10)
		testkit.AssertNoError(t, err)
		source.exec(`UPDATE recado_outbox SET event = ?`, fmt.Sprintf(numberedEventFormat, 2))
		testkit.AssertNoError(t, relay.RetryRow(t.Context(), -1))
		source.waitForRowCounts(0, 0)
		testkit.AssertEqual(t, name+": predicate locks", source.queryString(`SELECT count(*) FROM pg_locks
			WHERE mode = 'SIReadLock' AND relation::regclass::text LIKE 'recado_outbox%'`), "0")

		testkit.AssertNoError(t, outbox.Add(t.Context(), tx, outbox.Postgres, newNumberedEvent(3)))
		testkit.AssertNoError(t, tx.Commit())
		f.receiver.WaitForRequests(3)
		source.waitForRowCounts(0, 0)
		f.app.Stop()
	}
}

// writeCertificate returns a PEM file with a self-signed certificate for 127.0.0.1 and its key. It is world-readable,
// because the database servers run as another user.
func writeCertificate(t *testing.T) (path string) {
	t.Helper()
	server := httptest.NewTLSServer(nil)
	server.Close()
	key, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	testkit.AssertNoError(t, err)
	file, err := os.CreateTemp("", "recado-certificate") //nolint:usetesting // t.TempDir is private to this user
	testkit.AssertNoError(t, err)
	t.Cleanup(func() { os.Remove(file.Name()) })
	defer file.Close()
	testkit.AssertNoError(t, file.Chmod(0o644))
	testkit.AssertNoError(t, pem.Encode(file, &pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	testkit.AssertNoError(t, pem.Encode(file, &pem.Block{Type: "PRIVATE KEY", Bytes: key}))
	return file.Name()
}

// assertTLSNeedsCAFile checks that the outbox at url is drained only if --ca-file has the server's certificate.
func (p *platformDB) assertTLSNeedsCAFile(url, caFile string) {
	p.t.Helper()
	untrusting := testkit.StartApp(p.t, testkit.NewSQLiteDatabase(p.t), "--outbox="+url)
	waitForLog(p.t, untrusting.Log, "unknown authority")
	untrusting.Stop()
	trusting := testkit.StartApp(p.t, testkit.NewSQLiteDatabase(p.t), "--outbox="+url, "--ca-file="+caFile)
	trusting.CreateWorkspace("acme")
	p.insert(fmt.Sprintf(numberedEventFormat, 1))
	p.waitForRowCounts(0, 0)
	trusting.Stop()
}

func TestPostgresOutboxVerifiesTLSWithTheCAFile(t *testing.T) {
	t.Parallel()
	certificate := writeCertificate(t)
	postgres := testkit.StartDedicatedPostgres(t)
	postgres.EnableTLS(t, certificate)
	source := &platformDB{t: t, dialect: outbox.Postgres}
	source.open("pgx", postgres.URL())
	source.exec(outbox.Postgres.Schema())
	for _, mode := range []string{"verify-full", "verify-ca"} {
		source.assertTLSNeedsCAFile(strings.Replace(postgres.URL(), "disable", mode, 1), certificate)
	}
}

func TestMariaDBOutboxWorksWithStrictServerSettings(t *testing.T) {
	t.Parallel()
	certificate := writeCertificate(t)
	config := testkit.StartDedicatedMariaDB(t, "--ssl-cert="+certificate, "--ssl-key="+certificate,
		"--transaction-isolation=SERIALIZABLE")
	// The global settings must not affect the administrator's connections.
	config.Params = map[string]string{"sql_safe_updates": "0", "sql_big_selects": "1"}
	run := func(name string, test func(*testing.T, *platformDB)) {
		t.Run(name, func(t *testing.T) {
			source := &platformDB{t: t, dialect: outbox.MySQL}
			source.openMariaDB(config)
			source.exec(`DROP TABLE IF EXISTS recado_outbox;` + outbox.MySQL.Schema())
			test(t, source)
		})
	}
	run("tls=true", func(_ *testing.T, source *platformDB) {
		source.assertTLSNeedsCAFile(source.url+"?tls=true", certificate)
	})
	run("sql_safe_updates and serializable", func(t *testing.T, source *platformDB) {
		source.exec(`SET GLOBAL sql_safe_updates = 1, GLOBAL max_join_size = 10`)
		f := startRelay(t, testkit.NewSQLiteDatabase(t), source)
		tx := source.beginWithEvents(newNumberedEvent(-1))
		source.insertMany(50, numberedEventFormat)
		source.insert(`not an event`)
		f.receiver.WaitForRequests(50)
		waitForLog(t, f.app.Log, "were rejected")
		source.assertStatusError("")
		testkit.AssertNoError(t, outbox.Add(t.Context(), tx, outbox.MySQL, newNumberedEvent(-2)))
		testkit.AssertNoError(t, tx.Commit())
		source.waitForRowCounts(0, 1)
	})
	run("read_only", func(_ *testing.T, source *platformDB) {
		source.exec(`SET GLOBAL read_only = 1`)
		source.assertStatusError("read-only")
	})
}
