package egress

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/netip"
	"net/url"
	"slices"
)

// Options is the operator's configuration of outbound requests.
type Options struct {
	Networks []netip.Prefix // allowed to every workspace
	Roots    *x509.CertPool // nil: the system's
	Proxy    *url.URL
	Resolver Resolver // nil: the system's
}

// Client sends requests to receivers and pools their connections.
type Client struct {
	options Options
	pool    pool

	dialContext    func(ctx context.Context, network, address string) (net.Conn, error)
	proxyHealth    *healthMonitor
	resolverHealth *healthMonitor
}

// New returns a client with an empty connection pool.
func New(options Options) *Client {
	if options.Resolver == nil {
		options.Resolver = net.DefaultResolver
	}
	c := &Client{options: options, pool: pool{byKey: map[string][]*connection{}}}
	c.dialContext = new(net.Dialer).DialContext
	c.proxyHealth = &healthMonitor{name: "egress proxy", probe: c.probeProxy}
	c.resolverHealth = &healthMonitor{name: "DNS resolver", probe: c.probeResolver}
	return c
}

// Close closes the idle connections.
func (c *Client) Close() { c.pool.closeIdle(0) }

// mergePolicy adds the networks that are allowed for all workspaces to one workspace's policy.
func (c *Client) mergePolicy(policy NetworkPolicy) NetworkPolicy {
	return NetworkPolicy{Networks: slices.Concat(c.options.Networks, policy.Networks), AllowHTTP: policy.AllowHTTP}
}

func (c *Client) newTLSConfig(serverName string) *tls.Config {
	// IIS renegotiates TLS 1.2 to ask for an optional client certificate. crypto/tls rejects a changed server certificate.
	return &tls.Config{
		ServerName: serverName, RootCAs: c.options.Roots,
		MinVersion: tls.VersionTLS12, Renegotiation: tls.RenegotiateFreelyAsClient,
	}
}
