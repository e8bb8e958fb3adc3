// Package lease decides which node sends for which shard of workspaces, and which node leads each singleton task.
package lease

import (
	"context"
	"log/slog"
	"os"
	"strconv"
	"time"

	"github.com/google/uuid"

	"github.com/recado-dev/recado/internal/storage/store"
	"github.com/recado-dev/recado/internal/webhook"
)

// Coordinator has two implementations: NewSingleNode for SQLite, and NewCluster for PostgreSQL.
type Coordinator interface {
	// RegisterSingleton declares a task that one node runs for all, and returns a check of whether this node leads it
	// now. Call it before Run. A frozen leader may run one more step, so each step must be safe to repeat.
	RegisterSingleton(name string) (isLeader func() bool)
	// Run acquires and keeps leases until ctx is done. It calls onReady after its first attempt.
	Run(ctx context.Context, listener ShardListener, onReady func())
	// OutlastsTimeout reports whether the leases would outlast an attempt with that timeout, even if never renewed.
	OutlastsTimeout(timeout time.Duration) bool
	// GetFencingLease returns the lease whose epoch a shard's results must match, or "" if it cannot be lost.
	GetFencingLease(shard int) string
	// BeginHandover releases each shard as soon as it is idle, so that during shutdown a slow receiver delays only its
	// own shard.
	BeginHandover()
	// ReleaseAll releases the node's leases at once. Run must have returned, and sending must have ended.
	ReleaseAll(ctx context.Context) error
}

// ShardListener is notified of the shards that it may send for.
type ShardListener interface {
	// OnShardAcquired starts sending for a shard. Results must carry the epoch.
	OnShardAcquired(shard int, epoch int64)
	// OnShardReleased starts no more attempts for a shard. Those in flight continue.
	OnShardReleased(shard int)
	// BusyShards returns the shards with work in progress.
	BusyShards() [webhook.ShardCount]bool
}

// ShardName returns the name of a shard's lease.
func ShardName(shard int) string { return "shard/" + strconv.Itoa(shard) }

// membership is a node's row. A lease is valid while its node's row exists and has not expired.
type membership struct {
	store *store.Store
	log   *slog.Logger
	node  store.Node
}

func newMembership(s *store.Store, version string, log *slog.Logger) membership {
	host, _ := os.Hostname() // only shown to the operator
	return membership{s, log, store.Node{ID: uuid.NewString(), Host: host, Version: version, StartedAt: time.Now()}}
}

func (m *membership) ReleaseAll(ctx context.Context) error {
	return m.store.Write(ctx, func(tx *store.Tx) error {
		tx.DeleteNode(m.node.ID)
		return nil
	})
}
