//go:build linux

package faults_test

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/json"
	"io"
	"math/rand/v2"
	"net/http"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib"
	_ "github.com/ncruces/go-sqlite3/driver"

	"github.com/recado-dev/recado/internal/clock"
	"github.com/recado-dev/recado/internal/testkit"
	"github.com/recado-dev/recado/outbox"
)

// fixture is one installation with its database, the platform's outbox, and the customers.
type fixture struct {
	t          *testing.T
	checker    *checker
	nodes      []*node
	workspaces []*workspace // of the workload; each scenario has its own
	warnings   *warningLog
	outbox     *sql.DB
	client     *http.Client

	// propagationDelay is the maximum time from a change until it applies on every node.
	propagationDelay time.Duration

	disk     *testkit.Disk     // nil where none can be mounted
	postgres *testkit.Postgres // nil on SQLite
	sqlite   testkit.Database  // on SQLite

	diskFaultMu     sync.Mutex
	databaseFaultMu sync.Mutex
	outboxMu        sync.RWMutex // read-locked during each insert into the outbox
}

func newFixture(t *testing.T) *fixture {
	disk, err := testkit.NewDisk(t)
	if err != nil {
		t.Logf("the disk will not be filled: %v", err)
	}
	// No timeout: a write that timed out could take effect at any later time, which would invalidate the checker's state.
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: publisherCount}}
	t.Cleanup(client.CloseIdleConnections)
	return &fixture{t: t, checker: newChecker(), disk: disk, client: client}
}

func newSQLiteFixture(t *testing.T) *fixture {
	f := newFixture(t)
	f.sqlite = testkit.NewSQLiteDatabase(t)
	if f.disk != nil {
		f.sqlite.Dir = f.disk.Dir
	}
	outboxPath := filepath.Join(t.TempDir(), "platform.db")
	f.openOutbox(outbox.SQLite, "sqlite3", "file:"+outboxPath+"?_pragma=busy_timeout(10000)&_pragma=journal_mode(wal)")
	f.nodes = []*node{f.newNode(f.sqlite, "sqlite:"+outboxPath)}
	return f
}

func newPostgresFixture(t *testing.T) *fixture {
	f := newFixture(t)
	// With asynchronous commit as the default, a crash loses every commit for which Recado did not request a sync.
	pgCtl := testkit.RequireProgram(t, "pg_ctl", testkit.PostgresPatterns...)
	postgres, err := testkit.StartPostgres(pgCtl, "-c synchronous_commit=off -c wal_writer_delay=10s")
	testkit.AssertNoError(t, err)
	t.Cleanup(postgres.Remove)
	f.postgres = postgres
	f.propagationDelay = time.Second
	storeURL, err := f.postgres.NewSchema(t.Context())
	testkit.AssertNoError(t, err)
	outboxURL, err := f.postgres.NewSchema(t.Context())
	testkit.AssertNoError(t, err)
	f.openOutbox(outbox.Postgres, "pgx", outboxURL+"&synchronous_commit=on")
	if f.disk != nil {
		testkit.AssertNoError(t, testkit.DropPrivileges(&exec.Cmd{}, f.disk.Dir))
		_, err := f.outbox.ExecContext(t.Context(), "CREATE TABLESPACE small LOCATION '"+f.disk.Dir+"'")
		testkit.AssertNoError(t, err)
		storeURL += "&default_tablespace=small"
	}
	for range 3 {
		proxy := testkit.NewTCPProxy(t, postgres.URL())
		toProxyURL := strings.NewReplacer(postgres.URL(), proxy.URL).Replace
		n := f.newNode(testkit.Database{URL: toProxyURL(storeURL)}, toProxyURL(outboxURL))
		n.proxy = proxy
		f.nodes = append(f.nodes, n)
	}
	return f
}

func (f *fixture) openOutbox(dialect outbox.Dialect, driver, source string) {
	var err error
	f.outbox, err = sql.Open(driver, source)
	testkit.AssertNoError(f.t, err)
	f.t.Cleanup(func() { f.outbox.Close() })
	_, err = f.outbox.ExecContext(f.t.Context(), dialect.Schema())
	testkit.AssertNoError(f.t, err)
}

func (f *fixture) startNodes() {
	for _, n := range f.nodes {
		n.supervise()
		testkit.WaitUntil(f.t, "a node to listen", func() bool { return n.getURL() != "" })
	}
}

// shutDown stops the nodes with SIGTERM, and runs SQLite's integrity check.
func (f *fixture) shutDown() {
	for _, n := range f.nodes {
		n.stop()
	}
	if f.postgres == nil {
		const check = `SELECT count(*) FROM pragma_integrity_check WHERE integrity_check <> 'ok'`
		testkit.AssertEqual(f.t, "integrity errors", testkit.QueryCount(f.t, f.sqlite.Open(f.t), check), 0)
	}
}

var adminHeader = http.Header{"Authorization": {"Bearer " + testkit.AdminKey}}

// callAPI repeats a request on random nodes while it fails with a retryable error, and decodes the response into out.
// It returns the status, and records a violation if that is neither a success nor in tolerated.
func (f *fixture) callAPI(header http.Header, method, path string, in, out any, tolerated ...int) int {
	body, ok := in.([]byte)
	if !ok && in != nil {
		body, _ = json.Marshal(in) // maps of plain values
	}
	readTimeout := time.Second
	for deadline := time.Now().Add(5 * testkit.WaitTimeout); time.Now().Before(deadline); {
		ctx, cancel := f.t.Context(), func() {}
		if method == http.MethodGet { // a monitor that waited for a frozen node would miss what retention deletes
			ctx, cancel = context.WithTimeout(ctx, readTimeout)
		}
		status, responseBody := f.sendRequest(ctx, header, method, path, body)
		if ctx.Err() != nil {
			readTimeout += readTimeout / 2 // the machine may just be slow
		}
		cancel()
		switch {
		case status == 0 || status == http.StatusServiceUnavailable || status == http.StatusTooManyRequests:
			if !clock.Sleep(f.t.Context(), 50*time.Millisecond) {
				return 0
			}
			continue
		case slices.Contains(tolerated, status):
		case status >= http.StatusMultipleChoices || out != nil && json.Unmarshal(responseBody, out) != nil:
			f.checker.addViolation("a valid request succeeds or gets a retryable error",
				"%s %s: %d %.300s", method, path, status, responseBody)
		}
		return status
	}
	f.checker.addViolation("the service recovers automatically", "%s %s", method, path)
	return 0
}

// sendRequest returns status 0 if no complete response arrived.
func (f *fixture) sendRequest(ctx context.Context, header http.Header, method, path string, body []byte) (int, []byte) {
	url := f.nodes[rand.N(len(f.nodes))].getURL()
	request, err := http.NewRequestWithContext(ctx, method, url+path, bytes.NewReader(body))
	if url == "" || err != nil {
		return 0, nil
	}
	request.Header = header
	response, err := f.client.Do(request)
	if err != nil {
		return 0, nil
	}
	defer response.Body.Close()
	responseBody, err := io.ReadAll(response.Body)
	if err != nil {
		return 0, nil
	}
	return response.StatusCode, responseBody
}
