//go:build unix

package egress

import (
	"errors"
	"syscall"
)

// hasInput reports whether data, a close or an error is pending. It may consume a byte.
func (s *socket) hasInput() bool {
	conn, ok := s.Conn.(syscall.Conn)
	if !ok {
		return s.pollWithDeadline()
	}
	raw, err := conn.SyscallConn()
	if err != nil {
		return true
	}
	var readErr error
	err = raw.Control(func(fd uintptr) {
		var buffer [1]byte
		_, readErr = syscall.Read(int(fd), buffer[:])
	})
	return err != nil || !errors.Is(readErr, syscall.EAGAIN)
}
