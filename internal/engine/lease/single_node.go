package lease

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/recado-dev/recado/internal/clock"
	"github.com/recado-dev/recado/internal/storage/store"
	"github.com/recado-dev/recado/internal/webhook"
)

const registerRetryDelay = 200 * time.Millisecond

// singleNode acquires every shard once, and never loses one.
type singleNode struct {
	membership
	isRegistered atomic.Bool
}

// NewSingleNode returns the coordinator of a node that has its database to itself.
func NewSingleNode(s *store.Store, version string, log *slog.Logger) Coordinator {
	return &singleNode{membership: newMembership(s, version, log)}
}

func (n *singleNode) RegisterSingleton(string) func() bool { return n.isRegistered.Load }
func (n *singleNode) OutlastsTimeout(time.Duration) bool   { return n.isRegistered.Load() }
func (*singleNode) GetFencingLease(int) string             { return "" }
func (*singleNode) BeginHandover()                         {}

func (n *singleNode) Run(ctx context.Context, listener ShardListener, onReady func()) {
	onReady = sync.OnceFunc(onReady)
	defer onReady()
	hasFailed := false
	for err := n.store.Write(ctx, n.register); err != nil; err = n.store.Write(ctx, n.register) {
		if ctx.Err() == nil && !hasFailed {
			n.log.Warn("cannot register this node; sending starts when it can", "error", err)
		}
		hasFailed = true
		onReady()
		if !clock.Sleep(ctx, registerRetryDelay) {
			return
		}
	}
	if hasFailed {
		n.log.Info("node registered; sending starts")
	}
	n.isRegistered.Store(true)
	for shard := range webhook.ShardCount {
		listener.OnShardAcquired(shard, 1)
	}
}

// register replaces the rows of any earlier process, for the metrics and the operator's page.
func (n *singleNode) register(tx *store.Tx) error {
	previousNodes, err := tx.ListNodes()
	for _, node := range previousNodes {
		tx.DeleteNode(node.ID)
	}
	n.node.ExpiresAt = webhook.MaxTime
	tx.SaveNode(&n.node)
	for shard := range webhook.ShardCount {
		tx.SaveLeases(&store.Lease{Name: ShardName(shard), Node: n.node.ID, Epoch: 1})
	}
	return err
}
