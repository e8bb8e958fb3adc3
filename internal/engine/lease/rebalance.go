package lease

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/recado-dev/recado/internal/storage/store"
	"github.com/recado-dev/recado/internal/webhook"
)

// rebalancePlan is the lease changes that one node makes in one renewal.
type rebalancePlan struct {
	nodeID      string
	liveNodes   []string // the nodes whose leases are valid
	activeNodes []string // those that are not draining, sorted
	leases      map[string]*store.Lease

	changed    []*store.Lease
	epochs     [webhook.ShardCount]int64 // the epochs of the shards to send for
	isBalanced bool                      // the node owns exactly its target count
}

func (p *rebalancePlan) isOwned(name string) bool {
	return p.leases[name] != nil && p.leases[name].Node == p.nodeID
}

// tryAcquire takes a lease unless a live node holds it, and reports whether it did.
func (p *rebalancePlan) tryAcquire(name string) bool {
	lease := p.leases[name]
	if lease == nil {
		lease = &store.Lease{Name: name}
		p.leases[name] = lease
	}
	if slices.Contains(p.liveNodes, lease.Node) {
		return false
	}
	lease.Node, lease.Epoch = p.nodeID, lease.Epoch+1
	p.changed = append(p.changed, lease)
	return true
}

func (p *rebalancePlan) release(name string) {
	p.leases[name].Node = ""
	p.changed = append(p.changed, p.leases[name])
}

// assignSingleton acquires a singleton's lease if this node is active, and releases it if this node is draining.
func (p *rebalancePlan) assignSingleton(name string) {
	if slices.Contains(p.activeNodes, p.nodeID) {
		p.tryAcquire(name)
	} else if p.isOwned(name) {
		p.release(name)
	}
}

// getTargetShardCount returns this node's part of an even division of the shards.
func (p *rebalancePlan) getTargetShardCount() int {
	rank := slices.Index(p.activeNodes, p.nodeID)
	if rank < 0 {
		return 0
	}
	targetCount := webhook.ShardCount / len(p.activeNodes)
	if rank < webhook.ShardCount%len(p.activeNodes) {
		targetCount++
	}
	return targetCount
}

// shardOrder lists the shards in bit-reversed order: 0, 32, 16, 48 and so on. Workspaces get consecutive shards, so a
// node with a contiguous part of this list has its share of the workspaces even when there are few.
var shardOrder = func() (shards [webhook.ShardCount]int) {
	for shard := range shards {
		shards[shard] = shard
	}
	slices.SortFunc(shards[:], func(a, b int) int { return cmp.Compare(bits.Reverse(uint(a)), bits.Reverse(uint(b))) })
	return shards
}()

// balanceShards moves this node toward its target count. A surplus shard is first only stopped, and is released in a
// later renewal once its attempts are recorded, so that its next owner repeats nothing. Busy shards move too: if only
// idle ones did, a new node would take no load.
func (p *rebalancePlan) balanceShards(currentEpochs [webhook.ShardCount]int64, busy [webhook.ShardCount]bool) {
	targetCount, ownedCount := p.getTargetShardCount(), 0
	for _, shard := range shardOrder {
		if p.isOwned(ShardName(shard)) {
			ownedCount++
		}
	}
	keptCount := 0
	for _, shard := range shardOrder {
		name := ShardName(shard)
		if !p.isOwned(name) && ownedCount < targetCount {
			isAcquired := p.tryAcquire(name)
			if isAcquired {
				ownedCount++
			}
		}
		switch {
		case !p.isOwned(name):
		case keptCount < targetCount:
			keptCount++
			p.epochs[shard] = p.leases[name].Epoch
		case currentEpochs[shard] == 0 && !busy[shard]:
			p.release(name)
		}
	}
	p.isBalanced = ownedCount == targetCount
}
