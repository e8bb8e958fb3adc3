package egress

import (
	"bufio"
	"crypto/tls"
	"crypto/x509"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"sync"
	"testing"
	"time"

	"github.com/recado-dev/recado/internal/webhook"
)

const (
	// testTimeout is for requests that must not time out.
	testTimeout = time.Minute
	// shortTimeout is for requests that must.
	shortTimeout = 200 * time.Millisecond

	response200 = "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n"
	response408 = "HTTP/1.1 408 Request Timeout\r\nContent-Length: 0\r\n\r\n"
	response500 = "HTTP/1.1 500 Internal Server Error\r\nContent-Length: 0\r\n\r\n"
)

// getTestCertificate returns httptest's certificate, which is valid for 127.0.0.1, and a pool that trusts it.
var getTestCertificate = sync.OnceValues(func() ([]tls.Certificate, *x509.CertPool) {
	server := httptest.NewTLSServer(nil)
	defer server.Close()
	roots := x509.NewCertPool()
	roots.AddCert(server.Certificate())
	return server.TLS.Certificates, roots
})

func newServerTLSConfig() *tls.Config {
	certificates, _ := getTestCertificate()
	return &tls.Config{Certificates: certificates}
}

// startServer calls handle for each loopback connection, closes the connection after it, and returns the address.
func startServer(t testing.TB, handle func(net.Conn)) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				_ = conn.SetDeadline(time.Now().Add(2 * testTimeout))
				handle(conn)
			}()
		}
	}()
	return listener.Addr().String()
}

// startReceiver is startServer for a scheme, http or https. It returns the URL.
func startReceiver(t testing.TB, scheme string, handle func(net.Conn)) string {
	t.Helper()
	return scheme + "://" + startServer(t, func(conn net.Conn) {
		if scheme == "https" {
			conn = tls.Server(conn, newServerTLSConfig())
		}
		handle(conn)
	})
}

// getClosedAddress returns a loopback address that refuses connections.
func getClosedAddress(t *testing.T) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().String()
}

// readRequest reads a request and its body. It returns nil if the connection ends first.
func readRequest(conn net.Conn) *http.Request {
	request, err := http.ReadRequest(bufio.NewReader(conn))
	if err != nil {
		return nil
	}
	if _, err := io.Copy(io.Discard, request.Body); err != nil {
		return nil
	}
	return request
}

func writeText(conn net.Conn, text string) { _, _ = io.WriteString(conn, text) }

// discardInput never responds, and returns when the peer closes.
func discardInput(conn net.Conn) { _, _ = io.Copy(io.Discard, conn) }

// respondWith returns a handler that writes response after each request.
func respondWith(response string) func(net.Conn) {
	return func(conn net.Conn) {
		for readRequest(conn) != nil {
			writeText(conn, response)
		}
	}
}

// newTestClient returns a client that may connect to loopback, and trusts the test certificate.
func newTestClient(t testing.TB, options Options) *Client {
	_, options.Roots = getTestCertificate()
	options.Networks = []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8"), netip.MustParsePrefix("::1/128")}
	if options.Resolver == nil {
		options.Resolver = loopbackResolver{}
	}
	client := New(options)
	t.Cleanup(client.Close)
	return client
}

func newTarget(t testing.TB, client *Client, url string, headers ...string) *Target {
	t.Helper()
	credentials := webhook.Credentials{}
	if len(headers) > 0 {
		credentials.Headers = map[string]string{headers[0]: headers[1]}
	}
	target, err := client.NewTarget(url, credentials, NetworkPolicy{})
	if err != nil {
		t.Fatal(err)
	}
	return target
}

// postAttempt sends a small request, which must count as an attempt.
func postAttempt(t testing.TB, target *Target, timeout time.Duration) Response {
	t.Helper()
	response, err := target.Post(t.Context(), nil, []byte("{}"), timeout)
	if err != nil {
		t.Fatalf("Post returned %v, expected an attempt", err)
	}
	return response
}

func assertEqual[T comparable](t testing.TB, name string, actual, expected T) {
	t.Helper()
	if actual != expected {
		t.Errorf("%s = %#v, expected %#v", name, actual, expected)
	}
}
