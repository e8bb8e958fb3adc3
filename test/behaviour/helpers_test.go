package behaviour_test

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/recado-dev/recado/internal/clock"
	"github.com/recado-dev/recado/internal/engine/lease"
	"github.com/recado-dev/recado/internal/server"
	"github.com/recado-dev/recado/internal/testkit"
)

// startNode starts a server whose leases are renewed often and last long enough for a slow machine.
func startNode(t *testing.T, db testkit.Database, sharedClock *clock.Clock, flags ...string) *testkit.App {
	t.Helper()
	env := server.Environment{
		Clock: sharedClock, Leases: lease.Timing{LeaseDuration: testkit.WaitTimeout, RenewInterval: 100 * time.Millisecond},
	}
	return testkit.StartAppWithEnvironment(t, db, env, append(flags, testkit.AllowLoopback)...)
}

// runOnTwoNodes runs test on two PostgreSQL nodes that split the shards and share a clock, and on a single SQLite
// node that is passed as both app and other.
func runOnTwoNodes(t *testing.T, test func(t *testing.T, app, other *testkit.App), flags ...string) {
	t.Helper()
	testkit.RunOnBothDatabases(t, func(t *testing.T, db testkit.Database) {
		app := startNode(t, db, nil, flags...)
		other := app
		if db.URL != "" {
			other = startNode(t, db, app.Clock, flags...)
			sqlDB := db.Open(t)
			testkit.WaitUntil(t, "the nodes to share the shards", func() bool {
				return testkit.QueryCount(t, sqlDB, `SELECT count(*) FROM (
					SELECT 1 FROM leases WHERE name LIKE 'shard/%' GROUP BY node
					HAVING node <> '' AND 2 * count(*) = (SELECT count(*) FROM leases WHERE name LIKE 'shard/%')) halves`) == 2
			})
		}
		test(t, app, other)
	})
}

// replaceNode stops app and returns its successor: a restarted server on SQLite, a failover node on PostgreSQL.
func replaceNode(t *testing.T, app *testkit.App) *testkit.App {
	t.Helper()
	if app.Database.URL == "" {
		app.Stop()
	}
	defer app.Stop()
	return startNode(t, app.Database, app.Clock)
}

// collectEventIDs returns the event ID of each request.
func collectEventIDs(requests []testkit.Request) (ids []string) {
	for _, request := range requests {
		ids = append(ids, request.GetString("id"))
	}
	return ids
}

// waitForEmptyQueue waits until sub has no pending delivery.
func waitForEmptyQueue(sub testkit.Subscription) {
	sub.T.Helper()
	testkit.WaitUntil(sub.T, "the queue to empty", func() bool {
		return !sub.Get(sub.Path + "/events?status=pending&limit=1").AssertStatus(http.StatusOK).Has("data.0")
	})
}

const distantPast = "2020-01-01T00:00:00Z"

func collectStrings(rows []testkit.JSON, field string) (values []string) {
	for _, row := range rows {
		values = append(values, row.GetString(field))
	}
	return values
}

// fetchAllPages returns the rows of every page. path must have a query; betweenPages runs after each page but the
// last.
func fetchAllPages(client testkit.Client, path string, betweenPages func()) (rows []testkit.JSON) {
	client.T.Helper()
	for cursor := ""; ; betweenPages() {
		page := client.Get(path + "&cursor=" + cursor).AssertStatus(http.StatusOK)
		rows = append(rows, page.GetList("data")...)
		if !page.Has("meta.pagination.next_cursor") {
			return rows
		}
		cursor = page.GetString("meta.pagination.next_cursor")
	}
}

func listFieldNames(document testkit.JSON) []string {
	fields, _ := document.Get("").(M)
	return slices.Sorted(maps.Keys(fields))
}

func parseTimestamp(t testing.TB, document testkit.JSON, path string) time.Time {
	t.Helper()
	timestamp, err := time.Parse("2006-01-02T15:04:05.000Z", document.GetString(path))
	testkit.AssertNoError(t, err)
	return timestamp
}

// postConcurrently sends the same request from count goroutines.
func postConcurrently(client testkit.Client, path string, body any, count int) []*testkit.Response {
	client.T.Helper()
	responses, errs := make([]*testkit.Response, count), make([]error, count)
	var requests sync.WaitGroup
	for i := range count {
		requests.Go(func() { responses[i], errs[i] = client.TryDo(http.MethodPost, path, body) })
	}
	requests.Wait()
	for _, err := range errs {
		testkit.AssertNoError(client.T, err)
	}
	return responses
}

// buildRedeliverPath returns the path that redelivers the attempt with attemptID.
func buildRedeliverPath(subscriptionPath string, attemptID int) string {
	return fmt.Sprintf("%s/deliveries/%d/redeliver", subscriptionPath, attemptID)
}
