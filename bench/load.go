package main

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/recado-dev/recado/internal/testkit"
)

// load describes a stream of events. The zero value is 64 publishers, one 1 KB event per request, and one workspace.
type load struct {
	workspacePrefix string // of the workspaces' ids
	workspaceCount  int
	runLength       int // consecutive events for one workspace
	eventType       string
	eventBytes      int
	batchSize       int
	publisherCount  int
	fanOut          int  // deliveries of each event; 0: one
	resourceCount   int  // distinct resources; 0: a new one for each event
	randomKeys      bool // each event has a random idempotency key and resource

	eventCount int           // 0: as many as the duration allows
	duration   time.Duration // 0: the -duration flag
	interval   time.Duration // between one publisher's requests
	stop       *atomic.Bool  // ends the load early when set
}

// buildPadding returns JSON fields that pad an event to about size bytes: short ones up to 2 KB, then a long string.
func buildPadding(size int) []byte {
	const overhead = 110
	var fields []byte
	for i := 0; len(fields) < min(size, 2048)-overhead; i++ {
		fields = fmt.Appendf(fields, `,"field_%02d":`, i)
		if i%4 == 3 {
			fields = fmt.Appendf(fields, "%d.25", 1000+i*37)
		} else {
			fields = fmt.Appendf(fields, `"%016x-%016x"`, rand.Uint64(), rand.Uint64())
		}
	}
	if rest := size - overhead - len(fields) - 100; rest > 0 {
		fields = append(fields, `,"text":"`...)
		for range rest / 16 {
			fields = fmt.Appendf(fields, "%015x ", rand.Uint64()>>4)
		}
		fields = append(fields, '"')
	}
	return fields
}

func (l *load) appendEvent(b []byte, n int, fields []byte) []byte {
	appendNumber := func(before string, value int) { b = strconv.AppendInt(append(b, before...), int64(value), 10) }
	b = append(append(b, `{"workspace_id":"`...), l.workspacePrefix...)
	appendNumber("w", n/max(l.runLength, 1)%max(l.workspaceCount, 1))
	b = append(append(b, `","type":"`...), cmp.Or(l.eventType, plainType)...)
	resource := n % cmp.Or(l.resourceCount, maxEvents)
	if l.randomKeys {
		resource = rand.Int()
		appendNumber(`","idempotency_key":"`, rand.Int())
	}
	appendNumber(`","resource":{"id":"r`, resource)
	appendNumber(`"},"data":{"n":`, n)
	appendNumber(`,"t":`, int(time.Since(epoch)))
	return append(append(b, fields...), "}}"...)
}

// publish sends a load, distributed over the servers, and numbers its events so that the receiver can track them.
func (b *bench) publish(l load, target *receiver, servers ...*server) error {
	fields := buildPadding(cmp.Or(l.eventBytes, 1024))
	deadline := time.Now().Add(cmp.Or(l.duration, b.duration))
	var remaining atomic.Int64
	remaining.Store(int64(l.eventCount))
	reserveEvents := func() int {
		count := max(l.batchSize, 1)
		switch {
		case b.ctx.Err() != nil || l.stop != nil && l.stop.Load():
			return 0
		case l.eventCount > 0:
			return max(0, min(count, count+int(remaining.Add(-int64(count)))))
		case time.Now().After(deadline):
			return 0
		default:
			return count
		}
	}
	var publishers errgroup.Group
	for i := range cmp.Or(l.publisherCount, 64) {
		publishers.Go(func() error { return l.runPublisher(servers[i%len(servers)].url, target, fields, reserveEvents) })
	}
	return cmp.Or(publishers.Wait(), b.ctx.Err())
}

func (l *load) runPublisher(url string, target *receiver, fields []byte, reserveEvents func() int) error {
	conn, err := net.Dial("tcp", strings.TrimPrefix(url, "http://"))
	if err != nil {
		return err
	}
	defer conn.Close()
	path := "/admin/v1/events"
	if l.batchSize > 0 {
		path += "/batch"
	}
	head := "POST " + path + " HTTP/1.1\r\nHost: bench\r\nAuthorization: Bearer " + testkit.AdminKey +
		"\r\nContent-Type: application/json\r\nContent-Length: "
	var body, request []byte
	var response message
	reader := bufio.NewReader(conn)
	next := time.Now()
	for count := reserveEvents(); count > 0; count = reserveEvents() {
		if l.interval > 0 {
			next = next.Add(l.interval)
			time.Sleep(time.Until(next))
		}
		body = l.appendBody(body[:0], int(target.published.Add(int64(count)))-count, count, fields)
		request = strconv.AppendInt(append(request[:0], head...), int64(len(body)), 10)
		request = append(append(request, "\r\n\r\n"...), body...)
		if _, err := conn.Write(request); err != nil {
			return err
		}
		if err := response.read(reader); err != nil {
			return err
		}
		if !bytes.Contains(response.startLine, []byte(" 202 ")) {
			return fmt.Errorf("the publish request returned %s %s", bytes.TrimSpace(response.startLine), response.body)
		}
	}
	return nil
}

func (l *load) appendBody(b []byte, first, count int, fields []byte) []byte {
	if l.batchSize == 0 {
		return l.appendEvent(b, first, fields)
	}
	b = append(b, `{"events":[`...)
	for i := range count {
		b = append(l.appendEvent(b, first+i, fields), ',')
	}
	return append(b[:len(b)-1], "]}"...)
}

// measureRate publishes a load and returns the deliveries per second, from its first request to the last receipt.
func (b *bench) measureRate(l load, target *receiver, servers ...*server) float64 {
	return b.timeDeliveries(target, max(l.fanOut, 1), func() { panicOnError(b.publish(l, target, servers...)) })
}

func (b *bench) timeDeliveries(target *receiver, pathCount int, trigger func()) float64 {
	before := target.received.Load()
	started := time.Now()
	trigger()
	ended := b.waitForDeliveries(target, pathCount)
	return float64(target.received.Load()-before) / ended.Sub(started).Seconds()
}

// warmUp opens the connections and fills the caches.
func (b *bench) warmUp(l load, target *receiver, servers ...*server) {
	l.eventCount = max(3*l.workspaceCount, 300)
	b.measureRate(l, target, servers...)
}

func (b *bench) measureWarmRate(l load, target *receiver, servers ...*server) float64 {
	b.warmUp(l, target, servers...)
	return b.measureRate(l, target, servers...)
}

// probeLatency publishes 100 events per second to prefix's workspace during run, and returns their latencies.
func (b *bench) probeLatency(prefix string, target *receiver, s *server, run func()) []time.Duration {
	var stop atomic.Bool
	defer stop.Store(true)
	done := make(chan error, 1)
	l := load{
		workspacePrefix: prefix, publisherCount: 1, interval: 10 * time.Millisecond, duration: time.Hour, stop: &stop,
	}
	go func() { done <- b.publish(l, target, s) }()
	run()
	stop.Store(true)
	panicOnError(<-done)
	b.waitForDeliveries(target, 1)
	return target.takeLatencies()
}
