package egress

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
)

// ErrLocalFailure marks a request that failed because of this node, its proxy or its resolver.
// It must not count as an attempt.
var ErrLocalFailure = errors.New("could not send")

// errNoIPv6 counts as an attempt: many nodes never have IPv6, and the receiver needs an IPv4 address.
var errNoIPv6 = errors.New("the sender has no IPv6 connectivity")

// findLocalFailure returns an ErrLocalFailure if the cause of err is local, nil if it is the receiver, and ctx's error
// if ctx ends first. It may wait for a probe.
func findLocalFailure(ctx context.Context, err error) error {
	if errors.Is(err, ErrLocalFailure) {
		return err
	}
	_, hasNoRoots := errors.AsType[x509.SystemRootsError](err)
	if hasNoRoots || isResourceError(err) {
		return fmt.Errorf("%w: %w", ErrLocalFailure, err)
	}
	if ambiguous, ok := errors.AsType[*ambiguousError](err); ok {
		return ambiguous.monitor.findOutage(ctx, ambiguous.since)
	}
	return nil
}

// isResourceError reports whether this node lacks descriptors, memory, buffers or a network.
func isResourceError(err error) bool {
	dnsErr, isLookup := errors.AsType[*net.DNSError](err)
	return slices.ContainsFunc(resourceErrnos, func(errno error) bool {
		// A DNSError keeps only the text of its cause.
		return errors.Is(err, errno) || isLookup && strings.HasSuffix(dnsErr.Err, errno.Error())
	})
}

func isRouteError(err error) bool {
	return slices.ContainsFunc(routeErrnos, func(errno error) bool { return errors.Is(err, errno) })
}

// classifyDialError disambiguates two errors of a direct connection: EADDRNOTAVAIL is no free port or no IPv6 source
// address, and ENETUNREACH is from the local routing table or from a router near the receiver.
func (c *Client) classifyDialError(ctx context.Context, address netip.AddrPort, err error) error {
	if !isRouteError(err) {
		return err
	}
	// Connecting a UDP socket looks up the route and the source address, and sends nothing.
	udp, routeErr := c.dialContext(ctx, "udp", address.String())
	if routeErr == nil {
		udp.Close()
	}
	switch {
	case isRouteError(routeErr) && address.Addr().Is6():
		return errNoIPv6
	case isRouteError(routeErr):
		return fmt.Errorf("%w: this node has no route: %w", ErrLocalFailure, err)
	case errors.Is(err, errnoAddressNotAvailable):
		return fmt.Errorf("%w: this node has no free port: %w", ErrLocalFailure, err)
	default:
		return err
	}
}
