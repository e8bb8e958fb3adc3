package egress

import (
	"errors"
	"net/http"
	"os"
	"time"
)

const (
	// maxRoundTripTime caps the estimate, which a lost packet or a busy proxy can inflate.
	maxRoundTripTime = 250 * time.Millisecond
	// resetMargin allows for jitter. A reset is caused by the request, so it takes a whole round trip to arrive.
	resetMargin = 10 * time.Millisecond
)

// errStaleConnection means that the request was not read, and may be sent on a new connection as the same attempt.
var errStaleConnection = errors.New("the receiver had closed the idle connection")

// isIdleAndOpen reports whether a pooled connection has received neither data nor a close, in any layer.
// Unsolicited data must not be taken for the response to the next request, which may be another workspace's.
func (c *connection) isIdleAndOpen() bool {
	c.readLimiter.N = maxHeaderBytes
	c.socket.writtenBytes = 0
	c.socket.isReadSuspended = true
	_, err := c.reader.Peek(1)
	c.socket.isReadSuspended = false
	// A write means that a buffered TLS message began a renegotiation, which the suspended read has broken.
	return errors.Is(err, os.ErrDeadlineExceeded) && c.socket.writtenBytes == 0 && !c.socket.hasInput()
}

// wasStale reports whether the last exchange, which returned status and err, lost the keep-alive race: the receiver
// ended the idle connection, with a close or a 408, before it read the request.
func (c *connection) wasStale(status int, err error) bool {
	hasNoResponse := err != nil && c.readLimiter.N == maxHeaderBytes && (isEOF(err) || isReset(err))
	if !hasNoResponse && status != http.StatusRequestTimeout {
		return false
	}
	unackedBytes, isAckKnown := c.socket.countUnackedBytes()
	return closeEvidence{
		elapsed:         c.exchangeTime,
		roundTripTime:   c.roundTripTime,
		isReset:         isReset(err),
		isUnwritten:     c.socket.writtenBytes == 0,
		isUnacked:       isAckKnown && unackedBytes >= c.socket.writtenBytes,
		hasReceiverAcks: isAckKnown && !c.isTunnel,
	}.isRequestUnread()
}

// closeEvidence is what is known of a request whose connection ended without a response.
type closeEvidence struct {
	elapsed         time.Duration // from the first write to the close
	roundTripTime   time.Duration
	isReset         bool
	isUnwritten     bool // the socket accepted no byte of the request
	isUnacked       bool // the peer acknowledged no byte of it
	hasReceiverAcks bool // acknowledgements are visible, and are the receiver's rather than a proxy's
}

// isRequestUnread returns false when uncertain. A false negative costs one attempt, whereas a false positive sends a
// request that the log does not show.
func (e closeEvidence) isRequestUnread() bool {
	switch {
	case e.isUnwritten:
		return true
	case e.isReset:
		// Closing a socket with unread data resets it. A reset acknowledges nothing, so only timing is evidence.
		return e.elapsed < e.roundTripTime+resetMargin
	case e.isUnacked:
		// A FIN or a 408 acknowledges all that had arrived when it was sent.
		return true
	default:
		// A close that arrives within one round trip was sent before the request arrived.
		return !e.hasReceiverAcks && e.elapsed < e.roundTripTime
	}
}
