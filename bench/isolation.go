package main

import (
	"fmt"
	"net/http"
	"time"
)

const healthyPrefix = "healthy"

var recoverAllBody = object{"since": "2000-01-01T00:00:00Z"}

// startProbedServer starts recado with one healthy workspace. reportLatency calls run, and prints that
// workspace's latency during the call.
func (b *bench) startProbedServer(store string) (s *server, reportLatency func(name string, run func())) {
	s = b.startFreshServer(store)
	target := b.newReceiver(receiverOptions{recordLatency: true})
	s.addWorkspaces(load{workspacePrefix: healthyPrefix}, target, nil)
	return s, func(name string, run func()) {
		latencies := b.probeLatency(healthyPrefix, target, s, run)
		printRow(name, "p50 %s  p99 %s  worst %s",
			formatMillis(median(latencies)), formatMillis(quantile(latencies, 0.99)), formatMillis(quantile(latencies, 1)))
	}
}

func (b *bench) runIsolation() {
	b.forEachStore(func(store string) {
		runCase := func(name string, prepare func(*server) (run func())) {
			b.runRow(name, func() {
				s, reportLatency := b.startProbedServer(store)
				reportLatency(name, prepare(s))
			})
		}
		runCase("alone", func(*server) func() { return func() { b.sleep(4 * b.duration) } })
		runCase("1,000 hanging receivers", func(s *server) func() {
			l := load{workspaceCount: 1000, eventCount: 100_000, batchSize: 500, publisherCount: 2}
			target := b.newReceiver(receiverOptions{hang: true})
			s.addWorkspaces(l, target, nil)
			panicOnError(b.publish(l, target, s))
			return func() { b.sleep(max(4*b.duration, 25*time.Second)) } // through two rounds of timeouts
		})
		runCase("one workspace floods", func(s *server) func() {
			target := b.newReceiver(receiverOptions{})
			s.addWorkspaces(load{}, target, nil)
			return func() { b.measureRate(load{duration: 2 * b.duration}, target, s) }
		})
		runCase("one drains a million", func(s *server) func() {
			target := b.newReceiver(receiverOptions{})
			c := s.addWorkspaces(load{}, target, object{"enabled": false})[0]
			panicOnError(b.publish(load{eventCount: b.scaleCount(1_000_000), batchSize: 1000, publisherCount: 2}, target, s))
			s.call(c.key, http.MethodPatch, c.path, object{"enabled": true})
			return func() {
				printRow("the drain itself", "%.0f/s", b.timeDeliveries(target, 1, func() {
					s.call(c.key, http.MethodPost, c.path+"/recover", recoverAllBody)
				}))
			}
		})
	})
}

// runBulk times the calls that act on a whole backlog, and another workspace's latency while their jobs run.
func (b *bench) runBulk() {
	b.forEachStore(func(store string) {
		for _, count := range []int{1000, b.scaleCount(1_000_000)} {
			b.runInScope(func() {
				s, reportLatency := b.startProbedServer(store)
				target := b.newReceiver(receiverOptions{hang: true})
				c := s.addWorkspaces(load{}, target, nil)[0]
				panicOnError(b.publish(load{eventCount: count, eventBytes: 100, batchSize: 1000, publisherCount: 2}, target, s))
				var stop, recovery, deletion time.Duration
				reportLatency(fmt.Sprintf("%d: a neighbour", count), func() {
					stop = s.timeCall(c.key, http.MethodPatch, c.path, object{"enabled": false}) // a pause does the same
					b.sleep(b.duration / 2)
					s.call(c.key, http.MethodPatch, c.path, object{"enabled": true})
					recovery = s.timeCall(c.key, http.MethodPost, c.path+"/recover", recoverAllBody)
					b.sleep(b.duration / 2)
					deletion = s.timeCall(c.key, http.MethodDelete, c.path, nil)
					b.sleep(b.duration / 2)
				})
				printRow(fmt.Sprintf("%d: the calls", count),
					"stop %s  recover %s  delete %s", formatMillis(stop), formatMillis(recovery), formatMillis(deletion))
			})
		}
	})
}
