package egress

import (
	"bufio"
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"net/url"
	"sync/atomic"
	"testing"
	"time"
)

// startTunnelProxy runs a healthy proxy with a scheme, http or https. It responds 503 if it cannot connect, as Squid
// does.
func startTunnelProxy(t *testing.T, scheme string) *url.URL {
	return parseProxyURL(t, startReceiver(t, scheme, serveTunnel))
}

func parseProxyURL(t *testing.T, text string) *url.URL {
	t.Helper()
	proxy, err := url.Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	proxy.User = url.UserPassword("user", "s3cret")
	return proxy
}

func serveTunnel(conn net.Conn) {
	request := readRequest(conn)
	if request == nil || request.Method != http.MethodConnect {
		writeText(conn, "HTTP/1.1 400 Bad Request\r\n\r\n")
		return
	}
	upstream, err := new(net.Dialer).DialContext(context.Background(), "tcp", request.Host)
	if err != nil {
		writeText(conn, "HTTP/1.1 503 Service Unavailable\r\n\r\n")
		return
	}
	writeText(conn, "HTTP/1.1 200 OK\r\n\r\n")
	go func() {
		defer upstream.Close()
		_, _ = io.Copy(upstream, conn)
	}()
	_, _ = io.Copy(conn, upstream)
}

// forEachTransport runs test for both schemes of a receiver: direct, through a proxy and through a TLS proxy.
func forEachTransport(t *testing.T, test func(t *testing.T, client *Client, scheme string)) {
	for _, scheme := range []string{"http", "https"} {
		for _, proxyScheme := range []string{"no", "http", "https"} {
			t.Run(scheme+" with "+proxyScheme+" proxy", func(t *testing.T) {
				t.Parallel()
				var options Options
				if proxyScheme != "no" {
					options.Proxy = startTunnelProxy(t, proxyScheme)
				}
				test(t, newTestClient(t, options), scheme)
			})
		}
	}
}

func TestReusedConnectionDoesNotResendProcessedRequest(t *testing.T) {
	const processingTime = 300 * time.Millisecond
	for name, fail := range map[string]func(net.Conn){
		"408":   func(conn net.Conn) { writeText(conn, response408) },
		"close": func(net.Conn) {},
		"reset": resetConnection,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			forEachTransport(t, func(t *testing.T, client *Client, scheme string) {
				var requestCount atomic.Int64
				target := newTarget(t, client, startReceiver(t, scheme, func(conn net.Conn) {
					for readRequest(conn) != nil {
						if requestCount.Add(1) == 2 {
							time.Sleep(processingTime)
							fail(conn)
							return
						}
						writeText(conn, response200)
					}
				}))
				postAttempt(t, target, testTimeout)
				assertEqual(t, "the attempt failed", postAttempt(t, target, testTimeout).Error != "", true)
				assertEqual(t, "request count", requestCount.Load(), 2)
			})
		})
	}
}

func resetConnection(conn net.Conn) {
	if tlsConn, ok := conn.(*tls.Conn); ok {
		conn = tlsConn.NetConn()
	}
	if socket, ok := conn.(*net.TCPConn); ok {
		_ = socket.SetLinger(0)
	}
	conn.Close()
}

// corkedConn holds writes back until the next read, so that several TLS records arrive together.
type corkedConn struct {
	net.Conn
	pending []byte
}

func (c *corkedConn) Write(data []byte) (int, error) {
	c.pending = append(c.pending, data...)
	return len(data), nil
}

func (c *corkedConn) Read(buffer []byte) (int, error) {
	_, _ = c.Conn.Write(c.pending)
	c.pending = nil
	return c.Conn.Read(buffer)
}

func TestSecondResponseInTLSBufferDropsConnection(t *testing.T) {
	url := "https://" + startServer(t, func(socket net.Conn) {
		conn := tls.Server(&corkedConn{Conn: socket}, newServerTLSConfig())
		for readRequest(conn) != nil {
			writeText(conn, response500)
			writeText(conn, response200)
		}
	})
	for name, proxy := range map[string]Options{"direct": {}, "TLS proxy": {Proxy: startTunnelProxy(t, "https")}} {
		target := newTarget(t, newTestClient(t, proxy), url)
		for range 3 {
			assertEqual(t, name+" status", postAttempt(t, target, testTimeout).StatusCode, 500)
		}
	}
}

// largeBody exceeds the socket buffers of loopback, so that writing it blocks until the receiver reads.
var largeBody = make([]byte, 32<<20)

func TestEarlyErrorResponseInterruptsBlockedWrite(t *testing.T) {
	forEachTransport(t, func(t *testing.T, client *Client, scheme string) {
		target := newTarget(t, client, startReceiver(t, scheme, func(conn net.Conn) {
			_, _ = http.ReadRequest(bufio.NewReader(conn))
			writeText(conn, "HTTP/1.1 413 Too Large\r\nContent-Length: 3\r\n\r\nbig")
			<-t.Context().Done()
		}))
		// The context ends before the timeout, so that a Post which waits for the timeout fails.
		ctx, cancel := context.WithTimeout(t.Context(), testTimeout/2)
		defer cancel()
		response, err := target.Post(ctx, nil, largeBody, testTimeout)
		assertEqual(t, "error", err, nil)
		assertEqual(t, "Error and Excerpt", response.Error+" "+response.Excerpt, "http_413 big")
	})
}

func TestEarlySuccessResponseDoesNotTruncateRequest(t *testing.T) {
	receivedBytes := make(chan int64, 1)
	target := newTarget(t, newTestClient(t, Options{}), startReceiver(t, "https", func(conn net.Conn) {
		request, err := http.ReadRequest(bufio.NewReader(conn))
		if err != nil {
			return
		}
		writeText(conn, response200)
		time.Sleep(shortTimeout) // a slow reader
		count, _ := io.Copy(io.Discard, request.Body)
		receivedBytes <- count
	}))
	response, err := target.Post(t.Context(), nil, largeBody, testTimeout)
	assertEqual(t, "error", err, nil)
	assertEqual(t, "status", response.StatusCode, 200)
	assertEqual(t, "received bytes", <-receivedBytes, int64(len(largeBody)))
}
