package cluster_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/recado-dev/recado/internal/storage/sqldb"
	"github.com/recado-dev/recado/internal/storage/store"
	"github.com/recado-dev/recado/internal/testkit"
)

// dumpRows returns a query's rows as sorted lines, in the same text form for both databases.
func dumpRows(t *testing.T, db sqldb.DB, query string) (lines []string) {
	t.Helper()
	conn := db.Read(t.Context())
	conn.Queue(sqldb.Statement{SQL: query, Scan: func(row sqldb.Row) error {
		values := make([]string, len(row))
		for i, value := range row {
			if flag, ok := value.(bool); ok {
				value = map[bool]int{false: 0, true: 1}[flag]
			}
			values[i] = fmt.Sprint(value)
		}
		lines = append(lines, strings.Join(values, "|"))
		return nil
	}})
	testkit.AssertNoError(t, conn.Flush())
	slices.Sort(lines)
	return lines
}

func assertSameTables(t *testing.T, source, target sqldb.DB) {
	t.Helper()
	const selectTables = `SELECT name FROM sqlite_schema
		WHERE type = 'table' AND name NOT IN ('sqlite_sequence', 'nodes', 'leases')`
	for _, table := range dumpRows(t, source, selectTables) {
		columns := dumpRows(t, source, `SELECT name FROM pragma_table_info('`+table+`')`)
		query := "SELECT " + strings.Join(columns, ", ") + " FROM " + table
		if expected, actual := dumpRows(t, source, query), dumpRows(t, target, query); !slices.Equal(actual, expected) {
			t.Errorf("%s differs: %.500q, expected %.500q", table, actual, expected)
		}
	}
}

func TestCopyIsCompleteAndResumesPendingWork(t *testing.T) {
	t.Parallel()
	source, target, receiver := testkit.NewSQLiteDatabase(t), testkit.NewPostgresDatabase(t), testkit.NewReceiver(t)
	original := testkit.StartProcess(t, source)
	original.PutPolicy("hourly", M{"delays": []string{"1h"}, "jitter": 0.1})
	original.CreateWorkspace("busy").PublishMany(2500, nil)
	acme := original.CreateWorkspace("acme", M{"name": "Ñandú 😀"})
	acme.WithMember("owner", M{"role": "owner"})
	sub := acme.Subscribe(receiver.URL, M{"policy": "hourly", "rate_limit": 1000.5, "headers": M{"X-Token": "encrypted"}})
	deleted := acme.Subscribe(receiver.URL)
	deleted.Delete(deleted.Path).AssertStatus(http.StatusNoContent)
	acme.Publish(M{"idempotency_key": "first"})
	sub.WaitForAttempts(1)
	receiver.RespondWith(http.StatusInternalServerError, "down")
	pending := acme.Publish(M{"data": M{"n": "x\x00y"}})
	sub.WaitForAttempts(2)
	cursor := acme.Get("/api/v1/events").GetString("meta.pagination.next_cursor")

	command := []string{"copy", "--data-dir=" + source.Dir, "--database=" + target.URL}
	if output, ok := runRecado(t, command...); ok || !strings.Contains(output, "must be stopped") {
		t.Fatalf("copying a running server: %s", output)
	}
	original.Kill()
	keyFile := filepath.Join(source.Dir, store.MasterKeyFile)
	if output, ok := runRecado(t, command...); !ok || !strings.Contains(output, keyFile) {
		t.Fatalf("copy: %s", output)
	}
	assertSameTables(t, source.Open(t), target.Open(t))
	if output, ok := runRecado(t, command...); ok || !strings.Contains(output, "already holds") {
		t.Fatalf("copying again: %s", output)
	}

	key, err := os.ReadFile(keyFile)
	testkit.AssertNoError(t, err)
	receiver.RespondWith(http.StatusOK, "")
	node := testkit.StartApp(t, target, "--master-key="+string(key))
	acme = acme.OnNode(node.Platform)
	sub.URL = node.URL
	node.Clock.Advance(2 * time.Hour)
	retry := receiver.WaitForRequest(3)
	retry.AssertEqual("id", pending).AssertEqual("data.n", "x\x00y")
	testkit.AssertEqual(t, "the encrypted header", retry.Header.Get("X-Token"), "encrypted")
	sub.WaitForDelivery(pending, "succeeded").AssertEqual("attempts", 2)
	node.Post("/admin/v1/events", acme.BuildEvent(M{"idempotency_key": "first"})).
		AssertStatus(http.StatusAccepted).AssertEqual("data.duplicate", true)
	next := acme.Publish()
	acme.Get("/api/v1/events?cursor="+cursor).AssertStatus(http.StatusOK).AssertEqual("data.0.id", next)

	node.CreateWorkspace("newer").Subscribe(receiver.URL)
	testkit.AssertEqual(t, "subscription key after a deleted one",
		testkit.QueryCount(t, target.Open(t), `SELECT max(key) FROM subscriptions`), 3)
}

func TestCopyUsesGivenMasterKey(t *testing.T) {
	t.Parallel()
	sourceKey := strings.Repeat("ab", 32)
	for name, testCase := range map[string]struct{ serveFlags, copyFlags []string }{
		"generated": {},
		"same key":  {serveFlags: []string{"--master-key=" + testkit.MasterKey}},
		"different key": {
			serveFlags: []string{"--master-key=" + sourceKey},
			copyFlags:  []string{"--previous-master-key=" + sourceKey},
		},
	} {
		t.Run(name, func(t *testing.T) {
			source, target, receiver := testkit.NewSQLiteDatabase(t), testkit.NewPostgresDatabase(t), testkit.NewReceiver(t)
			original := testkit.StartApp(t, source, testCase.serveFlags...)
			acme := original.CreateWorkspace("acme")
			acme.Subscribe(receiver.URL, M{"headers": M{"X-Token": "encrypted"}})
			original.Stop()

			command := []string{"copy", "--data-dir=" + source.Dir, "--database=" + target.URL}
			if testCase.serveFlags != nil {
				if output, ok := runRecado(t, command...); ok || !strings.Contains(output, "--master-key") {
					t.Fatalf("copying without the key: %s", output)
				}
			}
			command = slices.Concat(command, testCase.copyFlags, []string{"--master-key=" + testkit.MasterKey})
			if output, ok := runRecado(t, command...); !ok {
				t.Fatal(output)
			}
			acme.OnNode(testkit.StartApp(t, target).Platform).Publish()
			testkit.AssertEqual(t, "the encrypted header", receiver.WaitForRequest(1).Header.Get("X-Token"), "encrypted")
			testkit.StartApp(t, source, testCase.serveFlags...) // the source still opens with its own key
		})
	}
}

func TestCopyFailureLeavesNoTables(t *testing.T) {
	t.Parallel()
	source, target := testkit.NewSQLiteDatabase(t), testkit.NewPostgresDatabase(t)
	command := []string{"copy", "--data-dir=" + source.Dir, "--database=" + target.URL}
	if output, ok := runRecado(t, command...); ok || !strings.Contains(output, "holds no Recado database") {
		t.Fatalf("copying an empty directory: %s", output)
	}
	testkit.StartApp(t, source).Stop()
	testkit.Exec(t, source.Open(t), `UPDATE workspaces SET max_subscriptions = 'damaged'`)
	if output, ok := runRecado(t, command...); ok || !strings.Contains(output, "table workspaces") {
		t.Fatalf("copying a corrupt row: %s", output)
	}
	testkit.AssertEqual(t, "tables",
		testkit.QueryCount(t, target.Open(t), `SELECT count(*) FROM pg_tables WHERE schemaname = current_schema()`), 0)
}
