// Package telemetry provides the logger, the Prometheus metrics and the statistics of the operator page.
package telemetry

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/recado-dev/recado/internal/clock"
	"github.com/recado-dev/recado/internal/engine/lease"
	"github.com/recado-dev/recado/internal/engine/outboxrelay"
	"github.com/recado-dev/recado/internal/storage/store"
	"github.com/recado-dev/recado/internal/webhook"
)

const (
	// MaxBacklog caps the count of the backlog.
	MaxBacklog = 100_000
	// overdueThreshold is how long a due delivery may wait before its subscription counts as overdue.
	overdueThreshold = time.Minute
	// SampleInterval is the time that one sample of the recent rates covers.
	SampleInterval = 2 * time.Second
	// MaxSamples makes the recent rates cover two minutes.
	MaxSamples = 60

	// snapshotTTL is how long a Snapshot is cached, which bounds the query rate for any number of callers.
	snapshotTTL = 2 * time.Second
)

// Snapshot holds the installation's statistics and this node's recent rates. Its slices must not be modified.
type Snapshot struct {
	store.Stats
	TakenAt       time.Time
	Nodes         []Node   // the live ones
	RecentSamples []Sample // oldest first
}

// Lag returns how long the oldest due delivery has waited.
func (s *Snapshot) Lag() time.Duration {
	if s.OldestDueAt.IsZero() {
		return 0
	}
	return s.TakenAt.Sub(s.OldestDueAt)
}

// UnownedShardCount returns how many shards no live node holds.
func (s *Snapshot) UnownedShardCount() int {
	unowned := webhook.ShardCount
	for _, node := range s.Nodes {
		unowned -= node.ShardCount
	}
	return unowned
}

// Node is a live server, with the number of shards that it holds.
type Node struct {
	store.Node
	ShardCount int
}

// Sample is this node's rates, per second, over the SampleInterval that ended At.
type Sample struct {
	At           time.Time
	AcceptedRate float64
	AttemptRate  float64
	FailureRate  float64 // of those attempts
}

// Options holds the data sources of a Monitor.
type Options struct {
	Store   *store.Store
	Clock   *clock.Clock
	Relays  []*outboxrelay.Relay
	Version string

	// Metrics of this node.
	AcceptedCount       func() int64 // events stored
	SuspensionError     func() error // non-nil while publishing is suspended
	InFlightCount       func() int   // attempts
	LocalFailureCount   func() int64
	ConnectionCount     func() int
	ShedConnectionCount func() int64 // connections closed at the limit
	FreeDiskBytes       func() int64 // nil without a data directory
}

// Monitor is safe for concurrent use.
type Monitor struct {
	*counters
	options Options

	snapshotLock *semaphore.Weighted // unlike a mutex, it honors a context
	snapshot     Snapshot

	mu     sync.Mutex
	recent []Sample
}

// New returns a monitor, which has recent rates once Run is called.
func New(options Options) *Monitor {
	return &Monitor{counters: newCounters(), options: options, snapshotLock: semaphore.NewWeighted(1)}
}

// Run samples this node's rates until ctx is done.
func (m *Monitor) Run(ctx context.Context) {
	type totals struct {
		at                           time.Time
		accepted, attempts, failures float64
	}
	readTotals := func() totals {
		attempts, failures := m.sumAttempts()
		return totals{time.Now(), float64(m.options.AcceptedCount()), attempts, failures}
	}
	for previous := readTotals(); clock.Sleep(ctx, SampleInterval); {
		current := readTotals()
		seconds := current.at.Sub(previous.at).Seconds()
		rates := Sample{
			At:           m.options.Clock.Now(),
			AcceptedRate: (current.accepted - previous.accepted) / seconds,
			AttemptRate:  (current.attempts - previous.attempts) / seconds,
			FailureRate:  (current.failures - previous.failures) / seconds,
		}
		previous = current
		m.mu.Lock()
		m.recent = append(m.recent[max(0, len(m.recent)+1-MaxSamples):], rates)
		m.mu.Unlock()
	}
}

// GetSnapshot returns statistics that are at most snapshotTTL old.
func (m *Monitor) GetSnapshot(ctx context.Context) (snapshot Snapshot, err error) {
	if err := m.snapshotLock.Acquire(ctx, 1); err != nil {
		return snapshot, fmt.Errorf("%w: %w", store.ErrUnavailable, err)
	}
	defer m.snapshotLock.Release(1)
	if now := m.options.Clock.Now(); now.Sub(m.snapshot.TakenAt).Abs() > snapshotTTL {
		m.snapshot, err = readSnapshot(m.options.Store.Read(ctx), now)
	}
	snapshot = m.snapshot
	m.mu.Lock()
	defer m.mu.Unlock()
	snapshot.RecentSamples = slices.Clone(m.recent)
	return snapshot, err
}

func readSnapshot(r store.Reader, now time.Time) (Snapshot, error) {
	stats, err := r.GetStats(now, now.Add(-overdueThreshold), MaxBacklog)
	if err != nil {
		return Snapshot{}, err
	}
	nodes, err := listLiveNodes(r)
	if err != nil {
		return Snapshot{}, err
	}
	return Snapshot{Stats: stats, TakenAt: now, Nodes: nodes}, nil
}

func listLiveNodes(r store.Reader) ([]Node, error) {
	now, err := r.GetDatabaseTime()
	if err != nil {
		return nil, err
	}
	leases, err := r.GetLeases()
	if err != nil {
		return nil, err
	}
	shards := map[string]int{}
	for shard := range webhook.ShardCount {
		if shardLease := leases[lease.ShardName(shard)]; shardLease != nil {
			shards[shardLease.Node]++
		}
	}
	nodes, err := r.ListNodes()
	var live []Node
	for _, node := range nodes {
		if node.ExpiresAt.After(now) {
			live = append(live, Node{Node: *node, ShardCount: shards[node.ID]})
		}
	}
	return live, err
}
