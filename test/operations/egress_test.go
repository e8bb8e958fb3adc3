package operations_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/recado-dev/recado/internal/server"
	"github.com/recado-dev/recado/internal/testkit"
)

// createCertificate creates a certificate for name, or a CA certificate if issuer is nil.
func createCertificate(t *testing.T, name string, issuer *tls.Certificate, expires time.Time) *tls.Certificate {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	testkit.AssertNoError(t, err)
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: name},
		DNSNames:  []string{name},
		NotBefore: expires.AddDate(-1, 0, 0),
		NotAfter:  expires,
	}
	if issuer == nil {
		template.IsCA, template.BasicConstraintsValid, template.KeyUsage = true, true, x509.KeyUsageCertSign
		issuer = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, issuer.Leaf, key.Public(), issuer.PrivateKey)
	testkit.AssertNoError(t, err)
	leaf, err := x509.ParseCertificate(der)
	testkit.AssertNoError(t, err)
	return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: leaf}
}

var tomorrow = time.Now().AddDate(0, 0, 1)

// newAuthority returns a CA and the --ca-file flag that trusts it. The file has a BOM and CRLF line endings.
func newAuthority(t *testing.T) (*tls.Certificate, string) {
	authority, file := createCertificate(t, "authority.test", nil, tomorrow), filepath.Join(t.TempDir(), "ca.pem")
	text := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: authority.Leaf.Raw})
	testkit.AssertNoError(t, os.WriteFile(file, []byte("\ufeff"+strings.ReplaceAll(string(text), "\n", "\r\n")), 0o600))
	return authority, "--ca-file=" + file
}

// newTLSReceiver returns a receiver and its URL under the name receiver.test.
func newTLSReceiver(t *testing.T, certificate *tls.Certificate) (*testkit.Receiver, string) {
	receiver := testkit.NewUnstartedReceiver(t)
	receiver.TLS = &tls.Config{Certificates: []tls.Certificate{*certificate}}
	receiver.Config.ErrorLog = log.New(io.Discard, "", 0)
	receiver.StartTLS()
	return receiver, strings.Replace(receiver.URL, "127.0.0.1", "receiver.test", 1)
}

func startWithLoopbackResolver(t *testing.T, db testkit.Database, flags ...string) *testkit.App {
	environment := server.Environment{Resolver: testkit.LoopbackResolver{}}
	return testkit.StartAppWithEnvironment(t, db, environment, append(flags, testkit.AllowLoopback)...)
}

func TestCAFileAddsRootWithoutWeakeningVerification(t *testing.T) {
	t.Parallel()
	authority, caFlag := newAuthority(t)
	untrusted, _ := newAuthority(t)
	app := startWithLoopbackResolver(t, testkit.NewSQLiteDatabase(t), caFlag)
	app.PutPolicy("standard", M{"delays": []string{}})
	for expectedError, certificate := range map[string]*tls.Certificate{
		"":                  createCertificate(t, "receiver.test", authority, tomorrow),
		"unknown authority": createCertificate(t, "receiver.test", untrusted, tomorrow),
		"expired":           createCertificate(t, "receiver.test", authority, time.Now().Add(-time.Hour)),
		"other.test":        createCertificate(t, "other.test", authority, tomorrow),
	} {
		receiver, url := newTLSReceiver(t, certificate)
		w := app.CreateWorkspace(rand.Text())
		sub := w.Subscribe(url)
		w.Publish()
		attempt := sub.WaitForAttempts(1)[0]
		if expectedError == "" {
			attempt.AssertEqual("error", nil)
			testkit.AssertEqual(t, "requests with a valid certificate", len(receiver.Requests()), 1)
		} else {
			attempt.AssertContains("error", expectedError)
			testkit.AssertEqual(t, "requests despite the error "+expectedError, len(receiver.Requests()), 0)
		}
	}
}

// startProxy runs tinyproxy with the credentials recado:right, and returns its address and its log.
func startProxy(t *testing.T) (string, *testkit.Buffer) {
	program := testkit.RequireProgram(t, "tinyproxy")
	port, err := testkit.FindFreePort()
	testkit.AssertNoError(t, err)
	settings, output := filepath.Join(t.TempDir(), "tinyproxy.conf"), &testkit.Buffer{}
	config := fmt.Appendf(nil, "Port %d\nListen 127.0.0.1\nBasicAuth recado right\nLogLevel Info\nTimeout 60\n", port)
	testkit.AssertNoError(t, os.WriteFile(settings, config, 0o600))
	cmd := exec.CommandContext(t.Context(), program, "-d", "-c", settings)
	cmd.Stdout, cmd.Stderr = output, output
	testkit.AssertNoError(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	output.WaitForText(t, "Accepting connections")
	return net.JoinHostPort("127.0.0.1", fmt.Sprint(port)), output
}

func TestEgressProxyConnectsToValidatedAddress(t *testing.T) {
	t.Parallel()
	proxy, proxyLog := startProxy(t)
	authority, caFlag := newAuthority(t)
	secure, url := newTLSReceiver(t, createCertificate(t, "receiver.test", authority, tomorrow))
	plain, db := testkit.NewReceiver(t), testkit.NewSQLiteDatabase(t)

	// A wrong proxy password is a local failure: the deliveries wait, and use no attempt.
	app := startWithLoopbackResolver(t, db, caFlag, "--egress-proxy=http://recado:wrong@"+proxy)
	acme := app.CreateWorkspace("acme")
	subs := []testkit.Subscription{acme.Subscribe(url + "/hook"), acme.Subscribe(plain.URL + "/hook")}
	id := acme.Publish()
	app.Log.WaitForText(t, "the egress proxy rejected its credentials")
	app.Stop()
	testkit.AssertEqual(t, "requests that bypassed the proxy", len(secure.Requests())+len(plain.Requests()), 0)

	app = startWithLoopbackResolver(t, db, caFlag, "--egress-proxy=http://recado:right@"+proxy)
	for i, receiver := range []*testkit.Receiver{secure, plain} {
		subs[i].URL = app.URL
		subs[i].WaitForAttempts(1)[0].AssertEqual("event_id", id).AssertEqual("attempt", 1).AssertEqual("error", nil)
		assertSignedWith(t, receiver.WaitForRequest(1), subs[i].Secret)
		testkit.AssertEqual(t, "Proxy-Authorization", receiver.WaitForRequest(1).Header.Get("Proxy-Authorization"), "")
		assertContains(t, proxyLog.String(), "CONNECT "+receiver.Listener.Addr().String())
	}
	if log := proxyLog.String(); strings.Contains(log, "receiver.test") || strings.Contains(log, "/hook") {
		t.Errorf("the proxy received a host name or a path:\n%s", log)
	}
}

func TestConnectionRefusedBehindTinyproxyUsesAttempt(t *testing.T) {
	t.Parallel()
	proxy, proxyLog := startProxy(t)
	port, err := testkit.FindFreePort()
	testkit.AssertNoError(t, err)
	app := startWithLoopbackResolver(t, testkit.NewSQLiteDatabase(t), "--egress-proxy=http://recado:right@"+proxy)
	app.PutPolicy("standard", M{"delays": []string{}})
	acme := app.CreateWorkspace("acme")
	sub := acme.Subscribe(fmt.Sprint("http://receiver.test:", port))
	acme.Publish()
	sub.WaitForAttempts(1)[0].AssertEqual("error", "the egress proxy could not connect (status 500)")
	proxyLog.WaitForText(t, "OPTIONS *")
}
