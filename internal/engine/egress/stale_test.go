package egress

import (
	"net"
	"sync/atomic"
	"testing"
	"time"
)

func waitUntil(t *testing.T, condition string, isMet func() bool) {
	t.Helper()
	for deadline := time.Now().Add(testTimeout); !isMet(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting until %s", condition)
		}
	}
}

// getPooledConnection returns the target's idle connection, and leaves it in the pool.
func getPooledConnection(target *Target) *connection {
	conn := target.client.pool.take(target.poolKey)
	target.client.pool.put(conn)
	return conn
}

// startIdleConnection makes one exchange, and returns the target and the receiver's end of its pooled connection.
// Each connection of the receiver reads one request and responds 200.
func startIdleConnection(t *testing.T, client *Client, scheme string) (*Target, net.Conn) {
	accepted := make(chan net.Conn, 2)
	target := newTarget(t, client, startReceiver(t, scheme, func(conn net.Conn) {
		readRequest(conn)
		writeText(conn, response200)
		accepted <- conn
		<-t.Context().Done()
	}))
	postAttempt(t, target, testTimeout)
	return target, <-accepted
}

func TestIdleCheckDetectsClose(t *testing.T) {
	test := func(t *testing.T, client *Client, scheme string, hideDescriptor bool) {
		target, receiverEnd := startIdleConnection(t, client, scheme)
		conn := getPooledConnection(target)
		if hideDescriptor { // selects the check of platforms without a non-blocking read
			conn.socket.Conn = struct{ net.Conn }{conn.socket.Conn}
		}
		assertEqual(t, "isIdleAndOpen before the close", conn.isIdleAndOpen(), true)
		receiverEnd.Close()
		waitUntil(t, "the close is detected", func() bool { return !conn.isIdleAndOpen() })
	}
	forEachTransport(t, func(t *testing.T, client *Client, scheme string) {
		test(t, client, scheme, false)
		test(t, client, scheme, true)
	})
}

func TestConnectionIsReusedUntilMaximumAge(t *testing.T) {
	forEachTransport(t, func(t *testing.T, client *Client, scheme string) {
		var connectionCount atomic.Int64
		target := newTarget(t, client, startReceiver(t, scheme, func(conn net.Conn) {
			connectionCount.Add(1)
			respondWith(response200)(conn)
		}))
		postAttempt(t, target, testTimeout)
		conn := getPooledConnection(target)
		expiresAt := conn.expiresAt
		assertEqual(t, "expires within a minute", time.Until(expiresAt) <= time.Minute, true)
		postAttempt(t, target, testTimeout)
		assertEqual(t, "connection count", connectionCount.Load(), 1)
		assertEqual(t, "expiresAt after reuse", conn.expiresAt, expiresAt)

		conn.expiresAt = expiresAt.Add(-time.Minute)
		postAttempt(t, target, testTimeout)
		assertEqual(t, "connection count after a minute", connectionCount.Load(), 2)
	})
}

func TestCloseEvidenceAllowsResendOnlyOfUnreadRequest(t *testing.T) {
	const roundTrip, early, late = 100 * time.Millisecond, 60 * time.Millisecond, 150 * time.Millisecond
	for evidence, expected := range map[closeEvidence]bool{
		{elapsed: late, isUnwritten: true}:              true,
		{elapsed: late, isUnacked: true}:                true,
		{elapsed: early}:                                true,
		{elapsed: late}:                                 false,
		{elapsed: early, hasReceiverAcks: true}:         false,
		{elapsed: roundTrip, isReset: true}:             true,
		{elapsed: late, isReset: true, isUnacked: true}: false,
	} {
		evidence.roundTripTime = roundTrip
		if evidence.isRequestUnread() != expected {
			t.Errorf("isRequestUnread of %+v is not %v", evidence, expected)
		}
	}
}
