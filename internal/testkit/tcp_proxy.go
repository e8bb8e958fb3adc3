package testkit

import (
	"context"
	"net"
	"net/url"
	"sync"
	"testing"
	"time"
)

// TCPProxy forwards connections to a database, so that a test can disconnect or stall them.
type TCPProxy struct {
	// URL is the database URL with the proxy's address as its host.
	URL string

	stallLock sync.RWMutex // forwarding blocks while it is write-locked

	mu           sync.Mutex
	disconnected bool
	conns        map[net.Conn]struct{}
}

// NewTCPProxy forwards connections to the host of databaseURL until the test ends.
func NewTCPProxy(t testing.TB, databaseURL string) *TCPProxy {
	t.Helper()
	address, err := url.Parse(databaseURL)
	AssertNoError(t, err)
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	AssertNoError(t, err)
	upstreamAddress := address.Host
	address.Host = listener.Addr().String()
	p := &TCPProxy{URL: address.String(), conns: map[net.Conn]struct{}{}}
	t.Cleanup(func() {
		listener.Close()
		p.Disconnect()
	})
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			p.connectUpstream(client, upstreamAddress)
		}
	}()
	return p
}

func (p *TCPProxy) connectUpstream(client net.Conn, upstreamAddress string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.disconnected {
		client.Close()
		return
	}
	upstream, err := new(net.Dialer).DialContext(context.Background(), "tcp", upstreamAddress)
	if err != nil {
		client.Close()
		return
	}
	p.conns[client], p.conns[upstream] = struct{}{}, struct{}{}
	go p.forwardData(client, upstream)
	go p.forwardData(upstream, client)
}

func (p *TCPProxy) forwardData(destination, source net.Conn) {
	for buffer := make([]byte, 32<<10); ; {
		size, readErr := source.Read(buffer)
		p.stallLock.RLock()
		p.stallLock.RUnlock() //nolint:staticcheck // the empty critical section waits for Stall
		// Disconnect closes connections one by one, and none may forward data meanwhile.
		if p.isDisconnected() {
			break
		}
		if _, writeErr := destination.Write(buffer[:size]); readErr != nil || writeErr != nil {
			break
		}
	}
	destination.Close()
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.conns, destination)
}

func (p *TCPProxy) isDisconnected() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.disconnected
}

// Disconnect closes every connection, and closes new ones immediately until Reconnect.
func (p *TCPProxy) Disconnect() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.disconnected = true
	for conn := range p.conns {
		conn.Close()
	}
}

// Reconnect resumes forwarding new connections.
func (p *TCPProxy) Reconnect() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.disconnected = false
}

// Stall suspends forwarding for duration without closing any connection, and returns when it has resumed.
func (p *TCPProxy) Stall(duration time.Duration) {
	p.stallLock.Lock()
	defer p.stallLock.Unlock()
	time.Sleep(duration)
}
