package egress

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"fmt"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"testing"
)

// postOnce returns the result of a request to a receiver that writes response and closes.
func postOnce(t *testing.T, response string, headers ...string) Response {
	t.Helper()
	url := startReceiver(t, "http", func(conn net.Conn) {
		readRequest(conn)
		writeText(conn, response)
	})
	return postAttempt(t, newTarget(t, newTestClient(t, Options{}), url, headers...), testTimeout)
}

func TestResponseStatusLineDecidesAttempt(t *testing.T) {
	const chunked, chunks = "Transfer-Encoding: chunked\r\n", "\r\n2\r\nok\r\n0\r\n\r\n"
	for name, c := range map[string]struct {
		afterStatusLine, excerpt string
		connectionCount          int64 // for two requests
	}{
		"length":               {"Content-Length: 2\r\n\r\nok", "ok", 1},
		"repeated length":      {"Content-Length: 2\r\nContent-Length: 2\r\n\r\nok", "ok", 1},
		"chunked":              {chunked + chunks, "ok", 1},
		"trailer":              {chunked + "\r\n2\r\nok\r\n0\r\nA: b\r\n\r\n", "ok", 1},
		"connection close":     {"Connection: Close\r\nContent-Length: 2\r\n\r\nok", "ok", 2},
		"chunked twice":        {chunked + chunked + chunks, "ok", 2},
		"chunked and length":   {chunked + "Content-Length: 1\r\n" + chunks, "ok", 2},
		"identity":             {"Transfer-Encoding: identity\r\n\r\nok", "ok", 2},
		"conflicting lengths":  {"Content-Length: 2\r\nContent-Length: 3\r\n\r\nok", "ok", 2},
		"negative length":      {"Content-Length: -2\r\n\r\nok", "ok", 2},
		"short body":           {"Content-Length: 3\r\n\r\nok", "ok", 2},
		"line without a colon": {"PHP Warning\r\nContent-Length: 2\r\n\r\nok", "ok", 2},
		"control character":    {"A: \x01\r\nContent-Length: 2\r\n\r\nok", "ok", 2},
		"oversized headers":    {"A: " + strings.Repeat("a", maxHeaderBytes) + "\r\n\r\n", "", 2},
		"unterminated headers": {"Content-Length: 0\r\n", "", 2},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var connectionCount atomic.Int64
			target := newTarget(t, newTestClient(t, Options{}), startReceiver(t, "http", func(conn net.Conn) {
				connectionCount.Add(1)
				respondWith("HTTP/1.1 200 OK\r\n" + c.afterStatusLine)(conn)
			}))
			for range 2 {
				response := postAttempt(t, target, testTimeout)
				assertEqual(t, "response", response, Response{StatusCode: 200, Excerpt: c.excerpt, Latency: response.Latency})
			}
			assertEqual(t, "connection count", connectionCount.Load(), c.connectionCount)
		})
	}
}

func TestResponseWithoutFinalStatusLineFails(t *testing.T) {
	const closed, malformed = "connection closed before a response (EOF)", "malformed HTTP response"
	for response, expected := range map[string]string{
		"HTTP/1.1 200":                  closed,
		"HTTP/1.1 100 Continue\r\n\r\n": closed,
		"HTTP/1.1 000 OK\r\n\r\n":       malformed,
		"HTTP/1.1 +20 OK\r\n\r\n":       malformed,
		"HTTP/1.1 2000\r\n\r\n":         malformed,
		"ICY 200 OK\r\n\r\n":            malformed,
		"not HTTP":                      malformed,
	} {
		result := postOnce(t, response)
		assertEqual(t, response, result, Response{Error: expected, Latency: result.Latency})
	}
}

func TestRetryAfterSurvivesMalformedHeader(t *testing.T) {
	response := postOnce(t, "HTTP/1.1 429\nno colon\nRetry-After: 20\n\n")
	assertEqual(t, "Error and RetryAfter", response.Error+" "+response.RetryAfter, "http_429 20")
}

func TestExcerptIsDecompressedAndMasked(t *testing.T) {
	compress := func(text string, newWriter func(io.Writer) io.WriteCloser) string {
		var buffer bytes.Buffer
		writer := newWriter(&buffer)
		_, _ = io.WriteString(writer, text)
		_ = writer.Close()
		return buffer.String()
	}
	newGzip := func(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) }
	newZlib := func(w io.Writer) io.WriteCloser { return zlib.NewWriter(w) }
	newFlate := func(w io.Writer) io.WriteCloser { writer, _ := flate.NewWriter(w, 1); return writer }
	const text, masked = "bad token s3cret", "bad token ***"
	gzipped := compress(text, newGzip)
	for name, c := range map[string]struct{ encoding, body, expected string }{
		"gzip":            {"GZIP", gzipped, masked},
		"undeclared gzip": {"", gzipped, masked},
		"truncated gzip":  {"gzip", gzipped[:len(gzipped)-8], masked},
		"large gzip":      {"gzip", compress(strings.Repeat("a", 1<<20), newGzip), strings.Repeat("a", maxExcerptLength)},
		"zlib":            {"deflate", compress(text, newZlib), masked},
		"raw deflate":     {"deflate", compress(text, newFlate), masked},
		"mislabelled":     {"gzip", text, masked},
		"brotli":          {"br", "\x1b\x00\xf8", "(body not shown: unsupported Content-Encoding br)"},
	} {
		response := fmt.Sprintf("HTTP/1.1 400 Bad\r\nContent-Encoding: %s\r\n\r\n%s", c.encoding, c.body)
		assertEqual(t, name, postOnce(t, response, "X-Token", "s3cret").Excerpt, c.expected)
	}
}

func TestRedirectLocationOmitsSecrets(t *testing.T) {
	for location, expected := range map[string]string{
		"https://new.test/hook?token=1":   "https://new.test/hook",
		"https://new.test/hook#token?a":   "https://new.test/hook",
		"https://user:p@ss@new.test/a@b":  "https://new.test/a@b",
		"//user:pass@new.test":            "//new.test",
		"/login?next=//user@new.test":     "/login",
		"/s3 cret?x/a":                    "/***/a",
		"/s3%20cret%3Fx/a":                "/***/a",
		"/%zz\xff":                        "/%zz\uFFFD",
		"/" + strings.Repeat("ñ", 10_000): "/" + strings.Repeat("ñ", maxExcerptLength-1),
	} {
		response := postOnce(t, "HTTP/1.1 308 Moved\r\nLocation: "+location+"\r\n\r\n", "X-Token", "s3 cret?x")
		assertEqual(t, "RedirectLocation", response.RedirectLocation, expected)
	}
	created := postOnce(t, "HTTP/1.1 201 Created\r\nLocation: /a\r\n\r\n")
	assertEqual(t, "RedirectLocation of a 201", created.RedirectLocation, "")
}
