package egress

import (
	"cmp"
	"context"
	"errors"
	"net/netip"
	"slices"
	"strconv"
	"time"
)

const (
	connectTimeout = 15 * time.Second
	// The next address is tried after fallbackTimeout, or after half of the remaining time if that is less.
	fallbackTimeout = 2 * time.Second
)

// dialErrors holds the error of each address, when several were tried.
type dialErrors []addressError

type addressError struct {
	addr netip.Addr
	err  error
}

func (e dialErrors) Error() string { return errors.Join(e.Unwrap()...).Error() }

func (e dialErrors) Unwrap() []error {
	errs := make([]error, len(e))
	for i, failure := range e {
		errs[i] = failure.err
	}
	return errs
}

// dial connects to exactly the addresses that it checked, which defeats DNS rebinding.
func (t *Target) dial(ctx context.Context) (*connection, error) {
	port, _ := strconv.ParseUint(cmp.Or(t.url.request.Port(), t.url.defaultPort()), 10, 16) // ParseURL validated it
	addrs, err := t.client.resolveHost(ctx, t.url, t.policy)
	if err != nil {
		return nil, err
	}
	// IPv4 first, because a broken IPv6 route is more common.
	slices.SortStableFunc(addrs, func(a, b netip.Addr) int { return a.BitLen() - b.BitLen() })
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	deadline, _ := ctx.Deadline()
	var failures dialErrors
	for i, addr := range addrs {
		timeout := time.Until(deadline)
		if i < len(addrs)-1 {
			timeout = min(fallbackTimeout, timeout/2)
		}
		conn, err := t.client.dialAddress(ctx, netip.AddrPortFrom(addr, uint16(port)), timeout)
		if err == nil || len(addrs) == 1 {
			return conn, err
		}
		failures = append(failures, addressError{addr, err})
		if ctx.Err() != nil {
			break
		}
	}
	// With any local failure the request does not count as an attempt: that address might have accepted it.
	for _, failure := range failures {
		if errors.Is(failure.err, ErrLocalFailure) {
			return nil, failure.err
		}
	}
	return nil, failures
}

func (c *Client) dialAddress(ctx context.Context, address netip.AddrPort, timeout time.Duration) (*connection, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	if c.options.Proxy != nil {
		return c.openTunnel(ctx, address.String())
	}
	conn, err := c.dialTCP(ctx, address.String())
	if err != nil {
		return nil, c.classifyDialError(ctx, address, err)
	}
	return conn, nil
}

func (c *Client) dialTCP(ctx context.Context, address string) (*connection, error) {
	started := time.Now()
	conn, err := c.dialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	tcp := &socket{Conn: conn}
	return &connection{socket: tcp, stream: tcp, roundTripTime: time.Since(started)}, nil
}
