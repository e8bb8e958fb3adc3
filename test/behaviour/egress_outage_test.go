package behaviour_test

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"sync/atomic"
	"testing"

	"github.com/recado-dev/recado/internal/server"
	"github.com/recado-dev/recado/internal/testkit"
)

// egressOutage is a fake resolver or proxy that fails while isActive. failureCount counts the failed delivery tries.
type egressOutage struct {
	isActive     atomic.Bool
	failureCount atomic.Int64
}

// assertUsesNoAttempt publishes during the outage, under a policy of one attempt, and expects a delivery after it.
func (o *egressOutage) assertUsesNoAttempt(t *testing.T, app *testkit.App) {
	t.Helper()
	app.PutPolicy("single", M{"delays": []string{}, "timeout": "1s"})
	acme := app.CreateWorkspace("acme")
	receiver := testkit.NewReceiver(t)
	sub := acme.Subscribe(buildURLWithHost(receiver, "hooks.test"), M{"policy": "single"})
	o.isActive.Store(true)
	acme.Publish()
	testkit.WaitUntil(t, "a second try or a logged attempt", func() bool {
		return o.failureCount.Load() >= 2 || len(sub.Get(sub.Path+"/deliveries").GetList("data")) > 0
	})
	o.isActive.Store(false)
	sub.WaitForAttempts(1)[0].AssertEqual("error", nil).AssertEqual("attempt", 1)
}

// LookupNetIP times out for every name during the outage.
func (o *egressOutage) LookupNetIP(ctx context.Context, network, host string) ([]netip.Addr, error) {
	if !o.isActive.Load() {
		return testkit.LoopbackResolver{}.LookupNetIP(ctx, network, host)
	}
	if host == "hooks.test" {
		o.failureCount.Add(1)
	}
	<-ctx.Done()
	return nil, &net.DNSError{Name: host, Err: "i/o timeout", IsTimeout: true}
}

// ServeHTTP is a proxy that closes every connection during the outage.
func (o *egressOutage) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	conn, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer conn.Close()
	if o.isActive.Load() {
		if request.Method == http.MethodConnect {
			o.failureCount.Add(1)
		}
		return
	}
	if request.Method != http.MethodConnect {
		_, _ = io.WriteString(conn, "HTTP/1.1 400 Bad Request\r\n\r\n")
		return
	}
	upstream, err := new(net.Dialer).DialContext(context.WithoutCancel(request.Context()), "tcp", request.Host)
	if err != nil {
		return
	}
	defer upstream.Close()
	_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\n\r\n")
	go func() { _, _ = io.Copy(conn, upstream) }()
	_, _ = io.Copy(upstream, conn)
}

func TestResolverTimeoutUsesNoAttempt(t *testing.T) {
	testkit.RunOnBothDatabases(t, func(t *testing.T, db testkit.Database) {
		resolver := &egressOutage{}
		resolver.assertUsesNoAttempt(t,
			testkit.StartAppWithEnvironment(t, db, server.Environment{Resolver: resolver}, testkit.AllowLoopback))
	})
}

func TestProxyDisconnectUsesNoAttempt(t *testing.T) {
	testkit.RunOnBothDatabases(t, func(t *testing.T, db testkit.Database) {
		handler := &egressOutage{}
		proxy := httptest.NewUnstartedServer(handler)
		proxy.Config.DisableGeneralOptionsHandler = true
		proxy.Start()
		t.Cleanup(proxy.Close)
		env := server.Environment{Resolver: testkit.LoopbackResolver{}}
		handler.assertUsesNoAttempt(t,
			testkit.StartAppWithEnvironment(t, db, env, testkit.AllowLoopback, "--egress-proxy="+proxy.URL))
	})
}
