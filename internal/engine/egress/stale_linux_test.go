package egress

import (
	"net"
	"sync"
	"syscall"
	"testing"
)

// writeHookConn calls beforeWrite ahead of each write.
type writeHookConn struct {
	net.Conn
	beforeWrite func()
}

func (c writeHookConn) Write(data []byte) (int, error) {
	c.beforeWrite()
	return c.Conn.Write(data)
}

func TestKeepAliveRaceUsesNoAttempt(t *testing.T) {
	for _, scheme := range []string{"http", "https"} {
		for _, lastResponse := range []string{"", response408} {
			target, receiverEnd := startIdleConnection(t, newTestClient(t, Options{}), scheme)
			conn := getPooledConnection(target)
			// The receiver closes after the idle check and before the write.
			conn.stream = writeHookConn{conn.stream, sync.OnceFunc(func() {
				writeText(receiverEnd, lastResponse)
				receiverEnd.Close()
			})}
			assertEqual(t, scheme+" status", postAttempt(t, target, testTimeout).StatusCode, 200)
		}
	}
}

func TestCloseRightAfterReadIsAttempt(t *testing.T) {
	target, receiverEnd := startIdleConnection(t, newTestClient(t, Options{}), "http")
	getPooledConnection(target).roundTripTime = testTimeout // so that only the acknowledgement decides
	go func() {
		readRequest(receiverEnd)
		receiverEnd.Close()
	}()
	assertEqual(t, "status", postAttempt(t, target, testTimeout).StatusCode, 0)
}

func TestCloseWithUnreadRequestUsesNoAttempt(t *testing.T) {
	target, receiverEnd := startIdleConnection(t, newTestClient(t, Options{}), "http")
	getPooledConnection(target).roundTripTime = testTimeout // so that the test's speed does not matter
	raw, err := receiverEnd.(syscall.Conn).SyscallConn()    //nolint:forcetypeassert // it is a TCP connection
	assertEqual(t, "SyscallConn error", err, nil)
	go func() {
		_ = raw.Read(func(fd uintptr) bool {
			count, _, _ := syscall.Recvfrom(int(fd), make([]byte, 1), syscall.MSG_PEEK)
			return count > 0
		})
		receiverEnd.Close()
	}()
	assertEqual(t, "status", postAttempt(t, target, testTimeout).StatusCode, 200)
}
