package main

import "time"

func (b *bench) runMemory() {
	b.forEachStore(func(store string) {
		reportPeak := func(name string, work func(*server)) {
			b.runRow(name, func() {
				s := b.startFreshServer(store)
				work(s)
				printRow(name, "%.0f MiB at its peak", s.readPeakMiB())
			})
		}
		reportPeak("idle", func(*server) { b.sleep(b.duration) })
		reportPeak("5 million waiting", func(s *server) {
			l := load{workspaceCount: 100, eventCount: b.scaleCount(500_000), batchSize: 200, publisherCount: 4}
			target := b.newReceiver(receiverOptions{hang: true})
			s.addWorkspaces(l, target, newDefaultSettings(10)...)
			panicOnError(b.publish(l, target, s))
			b.sleep(2 * b.duration)
		})
		reportPeak("1 MiB events", func(s *server) {
			l := load{workspaceCount: 64, eventBytes: 1 << 20}
			target := b.newReceiver(receiverOptions{delay: 50 * time.Millisecond})
			s.addWorkspaces(l, target, nil)
			b.measureRate(l, target, s)
		})
	})
}
