package egress

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/recado-dev/recado/internal/webhook"
)

// Target is a subscription's URL with its credentials, ready to be posted to.
type Target struct {
	client *Client
	url    *URL
	policy NetworkPolicy
	// poolKey is the origin and the network policy. An address is checked only on connecting, so a connection is shared
	// only under the same policy.
	poolKey string
	head    string            // the request line, and the headers that never change
	masker  *strings.Replacer // nil without credentials
}

// DefaultAccept is the Accept header of a delivery. Some firewalls reject a request without one.
const DefaultAccept = "*/*"

// NewTarget prepares a stored URL for sending.
func (c *Client) NewTarget(
	storedURL string, credentials webhook.Credentials, workspacePolicy NetworkPolicy,
) (*Target, error) {
	parsed, err := ParseURL(storedURL)
	if err != nil {
		return nil, err
	}
	header := http.Header{}
	secrets := []string{credentials.Password}
	if parsed.HasUser() {
		header.Set("Authorization", "Basic "+encodeBasicCredentials(parsed.user.Username(), credentials.Password))
	}
	for name, value := range credentials.Headers {
		header.Set(name, value)
	}
	for _, values := range header {
		secrets = append(secrets, values...)
	}
	if _, isSet := header["Accept"]; !isSet {
		header.Set("Accept", DefaultAccept)
	}
	var head strings.Builder
	fmt.Fprintf(&head, "POST %s HTTP/1.1\r\nHost: %s\r\n", parsed.request.RequestURI(), parsed.formatHost())
	err = header.Write(&head)
	return &Target{
		client: c, url: parsed, policy: c.mergePolicy(workspacePolicy), poolKey: fmt.Sprint(parsed.Origin(), workspacePolicy),
		head: head.String(), masker: newMasker(secrets),
	}, err
}

func encodeBasicCredentials(user, password string) string {
	return base64.StdEncoding.EncodeToString([]byte(user + ":" + password))
}

// Response is the result of an attempt.
type Response struct {
	StatusCode int    // 0 if there was no response
	Error      string // empty for a 2xx; never contains the URL
	Excerpt    string
	RetryAfter string
	Latency    time.Duration
	// RedirectLocation is the Location of a 3xx, without userinfo, query, fragment and masked values.
	RedirectLocation string
}

// Post sends one request and follows no redirect. A receiver's failure is reported in Response.Error.
// The returned error is ctx's error or an ErrLocalFailure.
func (t *Target) Post(ctx context.Context, header http.Header, body []byte, timeout time.Duration) (Response, error) {
	started := time.Now()
	deadline := started.Add(timeout)
	var response Response
	var err error
	conn := t.takeConnection(started)
	if conn != nil {
		response, err = t.postOnConnection(ctx, conn, header, body, started, deadline)
	}
	if conn == nil || errors.Is(err, errStaleConnection) {
		if conn, err = t.connect(ctx, deadline); err == nil {
			response, err = t.postOnConnection(ctx, conn, header, body, started, deadline)
		}
	}
	if err == nil {
		return response, nil
	}
	// Latency is taken first, so that it excludes the time of a probe.
	response = Response{Latency: time.Since(started), Error: describeError(err)}
	if ctx.Err() != nil {
		return response, ctx.Err()
	}
	if _, isList := errors.AsType[dialErrors](err); !isList && response.Latency >= timeout {
		response.Error = webhook.ErrorTimeout
	}
	return response, findLocalFailure(ctx, err)
}

// takeConnection returns a pooled connection that is usable at now, or nil.
func (t *Target) takeConnection(now time.Time) *connection {
	for {
		conn := t.client.pool.take(t.poolKey)
		if conn == nil || now.Before(conn.expiresAt) && conn.isIdleAndOpen() {
			return conn
		}
		conn.close()
	}
}

// postOnConnection makes one exchange on conn, and then returns conn to the pool or closes it.
func (t *Target) postOnConnection(
	ctx context.Context, conn *connection, header http.Header, body []byte, started, deadline time.Time,
) (Response, error) {
	var isReusable bool
	stopClosing := context.AfterFunc(ctx, conn.close)
	defer func() {
		if stopClosing() && isReusable {
			t.client.pool.put(conn)
		} else {
			conn.close()
		}
	}()
	if err := conn.stream.SetDeadline(deadline); err != nil {
		return Response{}, err
	}
	head, err := conn.exchange(t.head, header, body)
	if conn.isReused() && conn.wasStale(head.status, err) {
		return Response{}, errStaleConnection
	}
	// A pooled tunnel hangs when its proxy does. Any other failure after the write stays an attempt, because the
	// receiver has probably read the request.
	if err != nil && conn.isTunnel && conn.isReused() && isTimeout(err) {
		return Response{}, &ambiguousError{err, t.client.proxyHealth, time.Now()}
	}
	if err != nil {
		return Response{}, err
	}
	response := Response{StatusCode: head.status, Latency: time.Since(started)}
	if response.StatusCode/100 != 2 {
		response.Error = fmt.Sprintf("http_%d", response.StatusCode)
		response.RetryAfter = head.header.Get("Retry-After")
	}
	if response.StatusCode/100 == 3 {
		response.RedirectLocation = redactLocation(head.header.Get("Location"), t.masker)
	}
	var responseBody []byte
	responseBody, isReusable = conn.readBody(head)
	response.Excerpt = buildExcerpt(decompressBody(responseBody, head.header.Get("Content-Encoding")), t.masker)
	return response, nil
}
