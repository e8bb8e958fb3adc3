package operations_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ncruces/go-sqlite3"

	"github.com/recado-dev/recado/internal/clock"
	"github.com/recado-dev/recado/internal/secrets"
	"github.com/recado-dev/recado/internal/server"
	"github.com/recado-dev/recado/internal/storage/store"
	"github.com/recado-dev/recado/internal/testkit"
)

// testdata/format1-unfinished/README.md describes the fixture.
var (
	erasedMarkers    = []string{"ERASED-DATA", "ERASED-AUTHOR", "ERASED-RESPONSE"}
	purgedMarkers    = []string{"PURGED-DATA", "PURGED-MEMBER", "PURGED-RESPONSE"}
	sensitiveMarkers = []string{"SENSITIVE-DATA", "SENSITIVE-RESPONSE"}
)

type unfinishedState struct {
	CreatedAt     time.Time
	ReceiverURL   string
	Token         string
	Subscriptions map[string]struct {
		Path    string
		Secrets []string // oldest first
	}
	FeedCursor        string
	EventsAfterCursor []string

	receiver *testkit.Receiver
}

func getFixtureName(db testkit.Database) string {
	if db.URL != "" {
		return "postgres"
	}
	return "sqlite"
}

func loadVersion1Fixture(t *testing.T, db testkit.Database) {
	t.Helper()
	loadFixture(t, "testdata/format1/"+getFixtureName(db), db)
	// No retry may go to the port that the fixture's receiver had.
	execAndClose(t, db, fmt.Sprintf(`UPDATE subscriptions SET url = '%s'`, testkit.NewReceiver(t).URL))
}

func loadUnfinishedFixture(t *testing.T, db testkit.Database) *unfinishedState {
	t.Helper()
	files := "testdata/format1-unfinished/" + getFixtureName(db)
	state := &unfinishedState{receiver: testkit.NewReceiver(t)}
	text, err := os.ReadFile(files + ".json")
	testkit.AssertNoError(t, err)
	testkit.AssertNoError(t, json.Unmarshal(text, state))
	loadFixture(t, files, db)
	// Before the start, because the recoveries send at once.
	execAndClose(t, db, fmt.Sprintf(`UPDATE subscriptions SET url = replace(url, '%s', '%s')`,
		state.ReceiverURL, state.receiver.URL))
	return state
}

// execAndClose leaves no connection open, and so no SQLite WAL.
func execAndClose(t *testing.T, db testkit.Database, statement string) {
	t.Helper()
	tables := db.Connect(t)
	testkit.Exec(t, tables, statement)
	testkit.AssertNoError(t, tables.Close())
}

func getSchemaVersion(t *testing.T, db testkit.Database) int {
	t.Helper()
	tables := db.Connect(t)
	defer tables.Close()
	return testkit.QueryCount(t, tables, `SELECT max(version) FROM schema_version`)
}

func migrateWithoutServing(t *testing.T, db testkit.Database) {
	t.Helper()
	key, err := secrets.ParseKey(testkit.MasterKey)
	testkit.AssertNoError(t, err)
	data, err := store.Open(t.Context(), store.Options{DataDir: db.Dir, DatabaseURL: db.URL, MasterKey: &key})
	testkit.AssertNoError(t, err)
	testkit.AssertNoError(t, data.Close())
}

func TestUpgradeFinishesVersion1Work(t *testing.T) {
	testkit.RunOnBothDatabases(t, func(t *testing.T, db testkit.Database) {
		loadUnfinishedFixture(t, db).finishWork(t, db)
	})
}

func TestCopyOfVersion1FinishesItsWorkOnPostgres(t *testing.T) {
	t.Parallel()
	source, target := testkit.NewSQLiteDatabase(t), testkit.NewPostgresDatabase(t)
	state := loadUnfinishedFixture(t, source)
	runSuccessfully(t, "copy", "--data-dir="+source.Dir, "--database="+target.URL, masterKeyFlag)
	testkit.AssertEqual(t, "the source's schema version", getSchemaVersion(t, source), 1)
	testkit.AssertEqual(t, "the copy is migrated", getSchemaVersion(t, target) > 1, true)
	state.finishWork(t, target)
}

// finishWork serves the database until the fixture's jobs and deliveries are done, and checks the results.
func (s *unfinishedState) finishWork(t *testing.T, db testkit.Database) {
	fixtureClock := &clock.Clock{}
	fixtureClock.Advance(time.Until(s.CreatedAt))
	app := testkit.StartAppWithEnvironment(t, db, server.Environment{Clock: fixtureClock},
		masterKeyFlag, testkit.AllowLoopback)
	client, tables := app.WithToken(s.Token), db.Open(t)

	var feedIDs []string
	for _, event := range client.Get("/api/v1/events?cursor=" + s.FeedCursor).AssertStatus(http.StatusOK).GetList("data") {
		feedIDs = append(feedIDs, event.GetString("id"))
	}
	testkit.AssertEqual(t, "events after the cursor", feedIDs, s.EventsAfterCursor)
	rotating := s.Subscriptions["rotating"]
	replay := client.WithHeader("Idempotency-Key", "rotate-once").Post(rotating.Path+"/rotate-secret", M{})
	replay.AssertStatus(http.StatusOK).AssertEqual("data.secret", rotating.Secrets[1])
	testkit.AssertEqual(t, "Idempotent-Replayed", replay.Header.Get("Idempotent-Replayed"), "true")

	app.Clock.Advance(2 * time.Hour)
	testkit.WaitUntil(t, "the jobs and the queue to drain", func() bool {
		return testkit.QueryCount(t, tables, `SELECT (SELECT count(*) FROM jobs) + (SELECT count(*) FROM queue)`) == 0
	})
	s.checkRequests(t)

	for _, check := range []struct {
		rows     string
		expected int
	}{
		{`outcomes WHERE status = 'skipped' AND skip_reason = 'disabled'`, 524},
		{`outcomes WHERE status = 'succeeded'`, 524 + 524 + 120 + 3 + 1},
		{`outcomes WHERE subscription NOT IN (SELECT key FROM subscriptions)`, 0},
		{`attempts WHERE subscription NOT IN (SELECT key FROM subscriptions)`, 0},
		{`subscriptions`, 6},
		{`events WHERE workspace NOT IN (SELECT key FROM workspaces)`, 0},
		{`members`, 0},
		{`events WHERE erased AND data IS NULL AND author_name = ''`, 120},
		{`attempts WHERE excerpt = 'ERASED-RESPONSE'`, 0},
	} {
		testkit.AssertEqual(t, "rows of "+check.rows,
			testkit.QueryCount(t, tables, `SELECT count(*) FROM `+check.rows), check.expected)
	}
	if db.URL == "" {
		assertSQLiteIntegrity(t, tables)
		for _, marker := range []string{"ERASED-DATA", "PURGED-DATA", "PURGED-MEMBER"} {
			testkit.WaitUntil(t, marker+" to leave every file", func() bool { return db.FindFilesContaining(t, marker) == nil })
		}
	}
}

func (s *unfinishedState) checkRequests(t *testing.T) {
	requestsByName := map[string][]testkit.Request{}
	requestCounts := map[string]int{}
	for _, request := range s.receiver.Requests() {
		name := strings.TrimPrefix(request.URI, "/")
		requestsByName[name] = append(requestsByName[name], request)
		requestCounts[name]++
		for _, secret := range s.Subscriptions[name].Secrets {
			assertSignedWith(t, request, secret)
		}
	}
	testkit.AssertEqual(t, "requests", requestCounts,
		map[string]int{"recovering": 20, "ordered": 524, "erasing": 120, "rotating": 3, "sensitive": 1})

	var recovered []int
	for _, request := range requestsByName["recovering"] {
		recovered = append(recovered, request.GetInt("data.n"))
	}
	slices.Sort(recovered)
	for i, number := range recovered {
		testkit.AssertEqual(t, "recovered event", number, 500+i)
	}
	const keyCount = 4
	nextByKey := [keyCount]int{0, 1, 2, 3}
	for _, request := range requestsByName["ordered"] {
		number := request.GetInt("data.n")
		testkit.AssertEqual(t, "next event of the ordering key", number, nextByKey[number%keyCount])
		nextByKey[number%keyCount] += keyCount
	}
	for i, request := range requestsByName["rotating"] {
		request.AssertEqual("data.n", i)
	}
	for _, request := range requestsByName["erasing"] {
		request.AssertEqual("data_omitted", "erased").AssertAbsent("data")
		testkit.AssertEqual(t, "the body has erased text", strings.Contains(request.Text, "ERASED-"), false)
	}
	requestsByName["sensitive"][0].AssertEqual("data_omitted", "sensitive").AssertAbsent("data")
}

func TestUpgradeRemovesRemnantsOfVersion1Erasures(t *testing.T) {
	t.Parallel()
	for _, canRebuild := range []bool{true, false} {
		db := testkit.NewSQLiteDatabase(t)
		loadUnfinishedFixture(t, db)
		// With the setting of version 1: free pages, reuse one of them in part, and free others.
		conn, err := sqlite3.Open(filepath.Join(db.Dir, store.DatabaseFile))
		testkit.AssertNoError(t, err)
		testkit.AssertNoError(t, conn.Exec(`PRAGMA secure_delete = FAST; BEGIN;
			UPDATE events SET data = CAST(replace(hex(zeroblob(9000)), '00', 'IN-REUSED-PAGE') AS BLOB) WHERE rowid = 1;
			UPDATE events SET data = NULL WHERE rowid = 1;
			UPDATE events SET data = zeroblob(4200) WHERE rowid <= 100;
			COMMIT;
			UPDATE events SET data = CAST(replace(hex(zeroblob(9000)), '00', 'IN-FREE-PAGE') AS BLOB) WHERE rowid = 101;
			UPDATE events SET data = NULL WHERE rowid = 101`))
		testkit.AssertNoError(t, conn.Close())
		testkit.AssertEqual(t, "files with free pages before", db.FindFilesContaining(t, "IN-FREE-PAGE"),
			[]string{"recado.db"})
		rebuildPath := filepath.Join(db.Dir, "rebuild.db")
		if !canRebuild {
			testkit.AssertNoError(t, os.MkdirAll(filepath.Join(rebuildPath, "subdirectory"), 0o700))
		}

		migrateWithoutServing(t, db)
		if !canRebuild {
			testkit.AssertNoError(t, os.RemoveAll(rebuildPath))
		}
		testkit.AssertEqual(t, "files with free pages", db.FindFilesContaining(t, "IN-FREE-PAGE"), nil)
		testkit.AssertEqual(t, "reused pages are clean", db.FindFilesContaining(t, "IN-REUSED-PAGE") == nil, canRebuild)
	}
}
