package egress

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"code.dny.dev/ssrf"
)

// AddressClass is the SSRF guard's classification of an IP address.
type AddressClass int

// The address classes, from most to least restricted.
const (
	Blocked       AddressClass = iota // neither public nor allowed
	HTTPSRequired                     // public, but the request would use http
	Permitted
)

// NetworkPolicy lists the operator's exceptions to the default, which is https to public addresses only.
type NetworkPolicy struct {
	Networks  []netip.Prefix // allowed over both http and https
	AllowHTTP bool           // to public addresses
}

var publicAddressGuard = ssrf.New(ssrf.WithDeniedV4Prefixes(
	netip.MustParsePrefix("168.63.129.16/32"), // Azure's host agent, which has a public address
))

// ClassifyAddress decides whether a connection to addr is allowed. It does no I/O.
func (p NetworkPolicy) ClassifyAddress(addr netip.Addr, isHTTPS bool) AddressClass {
	addr = addr.Unmap()
	if slices.ContainsFunc(p.Networks, func(network netip.Prefix) bool { return network.Contains(addr) }) {
		return Permitted
	}
	if ssrf.IPv6NAT64Prefix.Contains(addr) { // a gateway forwards it to the IPv4 address in its last four bytes
		addr = netip.AddrFrom4([4]byte(addr.AsSlice()[12:]))
	}
	switch {
	case !addr.IsValid() || publicAddressGuard.SafeAddr(addr) != nil:
		return Blocked
	case !isHTTPS && !p.AllowHTTP:
		return HTTPSRequired
	default:
		return Permitted
	}
}

// ParseNetwork parses a CIDR prefix or a single address.
func ParseNetwork(text string) (netip.Prefix, error) {
	text = strings.TrimSpace(text)
	if addr, err := netip.ParseAddr(text); err == nil {
		addr = addr.Unmap()
		return netip.PrefixFrom(addr, addr.BitLen()), nil
	}
	network, err := netip.ParsePrefix(text)
	if err != nil {
		return network, fmt.Errorf("expected a network such as 10.0.0.0/8, not %.60q", text)
	}
	// Addresses are unmapped before matching, so an IPv4-mapped network would match none.
	network = network.Masked()
	if network.Addr().Is4In6() {
		network = netip.PrefixFrom(network.Addr().Unmap(), network.Bits()-96)
	}
	return network, nil
}

// blockedHostError means that none of a host's addresses is permitted.
type blockedHostError struct {
	host  string
	class AddressClass // the least restricted class among the addresses
	// disclosedAddr is set only for a literal or loopback address: what a private name resolves to is confidential.
	disclosedAddr netip.Addr
}

func (e *blockedHostError) Error() string {
	switch {
	case e.class == HTTPSRequired:
		return "URL must use https"
	case e.disclosedAddr.IsValid():
		return fmt.Sprintf("Host %s resolves to a private/blocked address (%s)", e.host, e.disclosedAddr)
	default:
		return fmt.Sprintf("Host %s resolves to a private/blocked address", e.host)
	}
}

// filterAddresses returns the permitted addresses of host, or a *blockedHostError if there are none.
func (p NetworkPolicy) filterAddresses(host string, addrs []netip.Addr, isHTTPS bool) ([]netip.Addr, error) {
	var usable []netip.Addr
	blockedErr := &blockedHostError{host: host}
	_, literalErr := netip.ParseAddr(host)
	for _, addr := range addrs {
		addr = addr.Unmap()
		class := p.ClassifyAddress(addr, isHTTPS)
		blockedErr.class = max(blockedErr.class, class)
		if class == Permitted {
			usable = append(usable, addr)
		} else if !blockedErr.disclosedAddr.IsValid() && (literalErr == nil || addr.IsLoopback()) {
			blockedErr.disclosedAddr = addr
		}
	}
	if len(usable) == 0 {
		return nil, blockedErr
	}
	return usable, nil
}
