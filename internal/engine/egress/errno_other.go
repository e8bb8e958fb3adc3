//go:build !windows

package egress

import "syscall"

const errnoAddressNotAvailable = syscall.EADDRNOTAVAIL

var (
	// No free port is EAGAIN for UDP on Linux, and can be EADDRINUSE on the BSDs. ENOSPC is epoll's limit.
	resourceErrnos = []error{
		syscall.EMFILE, syscall.ENFILE, syscall.ENOBUFS, syscall.ENOMEM, syscall.ENOSPC, syscall.EAGAIN,
		syscall.EADDRINUSE, syscall.ENETDOWN,
	}
	routeErrnos = []error{errnoAddressNotAvailable, syscall.ENETUNREACH, syscall.EAFNOSUPPORT}
)
