package operations_test

import (
	"bufio"
	"fmt"
	"net/http"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/recado-dev/recado/internal/testkit"
)

const (
	kib, mib = 1 << 10, 1 << 20
	// memoryLimit bounds the process's writable mappings. The Go runtime aborts a program that exceeds it.
	memoryLimit = 512 * mib
)

func serveWithMemoryLimit(t *testing.T, db testkit.Database) *testkit.Process {
	script := "ulimit -d " + strconv.Itoa(memoryLimit/kib) + ` && exec "$@"`
	args := append([]string{"-c", script, "sh", testkit.BuildBinary(t)}, buildServeArgs(db, testkit.AllowLoopback)...)
	return testkit.StartProcessWithCommand(t, exec.CommandContext(t.Context(), "sh", args...))
}

// padToSize returns text of exactly size bytes, by filling the one %s of format.
func padToSize(format string, size int) string {
	return fmt.Sprintf(format, strings.Repeat("x", size-len(format)+len("%s")))
}

const eventFormat = `{"workspace_id":"acme","type":"contact.created","data":{"text":"%s"}}`

func formatBatch(events ...string) string { return `{"events":[` + strings.Join(events, ",") + `]}` }

func repeatText(text string, count int) []string { return slices.Repeat([]string{text}, count) }

func formatBatchOfSize(size int) string {
	events := repeatText(padToSize(eventFormat, mib-kib), 16)
	return formatBatch(append(events, padToSize(eventFormat, size-len(formatBatch(events...))-1))...)
}

func formatNestedEvent(depth int) string {
	arrays := strings.Repeat("[", depth-2) + strings.Repeat("]", depth-2)
	return `{"workspace_id":"acme","type":"contact.created","data":{"a":` + arrays + `}}`
}

func TestLimitsAreExactUnderMemoryLimit(t *testing.T) {
	testkit.RunOnBothDatabases(t, func(t *testing.T, db testkit.Database) {
		server, url := serveWithMemoryLimit(t, db), testkit.NewReceiver(t).URL+"/"
		acme, small := server.CreateWorkspace("acme"), server.CreateWorkspace("small", M{"max_subscriptions": 1})
		sub := small.Subscribe(url)
		publish := func(path string, body func(int) string) func(int) *testkit.Response {
			return func(size int) *testkit.Response { return server.Post("/admin/v1/events"+path, body(size)) }
		}
		updateField := func(field string, value func(int) any) func(int) *testkit.Response {
			return func(size int) *testkit.Response { return sub.Patch(sub.Path, M{field: value(size)}) }
		}
		const tooLarge, invalid = http.StatusRequestEntityTooLarge, http.StatusBadRequest
		for _, limit := range []struct {
			name        string
			maximum     int
			errorStatus int
			send        func(size int) *testkit.Response
		}{
			{"event size", mib, tooLarge, publish("", func(size int) string { return padToSize(eventFormat, size) })},
			{"event size in a batch", mib, tooLarge, publish("/batch", func(size int) string {
				return formatBatch(padToSize(eventFormat, size))
			})},
			{"event count of a batch", 1000, tooLarge, publish("/batch", func(count int) string {
				return formatBatch(repeatText(eventFormat, count)...)
			})},
			{"batch size", 16 * mib, tooLarge, publish("/batch", formatBatchOfSize)},
			{"nesting depth", 128, invalid, publish("", formatNestedEvent)},
			{"other body size", 256 * kib, tooLarge, func(size int) *testkit.Response {
				return sub.Patch(sub.Path, "{}"+strings.Repeat(" ", size-2))
			}},
			{"URL length", 2048, invalid, updateField("url", func(size int) any { return padToSize(url+"%s", size) })},
			{"description length", 1000, invalid, updateField("description", func(size int) any {
				return strings.Repeat("ñ", size)
			})},
			{"filter length", 4 * kib, invalid, updateField("filter", func(size int) any {
				return padToSize(`event.type == "%s"`, size)
			})},
			{"event type count", 20, invalid, updateField("events", func(count int) any {
				names := make([]string, count)
				for i := range names {
					names[i] = fmt.Sprintf("type.number%d", i)
					server.PutEventType(names[i])
				}
				return names
			})},
			{"header count", 20, invalid, updateField("headers", func(count int) any {
				headers := M{}
				for i := range count {
					headers[fmt.Sprintf("X-Header-%d", i)] = "value"
				}
				return headers
			})},
		} {
			if response := limit.send(limit.maximum); response.Status >= http.StatusMultipleChoices {
				t.Errorf("%s: %d is rejected: %.300s", limit.name, limit.maximum, response.Text)
			}
			response := limit.send(limit.maximum + 1)
			if response.Status != limit.errorStatus || !strings.Contains(response.Text, strconv.Itoa(limit.maximum)) {
				t.Errorf("%s: expected a %d that mentions %d, got %d: %.300s",
					limit.name, limit.errorStatus, limit.maximum, response.Status, response.Text)
			}
		}
		small.Post("/api/v1/webhooks", M{"url": url, "events": []string{"*"}}).AssertError(http.StatusConflict, "CONFLICT")

		// Pipelined, so that even a slow machine sends faster than the rate limiter refills.
		request := "GET /api/v1/webhooks HTTP/1.1\r\nHost: a\r\n" +
			"Authorization: " + acme.Header.Get("Authorization") + "\r\n\r\n"
		allowed := 0
		for limited := false; !limited && allowed < 20_000; {
			responses := bufio.NewReader(dialAndSend(t, server.URL, strings.Repeat(request, 100)))
			for range 100 {
				if readStatus(t, responses) == http.StatusTooManyRequests {
					limited = true
				} else {
					allowed++
				}
			}
		}
		if allowed < 500 || allowed >= 20_000 {
			t.Errorf("%d requests were allowed in a burst, expected 500 to 19,999", allowed)
		}
		acme.WithKey(M{"scopes": []string{"*"}}).Get("/api/v1/webhooks").AssertStatus(http.StatusOK)
	})
}

func TestOversizedRequestIsRejectedBeforeItIsRead(t *testing.T) {
	t.Parallel()
	server := serveWithMemoryLimit(t, testkit.NewSQLiteDatabase(t))
	formatHead := func(line, headers string) string {
		return line + " HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer " + testkit.AdminKey + "\r\n" + headers + "\r\n\r\n"
	}
	// None of these requests is complete, so a response shows that the server did not wait for the rest.
	for _, line := range []string{
		"POST /admin/v1/events", "POST /admin/v1/events/batch", "PUT /admin/v1/workspaces/acme",
	} {
		declared := dialAndSend(t, server.URL, formatHead(line, "Content-Length: 10000000000"))
		testkit.AssertEqual(t, line, readStatus(t, bufio.NewReader(declared)), http.StatusRequestEntityTooLarge)

		chunked := dialAndSend(t, server.URL, formatHead(line, "Transfer-Encoding: chunked")+"ffffffff\r\n")
		go chunked.Write(make([]byte, 17*mib)) //nolint:errcheck // the server closes the connection
		testkit.AssertEqual(t, line, readStatus(t, bufio.NewReader(chunked)), http.StatusRequestEntityTooLarge)
	}
	headers := dialAndSend(t, server.URL, "GET /healthz HTTP/1.1\r\nX-Long: "+strings.Repeat("x", 40*kib))
	testkit.AssertEqual(t, "long headers", readStatus(t, bufio.NewReader(headers)), http.StatusRequestHeaderFieldsTooLarge)
}

func TestConcurrentLargeRequestsFitMemoryLimit(t *testing.T) {
	t.Parallel()
	server := serveWithMemoryLimit(t, testkit.NewSQLiteDatabase(t))
	acme := server.CreateWorkspace("acme")
	var clients sync.WaitGroup
	// Together they are larger than memoryLimit.
	for body, status := range map[string]int{
		formatBatch(repeatText("{}", 5*mib)...):                              http.StatusRequestEntityTooLarge,
		`{"events":[{"data":` + strings.Repeat("[", 16*mib-100):              http.StatusBadRequest,
		formatBatch(padToSize(eventFormat, 16*mib-100)):                      http.StatusRequestEntityTooLarge,
		strings.Replace(formatBatchOfSize(16*mib), `"acme"`, `"none"`, 1000): http.StatusBadRequest,
	} {
		for range 9 {
			clients.Go(func() {
				request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, server.URL+"/admin/v1/events/batch",
					strings.NewReader(body))
				request.Header = server.Header
				response, err := http.DefaultClient.Do(request)
				if err != nil {
					return // rejected with a 503 during the upload, or the server crashed, which Publish detects below
				}
				response.Body.Close()
				if response.StatusCode != status && response.StatusCode != http.StatusServiceUnavailable {
					t.Errorf("%.30s: status %d, expected %d", body, response.StatusCode, status)
				}
			})
		}
	}
	clients.Wait()
	acme.Publish()
}
