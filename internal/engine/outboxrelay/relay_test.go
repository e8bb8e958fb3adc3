package outboxrelay_test

import (
	"context"
	"database/sql"
	"fmt"
	"log/slog"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/recado-dev/recado/internal/api/route/admin"
	"github.com/recado-dev/recado/internal/apperror"
	"github.com/recado-dev/recado/internal/clock"
	"github.com/recado-dev/recado/internal/engine/configcache"
	"github.com/recado-dev/recado/internal/engine/ingest"
	"github.com/recado-dev/recado/internal/engine/outboxrelay"
	"github.com/recado-dev/recado/internal/storage/store"
	"github.com/recado-dev/recado/internal/testkit"
	"github.com/recado-dev/recado/outbox"
)

func TestMain(m *testing.M) { testkit.Main(m) }

func createOutbox(t *testing.T, dialect outbox.Dialect) (db *sql.DB, address string) {
	t.Helper()
	var driver, source string
	switch dialect {
	case outbox.Postgres:
		address = testkit.CreatePostgresSchema(t)
		driver, source = "pgx", address
	case outbox.MySQL:
		config := testkit.CreateMariaDBDatabase(t)
		driver, source, address = "mysql", config.FormatDSN(), "mysql://root@"+config.Addr+"/"+config.DBName
	case outbox.SQLite:
		source = filepath.Join(t.TempDir(), "app.db")
		driver, address = "sqlite3", "sqlite:"+source
	}
	db, err := sql.Open(driver, source)
	testkit.AssertNoError(t, err)
	t.Cleanup(func() { db.Close() })
	_, err = db.ExecContext(t.Context(), dialect.Schema())
	testkit.AssertNoError(t, err)
	return db, address
}

func TestWrittenAtIsOnTheLocalClock(t *testing.T) {
	unusableTimes := map[outbox.Dialect]string{
		outbox.Postgres: "infinity", outbox.MySQL: "0000-00-00", outbox.SQLite: "soon",
	}
	for dialect, unusable := range unusableTimes {
		t.Run(string(dialect), func(t *testing.T) {
			t.Parallel()
			db, address := createOutbox(t, dialect)
			_, err := db.ExecContext(t.Context(), fmt.Sprintf(
				`INSERT INTO recado_outbox (event, created_at) VALUES ('{}', '2020-01-01 12:00:00'), ('{}', '%s')`, unusable))
			testkit.AssertNoError(t, err)
			localClock := &clock.Clock{}
			r, err := outboxrelay.New(address, outboxrelay.Options{
				ParseEvent: admin.ParseEvent, Clock: localClock, Log: slog.New(slog.DiscardHandler),
			})
			testkit.AssertNoError(t, err)
			defer r.Close()
			readRequests := func() []*ingest.EventRequest {
				requests, err := r.ReadEventRequests(t.Context())
				testkit.AssertNoError(t, err)
				testkit.AssertEqual(t, "WrittenAt of an unusable created_at", requests[1].WrittenAt.Unix(), 0)
				return requests
			}
			original := readRequests()[0]
			testkit.AssertEqual(t, "correction without skew", original.WrittenAt.Sub(original.DefaultCreatedAt), 0)
			for _, step := range []struct{ advance, expected time.Duration }{
				{time.Hour, time.Hour}, {-3 * time.Hour, -2 * time.Hour},
			} {
				localClock.Advance(step.advance)
				request := readRequests()[0]
				correction := request.WrittenAt.Sub(request.DefaultCreatedAt)
				testkit.AssertEqual(t, "correction", correction.Round(time.Hour), step.expected)
				testkit.AssertEqual(t, "the row looks newer than it is", correction > step.expected, false)
				testkit.AssertEqual(t, "id", request.DefaultID, original.DefaultID)
				testkit.AssertEqual(t, "created_at", request.DefaultCreatedAt, original.DefaultCreatedAt)
			}
		})
	}
}

func TestPublishEachRejectsOnlyTheEventThatPanics(t *testing.T) {
	s, err := store.Open(t.Context(), store.Options{DataDir: t.TempDir()})
	testkit.AssertNoError(t, err)
	defer s.Close()
	cache := configcache.New(s, nil, nil)
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { cache.Run(ctx) })
	defer running.Wait()
	defer cancel()
	log := &testkit.Buffer{}
	r, err := outboxrelay.New("sqlite:unused.db", outboxrelay.Options{
		Publisher: ingest.New(s, cache, &clock.Clock{}, nil), Log: slog.New(slog.NewTextHandler(log, nil)),
	})
	testkit.AssertNoError(t, err)
	defer r.Close()

	// No known row panics, but a nil request does. The others get their own result: their workspace is unknown.
	request := &ingest.EventRequest{WorkspaceID: "acme", Type: "contact.created"}
	results, err := outboxrelay.PublishEach(r, ctx, []*ingest.EventRequest{request, request, request, nil, request})
	testkit.AssertNoError(t, err)
	var codes []apperror.Code
	for _, result := range results {
		codes = append(codes, apperror.CodeOf(result.Err))
	}
	const invalid = apperror.CodeValidation
	testkit.AssertEqual(t, "codes", codes, []apperror.Code{invalid, invalid, invalid, apperror.CodeInternal, invalid})
	testkit.AssertEqual(t, "the log has the cause", strings.Contains(log.String(), "nil pointer dereference"), true)
}
