package egress

import (
	"bufio"
	"cmp"
	"container/list"
	"context"
	"crypto/tls"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"strconv"
	"sync"
	"time"
)

const (
	// maxConnectionAge makes traffic to a busy receiver follow a DNS change. Each connection's lifetime is between half
	// and all of it, so that the connections of a burst do not reconnect together.
	maxConnectionAge = time.Minute
	// A usual request fits in one write of this size, and so in one TLS record and in the socket's send buffer.
	writeBufferSize = 16 << 10
	// earlyResponseDelay is how long a write may block before a goroutine reads for an early response.
	earlyResponseDelay = 50 * time.Millisecond
)

// connection makes one HTTP/1.1 exchange at a time, in its caller's goroutine. net/http's Transport is not used,
// because it keeps two goroutines for each connection and took two fifths of a delivery's time.
type connection struct {
	socket      *socket
	stream      net.Conn         // the socket, or TLS over it
	readLimiter io.LimitedReader // over stream; bounds the bytes read for a head or a body
	reader      *bufio.Reader

	isTunnel  bool
	expiresAt time.Time
	// roundTripTime is an upper bound of the round-trip time to the receiver: the shortest connect or exchange so far.
	roundTripTime time.Duration
	exchangeTime  time.Duration // of the last exchange, up to the response's head or the error

	poolKey     string
	idleSince   time.Time
	listElement *list.Element // in pool.byAge
}

func (t *Target) connect(ctx context.Context, deadline time.Time) (*connection, error) {
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	c, err := t.dial(ctx)
	if err != nil {
		return nil, err
	}
	if t.url.isHTTPS() {
		config := t.client.newTLSConfig(t.url.request.Hostname())
		config.NextProtos = []string{"http/1.1"}
		started := time.Now()
		err := c.startTLS(ctx, config)
		isClosed := isEOF(err) || isReset(err)
		if isClosed {
			err = errHandshakeClosed
		}
		if c.isTunnel && (isClosed || isTimeout(err)) {
			err = &ambiguousError{err, t.client.proxyHealth, started}
		}
		if err != nil {
			return nil, err
		}
	}
	c.poolKey = t.poolKey
	c.roundTripTime = min(c.roundTripTime, maxRoundTripTime)
	c.expiresAt = time.Now().Add(maxConnectionAge - rand.N(maxConnectionAge/2)) //nolint:gosec // jitter is not a secret
	c.readLimiter.R = c.stream
	c.reader = bufio.NewReader(&c.readLimiter)
	return c, nil
}

// startTLS adds a TLS layer to the stream. It closes the connection if the handshake fails.
func (c *connection) startTLS(ctx context.Context, config *tls.Config) error {
	tlsConn := tls.Client(c.stream, config)
	c.stream = tlsConn
	err := tlsConn.HandshakeContext(ctx)
	if err != nil {
		c.close()
	}
	return err
}

func (c *connection) isReused() bool { return !c.idleSince.IsZero() }

// close omits the TLS close_notify alert, whose write can block.
func (c *connection) close() { c.socket.Close() }

var writerPool = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, writeBufferSize) }}

// writeRequest does not validate header, which Recado generates. A subscription's own headers are in head, which
// net/http has sanitized.
func (c *connection) writeRequest(head string, header http.Header, body []byte) error {
	w := writerPool.Get().(*bufio.Writer) //nolint:forcetypeassert // the pool holds nothing else
	defer writerPool.Put(w)
	defer w.Reset(nil)
	w.Reset(c.stream)
	text := append(w.AvailableBuffer(), head...)
	for name, values := range header {
		text = append(append(append(append(text, name...), ": "...), values[0]...), "\r\n"...)
	}
	text = strconv.AppendInt(append(text, "Content-Length: "...), int64(len(body)), 10)
	_, _ = w.Write(append(text, "\r\n\r\n"...)) // Flush reports any error
	_, _ = w.Write(body)
	return w.Flush()
}

// exchange sends a request and returns the head of its final response.
func (c *connection) exchange(head string, header http.Header, body []byte) (response responseHead, err error) {
	started := time.Now()
	c.readLimiter.N = maxHeaderBytes
	c.socket.writtenBytes = 0
	if len(head)+len(body) > writeBufferSize {
		response, err = c.exchangeLarge(head, header, body)
	} else {
		response, err = c.readAfterWrite(c.writeRequest(head, header, body))
	}
	c.exchangeTime = time.Since(started)
	if err == nil && response.status != http.StatusRequestTimeout { // a 408 may have been sent before the request
		c.roundTripTime = min(c.roundTripTime, c.exchangeTime)
	}
	return response, err
}

// readAfterWrite reads even if writeErr is set: a receiver may respond and close before it has read the body.
func (c *connection) readAfterWrite(writeErr error) (responseHead, error) {
	if writeErr != nil && isResourceError(writeErr) {
		return responseHead{}, writeErr
	}
	response, err := c.readHead()
	if getRemoteAlert(err) != nil { // it explains writeErr
		return response, err
	}
	if err != nil {
		return response, cmp.Or(writeErr, err)
	}
	response.keepAlive = response.keepAlive && writeErr == nil
	return response, nil
}

// exchangeLarge also reads while the write is blocked, as it is when a receiver responds without reading the body.
// An early 2xx does not interrupt the write, because that receiver may still read the body.
func (c *connection) exchangeLarge(head string, header http.Header, body []byte) (responseHead, error) {
	var response responseHead
	var readErr error
	readDone := make(chan struct{})
	earlyRead := time.AfterFunc(earlyResponseDelay, func() {
		defer close(readDone)
		response, readErr = c.readHead()
		if response.status/100 != 2 {
			response.keepAlive = false
			_ = c.stream.SetWriteDeadline(time.Now())
		}
	})
	writeErr := c.writeRequest(head, header, body)
	if earlyRead.Stop() {
		return c.readAfterWrite(writeErr)
	}
	<-readDone
	if readErr != nil && isResourceError(writeErr) {
		return response, writeErr
	}
	response.keepAlive = response.keepAlive && writeErr == nil
	return response, readErr
}
