package egress

import (
	"context"
	"crypto/rand"
	"errors"
	"net"
	"net/netip"
	"time"

	"github.com/recado-dev/recado/internal/apperror"
)

const resolveTimeout = 5 * time.Second

// Resolver looks up a host's addresses. *net.Resolver is one.
type Resolver interface {
	LookupNetIP(ctx context.Context, network, host string) ([]netip.Addr, error)
}

// ValidateDestination returns a validation error on the field url if target resolves to no permitted address.
func (c *Client) ValidateDestination(ctx context.Context, target *URL, workspacePolicy NetworkPolicy) error {
	_, err := c.resolveHost(ctx, target, c.mergePolicy(workspacePolicy))
	if err == nil {
		return nil
	}
	if findLocalFailure(ctx, err) != nil {
		return apperror.NewError(apperror.CodeUnavailable, "The server's DNS resolver is unavailable; retry later")
	}
	blockedErr, ok := errors.AsType[*blockedHostError](err)
	switch {
	case !ok:
		return newURLError("unresolvable_host", "Host "+target.request.Hostname()+" does not resolve", "")
	case blockedErr.class == HTTPSRequired:
		return newURLError("https_required", blockedErr.Error(), "")
	case blockedErr.disclosedAddr.IsLoopback():
		return newURLError("loopback_address", blockedErr.Error(),
			". To receive events on your own machine, run: recado listen --forward URL")
	default:
		return newURLError("blocked_address", blockedErr.Error(), "")
	}
}

// newURLError returns a validation error on the field url. hint is appended only to the message.
func newURLError(code, message, hint string) error {
	appErr := apperror.InvalidField("url", code, "%s%s", message, hint)
	appErr.Message = message
	return appErr
}

// resolveHost returns the addresses of target's host that policy permits.
func (c *Client) resolveHost(ctx context.Context, target *URL, policy NetworkPolicy) ([]netip.Addr, error) {
	host := target.request.Hostname()
	if literal, err := netip.ParseAddr(host); err == nil {
		return policy.filterAddresses(host, []netip.Addr{literal}, target.isHTTPS())
	}
	ctx, cancel := context.WithTimeout(ctx, resolveTimeout)
	defer cancel()
	defer c.resolverHealth.watchOperation().Stop()
	started := time.Now()
	addrs, err := c.options.Resolver.LookupNetIP(ctx, "ip", host)
	if err != nil && !isNameNotFound(err) {
		return nil, &ambiguousError{err, c.resolverHealth, started}
	}
	c.resolverHealth.recordSuccess()
	if err != nil {
		return nil, err
	}
	return policy.filterAddresses(host, addrs, target.isHTTPS())
}

// probeResolver looks up a name under .test, which a recursive resolver denies by itself (RFC 6761, section 6.2).
// The name is random to miss every cache. systemd-resolved would deny .invalid even with its upstream server down.
func (c *Client) probeResolver(ctx context.Context) error {
	_, err := c.options.Resolver.LookupNetIP(ctx, "ip4", "recado-probe-"+rand.Text()+".test.")
	if isNameNotFound(err) {
		return nil
	}
	return err
}

func isNameNotFound(err error) bool {
	if dnsErr, ok := errors.AsType[*net.DNSError](err); ok {
		return dnsErr.IsNotFound
	}
	_, hasNoAddressOfFamily := errors.AsType[*net.AddrError](err)
	return hasNoAddressOfFamily
}
