package egress

import (
	"net/netip"
	"strings"
	"testing"
)

// These tests call pure functions: no address in this file is looked up or dialled.

func TestClassifyAddress(t *testing.T) {
	httpAllowed := NetworkPolicy{AllowHTTP: true}
	for class, addresses := range map[string]string{
		"unspecified":     "0.0.0.0 0.1.2.3 ::",
		"loopback":        "127.0.0.1 127.255.255.254 ::1",
		"private":         "10.0.0.1 172.16.0.1 172.31.255.255 192.168.1.1 fc00::1 fd12::1 fec0::1",
		"shared":          "100.64.0.1 100.127.255.255",
		"link-local":      "169.254.0.1 fe80::1 fe80::1%eth0",
		"cloud metadata":  "169.254.169.254 169.254.170.2 100.100.100.200 192.0.0.192 168.63.129.16 fd00:ec2::254",
		"documentation":   "192.0.2.1 198.51.100.1 203.0.113.1 2001:db8::1 3fff::1",
		"benchmarking":    "198.18.0.1 198.19.255.255",
		"multicast":       "224.0.0.1 ff02::1 ff0e::1",
		"reserved":        "240.0.0.1 255.255.255.255 100::1",
		"IPv4 in IPv6":    "::ffff:127.0.0.1 ::ffff:169.254.169.254 ::10.0.0.1",
		"IPv6 transition": "64:ff9b::10.0.0.1 64:ff9b:1::1 2002:a00:1:: 2001::1",
		"public, by zone": "2600::1%eth0",
	} {
		for text := range strings.FieldsSeq(addresses) {
			if actual := httpAllowed.ClassifyAddress(netip.MustParseAddr(text), true); actual != Blocked {
				t.Errorf("%s (%s): class %d, expected Blocked", text, class, actual)
			}
		}
	}
	if httpAllowed.ClassifyAddress(netip.Addr{}, true) != Blocked {
		t.Error("the zero address is not blocked")
	}
	const publicAddresses = "11.0.0.1 172.15.255.255 172.32.0.1 100.128.0.1 2600::1 ::ffff:11.0.0.1 64:ff9b::11.0.0.1"
	for text := range strings.FieldsSeq(publicAddresses) {
		addr := netip.MustParseAddr(text)
		actual := [...]AddressClass{
			NetworkPolicy{}.ClassifyAddress(addr, true),
			NetworkPolicy{}.ClassifyAddress(addr, false),
			httpAllowed.ClassifyAddress(addr, false),
		}
		if expected := [...]AddressClass{Permitted, HTTPSRequired, Permitted}; actual != expected {
			t.Errorf("%s by https, by http and by allowed http: classes %v, expected %v", text, actual, expected)
		}
	}
}

func TestAllowedNetworkPermitsOnlyItsAddresses(t *testing.T) {
	for _, text := range []string{"10.1.0.0/16", " 10.1.2.3/16\n", "10.1.2.3", "::ffff:10.1.2.3", "::ffff:10.1.0.0/112"} {
		network, err := ParseNetwork(text)
		if err != nil {
			t.Fatal(err)
		}
		policy := NetworkPolicy{Networks: []netip.Prefix{network}}
		for address, expected := range map[string]AddressClass{
			"10.1.2.3": Permitted, "::ffff:10.1.2.3": Permitted, "10.2.2.3": Blocked, "11.0.0.1": HTTPSRequired,
		} {
			if actual := policy.ClassifyAddress(netip.MustParseAddr(address), false); actual != expected {
				t.Errorf("with %q allowed, %s has class %d, expected %d", text, address, actual, expected)
			}
		}
	}
}

func TestBlockedHostErrorHidesPrivateAddresses(t *testing.T) {
	for _, test := range []struct{ host, addresses, expected string }{
		{"db.internal", "10.0.0.5", "Host db.internal resolves to a private/blocked address"},
		{"db.internal", "10.0.0.5 127.0.0.1", "Host db.internal resolves to a private/blocked address (127.0.0.1)"},
		{"10.0.0.5", "10.0.0.5", "Host 10.0.0.5 resolves to a private/blocked address (10.0.0.5)"},
		{"mixed.test", "10.0.0.5 11.0.0.1", "URL must use https"},
	} {
		var addrs []netip.Addr
		for text := range strings.FieldsSeq(test.addresses) {
			addrs = append(addrs, netip.MustParseAddr(text))
		}
		_, err := NetworkPolicy{}.filterAddresses(test.host, addrs, false)
		if err == nil || err.Error() != test.expected {
			t.Errorf("%s at %s: %v, expected %s", test.host, test.addresses, err, test.expected)
		}
	}
	public := netip.MustParseAddr("11.0.0.1")
	mixed := []netip.Addr{netip.MustParseAddr("10.0.0.5"), public}
	usable, err := NetworkPolicy{}.filterAddresses("mixed.test", mixed, true)
	if len(usable) != 1 || usable[0] != public {
		t.Errorf("usable = %v, %v; expected only the public address", usable, err)
	}
}
