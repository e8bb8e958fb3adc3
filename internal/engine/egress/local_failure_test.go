package egress

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/net/dns/dnsmessage"

	"github.com/recado-dev/recado/internal/apperror"
	"github.com/recado-dev/recado/internal/webhook"
)

const unusedURL = "http://hooks.test:9/s3cret" // no test connects to it

// assertLocalFailure sends a request, which must return an ErrLocalFailure whose text contains cause.
func assertLocalFailure(t *testing.T, target *Target, cause string) {
	t.Helper()
	response, err := target.Post(t.Context(), nil, []byte("{}"), shortTimeout)
	if !errors.Is(err, ErrLocalFailure) || !strings.Contains(err.Error(), cause) ||
		strings.Contains(err.Error(), "s3cret") {
		t.Errorf("Post returned %+v, %v; expected ErrLocalFailure with %q and no secret", response, err, cause)
	}
}

func TestBrokenProxyIsLocalFailure(t *testing.T) {
	for name, handle := range map[string]func(net.Conn){
		"closes":         func(net.Conn) {},
		"resets":         resetConnection,
		"hangs":          discardInput,
		"is not HTTP":    respondWith("SSH-2.0\r\n\r\n"),
		"has no backend": respondWith("HTTP/1.1 503 Service Unavailable\r\n\r\n"),
		"rate limits":    respondWith("HTTP/1.1 429 Too Many Requests\r\n\r\n"),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			client := newTestClient(t, Options{Proxy: parseProxyURL(t, startReceiver(t, "http", handle))})
			assertLocalFailure(t, newTarget(t, client, unusedURL), "egress proxy")
		})
	}
}

// startBlackHoleProxy runs a healthy proxy whose connections to receivers never complete.
func startBlackHoleProxy(t *testing.T, probeCount *atomic.Int64) Options {
	return Options{Proxy: parseProxyURL(t, startReceiver(t, "http", func(conn net.Conn) {
		if request := readRequest(conn); request != nil && request.Method == http.MethodConnect {
			discardInput(conn)
			return
		}
		probeCount.Add(1)
		time.Sleep(2 * shortTimeout) // lets concurrent requests share the probe
		writeText(conn, response500)
	}))}
}

func TestReceiverFailureBehindHealthyProxyIsAttempt(t *testing.T) {
	t.Parallel()
	client := newTestClient(t, Options{Proxy: startTunnelProxy(t, "http")})
	blockedErr := postAttempt(t, newTarget(t, client, "http://"+getClosedAddress(t)), testTimeout)
	assertEqual(t, "error", blockedErr.Error, "the egress proxy could not connect (status 503)")

	const requestCount = 30
	var probeCount atomic.Int64
	options := startBlackHoleProxy(t, &probeCount)
	options.Resolver = fixedResolver{"127.0.0.1", "127.0.0.2"}
	target := newTarget(t, newTestClient(t, options), unusedURL)
	results := make(chan string)
	for range requestCount {
		go func() {
			response, err := target.Post(t.Context(), nil, nil, shortTimeout)
			if err != nil {
				response.Error = err.Error()
			}
			results <- response.Error
		}()
	}
	for range requestCount {
		assertEqual(t, "error", <-results, webhook.ErrorTimeout)
	}
	assertEqual(t, "probes are shared", probeCount.Load() < requestCount/2, true)
}

// freezableConn stops forwarding input once isFrozen is set, as a stopped process does.
type freezableConn struct {
	net.Conn
	isFrozen *atomic.Bool
}

func (c freezableConn) Read(buffer []byte) (int, error) {
	count, err := c.Conn.Read(buffer)
	if c.isFrozen.Load() {
		discardInput(c.Conn)
		return 0, net.ErrClosed
	}
	return count, err
}

func TestProxyThatHangsWithPooledTunnelIsLocalFailure(t *testing.T) {
	t.Parallel()
	var isFrozen atomic.Bool
	proxy := startReceiver(t, "http", func(conn net.Conn) { serveTunnel(freezableConn{conn, &isFrozen}) })
	client := newTestClient(t, Options{Proxy: parseProxyURL(t, proxy)})
	target := newTarget(t, client, startReceiver(t, "http", respondWith(response200)))
	postAttempt(t, target, testTimeout)
	isFrozen.Store(true)
	assertLocalFailure(t, target, "egress proxy")
	isFrozen.Store(false)
	assertEqual(t, "status after the outage", postAttempt(t, target, testTimeout).StatusCode, 200)
}

func TestReceiverTimeoutOnPooledTunnelIsAttempt(t *testing.T) {
	t.Parallel()
	client := newTestClient(t, Options{Proxy: startTunnelProxy(t, "http")})
	target := newTarget(t, client, startReceiver(t, "http", func(conn net.Conn) {
		readRequest(conn)
		writeText(conn, response200)
		discardInput(conn)
	}))
	postAttempt(t, target, testTimeout)
	assertEqual(t, "error", postAttempt(t, target, shortTimeout).Error, webhook.ErrorTimeout)
}

// fixedResolver returns the same addresses for every name.
type fixedResolver []string

func (r fixedResolver) LookupNetIP(context.Context, string, string) (addrs []netip.Addr, err error) {
	for _, text := range r {
		addrs = append(addrs, netip.MustParseAddr(text))
	}
	return addrs, nil
}

// dropQuery in place of a response code makes the DNS server ignore a query.
const dropQuery dnsmessage.RCode = 15

// startDNSServer returns Go's resolver on a loopback server that responds with one code for hooks.test
// and another for every other name.
func startDNSServer(t *testing.T, receiverCode, otherCode dnsmessage.RCode) Resolver {
	server, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { server.Close() })
	go func() {
		buffer := make([]byte, 1500)
		for {
			count, client, err := server.ReadFrom(buffer)
			var message dnsmessage.Message
			if err != nil || message.Unpack(buffer[:count]) != nil {
				return
			}
			message.Response, message.RecursionAvailable, message.RCode = true, true, otherCode
			if message.Questions[0].Name.String() == "hooks.test." {
				message.RCode = receiverCode
			}
			if packet, err := message.Pack(); err == nil && message.RCode != dropQuery {
				_, _ = server.WriteTo(packet, client)
			}
		}
	}()
	return &net.Resolver{PreferGo: true, Dial: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "udp", server.LocalAddr().String())
	}}
}

func TestResolverOutageIsLocalFailure(t *testing.T) {
	for name, code := range map[string]dnsmessage.RCode{
		"timeout": dropQuery, "SERVFAIL": dnsmessage.RCodeServerFailure, "REFUSED": dnsmessage.RCodeRefused,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			client := newTestClient(t, Options{Resolver: startDNSServer(t, code, code)})
			assertLocalFailure(t, newTarget(t, client, unusedURL), "DNS resolver")
		})
	}
}

func TestReceiverDNSFailureIsAttempt(t *testing.T) {
	for name, c := range map[string]struct {
		code     dnsmessage.RCode
		timeout  time.Duration
		expected string
	}{
		"NXDOMAIN": {dnsmessage.RCodeNameError, testTimeout, "lookup hooks.test: no such host"},
		"SERVFAIL": {dnsmessage.RCodeServerFailure, testTimeout, "lookup hooks.test: the name could not be resolved"},
		"timeout":  {dropQuery, shortTimeout, webhook.ErrorTimeout},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			client := newTestClient(t, Options{Resolver: startDNSServer(t, c.code, dnsmessage.RCodeNameError)})
			assertEqual(t, "error", postAttempt(t, newTarget(t, client, unusedURL), c.timeout).Error, c.expected)
		})
	}
}

func TestValidateDestinationDuringResolverOutageIsUnavailable(t *testing.T) {
	target, err := ParseURL(unusedURL)
	assertEqual(t, "ParseURL error", err, nil)
	for otherCode, expected := range map[dnsmessage.RCode]apperror.Code{
		dnsmessage.RCodeServerFailure: apperror.CodeUnavailable,
		dnsmessage.RCodeNameError:     apperror.CodeValidation,
	} {
		client := newTestClient(t, Options{Resolver: startDNSServer(t, dnsmessage.RCodeServerFailure, otherCode)})
		assertEqual(t, "code", apperror.CodeOf(client.ValidateDestination(t.Context(), target, NetworkPolicy{})), expected)
	}
}
