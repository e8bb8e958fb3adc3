package cluster_test

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-sql-driver/mysql"

	"github.com/recado-dev/recado/internal/testkit"
	"github.com/recado-dev/recado/outbox"
)

// password contains the separator of a URL list, and the delimiters of a URL's components.
const password = "s3cret,p@ss/word"

var (
	allDialects    = []outbox.Dialect{outbox.Postgres, outbox.MySQL, outbox.SQLite}
	serverDialects = allDialects[:2]
)

// platformDB is the platform's own database, which holds the outbox table.
type platformDB struct {
	t       *testing.T
	dialect outbox.Dialect
	url     string
	db      *sql.DB
}

// newPlatformDB returns a database that has no outbox table yet.
func newPlatformDB(t *testing.T, dialect outbox.Dialect) *platformDB {
	t.Helper()
	source := &platformDB{t: t, dialect: dialect}
	switch dialect {
	case outbox.Postgres:
		address := testkit.CreatePostgresSchema(t)
		source.open("pgx", address)
		source.url = strings.Replace(address, "recado@", url.UserPassword("recado", password).String()+"@", 1)
	case outbox.MySQL:
		source.openMariaDB(testkit.CreateMariaDBDatabase(t))
	case outbox.SQLite:
		path := filepath.Join(t.TempDir(), "my app, 100% #1.db")
		source.open("sqlite3", path)
		source.url = "sqlite:" + path
	}
	return source
}

// openMariaDB connects as the administrator. The user in p.url has only the privileges that the manual requires.
func (p *platformDB) openMariaDB(config *mysql.Config) {
	p.open("mysql", config.FormatDSN())
	p.exec(fmt.Sprintf("GRANT SELECT, UPDATE, DELETE ON %[1]s.* TO %[1]s@'127.0.0.1' IDENTIFIED BY '%s'",
		config.DBName, password))
	p.url = fmt.Sprintf("mysql://%s@%s/%s", url.UserPassword(config.DBName, password), config.Addr, config.DBName)
}

func newOutbox(t *testing.T, dialect outbox.Dialect) *platformDB {
	t.Helper()
	source := newPlatformDB(t, dialect)
	source.exec(dialect.Schema())
	return source
}

// open sets p.db to a new connection pool, which is closed when the test ends.
func (p *platformDB) open(driver, dataSourceName string) {
	db, err := sql.Open(driver, dataSourceName)
	testkit.AssertNoError(p.t, err)
	p.t.Cleanup(func() { db.Close() })
	p.db = db
}

// runForDialects runs test for each dialect. It marks t as parallel.
func runForDialects(t *testing.T, dialects []outbox.Dialect, test func(*testing.T, outbox.Dialect)) {
	t.Parallel()
	for _, dialect := range dialects {
		t.Run(string(dialect)+" outbox", func(t *testing.T) { test(t, dialect) })
	}
}

// relayFixture is a server that drains an outbox, with a workspace whose one subscription matches every event.
type relayFixture struct {
	*platformDB
	app      *testkit.App
	acme     testkit.Workspace
	sub      testkit.Subscription
	receiver *testkit.Receiver
}

func startRelay(t *testing.T, store testkit.Database, source *platformDB) *relayFixture {
	t.Helper()
	f := &relayFixture{
		platformDB: source,
		app:        testkit.StartApp(t, store, source.outboxFlag()),
		receiver:   testkit.NewReceiver(t),
	}
	f.acme = f.app.CreateWorkspace("acme")
	f.sub = f.acme.Subscribe(f.receiver.URL)
	return f
}

// runForDialectsAndStores runs test for each combination of outbox dialect and store.
func runForDialectsAndStores(t *testing.T, dialects []outbox.Dialect, test func(*testing.T, *relayFixture)) {
	runForDialects(t, dialects, func(t *testing.T, dialect outbox.Dialect) {
		testkit.RunOnBothDatabases(t, func(t *testing.T, store testkit.Database) {
			test(t, startRelay(t, store, newOutbox(t, dialect)))
		})
	})
}

func (p *platformDB) outboxFlag() string { return "--outbox=" + p.url }

func (p *platformDB) exec(statement string, args ...any) {
	p.t.Helper()
	if p.dialect == outbox.Postgres && len(args) > 0 {
		statement = strings.Replace(statement, "?", "$1", 1)
	}
	_, err := p.db.ExecContext(p.t.Context(), statement, args...)
	testkit.AssertNoError(p.t, err)
}

func (p *platformDB) insert(event string) {
	p.t.Helper()
	p.exec(`INSERT INTO recado_outbox (event) VALUES (?)`, event)
}

// insertMany inserts count rows in one statement. format takes the row's index, and has no apostrophe or backslash.
func (p *platformDB) insertMany(count int, format string) {
	p.t.Helper()
	rows := make([]string, count)
	for i := range rows {
		rows[i] = "('" + fmt.Sprintf(format, i) + "')"
	}
	p.exec(`INSERT INTO recado_outbox (event) VALUES ` + strings.Join(rows, ","))
}

// beginWithEvents inserts events in a transaction that it leaves open.
func (p *platformDB) beginWithEvents(events ...outbox.Event) *sql.Tx {
	p.t.Helper()
	tx, err := p.db.BeginTx(p.t.Context(), nil)
	testkit.AssertNoError(p.t, err)
	testkit.AssertNoError(p.t, outbox.Add(p.t.Context(), tx, p.dialect, events...))
	return tx
}

func (p *platformDB) queryString(query string) (value string) {
	p.t.Helper()
	testkit.AssertNoError(p.t, p.db.QueryRowContext(p.t.Context(), query).Scan(&value))
	return value
}

// waitForRowCounts waits until the table has exactly pendingCount pending and rejectedCount rejected rows.
func (p *platformDB) waitForRowCounts(pendingCount, rejectedCount int) {
	p.t.Helper()
	testkit.WaitUntil(p.t, fmt.Sprintf("%d pending and %d rejected rows", pendingCount, rejectedCount), func() bool {
		var totalCount, errorCount int
		row := p.db.QueryRowContext(p.t.Context(), `SELECT count(*), count(error) FROM recado_outbox`)
		testkit.AssertNoError(p.t, row.Scan(&totalCount, &errorCount))
		return totalCount == pendingCount+rejectedCount && errorCount == rejectedCount
	})
}

// numberedEventFormat is the format of a row whose data holds a number.
const numberedEventFormat = `{"workspace_id":"acme","type":"contact.created","data":{"n":%d}}`

func newNumberedEvent(n int) outbox.Event {
	return outbox.Event{WorkspaceID: "acme", Type: "contact.created", Data: json.RawMessage(fmt.Sprintf(`{"n":%d}`, n))}
}

// countStoredEvents counts the platform's events that Recado has accepted.
func countStoredEvents(t *testing.T, store testkit.Database) int {
	t.Helper()
	return testkit.QueryCount(t, store.Open(t), `SELECT count(*) FROM events WHERE type = 'contact.created'`)
}
