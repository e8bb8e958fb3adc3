package main

import (
	"bufio"
	"crypto/tls"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
)

const (
	maxEvents = 1 << 24
	// stallTimeout is how long a receiver may get no request before the outstanding deliveries count as missing.
	stallTimeout = 60 * time.Second
)

var epoch = time.Now()

// receiverOptions configures how a receiver responds.
type receiverOptions struct {
	delay         time.Duration
	hang          bool // never responds
	failFirst     bool // responds 500 to each delivery's first attempt
	tls           bool
	recordLatency bool // records each delivery's latency from the start of publishing
}

// receiver records which event numbers arrived at which of its paths: /0, /1 and so on.
type receiver struct {
	receiverOptions
	url    string
	caFile string

	published          atomic.Int64    // event numbers assigned so far
	deliveryBitmaps    []atomic.Uint32 // per event: bit i for a delivery to path i, bit 16+i for a failed attempt
	received           atomic.Int64
	duplicates         atomic.Int64
	lastReceiptTime    atomic.Int64 // nanoseconds since epoch
	inFlight           atomic.Int64
	peakInFlight       atomic.Int64
	expectedEvents     int64 // events, as of the last waitForDeliveries
	expectedDeliveries int64 // their deliveries

	mu        sync.Mutex
	latencies []time.Duration
}

func (b *bench) newReceiver(options receiverOptions) *receiver {
	r := &receiver{receiverOptions: options, deliveryBitmaps: make([]atomic.Uint32, maxEvents)}
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	r.url = "http://" + listener.Addr().String()
	if options.tls {
		certificateServer := httptest.NewTLSServer(nil) // only for its certificate
		certificateServer.Close()
		r.url = "https://" + listener.Addr().String()
		r.caFile = filepath.Join(b.dir, "ca.pem")
		block := &pem.Block{Type: "CERTIFICATE", Bytes: certificateServer.Certificate().Raw}
		panicOnError(os.WriteFile(r.caFile, pem.EncodeToMemory(block), 0o600))
		listener = tls.NewListener(listener, &tls.Config{Certificates: certificateServer.TLS.Certificates})
	}
	b.addCleanup(func() { listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go r.serve(conn)
		}
	}()
	return r
}

func (r *receiver) formatURL(i int) string { return r.url + "/" + strconv.Itoa(i) }

func (r *receiver) serve(conn net.Conn) {
	defer conn.Close()
	if r.hang {
		_, _ = io.Copy(io.Discard, conn)
		return
	}
	var request message
	for reader := bufio.NewReader(conn); request.read(reader) == nil; {
		if r.delay > 0 {
			if now := r.inFlight.Add(1); now > r.peakInFlight.Load() {
				r.peakInFlight.Store(now)
			}
			time.Sleep(r.delay)
			r.inFlight.Add(-1)
		}
		if _, err := conn.Write(r.recordRequest(&request)); err != nil {
			return
		}
	}
}

var (
	response200 = []byte("HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")
	response500 = []byte("HTTP/1.1 500 Internal Server Error\r\nContent-Length: 0\r\n\r\n")
)

// recordRequest returns the response to send.
func (r *receiver) recordRequest(request *message) []byte {
	n := parseNumberAfter(request.body, `"n":`)
	bit := uint32(1) << parseNumberAfter(request.startLine, "/")
	switch {
	case n < 0: // a test event
		return response200
	case r.failFirst && r.deliveryBitmaps[n].Or(bit<<16)&(bit<<16) == 0:
		return response500
	case r.deliveryBitmaps[n].Or(bit)&bit != 0:
		r.duplicates.Add(1)
		return response200
	}
	now := time.Since(epoch)
	if r.recordLatency {
		r.mu.Lock()
		r.latencies = append(r.latencies, now-time.Duration(parseNumberAfter(request.body, `"t":`)))
		r.mu.Unlock()
	}
	r.lastReceiptTime.Store(int64(now))
	r.received.Add(1)
	return response200
}

// waitForDeliveries blocks until each event published since the last call has reached pathCount paths.
// It returns the time of the last receipt.
func (b *bench) waitForDeliveries(r *receiver, pathCount int) time.Time {
	started := time.Since(epoch)
	published := r.published.Load()
	r.expectedDeliveries += (published - r.expectedEvents) * int64(pathCount)
	r.expectedEvents = published
	expected := r.expectedDeliveries
	for r.received.Load() < expected {
		if time.Since(epoch)-max(started, time.Duration(r.lastReceiptTime.Load())) > stallTimeout {
			panicOnError(fmt.Errorf("%d of %d deliveries are missing", expected-r.received.Load(), expected))
		}
		b.sleep(5 * time.Millisecond)
	}
	b.sleep(100 * time.Millisecond) // lets any duplicate arrive
	if extra := r.duplicates.Load() + r.received.Load() - expected; extra > 0 {
		panicOnError(fmt.Errorf("%d deliveries were repeated", extra))
	}
	return epoch.Add(time.Duration(r.lastReceiptTime.Load()))
}

// takeLatencies returns the latencies recorded since the last call.
func (r *receiver) takeLatencies() (latencies []time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	latencies, r.latencies = r.latencies, nil
	return latencies
}
