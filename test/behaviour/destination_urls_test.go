package behaviour_test

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"io"
	"log"
	"net"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/recado-dev/recado/internal/server"
	"github.com/recado-dev/recado/internal/testkit"
)

// stubResolver resolves only the host names given to setAddresses.
type stubResolver struct{ hosts sync.Map }

func (h *stubResolver) setAddresses(host string, addresses ...string) { h.hosts.Store(host, addresses) }

func (h *stubResolver) LookupNetIP(_ context.Context, _, host string) (found []netip.Addr, err error) {
	stored, _ := h.hosts.Load(host)
	addresses, _ := stored.([]string)
	if len(addresses) == 0 {
		return nil, &net.DNSError{Name: host, Server: "operator-resolver", IsNotFound: true}
	}
	for _, address := range addresses {
		found = append(found, netip.MustParseAddr(address))
	}
	return found, nil
}

// startWithStubResolver starts a server without AllowLoopback, and creates the one-attempt policy "single".
func startWithStubResolver(t *testing.T, db testkit.Database, flags ...string) (*testkit.App, *stubResolver) {
	t.Helper()
	resolver := &stubResolver{}
	app := testkit.StartAppWithEnvironment(t, db, server.Environment{Resolver: resolver}, flags...)
	app.PutPolicy("single", M{"delays": []string{}})
	return app, resolver
}

func buildURLWithHost(receiver *testkit.Receiver, host string) string {
	return strings.Replace(receiver.URL, "127.0.0.1", host, 1)
}

func TestURLWithoutAllowedAddressIsRejected(t *testing.T) {
	testkit.RunOnBothDatabases(t, func(t *testing.T, db testkit.Database) {
		app, resolver := startWithStubResolver(t, db)
		resolver.setAddresses("localhost", "::1", "127.0.0.1")
		resolver.setAddresses("hooks.test", "127.0.0.1")
		acme := app.CreateWorkspace("acme", M{"allow_http": true})
		trusted := app.CreateWorkspace("trusted", M{"allow_networks": []string{"127.0.0.1"}})
		receiver := testkit.NewReceiver(t)
		for host, message := range map[string]string{
			"localhost":          "Host localhost resolves to a private/blocked address (::1)",
			"hooks.test":         "Host hooks.test resolves to a private/blocked address (127.0.0.1)",
			"127.0.0.1":          "Host 127.0.0.1 resolves to a private/blocked address (127.0.0.1)",
			"１２７。０。０。１":          "Host 127.0.0.1 resolves to a private/blocked address (127.0.0.1)",
			"[::ffff:127.0.0.1]": "Host ::ffff:127.0.0.1 resolves to a private/blocked address (127.0.0.1)",
			"unknown.test":       "Host unknown.test does not resolve",
		} {
			url := buildURLWithHost(receiver, host)
			for _, url := range []string{url, strings.Replace(url, "http", "https", 1)} {
				acme.Post("/api/v1/webhooks", M{"url": url, "events": []string{"*"}}).AssertInvalidField("url").
					AssertEqual("error.message", message)
			}
		}

		sub := trusted.Subscribe(buildURLWithHost(receiver, "localhost"))
		sub.WaitForDelivery(trusted.Publish(), "succeeded")
		sub.Patch(sub.Path, M{"url": buildURLWithHost(receiver, "[::1]")}).AssertInvalidField("url")
		sub.Fetch().AssertEqual("data.url", buildURLWithHost(receiver, "localhost"))
	})
}

func TestAddressPolicyIsCheckedForEveryConnection(t *testing.T) {
	testkit.RunOnBothDatabases(t, func(t *testing.T, db testkit.Database) {
		app, resolver := startWithStubResolver(t, db)
		receiver := testkit.NewUnstartedReceiver(t)
		var connections atomic.Int64
		receiver.Config.ConnState = func(_ net.Conn, state http.ConnState) {
			if state == http.StateNew {
				connections.Add(1)
			}
		}
		receiver.Start()
		url := buildURLWithHost(receiver, "hooks.test")
		subscribe := func(id, address string) (testkit.Workspace, testkit.Subscription) {
			resolver.setAddresses("hooks.test", address)
			workspace := app.CreateWorkspace(id, M{"allow_networks": []string{address}})
			return workspace, workspace.Subscribe(url, M{"policy": "single"})
		}
		acme, moved := subscribe("acme", "127.0.0.2")
		trusted, allowed := subscribe("trusted", "127.0.0.1")

		// hooks.test now resolves to the receiver. Only the workspace trusted may connect to it, and acme must not reuse
		// that connection.
		allowed.WaitForDelivery(trusted.Publish(), "succeeded")
		acme.Publish()
		moved.WaitForAttempts(1)[0].AssertEqual("status_code", nil).AssertContains("error", "private/blocked address")

		app.Put(trusted.AdminPath, M{"allow_networks": []string{}}).AssertStatus(http.StatusOK)
		allowed.WaitForDelivery(trusted.Publish(), "failed")
		testkit.AssertEqual(t, "connections and requests", []int{int(connections.Load()), len(receiver.Requests())},
			[]int{1, 1})

		resolver.setAddresses("hooks.test")
		acme.Publish()
		moved.WaitForAttempts(2)[0].AssertEqual("error", "lookup hooks.test: no such host")
		moved.Update(M{"url": url, "enabled": false})
	})
}

func TestURLVariantsAreAcceptedAndPathIsSentVerbatim(t *testing.T) {
	testkit.RunOnBothDatabases(t, func(t *testing.T, db testkit.Database) {
		app, resolver := startWithStubResolver(t, db, testkit.AllowLoopback)
		for _, host := range []string{"my_app.test", "xn--and-6ma2c.test", "rooted.test.", "upper.test"} {
			resolver.setAddresses(host, "127.0.0.1")
		}
		acme := app.CreateWorkspace("acme")
		receiver := testkit.NewReceiver(t)
		sub := acme.Subscribe(receiver.URL)
		requestCount := 0
		deliverTo := func(url string) testkit.Request {
			t.Helper()
			sub.Update(M{"url": url})
			acme.Publish()
			requestCount++
			return receiver.WaitForRequest(requestCount)
		}
		for _, host := range []string{"my_app.test", "ñandú.test", "rooted.test.", "UPPER.test"} {
			deliverTo(buildURLWithHost(receiver, host))
		}
		testkit.AssertEqual(t, "request URI", deliverTo(" "+strings.ToUpper(receiver.URL)+"/Hook\r\n").URI, "/Hook")
		for _, uri := range []string{"/h/", "/a//b", "//a", "/a/../b", "/h?sp=%2Fa&b=1", "/a%2Fb?", "/h?z=1&a=b+c;d"} {
			testkit.AssertEqual(t, "request URI", deliverTo(receiver.URL+uri).URI, uri)
		}
		testkit.AssertEqual(t, "request URI", deliverTo(receiver.URL+"/año/a%2Fb?q=ñ").URI, "/a%C3%B1o/a%2Fb?q=%C3%B1")

		basic := "Basic " + base64.StdEncoding.EncodeToString([]byte("u:p@w"))
		testkit.AssertEqual(t, "Authorization",
			deliverTo(buildURLWithHost(receiver, "u:p%40w@127.0.0.1")).Header.Get("Authorization"), basic)
		masked := buildURLWithHost(receiver, "u:***@127.0.0.1")
		sub.Fetch().AssertEqual("data.url", masked)
		testkit.AssertEqual(t, "Authorization", deliverTo(masked+"/moved").Header.Get("Authorization"), basic)
		testkit.AssertEqual(t, "Authorization", deliverTo(receiver.URL).Header.Get("Authorization"), "")
	})
}

func createSelfSignedCertificate(t *testing.T, host string, expiry time.Time) tls.Certificate {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	testkit.AssertNoError(t, err)
	template := &x509.Certificate{DNSNames: []string{host}, NotBefore: expiry.AddDate(-1, 0, 0), NotAfter: expiry}
	template.Subject.CommonName = host
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	testkit.AssertNoError(t, err)
	return tls.Certificate{Certificate: [][]byte{certificate}, PrivateKey: key}
}

func TestReceiverCertificateIsVerified(t *testing.T) {
	testkit.RunOnBothDatabases(t, func(t *testing.T, db testkit.Database) {
		tomorrow, yesterday := time.Now().AddDate(0, 0, 1), time.Now().AddDate(0, 0, -1)
		valid := createSelfSignedCertificate(t, "valid.test", tomorrow)
		expired := createSelfSignedCertificate(t, "expired.test", yesterday)
		var roots []byte
		for _, trusted := range []tls.Certificate{valid, expired} {
			roots = append(roots, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: trusted.Certificate[0]})...)
		}
		file := filepath.Join(t.TempDir(), "roots.pem")
		testkit.AssertNoError(t, os.WriteFile(file, roots, 0o600))
		app, resolver := startWithStubResolver(t, db, testkit.AllowLoopback, "--ca-file="+file)

		for _, testCase := range []struct {
			host        string
			certificate tls.Certificate
			http2       bool
			errorText   string
		}{
			{"valid.test", valid, false, ""},
			{"valid.test.", valid, true, ""},
			{"expired.test", expired, false, "expired"},
			{"another.test", valid, false, "not another.test"},
			{"untrusted.test", createSelfSignedCertificate(t, "untrusted.test", tomorrow), false, "unknown authority"},
		} {
			resolver.setAddresses(testCase.host, "127.0.0.1")
			acme := app.CreateWorkspace(testCase.host)
			receiver := testkit.NewUnstartedReceiver(t)
			receiver.TLS = &tls.Config{Certificates: []tls.Certificate{testCase.certificate}}
			receiver.EnableHTTP2 = testCase.http2
			receiver.Config.ErrorLog = log.New(io.Discard, "", 0) // failed handshakes are expected
			receiver.StartTLS()
			sub := acme.Subscribe(buildURLWithHost(receiver, testCase.host)+"/token-in-path?key=token-in-query",
				M{"policy": "single"})
			acme.Publish()
			row := sub.WaitForAttempts(1)[0]
			if testCase.errorText == "" {
				row.AssertEqual("error", nil)
				assertSignatureHeader(t, receiver.WaitForRequest(1), "X-Webhook-Signature", sub.Secret)
			} else {
				row.AssertContains("error", "certificate").AssertContains("error", testCase.errorText)
				testkit.AssertEqual(t, "requests", len(receiver.Requests()), 0)
				testkit.AssertEqual(t, "a token in the error", strings.Contains(row.Text, "token-in-"), false)
			}
		}
		testkit.AssertEqual(t, "a token in the log or the metrics",
			strings.Contains(app.Log.String()+app.Get("/metrics").Text, "token-in-"), false)
	})
}
