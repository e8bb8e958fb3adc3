package egress

import (
	"errors"
	"net"
	"os"
	"time"
)

// socket is the TCP connection under all TLS layers, to the receiver or to the proxy.
type socket struct {
	net.Conn
	writtenBytes int
	// isReadSuspended makes Read time out without a system call, so that the layers above return only what they
	// have buffered. crypto/tls stays usable after a read timeout.
	isReadSuspended bool
}

func (s *socket) Read(buffer []byte) (int, error) {
	if s.isReadSuspended {
		return 0, os.ErrDeadlineExceeded
	}
	return s.Conn.Read(buffer)
}

func (s *socket) Write(data []byte) (int, error) {
	count, err := s.Conn.Write(data)
	s.writtenBytes += count
	return count, err
}

// pollWithDeadline is hasInput for platforms without a non-blocking read. It takes a millisecond, because a read
// whose deadline has already passed does not reach the socket.
func (s *socket) pollWithDeadline() (hasInput bool) {
	_ = s.SetReadDeadline(time.Now().Add(time.Millisecond)) // Read reports a closed socket
	_, err := s.Conn.Read(make([]byte, 1))
	return !errors.Is(err, os.ErrDeadlineExceeded)
}
