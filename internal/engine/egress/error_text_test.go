package egress

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"testing"
)

func assertContains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q does not contain %q", text, part)
		}
	}
}

func TestTLSErrorsNameTheFix(t *testing.T) {
	serveTLS := func(configure func(*tls.Config)) func(net.Conn) {
		config := newServerTLSConfig()
		configure(config)
		return func(conn net.Conn) {
			readRequest(tls.Server(conn, config))
			discardInput(conn)
		}
	}
	for expected, handle := range map[string]func(net.Conn){
		"ECDHE": serveTLS(func(config *tls.Config) {
			config.MaxVersion, config.CipherSuites = tls.VersionTLS12, []uint16{tls.TLS_RSA_WITH_AES_128_CBC_SHA}
		}),
		"enable TLS 1.2 or 1.3": serveTLS(func(config *tls.Config) {
			config.MinVersion, config.MaxVersion = tls.VersionTLS10, tls.VersionTLS11
		}),
		"client certificate": serveTLS(func(config *tls.Config) { config.ClientAuth = tls.RequireAnyClientCert }),
		"enable HTTP/1.1":    serveTLS(func(config *tls.Config) { config.NextProtos = []string{"h3"} }),
		"no certificate":     serveTLS(func(config *tls.Config) { config.Certificates = nil }),
		"during the handshake": func(conn net.Conn) {
			_, _ = conn.Read(make([]byte, 1))
			resetConnection(conn)
		},
		"does not use TLS": func(conn net.Conn) {
			writeText(conn, response500)
			discardInput(conn)
		},
	} {
		target := newTarget(t, newTestClient(t, Options{}), "https://"+startServer(t, handle))
		assertContains(t, postAttempt(t, target, testTimeout).Error, expected)
	}
}

func TestDialErrorListsEveryAddress(t *testing.T) {
	_, port, _ := net.SplitHostPort(getClosedAddress(t))
	client := newTestClient(t, Options{Resolver: fixedResolver{"127.0.0.1", "127.0.0.2"}})
	response := postAttempt(t, newTarget(t, client, "http://hooks.test:"+port), testTimeout)
	assertContains(t, response.Error, "127.0.0.1: ", "127.0.0.2: ", "refused")
}

func TestDescribeErrorOmitsAddressesAndEchoedData(t *testing.T) {
	local := &net.TCPAddr{IP: net.IPv4(10, 0, 0, 5), Port: 4000}
	for expected, err := range map[string]error{
		"connect: connection refused": &net.OpError{
			Op: "dial", Source: local, Addr: local, Err: os.NewSyscallError("connect", errors.New("connection refused")),
		},
		"lookup a.test: the name could not be resolved": &net.OpError{
			Op: "dial", Err: &net.DNSError{Name: "a.test", Server: local.String(), IsTimeout: true},
		},
		"timeout":                 &net.OpError{Op: "read", Source: local, Err: os.ErrDeadlineExceeded},
		"bad Content-Length":      fmt.Errorf("bad Content-Length %q", "echoed data"),
		"malformed HTTP response": errors.New("malformed MIME header line: echoed data"),
	} {
		if actual := describeError(err); actual != expected {
			t.Errorf("%v is described as %q, expected %q", err, actual, expected)
		}
	}
}
