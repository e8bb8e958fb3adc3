package cluster_test

import (
	"fmt"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/recado-dev/recado/internal/engine/lease"
	"github.com/recado-dev/recado/internal/server"
	"github.com/recado-dev/recado/internal/storage/sqldb"
	"github.com/recado-dev/recado/internal/testkit"
	"github.com/recado-dev/recado/internal/webhook"
	"github.com/recado-dev/recado/outbox"
)

var (
	// With longLeases, nodes detect each other quickly, and no lease expires on a slow machine.
	longLeases = lease.Timing{LeaseDuration: 10 * time.Minute, RenewInterval: 100 * time.Millisecond}
	// With shortLeases, a disconnected node soon loses its leases.
	shortLeases = lease.Timing{LeaseDuration: 3 * time.Second, RenewInterval: 100 * time.Millisecond}
)

func startNode(t *testing.T, db testkit.Database, timing lease.Timing, flags ...string) *testkit.App {
	t.Helper()
	flags = append(flags, testkit.AllowLoopback, "--shutdown-timeout=60s")
	return testkit.StartAppWithEnvironment(t, db, server.Environment{Leases: timing}, flags...)
}

// waitForShardBalance waits until all shards are evenly distributed over nodeCount nodes.
func waitForShardBalance(t *testing.T, tables sqldb.DB, nodeCount int) {
	t.Helper()
	testkit.WaitUntil(t, fmt.Sprintf("%d nodes to share the shards", nodeCount), func() bool {
		return webhook.ShardCount == testkit.QueryCount(t, tables, `SELECT CAST(sum(held) AS BIGINT) FROM (
			SELECT count(*) AS held FROM leases JOIN nodes ON nodes.id = node WHERE name LIKE 'shard/%' GROUP BY node
		) shares WHERE held BETWEEN $1 AND $1 + 1`, webhook.ShardCount/nodeCount)
	})
}

// createSubscribedWorkspaces creates count workspaces that each send every event to receiver.
func createSubscribedWorkspaces(
	node testkit.Platform, count int, receiver *testkit.Receiver, fields ...M,
) (workspaces []testkit.Workspace) {
	for i := range count {
		workspaces = append(workspaces, node.CreateWorkspace(fmt.Sprint("w", i)))
		workspaces[i].Subscribe(receiver.URL, fields...)
	}
	return workspaces
}

func TestMigrationRunsOnceWhenNodesStartConcurrently(t *testing.T) {
	t.Parallel()
	db, log := testkit.NewPostgresDatabase(t), &testkit.Buffer{}
	settings, err := server.ParseSettings("--listen=127.0.0.1:0", "--database="+db.URL, "--master-key="+testkit.MasterKey)
	testkit.AssertNoError(t, err)
	nodes, errs := make([]*server.Server, 4), make([]error, 4)
	var starting sync.WaitGroup
	for i := range nodes {
		starting.Go(func() {
			environment := server.Environment{Log: settings.NewLogger(log), Leases: longLeases}
			nodes[i], errs[i] = server.Start(t.Context(), settings, environment)
		})
	}
	starting.Wait()
	var keys []string
	for i, node := range nodes {
		testkit.AssertNoError(t, errs[i])
		defer func() { testkit.AssertNoError(t, node.Stop(t.Context())) }()
		if node.NewAdminKey != "" {
			keys = append(keys, node.NewAdminKey)
		}
	}
	testkit.AssertEqual(t, "admin keys created", len(keys), 1)
	tables := db.Open(t)
	for _, table := range []string{"schema_version", "installation", "workspaces"} {
		testkit.AssertEqual(t, "rows of "+table, testkit.QueryCount(t, tables, "SELECT count(*) FROM "+table), 1)
	}
	for _, node := range nodes {
		testkit.NewPlatform(t, node.URL).WithToken(keys[0]).Get("/admin/v1/workspaces").AssertStatus(http.StatusOK)
	}
	waitForShardBalance(t, tables, len(nodes))
}

func TestRebalancingCausesNoDuplicateOrReordering(t *testing.T) {
	t.Parallel()
	db, receiver := testkit.NewPostgresDatabase(t), testkit.NewReceiver(t)
	first := startNode(t, db, longLeases)
	tables, workspaces := db.Open(t), createSubscribedWorkspaces(first.Platform, 12, receiver, M{"ordered": true})
	// Slow enough that shards move with attempts in flight and more queued.
	receiver.Handle(func(http.ResponseWriter, *http.Request, testkit.Request) { time.Sleep(20 * time.Millisecond) })
	published := 0
	publish := func(node *testkit.App) {
		const batchSize = 15
		for _, w := range workspaces {
			w.OnNode(node.Platform).PublishMany(batchSize, func(i int) M {
				return M{"ordering_key": "one", "data": M{"n": published + i}}
			})
		}
		published += batchSize
	}

	publish(first)
	second := startNode(t, db, longLeases)
	publish(second)
	waitForShardBalance(t, tables, 2)
	publish(first)
	third := startNode(t, db, longLeases)
	publish(third)
	waitForShardBalance(t, tables, 3)
	publish(second)
	first.Stop()
	publish(third)
	waitForShardBalance(t, tables, 2)
	receiver.WaitForRequests(published * len(workspaces))
	second.Stop()
	third.Stop()

	next := map[string]int{}
	for _, request := range receiver.Requests() {
		request.AssertEqual("data.n", next[request.GetString("tenant_id")])
		next[request.GetString("tenant_id")]++
	}
	testkit.AssertEqual(t, "queued deliveries", testkit.QueryCount(t, tables, `SELECT count(*) FROM queue`), 0)
}

func TestShardingSpreadsFewWorkspacesOverNodes(t *testing.T) {
	t.Parallel()
	db, receiver := testkit.NewPostgresDatabase(t), testkit.NewReceiver(t)
	first, second := startNode(t, db, longLeases, "--brand=One"), startNode(t, db, longLeases, "--brand=Two")
	waitForShardBalance(t, db.Open(t), 2)
	workspaces := createSubscribedWorkspaces(first.Platform, 4, receiver)
	for _, w := range workspaces {
		w.OnNode(second.Platform).Publish()
	}
	sentByFirst := slices.DeleteFunc(slices.Clone(receiver.WaitForRequests(4)), func(r testkit.Request) bool {
		return r.Header.Get("One-Livemode") == ""
	})
	testkit.AssertEqual(t, "requests sent by the first node", len(sentByFirst), 2)
}

func TestShutdownReleasesOtherShardsDespiteSlowReceiver(t *testing.T) {
	t.Parallel()
	db, slow, fast := testkit.NewPostgresDatabase(t), testkit.NewReceiver(t), testkit.NewReceiver(t)
	stopping, tables := startNode(t, db, longLeases), db.Open(t)
	stopping.PutPolicy("long", M{"timeout": "60s"})
	blocked, release := stopping.CreateWorkspace("stuck"), slow.BlockResponses()
	sub := blocked.Subscribe(slow.URL, M{"policy": "long"})
	workspaces := createSubscribedWorkspaces(stopping.Platform, 4, fast)
	blocked.Publish()
	slow.WaitForRequests(1)
	remaining := startNode(t, db, longLeases)
	waitForShardBalance(t, tables, 2)

	var stop sync.WaitGroup
	stop.Go(stopping.Stop)
	testkit.WaitUntil(t, "all shards but one to move", func() bool {
		return testkit.QueryCount(t, tables, `SELECT count(*) FROM leases JOIN nodes ON nodes.id = node
			WHERE name LIKE 'shard/%' AND NOT leaving`) == webhook.ShardCount-1
	})
	for _, w := range workspaces {
		w.OnNode(remaining.Platform).Publish()
	}
	fast.WaitForRequests(len(workspaces))
	release(http.StatusOK)
	stop.Wait()
	sub.URL = remaining.URL
	sub.WaitForAttempts(1)[0].AssertEqual("status_code", http.StatusOK)
	testkit.AssertEqual(t, "requests to the slow receiver", len(slow.Requests()), 1)
}

func TestConfigurationChangeIsImmediatelyVisibleOnOtherNode(t *testing.T) {
	t.Parallel()
	db := testkit.NewPostgresDatabase(t)
	assertChangesAreVisible(t, startNode(t, db, longLeases), startNode(t, db, longLeases))
}

// assertChangesAreVisible publishes on one node, whose cache is warm, immediately after each change on the other.
func assertChangesAreVisible(t *testing.T, nodes ...*testkit.App) {
	t.Helper()
	for i := range 10 {
		nodeA, nodeB, receiver := nodes[i%2], nodes[1-i%2], testkit.NewReceiver(t)
		w, eventType := nodeA.CreateWorkspace(fmt.Sprint("fresh", i)), fmt.Sprint("fresh.kind", i)
		w.OnNode(nodeB.Platform).Publish()
		sub := w.Subscribe(receiver.URL)
		first := w.OnNode(nodeB.Platform).Publish()
		receiver.WaitForRequest(1).AssertEqual("id", first)
		nodeA.PutEventType(eventType)
		w.OnNode(nodeB.Platform).Publish(M{"type": eventType})
		receiver.WaitForRequest(2).AssertEqual("type", eventType).AssertEqual("data.name", "Example")
		sub.Delete(sub.Path).AssertStatus(http.StatusNoContent)
		nodeB.Post("/admin/v1/events", w.BuildEvent()).AssertStatus(http.StatusAccepted).AssertEqual("data.deliveries", 0)
	}
}

func TestIdempotencyKeyDeduplicatesAcrossNodes(t *testing.T) {
	t.Parallel()
	db := testkit.NewPostgresDatabase(t)
	nodes := []*testkit.App{startNode(t, db, longLeases), startNode(t, db, longLeases)}
	event := nodes[0].CreateWorkspace("acme").BuildEvent(M{"idempotency_key": "once"})
	var publishers sync.WaitGroup
	for i := range 20 {
		publishers.Go(func() {
			response, err := nodes[i%2].TryDo(http.MethodPost, "/admin/v1/events", event)
			if err != nil || response.Status != http.StatusAccepted {
				t.Errorf("publish: %v, %v", response, err)
			}
		})
	}
	publishers.Wait()
	testkit.AssertEqual(t, "events", countStoredEvents(t, db), 1)
}

func TestRevocationAppliesOnEveryNodeWithinOneSecond(t *testing.T) {
	t.Parallel()
	db, receiver := testkit.NewPostgresDatabase(t), testkit.NewReceiver(t)
	nodeA, nodeB := startNode(t, db, longLeases), startNode(t, db, longLeases)
	waitForShardBalance(t, db.Open(t), 2)
	nodeA.PutPolicy("hourly", M{"delays": []string{"1h"}})
	receiver.RespondWith(http.StatusInternalServerError, "")
	adminKey := nodeA.Post("/admin/v1/admin-keys", M{"name": "temporary"}).AssertStatus(http.StatusCreated)
	nodeB.WithToken(adminKey.GetString("data.token")).Get("/admin/v1/workspaces").AssertStatus(http.StatusOK)

	// Each node owns the shard of one of these workspaces.
	var members []testkit.Workspace
	for _, id := range []string{"even", "odd"} {
		member := nodeA.CreateWorkspace(id).WithMember("owner", M{"scopes": []string{"*"}})
		sub := member.OnNode(nodeB.Platform).Subscribe(receiver.URL, M{"policy": "hourly"})
		member.Publish()
		sub.WaitForAttempts(1)[0].AssertEqual("request_payload.data.name", "Example")
		members = append(members, member)
	}
	for _, member := range members {
		member.WithMember("owner", M{"active": false})
	}
	nodeA.Delete("/admin/v1/admin-keys/" + adminKey.GetString("data.id")).AssertStatus(http.StatusNoContent)

	time.Sleep(time.Second) // the guaranteed bound; a slower machine only allows more time
	nodeA.Clock.Advance(2 * time.Hour)
	nodeB.Clock.Advance(2 * time.Hour)
	nodeB.WithToken(adminKey.GetString("data.token")).Get("/admin/v1/workspaces").AssertStatus(http.StatusUnauthorized)
	for i, member := range members {
		member.OnNode(nodeB.Platform).Get("/api/v1/webhooks").AssertStatus(http.StatusUnauthorized)
		receiver.WaitForRequest(3+i).AssertAbsent("data").AssertEqual("data_omitted", "owner_unavailable")
	}
}

func TestOutboxRelayFailsOverToRemainingNode(t *testing.T) {
	t.Parallel()
	db, source := testkit.NewPostgresDatabase(t), newOutbox(t, outbox.Postgres)
	first := startNode(t, db, longLeases, source.outboxFlag())
	startNode(t, db, longLeases, source.outboxFlag()).CreateWorkspace("acme")
	source.insertMany(3000, numberedEventFormat)
	first.Stop()
	source.insertMany(10, numberedEventFormat)
	source.waitForRowCounts(0, 0)
	testkit.AssertEqual(t, "events", countStoredEvents(t, db), 3010)
}

func TestClusterWorksThroughPgBouncer(t *testing.T) {
	t.Parallel()
	postgres := testkit.StartDedicatedPostgres(t)
	source := &platformDB{t: t, dialect: outbox.Postgres, url: postgres.StartPgBouncer(t)}
	source.open("pgx", postgres.URL())
	source.exec(outbox.Postgres.Schema())
	db := testkit.Database{URL: source.url}
	first, second := startNode(t, db, longLeases, source.outboxFlag()), startNode(t, db, longLeases, source.outboxFlag())
	waitForShardBalance(t, db.Open(t), 2)
	assertChangesAreVisible(t, first, second)

	const count = 200
	acme, receiver := first.CreateWorkspace("acme"), testkit.NewReceiver(t)
	sub := acme.Subscribe(receiver.URL)
	source.insert("not an event")
	source.insertMany(count/2, numberedEventFormat)
	acme.OnNode(second.Platform).PublishMany(count/2, nil)
	sub.WaitForAttempts(count)
	source.waitForRowCounts(0, 1)
	testkit.AssertEqual(t, "events that arrived", len(countArrivals(receiver)), count)
	testkit.AssertEqual(t, "requests", len(receiver.Requests()), count)
}

func TestPreparedStatementsAreNamedOnlyOnDirectConnection(t *testing.T) {
	t.Parallel()
	postgres := testkit.StartDedicatedPostgres(t)
	const countPrepared = "SELECT count(*) FROM pg_prepared_statements WHERE statement LIKE 'SELECT count%'"
	for url, expected := range map[string]int{postgres.URL(): 1, postgres.StartPgBouncer(t): 0} {
		var actual int
		testkit.AssertNoError(t, testkit.Database{URL: url}.Open(t).Write(t.Context(), func(tx sqldb.Conn) error {
			scan := func(row sqldb.Row) error { return row.Scan(&actual) }
			tx.Queue(sqldb.Statement{SQL: countPrepared, Prepared: true, Scan: scan})
			return nil
		}))
		testkit.AssertEqual(t, "named statements through "+url, actual, expected)
	}
}
