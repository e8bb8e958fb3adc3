package cluster_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/recado-dev/recado/internal/testkit"
	"github.com/recado-dev/recado/outbox"
)

func TestDatabaseOutageRejectsPublishingUntilRecovery(t *testing.T) {
	t.Parallel()
	postgres, source, receiver := testkit.StartDedicatedPostgres(t), newOutbox(t, outbox.SQLite), testkit.NewReceiver(t)
	node := startNode(t, testkit.Database{URL: postgres.URL()}, longLeases, source.outboxFlag())
	node.PutPolicy("long", M{"timeout": "60s"})
	acme, release := node.CreateWorkspace("acme"), receiver.BlockResponses()
	sub := acme.Subscribe(receiver.URL, M{"policy": "long"})
	inFlight := acme.Publish()
	receiver.WaitForRequests(1)

	testkit.AssertNoError(t, postgres.Crash())
	release(http.StatusOK)
	response := node.Post("/admin/v1/events", acme.BuildEvent()).AssertError(http.StatusServiceUnavailable, "UNAVAILABLE")
	if response.Header.Get("Retry-After") == "" {
		t.Error("expected a Retry-After header")
	}
	node.Get("/readyz").AssertStatus(http.StatusServiceUnavailable)
	node.Get("/healthz").AssertStatus(http.StatusOK)
	source.insert(fmt.Sprintf(numberedEventFormat, 1))
	waitForLog(t, node.Log, "cannot drain the outbox")
	source.waitForRowCounts(1, 0)

	testkit.AssertNoError(t, postgres.Start())
	node.WaitForReadiness(http.StatusOK)
	receiver.WaitForRequest(2).AssertEqual("data.n", 1)
	sub.WaitForDelivery(inFlight, "succeeded").AssertEqual("attempts", 1)
	acme.Publish()
	sub.WaitForAttempts(3)
	testkit.AssertEqual(t, "requests", len(receiver.Requests()), 3)
}

func TestLateResultAfterLeaseLossOverwritesNothing(t *testing.T) {
	t.Parallel()
	for _, testCase := range []struct {
		lateStatusCode     int // response to the node that lost the lease
		newOwnerStatusCode int
		status             string
		failures           int
	}{
		{lateStatusCode: http.StatusGone, newOwnerStatusCode: http.StatusOK, status: "succeeded"},
		{lateStatusCode: http.StatusOK, newOwnerStatusCode: http.StatusInternalServerError, status: "pending", failures: 1},
	} {
		t.Run(testCase.status, func(t *testing.T) {
			t.Parallel()
			db, receiver := testkit.NewPostgresDatabase(t), testkit.NewReceiver(t)
			proxy := testkit.NewTCPProxy(t, db.URL)
			formerOwner := startNode(t, testkit.Database{URL: proxy.URL}, shortLeases)
			formerOwner.PutPolicy("long", M{"timeout": "60s", "delays": []string{"1h"}})
			acme, release := formerOwner.CreateWorkspace("acme"), receiver.BlockResponses()
			sub := acme.Subscribe(receiver.URL, M{"policy": "long"})
			id := acme.Publish()
			receiver.WaitForRequests(1)

			proxy.Disconnect()
			receiver.RespondWith(testCase.newOwnerStatusCode, "")
			sub.URL = startNode(t, db, longLeases).URL
			sub.WaitForAttempts(1)[0].AssertEqual("status_code", testCase.newOwnerStatusCode)
			before := sub.WaitForDelivery(id, testCase.status)

			release(testCase.lateStatusCode)
			proxy.Reconnect()
			sub.WaitForAttempts(2)[0].AssertEqual("status_code", testCase.lateStatusCode)
			waitForShardBalance(t, db.Open(t), 2)
			sub.WaitForDelivery(id, testCase.status).AssertEqual("next_attempt_at", before.Get("next_attempt_at"))
			sub.Fetch().AssertEqual("data.paused_at", nil).
				AssertEqual("data.consecutive_failures", testCase.failures).
				AssertEqual("data.last_status", testCase.newOwnerStatusCode)
			testkit.AssertEqual(t, "requests", len(receiver.Requests()), 2)
		})
	}
}

func TestNodeFrozenDuringWriteLosesItsLocks(t *testing.T) {
	t.Parallel()
	db := testkit.NewPostgresDatabase(t)
	proxy := testkit.NewTCPProxy(t, db.URL)
	acme := startNode(t, testkit.Database{URL: proxy.URL}, shortLeases).CreateWorkspace("acme")

	// PostgreSQL has begun to read the next statement, so for its timeouts this session is neither idle nor running.
	session, err := pgconn.Connect(t.Context(), db.URL)
	testkit.AssertNoError(t, err)
	defer session.Close(t.Context())
	testkit.AssertNoError(t, session.Exec(t.Context(), `BEGIN; SELECT FROM counters FOR NO KEY UPDATE`).Close())
	session.Frontend().SendParse(&pgproto3.Parse{Query: `SELECT 1`})
	testkit.AssertNoError(t, session.Frontend().Flush())
	proxy.Disconnect()

	survivor := startNode(t, db, shortLeases)
	testkit.WaitUntil(t, "the workspace to accept an event", func() bool {
		return survivor.Post("/admin/v1/events", acme.BuildEvent()).Status == http.StatusAccepted
	})
	proxy.Reconnect()
}
