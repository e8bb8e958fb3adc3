package egress

import "golang.org/x/sys/windows"

// On Windows, package syscall's E constants are synthetic values that no socket call returns.
const errnoAddressNotAvailable = windows.WSAEADDRNOTAVAIL

var (
	// No free port is WSAENOBUFS or WSAEADDRINUSE.
	resourceErrnos = []error{
		windows.WSAEMFILE, windows.WSAENOBUFS, windows.WSAEADDRINUSE, windows.WSAENETDOWN,
		windows.ERROR_NOT_ENOUGH_MEMORY, windows.ERROR_NO_SYSTEM_RESOURCES,
	}
	routeErrnos = []error{
		errnoAddressNotAvailable, windows.WSAENETUNREACH, windows.WSAEAFNOSUPPORT,
		windows.ERROR_NETWORK_UNREACHABLE,
	}
)
