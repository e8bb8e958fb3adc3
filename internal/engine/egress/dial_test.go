//go:build unix

package egress

import (
	"context"
	"net"
	"net/netip"
	"os"
	"syscall"
	"testing"

	"github.com/recado-dev/recado/internal/webhook"
)

// newFailingTarget returns a target that resolves to the keys of errnos, each of which fails to connect with its value.
// routeErrno is the result of a route lookup. No socket is opened.
func newFailingTarget(t *testing.T, errnos map[string]syscall.Errno, routeErrno syscall.Errno) *Target {
	var resolver fixedResolver
	for addr := range errnos {
		resolver = append(resolver, addr)
	}
	client := newTestClient(t, Options{Resolver: resolver})
	client.dialContext = func(_ context.Context, network, address string) (net.Conn, error) {
		errno := errnos[netip.MustParseAddrPort(address).Addr().String()]
		if network == "udp" {
			errno = routeErrno
		}
		if errno == 0 {
			conn, _ := net.Pipe()
			return conn, nil
		}
		return nil, &net.OpError{Op: "dial", Net: network, Err: os.NewSyscallError("connect", errno)}
	}
	return newTarget(t, client, unusedURL)
}

func TestResourceExhaustionIsLocalFailure(t *testing.T) {
	type errnos = map[string]syscall.Errno
	for _, errno := range []syscall.Errno{syscall.EMFILE, syscall.ENFILE, syscall.ENOBUFS, syscall.EADDRNOTAVAIL} {
		assertLocalFailure(t, newFailingTarget(t, errnos{"127.0.0.1": errno}, 0), errno.Error())
		assertLocalFailure(t, newFailingTarget(t, errnos{"127.0.0.1": errno, "::1": syscall.ECONNREFUSED}, 0), errno.Error())
	}
	assertLocalFailure(t, newFailingTarget(t, errnos{"127.0.0.1": syscall.ENETUNREACH}, syscall.ENETUNREACH), "no route")

	resolver := &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		return nil, os.NewSyscallError("socket", syscall.EMFILE)
	}}
	client := newTestClient(t, Options{Resolver: resolver})
	client.resolverHealth.probe = func(context.Context) error { return nil } // descriptors are free again by then
	assertLocalFailure(t, newTarget(t, client, unusedURL), syscall.EMFILE.Error())
}

func TestUnreachableReceiverIsAttempt(t *testing.T) {
	type errnos = map[string]syscall.Errno
	const noSource = syscall.EADDRNOTAVAIL // of a node with IPv6 disabled
	for expected, target := range map[string]*Target{
		"connect: network is unreachable": newFailingTarget(t, errnos{"127.0.0.1": syscall.ENETUNREACH}, 0),
		errNoIPv6.Error():                 newFailingTarget(t, errnos{"::1": noSource}, noSource),
		webhook.ErrorTimeout: newFailingTarget(t,
			errnos{"127.0.0.1": syscall.ETIMEDOUT, "::1": noSource}, noSource),
		"timeout (127.0.0.1: timeout; ::1: connect: connection refused)": newFailingTarget(t,
			errnos{"127.0.0.1": syscall.ETIMEDOUT, "::1": syscall.ECONNREFUSED}, 0),
	} {
		assertEqual(t, "error", postAttempt(t, target, testTimeout).Error, expected)
	}
}

func TestDialErrorHidesPrivateAddress(t *testing.T) {
	description := describeError(dialErrors{
		{netip.MustParseAddr("10.1.2.3"), syscall.ECONNREFUSED},
		{netip.MustParseAddr("93.184.215.14"), syscall.ECONNREFUSED},
	})
	assertEqual(t, "description", description, "address 1: connection refused; 93.184.215.14: connection refused")
}
