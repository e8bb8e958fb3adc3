package operations_test

import (
	"bufio"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/recado-dev/recado/internal/testkit"
)

// dialAndSend connects to the server at url and sends text, which may be an incomplete request.
func dialAndSend(t *testing.T, url, text string) net.Conn {
	t.Helper()
	conn, err := net.Dial("tcp", strings.TrimPrefix(url, "http://"))
	testkit.AssertNoError(t, err)
	t.Cleanup(func() { conn.Close() })
	testkit.AssertNoError(t, conn.SetDeadline(time.Now().Add(testkit.WaitTimeout)))
	_, err = io.WriteString(conn, text)
	testkit.AssertNoError(t, err)
	return conn
}

func readStatus(t *testing.T, reader *bufio.Reader) int {
	t.Helper()
	response, err := http.ReadResponse(reader, nil)
	testkit.AssertNoError(t, err)
	testkit.AssertNoError(t, response.Body.Close())
	return response.StatusCode
}

func waitForClose(t *testing.T, conn net.Conn) {
	t.Helper()
	if _, err := io.Copy(io.Discard, conn); errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatal("the server did not close the connection")
	}
}

func TestConnectionLimitShedsSlowAndIdleClients(t *testing.T) {
	t.Parallel()
	const limit, extra = 32, 6
	for name, sent := range map[string]string{
		"no request":   "",
		"slow headers": "GET /healthz HTTP/1.1\r\nHost: a\r\nX-Slow: ",
		"idle":         "GET /healthz HTTP/1.1\r\nHost: a\r\n\r\n",
		"slow body":    "POST /admin/v1/events HTTP/1.1\r\nHost: a\r\nContent-Length: 1000\r\n\r\n{",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			app := testkit.StartApp(t, testkit.NewSQLiteDatabase(t), "--max-connections=32")
			for range limit + extra {
				dialAndSend(t, app.URL, sent)
			}
			app.CreateWorkspace("acme").Publish()
			series := scrapeMetrics(t, app.Client)
			open, shed := series["recado_http_connections"], series["recado_http_connections_shed_total"]
			if open > limit || shed < extra {
				t.Errorf("%v connections are open and %v were shed, expected at most %d and at least %d",
					open, shed, limit, extra)
			}
		})
	}
}

func TestConnectionLimitShedsIdleClientsBeforeActiveRequest(t *testing.T) {
	t.Parallel()
	app := testkit.StartApp(t, testkit.NewSQLiteDatabase(t), "--max-connections=16")
	app.CreateWorkspace("acme")
	const event = `{"workspace_id":"acme","type":"contact.created"}`
	active := dialAndSend(t, app.URL, "POST /admin/v1/events HTTP/1.1\r\nHost: a\r\n"+
		"Authorization: Bearer "+testkit.AdminKey+"\r\nExpect: 100-continue\r\nContent-Length: 48\r\n\r\n")
	responses := bufio.NewReader(active)
	testkit.AssertEqual(t, "status", readStatus(t, responses), http.StatusContinue)

	first := dialAndSend(t, app.URL, "")
	for range 200 {
		dialAndSend(t, app.URL, "")
	}
	waitForClose(t, first)
	healthCheck := dialAndSend(t, app.URL, "GET /healthz HTTP/1.1\r\nHost: a\r\n\r\n")
	testkit.AssertEqual(t, "status", readStatus(t, bufio.NewReader(healthCheck)), http.StatusOK)
	_, err := io.WriteString(active, event)
	testkit.AssertNoError(t, err)
	testkit.AssertEqual(t, "status", readStatus(t, responses), http.StatusAccepted)
}
