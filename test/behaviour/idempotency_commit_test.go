package behaviour_test

import (
	"bytes"
	"io"
	"net"
	"net/http"
	"net/url"
	"sync/atomic"
	"testing"
	"time"

	"github.com/recado-dev/recado/internal/testkit"
)

// commitFault selects the transaction whose commit acknowledgement a commitProxy drops.
type commitFault struct {
	marker string // a parameter that only this transaction sends
	onDrop func()
}

// commitProxy forwards connections to PostgreSQL. It injects fault once, and then clears it.
type commitProxy struct {
	url   string
	fault atomic.Pointer[commitFault]
}

func startCommitProxy(t *testing.T, databaseURL string) *commitProxy {
	address, err := url.Parse(databaseURL)
	testkit.AssertNoError(t, err)
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	testkit.AssertNoError(t, err)
	t.Cleanup(func() { listener.Close() })
	upstream := address.Host
	address.Host = listener.Addr().String()
	proxy := &commitProxy{url: address.String()}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go proxy.forwardConnection(client, upstream)
		}
	}()
	return proxy
}

func (p *commitProxy) forwardConnection(client net.Conn, upstream string) {
	defer client.Close()
	server, err := net.Dial("tcp", upstream)
	if err != nil {
		return
	}
	defer server.Close()
	var matched atomic.Pointer[commitFault]
	go func() {
		defer server.Close()
		copyWhile(server, client, func(data []byte) bool {
			if fault := p.fault.Load(); fault != nil && bytes.Contains(data, []byte(fault.marker)) {
				matched.Store(fault)
			}
			return true
		})
	}()
	copyWhile(client, server, func(data []byte) bool {
		const commitComplete = "C\x00\x00\x00\x0bCOMMIT\x00" // the CommandComplete message
		fault := matched.Load()
		if fault == nil || !bytes.Contains(data, []byte(commitComplete)) || !p.fault.CompareAndSwap(fault, nil) {
			return true
		}
		fault.onDrop()
		return false
	})
}

// copyWhile copies until an I/O error, or until shouldForward rejects a chunk.
func copyWhile(destination io.Writer, source io.Reader, shouldForward func([]byte) bool) {
	for buffer := make([]byte, 64<<10); ; {
		size, err := source.Read(buffer)
		if err != nil || !shouldForward(buffer[:size]) {
			return
		}
		if _, err := destination.Write(buffer[:size]); err != nil {
			return
		}
	}
}

func TestIdempotentRequestRunsOnceAfterLostCommitAcknowledgement(t *testing.T) {
	t.Parallel()
	database := testkit.NewPostgresDatabase(t)
	proxy := startCommitProxy(t, database.URL)
	tcpProxy := testkit.NewTCPProxy(t, proxy.url)
	app := testkit.StartApp(t, testkit.Database{URL: tcpProxy.URL})
	db := database.Open(t)
	acme := app.CreateWorkspace("acme")
	receiver := testkit.NewReceiver(t)
	sub := acme.Subscribe(receiver.URL)

	creation := M{"url": receiver.URL, "events": []string{"*"}}
	key := M{"name": "key name", "scopes": []string{}}
	postsByMarker := map[string]idempotentPost{
		"webhooks.create":        {acme.Client, "/api/v1/webhooks", "subscriptions", creation},
		"webhooks.rotate_secret": {acme.Client, sub.Path + "/rotate-secret", "audit", nil},
		"key name":               {app.Client, acme.AdminPath + "/keys", "api_keys", key},
		"admin name":             {app.Client, "/admin/v1/admin-keys", "admin_keys", M{"name": "admin name"}},
	}
	countRows := func(post idempotentPost) int { return testkit.QueryCount(t, db, "SELECT count(*) FROM "+post.table) }

	// If only the transaction's connection is lost, the server finds its own record.
	for marker, post := range postsByMarker {
		before := countRows(post)
		proxy.fault.Store(&commitFault{marker, func() {}})
		first, retry := post.send(), post.send()
		testkit.AssertEqual(t, "acknowledgement dropped", proxy.fault.Load() == nil, true)
		testkit.AssertEqual(t, "new rows after "+post.path, countRows(post)-before, 1)
		testkit.AssertEqual(t, "status class of "+post.path, first.Status/100, 2)
		testkit.AssertEqual(t, "Idempotent-Replayed at first", first.Header.Get("Idempotent-Replayed"), "")
		testkit.AssertEqual(t, "response to the retry", retry.Text, first.Text)
	}

	// If an outage starts at the commit, the response is a 503 and the retry finds the record.
	app.Clock.Advance(24 * time.Hour) // expires the records above
	for marker, post := range postsByMarker {
		before := countRows(post)
		proxy.fault.Store(&commitFault{marker, tcpProxy.Disconnect})
		var response *testkit.Response
		testkit.WaitUntil(t, "the dropped acknowledgement", func() bool {
			response = post.send() // fails before the commit on a connection that the previous outage closed
			return proxy.fault.Load() == nil
		})
		response.AssertError(http.StatusServiceUnavailable, "UNAVAILABLE")
		tcpProxy.Reconnect()
		testkit.WaitUntil(t, "a successful retry", func() bool {
			response = post.send()
			return response.Status/100 == 2
		})
		testkit.AssertEqual(t, "new rows after "+post.path, countRows(post)-before, 1)
		testkit.AssertEqual(t, "Idempotent-Replayed on the retry", response.Header.Get("Idempotent-Replayed"), "true")
	}

	testkit.WaitUntil(t, "an event to be accepted after the outage", func() bool {
		return app.Post("/admin/v1/events", acme.BuildEvent()).Status == http.StatusAccepted
	})
	receiver.WaitForRequests(3) // the subscriptions whose commit was not acknowledged receive events too
}
