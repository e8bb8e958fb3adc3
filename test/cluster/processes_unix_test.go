//go:build unix

package cluster_test

import (
	"context"
	"net/http"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/recado-dev/recado/internal/clock"
	"github.com/recado-dev/recado/internal/testkit"
	"github.com/recado-dev/recado/outbox"
)

// loadGenerator publishes at a constant rate through every node, and records the ids of acknowledged events.
type loadGenerator struct {
	mu           sync.Mutex
	acknowledged []string
}

func (g *loadGenerator) run(ctx context.Context, node testkit.Platform, workspaces []testkit.Workspace) {
	for i := 0; clock.Sleep(ctx, 25*time.Millisecond); i++ {
		id := uuid.NewString()
		event := workspaces[i%len(workspaces)].BuildEvent(M{"id": id})
		response, err := node.TryDo(http.MethodPost, "/admin/v1/events", event)
		if err == nil && response.Status == http.StatusAccepted {
			g.mu.Lock()
			g.acknowledged = append(g.acknowledged, id)
			g.mu.Unlock()
		}
	}
}

// waitForAcknowledgements waits for count more acknowledgements, and returns the ids of all so far.
func (g *loadGenerator) waitForAcknowledgements(t *testing.T, count int) (ids []string) {
	t.Helper()
	target := -1
	testkit.WaitUntil(t, "events to be acknowledged", func() bool {
		g.mu.Lock()
		defer g.mu.Unlock()
		ids = g.acknowledged
		if target < 0 {
			target = len(ids) + count
		}
		return len(ids) >= target
	})
	return ids
}

func waitForArrivals(t *testing.T, receiver *testkit.Receiver, ids []string) {
	t.Helper()
	testkit.WaitUntil(t, "every acknowledged event to arrive", func() bool {
		for arrivals := countArrivals(receiver); len(ids) > 0 && arrivals[ids[0]] > 0; {
			ids = ids[1:]
		}
		return len(ids) == 0
	})
}

func TestThreeProcessesLoseNoEventOnKillFreezeOrRestart(t *testing.T) {
	t.Parallel()
	postgres, source, receiver := testkit.StartDedicatedPostgres(t), newOutbox(t, outbox.Postgres), testkit.NewReceiver(t)
	db := testkit.Database{URL: postgres.URL()}
	killed := testkit.StartProcess(t, db, source.outboxFlag())
	frozen := testkit.StartProcess(t, db, source.outboxFlag())
	survivor := testkit.StartProcess(t, db, source.outboxFlag())
	workspaces := createSubscribedWorkspaces(survivor.Platform, 12, receiver)
	survivor.CreateWorkspace("acme").Subscribe(receiver.URL)
	receiver.Handle(func(http.ResponseWriter, *http.Request, testkit.Request) { time.Sleep(100 * time.Millisecond) })
	waitForShardBalance(t, db.Open(t), 3)

	var generator loadGenerator
	var publishers sync.WaitGroup
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	for _, node := range []*testkit.Process{killed, frozen, survivor} {
		publishers.Go(func() { generator.run(ctx, node.Platform, workspaces) })
	}
	generator.waitForAcknowledgements(t, 100)

	const rowCount = 100
	killed.Kill() // it started first, so it was the one that drained the outbox
	frozen.Signal(syscall.SIGSTOP)
	faultAt := time.Now()
	source.insertMany(rowCount, numberedEventFormat)
	waitForArrivals(t, receiver, generator.waitForAcknowledgements(t, 2*len(workspaces)))
	t.Logf("the survivor had sent for every workspace %v after the faults",
		time.Since(faultAt).Round(100*time.Millisecond))
	source.waitForRowCounts(0, 0)

	frozen.Signal(syscall.SIGCONT)
	waitForShardBalance(t, db.Open(t), 2)
	generator.waitForAcknowledgements(t, 50)
	testkit.AssertNoError(t, postgres.Crash())
	source.insertMany(rowCount, numberedEventFormat)
	testkit.AssertNoError(t, postgres.Start())
	frozen.WaitForReadiness(http.StatusOK)
	survivor.WaitForReadiness(http.StatusOK)
	generator.waitForAcknowledgements(t, 100)
	stop()
	publishers.Wait()

	waitForArrivals(t, receiver, generator.acknowledged)
	source.waitForRowCounts(0, 0)
	tables := db.Open(t)
	testkit.WaitUntil(t, "the queue to empty", func() bool {
		return testkit.QueryCount(t, tables, `SELECT count(*) FROM queue`) == 0
	})
	events := countStoredEvents(t, db)
	testkit.AssertEqual(t, "events that arrived", len(countArrivals(receiver)), events)
	testkit.AssertEqual(t, "events from the outbox", testkit.QueryCount(t, tables,
		`SELECT seq FROM counters JOIN workspaces ON key = workspace WHERE id = 'acme'`), 2*rowCount)
	testkit.AssertEqual(t, "failed attempts",
		testkit.QueryCount(t, tables, `SELECT count(*) FROM attempts WHERE error <> ''`), 0)
	t.Logf("%d events arrived in %d requests", events, len(receiver.Requests()))
}
