package egress

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/recado-dev/recado/internal/webhook"
)

type loopbackResolver struct{}

func (loopbackResolver) LookupNetIP(context.Context, string, string) ([]netip.Addr, error) {
	return []netip.Addr{netip.MustParseAddr("127.0.0.1")}, nil
}

// newSingleAddressProxy returns a proxy that requires credentials and connects only to address.
func newSingleAddressProxy(address string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header.Get("Proxy-Authorization") == "Basic "+encodeBasicCredentials("user", "expired"):
			w.WriteHeader(http.StatusUnauthorized)
			return
		case r.Header.Get("Proxy-Authorization") != "Basic "+encodeBasicCredentials("user", "right"):
			w.WriteHeader(http.StatusProxyAuthRequired)
			return
		case r.Method != http.MethodConnect || r.RequestURI != address:
			w.WriteHeader(http.StatusForbidden)
			return
		}
		client, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			return
		}
		defer client.Close()
		receiver, err := new(net.Dialer).DialContext(context.WithoutCancel(r.Context()), "tcp", address)
		if err != nil {
			return
		}
		defer receiver.Close()
		_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(client, receiver) }()
		_, _ = io.Copy(receiver, client)
	}
}

func TestProxyConnectUsesCheckedAddress(t *testing.T) {
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasPrefix(r.Host, "hooks.test:") || r.Header.Get("Proxy-Authorization") != "" {
			w.WriteHeader(http.StatusBadRequest)
		}
	}))
	defer receiver.Close()
	proxy := httptest.NewServer(newSingleAddressProxy(receiver.Listener.Addr().String()))
	defer proxy.Close()

	post := func(password string, policy NetworkPolicy) (Response, error) {
		proxyURL := &url.URL{Scheme: "http", Host: proxy.Listener.Addr().String(), User: url.UserPassword("user", password)}
		client := New(Options{Resolver: loopbackResolver{}, Proxy: proxyURL})
		defer client.Close()
		receiverURL := strings.Replace(receiver.URL, "127.0.0.1", "hooks.test", 1)
		target, err := client.NewTarget(receiverURL, webhook.Credentials{}, policy)
		if err != nil {
			t.Fatal(err)
		}
		return target.Post(t.Context(), http.Header{}, []byte("{}"), time.Minute)
	}
	loopback := NetworkPolicy{Networks: []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")}}
	if response, err := post("right", loopback); err != nil || response.StatusCode != http.StatusOK {
		t.Errorf("through the proxy: %+v, %v", response, err)
	}
	response, err := post("right", NetworkPolicy{})
	if err != nil || !strings.Contains(response.Error, "private/blocked") {
		t.Errorf("to a blocked address: %+v, %v", response, err)
	}
	for _, password := range []string{"wrong", "expired"} {
		if _, err := post(password, loopback); !errors.Is(err, ErrLocalFailure) {
			t.Errorf("with the operator's %s password: %v, expected ErrLocalFailure", password, err)
		}
	}
}
