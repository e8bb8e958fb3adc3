package egress

import (
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"
)

func TestHostHeaderOmitsDefaultPort(t *testing.T) {
	client := newTestClient(t, Options{})
	for url, expected := range map[string]string{
		"https://hooks.test:443/a": "hooks.test",
		"http://hooks.test:80":     "hooks.test",
		"https://[::1]:443":        "[::1]",
		"https://hooks.test:80":    "hooks.test:80",
		"https://hooks.test:8443":  "hooks.test:8443",
	} {
		assertEqual(t, url, strings.Split(newTarget(t, client, url).head, "\r\n")[1], "Host: "+expected)
	}
}

func TestAcceptHeaderDefaultsToAnyType(t *testing.T) {
	accepted := make(chan string, 2)
	url := startReceiver(t, "http", func(conn net.Conn) {
		for request := readRequest(conn); request != nil; request = readRequest(conn) {
			accepted <- fmt.Sprint(request.Header["Accept"])
			writeText(conn, response200)
		}
	})
	client := newTestClient(t, Options{})
	postAttempt(t, newTarget(t, client, url), testTimeout)
	assertEqual(t, "default Accept", <-accepted, "[*/*]")
	postAttempt(t, newTarget(t, client, url, "accept", "text/xml"), testTimeout)
	assertEqual(t, "the subscription's Accept", <-accepted, "[text/xml]")
}

// BenchmarkPost measures the hot path: a pooled connection, a small body and a 200.
func BenchmarkPost(b *testing.B) {
	for _, scheme := range []string{"http", "https"} {
		b.Run(scheme, func(b *testing.B) {
			response := []byte("HTTP/1.1 200 OK\r\nDate: Mon, 01 Jan 2024 00:00:00 GMT\r\nContent-Length: 2\r\n\r\nok")
			url := startReceiver(b, scheme, func(conn net.Conn) {
				buffer := make([]byte, 4096) // the receiver does not parse, so that allocations are the client's
				for {
					count, err := conn.Read(buffer)
					if err != nil {
						return
					}
					if buffer[count-1] == '}' {
						_, _ = conn.Write(response)
					}
				}
			})
			target := newTarget(b, newTestClient(b, Options{}), url)
			header, body := http.Header{"Content-Type": {"application/json"}}, []byte(strings.Repeat(" ", 500)+"{}")
			b.ReportAllocs()
			for b.Loop() {
				result, err := target.Post(b.Context(), header, body, testTimeout)
				if err != nil || result.StatusCode != http.StatusOK {
					b.Fatal(result, err)
				}
			}
		})
	}
}
