package main

import (
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/recado-dev/recado/internal/engine/lease"
)

// measurement is a delivery rate and the sender's CPU time per delivery, which varies less on a busy machine.
type measurement struct {
	rate float64
	cpu  time.Duration
}

// startSender starts a relay, or recado on a new database with those subscriptions in each workspace of the load.
func (b *bench) startSender(sender string, l load, target *receiver, subscriptions []object) *server {
	if sender == relayCommand {
		args := []string{relayCommand}
		for i := range subscriptions {
			args = append(args, target.formatURL(i))
		}
		return b.startProcess(must(os.Executable()), args...)
	}
	s := b.startFreshServer(sender)
	s.addWorkspaces(l, target, subscriptions...)
	return s
}

// measureSender runs a load against a new sender.
func (b *bench) measureSender(sender string, l load, options receiverOptions, subscriptions []object) (r measurement) {
	b.runInScope(func() {
		l.fanOut = len(subscriptions)
		target := b.newReceiver(options)
		s := b.startSender(sender, l, target, subscriptions)
		b.warmUp(l, target, s)
		cpu := s.readCPUTime()
		received := target.received.Load()
		r.rate = b.measureRate(l, target, s)
		r.cpu = (s.readCPUTime() - cpu) / time.Duration(target.received.Load()-received)
	})
	return r
}

func (b *bench) runThroughput() {
	for _, row := range []struct {
		name          string
		load          load
		subscriptions int
	}{
		{"one subscription", load{}, 1},
		{"1,000 workspaces", load{workspaceCount: 1000}, 1},
		{"fan-out to 10", load{}, 10},
	} {
		b.runRow(row.name, func() {
			senders := append([]string{relayCommand}, b.stores...)
			rates, shares, cpu := map[string][]float64{}, map[string][]float64{}, map[string][]time.Duration{}
			for round := range b.rounds {
				for _, sender := range senders {
					r := b.measureSender(sender, row.load, receiverOptions{}, newDefaultSettings(row.subscriptions))
					rates[sender] = append(rates[sender], r.rate)
					cpu[sender] = append(cpu[sender], r.cpu)
					shares[sender] = append(shares[sender], r.rate/rates[relayCommand][round])
				}
			}
			fmt.Printf("  %s\n", row.name)
			for _, sender := range senders {
				printRow(sender, "%6.0f/s  %.2f of the relay (%.2f to %.2f)  %3d µs of CPU each",
					median(rates[sender]), median(shares[sender]), slices.Min(shares[sender]), slices.Max(shares[sender]),
					median(cpu[sender]).Microseconds())
			}
		})
	}
}

func (b *bench) runLatency() {
	var relay time.Duration
	for _, sender := range append([]string{relayCommand}, b.stores...) {
		b.runInScope(func() {
			target := b.newReceiver(receiverOptions{recordLatency: true})
			s := b.startSender(sender, load{}, target, newDefaultSettings(1))
			latencies := b.probeLatency("", target, s, func() { b.sleep(2 * b.duration) })
			p50 := median(latencies)
			if sender == relayCommand {
				relay = p50
			}
			printRow(sender, "p50 %s (%.1f times the relay's)  p99 %s",
				formatMillis(p50), float64(p50)/float64(relay), formatMillis(quantile(latencies, 0.99)))
		})
	}
}

// runNodes distributes publishers over all nodes, like a load balancer, so most events are sent by another node.
func (b *bench) runNodes() {
	if b.postgres == nil {
		return
	}
	for _, l := range []load{{workspaceCount: 1}, {workspaceCount: 1000}} {
		for count := 1; count <= 3; count++ {
			b.runInScope(func() {
				db := b.newDatabase(postgres)
				target := b.newReceiver(receiverOptions{})
				var servers []*server
				for range count {
					servers = append(servers, b.startServer(db))
				}
				b.applyCatalog(servers[0]).addWorkspaces(l, target, nil)
				b.sleep(3 * lease.DefaultTiming.RenewInterval) // lets the nodes rebalance the shards
				printRow(fmt.Sprintf("%d workspaces, %d nodes", l.workspaceCount, count),
					"%6.0f/s", b.measureWarmRate(l, target, servers...))
			})
		}
	}
}

func (b *bench) runSlowReceivers() {
	const delay = 200 * time.Millisecond
	b.forEachStore(func(store string) {
		for _, l := range []load{{workspaceCount: 1000, duration: 2 * b.duration}, {workspaceCount: 1, eventCount: 1500}} {
			b.runInScope(func() {
				target := b.newReceiver(receiverOptions{delay: delay, tls: true})
				s := b.startFreshServer(store, "--ca-file="+target.caFile)
				s.addWorkspaces(l, target, nil)
				readUtilization := startCPUMeter()
				rate := b.measureRate(l, target, s)
				printRow(fmt.Sprintf("%d subscriptions", l.workspaceCount),
					"%6.0f/s  up to %d in flight  machine %.0f%% busy  peak %.0f MiB",
					rate, target.peakInFlight.Load(), 100*readUtilization(), s.readPeakMiB())
			})
		}
	})
}
