package dispatch

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/recado-dev/recado/internal/engine/scheduler"
	"github.com/recado-dev/recado/internal/storage/store"
	"github.com/recado-dev/recado/internal/webhook"
)

const testWorkspace, testSubscription = 1, 7

var testTime = time.Date(2026, time.March, 2, 12, 0, 0, 0, time.UTC)

// newScannedLoader returns a loader that owns and has scanned testWorkspace's shard, with its cursor at event 10.
func newScannedLoader() *taskLoader {
	loader := newTaskLoader(scheduler.New(scheduler.DefaultConfig))
	loader.acquireShard(webhook.ShardOf(testWorkspace), 1, testTime)
	loader.applyStates([]webhook.WorkspaceState{newState(10)}, testTime)
	loader.finishScan(new(loader.takeScan(false)), nil, testTime, testTime)
	return loader
}

func newState(lastSeq int64) webhook.WorkspaceState {
	return webhook.WorkspaceState{Workspace: testWorkspace, LastSeq: lastSeq, RoutingRevision: 1}
}

func newItem(seq int64) *scheduler.Item {
	task := webhook.Task{
		TaskID: webhook.TaskID{Seq: seq}, Workspace: testWorkspace, Subscription: testSubscription, Generation: 1,
		DueAt: testTime,
	}
	return &scheduler.Item{Task: task, Limits: webhook.Limits{Concurrency: 8}}
}

// commitEvent makes the calls that follow a commit of one event on this node.
func commitEvent(loader *taskLoader, seq int64) {
	state := newState(seq)
	eventCounts := map[int64]int64{testWorkspace: 1}
	loader.enqueueCommitted([]*scheduler.Item{newItem(seq)}, []*webhook.WorkspaceState{&state}, eventCounts, testTime)
	loader.applyStates([]webhook.WorkspaceState{state}, testTime)
}

// drainScheduler completes every attempt that may start, and returns their sequence numbers.
func drainScheduler(loader *taskLoader) (seqs []int64) {
	for item := loader.scheduler.StartAttempt(testTime); item != nil; item = loader.scheduler.StartAttempt(testTime) {
		seqs = append(seqs, item.Seq)
		loader.scheduler.FinishAttempt(item, scheduler.Responded, testTime)
		loader.releaseItem(item, webhook.MaxTime, testTime)
	}
	return seqs
}

func TestTaskLoaderChoosesPathForEachChange(t *testing.T) {
	applyState := func(state webhook.WorkspaceState) func(*taskLoader) {
		return func(l *taskLoader) { l.applyStates([]webhook.WorkspaceState{state}, testTime) }
	}
	withWakeup, withNewRouting := newState(10), newState(11)
	withWakeup.WakeupCount, withNewRouting.RoutingRevision = 1, 2
	shard := webhook.ShardOf(testWorkspace)
	for name, test := range map[string]struct {
		change          func(*taskLoader)
		expectedOffers  []int64
		expectedRanges  []seqRange
		expectsFallback bool
	}{
		"a local commit": {change: func(l *taskLoader) { commitEvent(l, 11) }, expectedOffers: []int64{11}},
		"another node's commit": {
			change: applyState(newState(13)), expectedRanges: []seqRange{{testWorkspace, 10, 13}},
		},
		"a local commit after another node's": {
			change:         func(l *taskLoader) { commitEvent(l, 13) },
			expectedOffers: []int64{13}, expectedRanges: []seqRange{{testWorkspace, 10, 12}},
		},
		"a local commit that a poll saw first": {
			change: func(l *taskLoader) {
				applyState(newState(11))(l)
				commitEvent(l, 11)
			},
			expectedRanges: []seqRange{{testWorkspace, 10, 11}},
		},
		"an outdated poll": {change: applyState(newState(9))},
		"a long range":     {change: applyState(newState(11 + maxRangeEvents)), expectsFallback: true},
		"a wakeup":         {change: applyState(withWakeup), expectsFallback: true},
		"a routing change after an offer": {
			change: func(l *taskLoader) {
				commitEvent(l, 11)
				applyState(withNewRouting)(l)
			},
			expectsFallback: true,
		},
		"a commit before the new epoch's scan": {
			change: func(l *taskLoader) {
				l.acquireShard(shard, 2, testTime)
				commitEvent(l, 11)
			},
			expectsFallback: true,
		},
		"commits around the shard's release": {change: func(l *taskLoader) {
			commitEvent(l, 11)
			l.releaseShard(shard, testTime)
			commitEvent(l, 12)
		}},
	} {
		loader := newScannedLoader()
		test.change(loader)
		offers, scan := drainScheduler(loader), loader.takeScan(false)
		if !slices.Equal(offers, test.expectedOffers) || !slices.Equal(scan.ranges, test.expectedRanges) ||
			scan.workspaces[testWorkspace] != test.expectsFallback {
			t.Errorf("%s: offered %v, ranges %v, workspaces to scan %v", name, offers, scan.ranges, scan.workspaces)
		}
	}
}

func TestTaskLoaderScanWakesOwnedSubscriptionsAfterRetryAfter(t *testing.T) {
	loader := newTaskLoader(scheduler.New(scheduler.DefaultConfig))
	loader.acquireShard(webhook.ShardOf(testWorkspace), 1, testTime)
	retryAt := testTime.Add(time.Minute)
	loader.finishScan(new(loader.takeScan(false)), []*store.Backlog{
		{Workspace: testWorkspace + 1, Subscription: 8, DueAt: testTime},
		{Workspace: testWorkspace, Subscription: testSubscription, DueAt: testTime, DelayedUntil: retryAt},
	}, testTime, testTime)

	read := loader.scheduler.StartRead(testTime)
	if read == nil || read.Subscription != testSubscription || loader.scheduler.StartRead(testTime) != nil {
		t.Fatalf("first read = %+v; expected one read, of the owned subscription", read)
	}
	loader.scheduler.FinishRead(read, []*scheduler.Item{newItem(1)}, webhook.MaxTime, testTime)
	if loader.scheduler.StartAttempt(testTime) != nil || !loader.scheduler.NextTimerAt().Equal(retryAt) {
		t.Error("the stored Retry-After does not delay the attempt")
	}
	shard := webhook.ShardOf(testWorkspace)
	if loader.takeScan(false).shardEpochs[shard] != 0 || loader.takeScan(true).shardEpochs[shard] != 1 {
		t.Error("only a full scan may cover a shard that has been scanned")
	}
}

// Local commits, other nodes' commits and polls arrive in random order.
func TestTaskLoaderOffersEachEventExactlyOnce(t *testing.T) {
	for seed := range uint64(200) {
		rng, loader := rand.New(rand.NewPCG(seed, 0)), newScannedLoader()
		lastSeq := int64(10)
		var offered, unreported, expected []int64
		poll := func() { loader.applyStates([]webhook.WorkspaceState{newState(lastSeq)}, testTime) }
		for range 60 {
			switch action := rng.IntN(4); {
			case action < 2:
				lastSeq++
				expected = append(expected, lastSeq)
				if action == 0 {
					unreported = append(unreported, lastSeq) // committed here; its callback has not run yet
				}
			case action == 2 && len(unreported) > 0:
				i := rng.IntN(len(unreported))
				commitEvent(loader, unreported[i])
				unreported = slices.Delete(unreported, i, i+1)
			case action == 3:
				poll()
			}
			offered = append(offered, drainScheduler(loader)...)
		}
		poll()
		for _, r := range loader.takeScan(false).ranges {
			for seq := r.afterSeq + 1; seq <= r.throughSeq; seq++ {
				offered = append(offered, seq)
			}
		}
		slices.Sort(offered)
		if !slices.Equal(offered, expected) {
			t.Fatalf("seed %d: offered %v, expected %v", seed, offered, expected)
		}
	}
}
