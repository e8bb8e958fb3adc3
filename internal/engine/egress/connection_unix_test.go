//go:build unix

package egress

import (
	"bufio"
	"io"
	"net"
	"net/http"
	"net/netip"
	"testing"
	"time"

	"github.com/recado-dev/recado/internal/webhook"
)

func TestUnsolicitedResponseIsNotUsedForNextRequest(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	respondedConns := make(chan net.Conn, 2)
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			if request, err := http.ReadRequest(bufio.NewReader(conn)); err == nil {
				_, _ = io.Copy(io.Discard, request.Body)
				_, _ = io.WriteString(conn, "HTTP/1.1 500 Oops\r\nContent-Length: 0\r\n\r\n")
			}
			respondedConns <- conn
		}
	}()
	client := New(Options{Networks: []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8")}})
	defer client.Close()
	target, err := client.NewTarget("http://"+listener.Addr().String(), webhook.Credentials{}, NetworkPolicy{})
	if err != nil {
		t.Fatal(err)
	}
	for range 2 {
		response, err := target.Post(t.Context(), nil, []byte("{}"), time.Minute)
		if err != nil || response.StatusCode != http.StatusInternalServerError {
			t.Fatalf("got %+v, %v; expected the receiver's 500", response, err)
		}
		conn := <-respondedConns
		defer conn.Close()
		_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")
		time.Sleep(50 * time.Millisecond) // lets the unsolicited response arrive
	}
}
