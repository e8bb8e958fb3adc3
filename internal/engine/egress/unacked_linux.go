package egress

import (
	"syscall"

	"golang.org/x/sys/unix"
)

// countUnackedBytes returns how many written bytes the peer's TCP has not acknowledged.
func (s *socket) countUnackedBytes() (count int, isKnown bool) {
	conn, ok := s.Conn.(syscall.Conn)
	if !ok {
		return 0, false
	}
	raw, err := conn.SyscallConn()
	if err != nil {
		return 0, false
	}
	var ioctlErr error
	err = raw.Control(func(fd uintptr) { count, ioctlErr = unix.IoctlGetInt(int(fd), unix.SIOCOUTQ) })
	return count, err == nil && ioctlErr == nil
}
