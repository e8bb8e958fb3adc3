package behaviour_test

import (
	"compress/gzip"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/recado-dev/recado/internal/testkit"
)

// newRawHandler returns a handler that writes text to the hijacked connection, and then calls next unless it is nil.
func newRawHandler(text string, next func(net.Conn)) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		conn, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			return
		}
		defer conn.Close()
		_ = conn.SetDeadline(time.Now().Add(2 * testkit.WaitTimeout))
		if _, err := io.WriteString(conn, text); err == nil && next != nil {
			next(conn)
		}
	}
}

func newStatusHandler(status int, body string, header ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if len(header) > 0 {
			w.Header().Set(header[0], header[1])
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

// runSingleAttempt delivers one event to a new receiver with handler, and returns the attempt log row.
func runSingleAttempt(t *testing.T, acme testkit.Workspace, policy string, handler http.HandlerFunc) testkit.JSON {
	t.Helper()
	receiver := testkit.NewReceiver(t)
	receiver.Handle(func(w http.ResponseWriter, incoming *http.Request, _ testkit.Request) { handler(w, incoming) })
	sub := acme.Subscribe(receiver.URL, M{"policy": policy})
	acme.Publish()
	row := sub.WaitForAttempts(1)[0]
	sub.Fetch().AssertEqual("data.last_status", row.Get("status_code"))
	sub.Delete(sub.Path).AssertStatus(http.StatusNoContent)
	return row
}

func TestAttemptResultDependsOnlyOnFinalStatus(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		app.PutPolicy("single", M{"delays": []string{}, "timeout": "1m"})
		acme := app.CreateWorkspace("acme")
		redirectTarget := testkit.NewReceiver(t)
		assertAttempt := func(handler http.HandlerFunc, status, failure any) testkit.JSON {
			t.Helper()
			return runSingleAttempt(t, acme, "single", handler).AssertEqual("status_code", status).AssertEqual("error", failure)
		}
		for _, status := range []int{200, 202, 204, 299} {
			assertAttempt(newStatusHandler(status, ""), status, nil).AssertEqual("response_excerpt", nil)
		}
		assertAttempt(newRawHandler("HTTP/1.1 200 OK\r\nContent-Length: 100\r\n\r\nabc", nil), 200, nil).
			AssertEqual("response_excerpt", "abc")
		duplicateHeader := strings.Repeat("Transfer-Encoding: chunked\r\n", 2)
		assertAttempt(newRawHandler("HTTP/1.1 200 OK\r\n"+duplicateHeader+"\r\n0\r\n\r\n", nil), 200, nil)
		const earlyHints = "HTTP/1.1 103 Early Hints\r\n\r\n"
		assertAttempt(newRawHandler(earlyHints+"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n", nil), 200, nil)

		for _, status := range []int{301, 302, 307, 308} {
			assertAttempt(newStatusHandler(status, "", "Location", redirectTarget.URL), status, fmt.Sprint("http_", status))
		}
		assertAttempt(newStatusHandler(http.StatusFound, "", "Location", "/%zz"), 302, "http_302")
		testkit.AssertEqual(t, "requests at the redirect's target", len(redirectTarget.Requests()), 0)

		assertAttempt(newRawHandler("", nil), nil, "connection closed before a response (EOF)")
		assertAttempt(newRawHandler("220 not a web server\r\n\r\n", nil), nil, "malformed HTTP response")

		assertAttempt(newStatusHandler(http.StatusOK, "\x00\xff\xfe"), 200, nil).
			AssertEqual("response_excerpt", "\uFFFD\uFFFD\uFFFD")
		first500 := strings.Repeat("a", 499) + "ñ"
		assertAttempt(newStatusHandler(http.StatusBadRequest, first500+"and more"), 400, "http_400").
			AssertEqual("response_excerpt", first500)
	})
}

func TestReceiverCannotKeepAttemptOpenIndefinitely(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		app.PutPolicy("single", M{"delays": []string{}, "timeout": "1m"})
		app.PutPolicy("short", M{"delays": []string{}, "timeout": "50ms"})
		acme := app.CreateWorkspace("acme")
		// Each response continues until the sender closes the connection.
		attemptWithEndlessBody := func(responseHead string, write func(net.Conn) error) testkit.JSON {
			t.Helper()
			var isClosed atomic.Bool
			row := runSingleAttempt(t, acme, "single", newRawHandler("HTTP/1.1 "+responseHead+"\r\n\r\n", func(conn net.Conn) {
				for write(conn) == nil { //nolint:revive // the condition does the work
				}
				isClosed.Store(true)
			}))
			testkit.WaitUntil(t, "the sender to close the connection after "+responseHead, isClosed.Load)
			return row
		}
		zeros := make([]byte, 32<<10)
		attemptWithEndlessBody("200 OK", func(conn net.Conn) error {
			_, err := conn.Write(zeros)
			return err
		}).AssertEqual("error", nil)
		attemptWithEndlessBody("200 OK", func(conn net.Conn) error {
			time.Sleep(50 * time.Millisecond)
			_, err := io.WriteString(conn, ".")
			return err
		}).AssertEqual("error", nil)
		attemptWithEndlessBody("200 OK\r\nContent-Encoding: gzip", func(conn net.Conn) error {
			member := gzip.NewWriter(conn)
			_, _ = member.Write(zeros)
			return member.Close()
		}).AssertEqual("error", nil)
		attemptWithEndlessBody("101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket",
			func(conn net.Conn) error {
				_, err := conn.Read(zeros[:1])
				return err
			}).AssertEqual("error", "http_101").AssertEqual("response_excerpt", nil)

		runSingleAttempt(t, acme, "short", func(_ http.ResponseWriter, incoming *http.Request) {
			<-incoming.Context().Done()
		}).AssertEqual("error", "timeout").AssertEqual("status_code", nil)
	})
}

func TestClosedIdleConnectionUsesNoAttempt(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		acme := app.CreateWorkspace("acme")
		receiver := testkit.NewReceiver(t)
		sub := acme.Subscribe(receiver.URL)
		sub.WaitForDelivery(acme.Publish(), "succeeded")
		receiver.CloseClientConnections()
		second := acme.Publish()
		sub.WaitForAttempts(2)[0].AssertEqual("event_id", second).AssertEqual("attempt", 1).AssertEqual("error", nil)
		testkit.AssertEqual(t, "requests", len(receiver.Requests()), 2)
	})
}

func TestProcessedRequestOnReusedConnectionIsLogged(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		app.PutPolicy("single", M{"delays": []string{}, "timeout": "1m"})
		for i, fail := range []http.HandlerFunc{newStatusHandler(http.StatusRequestTimeout, ""), newRawHandler("", nil)} {
			workspace := app.CreateWorkspace(fmt.Sprint("workspace", i))
			receiver := testkit.NewReceiver(t)
			sub := workspace.Subscribe(receiver.URL, M{"policy": "single"})
			sub.WaitForDelivery(workspace.Publish(), "succeeded")
			receiver.Handle(func(w http.ResponseWriter, incoming *http.Request, _ testkit.Request) {
				time.Sleep(300 * time.Millisecond) // the receiver's processing time
				fail(w, incoming)
			})
			sub.WaitForDelivery(workspace.Publish(), "failed")
			testkit.AssertEqual(t, "requests", len(receiver.Requests()), len(sub.WaitForAttempts(2)))
		}
	})
}

func TestConnectionsAreReused(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		const events = 2000
		acme := app.CreateWorkspace("acme")
		receiver := testkit.NewUnstartedReceiver(t)
		var connections atomic.Int64
		receiver.Config.ConnState = func(_ net.Conn, state http.ConnState) {
			if state == http.StateNew {
				connections.Add(1)
			}
		}
		receiver.RespondWith(http.StatusOK, strings.Repeat("longer than an excerpt ", 100))
		receiver.Start()
		acme.Subscribe(receiver.URL, M{"max_concurrency": 16})
		acme.PublishMany(events, nil)
		receiver.WaitForRequests(events)
		if count := connections.Load(); count >= 100 {
			t.Errorf("%d events used %d connections, expected fewer than 100", events, count)
		}
	})
}
