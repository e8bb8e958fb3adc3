package server

import (
	"cmp"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// For deliveries and the database.
	reservedFileDescriptors = 4096 + 256

	// The minimum time that a connection gets to send its headers, and to receive its response, before it may be shed.
	idleGracePeriod   = 250 * time.Millisecond
	activeGracePeriod = 2 * time.Second
)

// computeConnectionLimit lowers requested so that clients cannot exhaust the file descriptors that deliveries need.
func computeConnectionLimit(requested, fileLimit int) int {
	return min(requested, max(fileLimit-reservedFileDescriptors, fileLimit/4))
}

// limitListener bounds the number of open connections. At the limit it sheds (closes) those that are idle or have sent
// no complete request, and then the longest-running ones, which are slow clients and long polls.
type limitListener struct {
	net.Listener
	limit     int
	log       *slog.Logger
	createdAt time.Time
	isClosed  atomic.Bool
	shedCount atomic.Int64

	mu    sync.Mutex
	conns map[*trackedConn]struct{}
}

// trackedConn holds its state in atomics, so that a request takes no lock.
type trackedConn struct {
	*net.TCPConn
	isActive       atomic.Bool
	stateChangedAt atomic.Int64 // in nanoseconds since limitListener.createdAt
}

func newLimitListener(listener net.Listener, limit int, log *slog.Logger) *limitListener {
	return &limitListener{
		Listener: listener, limit: limit, log: log, createdAt: time.Now(), conns: map[*trackedConn]struct{}{},
	}
}

func (l *limitListener) elapsedNanos() int64 { return int64(time.Since(l.createdAt)) }

func (l *limitListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	c := &trackedConn{TCPConn: conn.(*net.TCPConn)} //nolint:forcetypeassert // the server listens on TCP
	for !l.tryAdmit(c) {
		if l.isClosed.Load() {
			conn.Close()
			return nil, net.ErrClosed
		}
		time.Sleep(idleGracePeriod / 10)
	}
	return c, nil
}

func (l *limitListener) tryAdmit(c *trackedConn) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.conns) >= l.limit && !l.shedConnections() {
		return false
	}
	c.stateChangedAt.Store(l.elapsedNanos())
	l.conns[c] = struct{}{}
	return true
}

// shedConnections closes up to a sixteenth of the limit at once, which amortizes the scan during a flood.
func (l *limitListener) shedConnections() bool {
	type candidate struct {
		*trackedConn
		age time.Duration
	}
	var idle, active []candidate
	now := l.elapsedNanos()
	for c := range l.conns {
		isActive := c.isActive.Load() // before the time, which trackState stores first
		if age := time.Duration(now - c.stateChangedAt.Load()); !isActive && age > idleGracePeriod {
			idle = append(idle, candidate{c, age})
		} else if isActive && age > activeGracePeriod {
			active = append(active, candidate{c, age})
		}
	}
	evicted := idle
	if len(evicted) == 0 && len(active) >= l.limit/2 { // only if slow requests are the cause
		evicted = active
	}
	slices.SortFunc(evicted, func(a, b candidate) int { return cmp.Compare(b.age, a.age) })
	evicted = evicted[:min(len(evicted), l.limit/16+1)]
	for _, candidate := range evicted {
		candidate.Close()
		delete(l.conns, candidate.trackedConn)
	}
	if len(evicted) > 0 {
		l.shedCount.Add(int64(len(evicted)))
		l.log.Warn("too many connections; closing idle and slow ones", "limit", l.limit)
	}
	return len(evicted) > 0
}

// trackState is the http.Server's ConnState hook. A connection becomes active only once its headers are complete.
func (l *limitListener) trackState(conn net.Conn, state http.ConnState) {
	c := conn.(*trackedConn) //nolint:forcetypeassert // Accept made it
	switch state {
	case http.StateActive, http.StateIdle:
		c.stateChangedAt.Store(l.elapsedNanos())
		c.isActive.Store(state == http.StateActive)
	case http.StateClosed, http.StateHijacked:
		l.mu.Lock()
		defer l.mu.Unlock()
		delete(l.conns, c)
	}
}

// Close also closes the connections with no active request. Otherwise http.Server.Shutdown would wait seconds for a
// connection that has sent nothing, and then not serve it.
func (l *limitListener) Close() error {
	l.isClosed.Store(true)
	l.mu.Lock()
	defer l.mu.Unlock()
	for c := range l.conns {
		if !c.isActive.Load() {
			c.Close()
		}
	}
	return l.Listener.Close()
}

func (l *limitListener) connectionCount() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.conns)
}
