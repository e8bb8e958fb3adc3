package lease

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/recado-dev/recado/internal/storage/store"
	"github.com/recado-dev/recado/internal/webhook"
)

// simulation is nodes that rebalance one table of leases, and whose attempts end at random.
type simulation struct {
	t      *testing.T
	rng    *rand.Rand
	leases map[string]*store.Lease
	nodes  []*simulatedNode // by id
}

type simulatedNode struct {
	id         string
	isDraining bool
	epochs     [webhook.ShardCount]int64
	busy       [webhook.ShardCount]bool
}

const testSingleton = "duty/test"

func (w *simulation) runRebalance(n *simulatedNode) {
	p := rebalancePlan{nodeID: n.id, leases: w.leases}
	for _, other := range w.nodes {
		p.liveNodes = append(p.liveNodes, other.id)
		if !other.isDraining {
			p.activeNodes = append(p.activeNodes, other.id)
		}
	}
	p.balanceShards(n.epochs, n.busy)
	p.assignSingleton(testSingleton)
	n.epochs = p.epochs
	for shard, epoch := range n.epochs {
		for _, other := range w.nodes {
			if epoch != 0 && other != n && (other.epochs[shard] != 0 || other.busy[shard]) {
				w.t.Fatalf("%s sends for shard %d while %s is still sending or busy", n.id, shard, other.id)
			}
		}
		n.busy[shard] = (epoch != 0 || n.busy[shard]) && w.rng.IntN(2) == 0
	}
}

func TestRebalanceNeverSharesAShardAndConverges(t *testing.T) {
	for seed := range uint64(50) {
		w := &simulation{t: t, rng: rand.New(rand.NewPCG(seed, 0)), leases: map[string]*store.Lease{}}
		w.nodes = []*simulatedNode{{id: "100"}} // it stays to the end
		for step := range 200 {
			switch i, action := w.rng.IntN(len(w.nodes)), w.rng.IntN(30); {
			case action < 2:
				w.nodes = append(w.nodes, &simulatedNode{id: strconv.Itoa(101 + step)})
			case action == 2 && i > 0:
				w.nodes[i].isDraining = true
			case action == 3 && i > 0:
				w.nodes = slices.Delete(w.nodes, i, i+1)
			default:
				w.runRebalance(w.nodes[i])
			}
		}
		for range 30 {
			for _, n := range w.nodes {
				w.runRebalance(n)
			}
		}
		var shardCounts []int
		total, hasLeader := 0, false
		for _, n := range w.nodes {
			total += countOwnedShards(n.epochs)
			if !n.isDraining {
				shardCounts = append(shardCounts, countOwnedShards(n.epochs))
				hasLeader = hasLeader || w.leases[testSingleton].Node == n.id
			} else if countOwnedShards(n.epochs) > 0 {
				t.Fatalf("seed %d: a draining node still sends", seed)
			}
		}
		if total != webhook.ShardCount || slices.Max(shardCounts)-slices.Min(shardCounts) > 1 || !hasLeader {
			t.Fatalf("seed %d: shard counts %v, leader %q", seed, shardCounts, w.leases[testSingleton].Node)
		}
	}
}
