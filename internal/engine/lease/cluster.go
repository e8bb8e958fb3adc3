package lease

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/recado-dev/recado/internal/clock"
	"github.com/recado-dev/recado/internal/storage/store"
	"github.com/recado-dev/recado/internal/webhook"
)

// Timing determines how quickly nodes detect each other's failures.
type Timing struct {
	LeaseDuration time.Duration // a node that stops renewing keeps its leases for this long
	RenewInterval time.Duration
}

// DefaultTiming fails over a killed node's shards in about 20 seconds.
var DefaultTiming = Timing{LeaseDuration: 18 * time.Second, RenewInterval: time.Second}

// cluster renews its node's row by the database's clock, and rebalances the shards at each renewal.
type cluster struct {
	membership
	timing     Timing
	isDraining atomic.Bool
	renewNow   clock.Signal

	// Only the goroutine of Run uses these.
	epochs        [webhook.ShardCount]int64 // 0 for a shard that this node does not send for
	reconnectedAt time.Time                 // when the last gap in renewals ended

	mu        sync.RWMutex
	isLeader  map[string]bool // by the lease name of each registered singleton
	expiresAt time.Time       // by this node's monotonic clock
}

// NewCluster returns the coordinator of a node that shares its database.
func NewCluster(s *store.Store, timing Timing, version string, log *slog.Logger) Coordinator {
	return &cluster{
		membership: newMembership(s, version, log), timing: timing, renewNow: clock.NewSignal(), isLeader: map[string]bool{},
	}
}

func (c *cluster) RegisterSingleton(name string) func() bool {
	name = "duty/" + name
	c.mu.Lock()
	defer c.mu.Unlock()
	c.isLeader[name] = false
	return func() bool {
		c.mu.RLock()
		defer c.mu.RUnlock()
		return c.isLeader[name] && time.Now().Before(c.expiresAt)
	}
}

// OutlastsTimeout caps timeout at two thirds of the lease's duration, or a long one could never be met.
func (c *cluster) OutlastsTimeout(timeout time.Duration) bool {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return time.Until(c.expiresAt) > min(timeout, c.timing.LeaseDuration*2/3)
}

func (*cluster) GetFencingLease(shard int) string { return ShardName(shard) }

func (c *cluster) BeginHandover() {
	c.isDraining.Store(true)
	c.renewNow.Notify()
}

func (c *cluster) Run(ctx context.Context, listener ShardListener, onReady func()) {
	onReady = sync.OnceFunc(onReady)
	for wasFailing := false; ; {
		isBalanced, err := c.renewLeases(ctx, listener)
		onReady()
		if err != nil && !wasFailing && ctx.Err() == nil {
			c.log.Warn("cannot renew this node's leases; sending stops until it can", "error", err)
		} else if err == nil && wasFailing {
			c.log.Info("leases renewed")
		}
		wasFailing = err != nil
		delay := c.timing.RenewInterval
		if !isBalanced {
			delay /= 5
		}
		select {
		case <-time.After(delay):
		case <-c.renewNow:
		case <-ctx.Done():
			return
		}
	}
}

func (c *cluster) renewLeases(ctx context.Context, listener ShardListener) (isBalanced bool, err error) {
	startedAt := time.Now()
	plan := rebalancePlan{nodeID: c.node.ID}
	err = c.store.Write(ctx, func(tx *store.Tx) (err error) {
		tx.AcquireAdvisoryLock("leases")
		if err := c.updateMembership(tx, &plan); err != nil {
			return err
		}
		if plan.leases, err = tx.GetLeases(); err != nil {
			return err
		}
		plan.balanceShards(c.epochs, listener.BusyShards())
		for name := range c.isLeader {
			plan.assignSingleton(name)
		}
		tx.SaveLeases(plan.changed...)
		return nil
	})
	if err != nil {
		return false, err
	}
	c.applyPlan(&plan, listener, startedAt)
	return plan.isBalanced, nil
}

// updateMembership renews this node's row, deletes the expired ones, and lists the others in plan.
func (c *cluster) updateMembership(tx *store.Tx, plan *rebalancePlan) error {
	now, err := tx.GetDatabaseTime()
	if err != nil {
		return err
	}
	c.node.ExpiresAt, c.node.IsDraining = now.Add(c.timing.LeaseDuration), c.isDraining.Load()
	tx.SaveNode(&c.node)
	nodes, err := tx.ListNodes()
	isInGracePeriod := c.updateReconnectGrace()
	for _, node := range nodes {
		if node.ID != c.node.ID && !isInGracePeriod && !node.ExpiresAt.After(now) {
			tx.DeleteNode(node.ID)
			tx.TerminateStalledWrites(c.timing.LeaseDuration / 3)
			continue
		}
		plan.liveNodes = append(plan.liveNodes, node.ID)
		if !node.IsDraining {
			plan.activeNodes = append(plan.activeNodes, node.ID)
		}
	}
	return err
}

// updateReconnectGrace reports whether this node has only just reached the database after a gap. After an outage every
// node looks expired, so the others get time to reconnect and keep their shards. A new node has seen no gap.
func (c *cluster) updateReconnectGrace() bool {
	if c.expiresAt.IsZero() {
		return false
	}
	// Half the duration, so that a slow database cannot postpone a failover forever.
	if time.Until(c.expiresAt) < c.timing.LeaseDuration/2 {
		c.reconnectedAt = time.Now()
	}
	return time.Since(c.reconnectedAt) < 3*c.timing.RenewInterval
}

// applyPlan releases the lost shards before it extends expiresAt, so that a node that was frozen sends nothing for
// them.
func (c *cluster) applyPlan(plan *rebalancePlan, listener ShardListener, startedAt time.Time) {
	for shard, epoch := range c.epochs {
		if epoch != 0 && plan.epochs[shard] != epoch {
			listener.OnShardReleased(shard)
		}
	}
	c.mu.Lock()
	for name := range c.isLeader {
		c.isLeader[name] = plan.isOwned(name)
	}
	c.expiresAt = startedAt.Add(c.timing.LeaseDuration)
	c.mu.Unlock()
	for shard, epoch := range plan.epochs {
		if epoch != 0 && c.epochs[shard] != epoch {
			listener.OnShardAcquired(shard, epoch)
		}
	}
	if count := countOwnedShards(plan.epochs); count != countOwnedShards(c.epochs) {
		c.log.Info("shards rebalanced", "node", c.node.ID, "held", count, "nodes", len(plan.activeNodes))
	}
	c.epochs = plan.epochs
}

func countOwnedShards(epochs [webhook.ShardCount]int64) int {
	return len(slices.DeleteFunc(epochs[:], func(epoch int64) bool { return epoch == 0 }))
}
