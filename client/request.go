package client

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	mathrand "math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/recado-dev/recado/rest"
)

const (
	initialBackoff = 250 * time.Millisecond
	maxBackoff     = 8 * time.Second
	// A request with a longer Retry-After is not retried; its error has the value in RetryAfter.
	maxRetryAfter    = time.Minute
	maxResponseBytes = 64 << 20
)

// request is one API request, identical on every attempt.
type request struct {
	method string
	path   []string // unescaped segments after the connection's pathPrefix
	query  url.Values
	body   any

	idempotencyKey string
	retryForever   bool // until the context is done
}

func get[T any](ctx context.Context, c *connection, path ...string) (T, error) {
	return fetchData[T](ctx, c, request{method: http.MethodGet, path: path})
}

func put[T any](ctx context.Context, c *connection, body any, path ...string) (T, error) {
	return fetchData[T](ctx, c, request{method: http.MethodPut, path: path, body: body})
}

func post[T any](ctx context.Context, c *connection, body any, path ...string) (T, error) {
	return fetchData[T](ctx, c, request{method: http.MethodPost, path: path, body: body})
}

// postIdempotent sends a POST with an Idempotency-Key, so that a retry returns the first attempt's result.
func postIdempotent[T any](ctx context.Context, c *connection, body any, path ...string) (T, error) {
	return fetchData[T](ctx, c, request{method: http.MethodPost, path: path, body: body, idempotencyKey: rand.Text()})
}

func (c *connection) delete(ctx context.Context, path ...string) error {
	return c.sendWithRetries(ctx, request{method: http.MethodDelete, path: path}, nil)
}

// fetchData sends a request whose response body is {"data": T}.
func fetchData[T any](ctx context.Context, c *connection, r request) (T, error) {
	var response rest.Response[T]
	err := c.sendWithRetries(ctx, r, &response)
	return response.Data, err
}

// sendWithRetries retries transient errors with exponential backoff. A nil result expects a 204.
func (c *connection) sendWithRetries(ctx context.Context, r request, result any) error {
	target, body, err := r.encode()
	if err != nil {
		return err
	}
	mayHaveExecuted := false
	for retryCount, backoff := 0, initialBackoff; ; retryCount, backoff = retryCount+1, min(2*backoff, maxBackoff) {
		err := c.sendOnce(ctx, r, target, body, result)
		if mayHaveExecuted && r.method == http.MethodDelete && errors.Is(err, ErrNotFound) {
			return nil // deleted by the attempt whose response was lost
		}
		if !Temporary(err) {
			return err
		}
		mayHaveExecuted = mayHaveExecuted || !isRejectedBeforeExecution(err)
		delay := backoff/2 + mathrand.N(backoff/2) //nolint:gosec // jitter
		if apiErr, ok := errors.AsType[*Error](err); ok {
			delay = max(delay, apiErr.RetryAfter)
		}
		if !r.retryForever && (retryCount >= c.maxRetries || delay > maxRetryAfter) {
			return err
		}
		c.onRetry(err, delay)
		select {
		case <-time.After(delay):
		case <-ctx.Done():
			return fmt.Errorf("%w, after: %w", ctx.Err(), err)
		}
	}
}

// isRejectedBeforeExecution is false for a 503, which can follow a commit whose acknowledgement was lost.
func isRejectedBeforeExecution(err error) bool {
	opErr, ok := errors.AsType[*net.OpError](err)
	return ok && opErr.Op == "dial" || errors.Is(err, ErrRateLimited)
}

func (r request) encode() (target string, body []byte, err error) {
	for _, segment := range r.path {
		// A proxy that normalizes paths would route this request to the parent resource.
		if slices.Contains([]string{"", ".", ".."}, segment) {
			return "", nil, fmt.Errorf("%q is not an id", segment)
		}
		target += "/" + url.PathEscape(segment)
	}
	if len(r.query) > 0 {
		target += "?" + r.query.Encode()
	}
	if r.body == nil {
		return target, nil, nil
	}
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false) // or < in an event's data would reach receivers as \u003c
	err = encoder.Encode(r.body)
	return target, bytes.TrimSpace(text.Bytes()), err
}

func (c *connection) sendOnce(ctx context.Context, r request, target string, body []byte, result any) error {
	httpRequest, err := http.NewRequestWithContext(ctx, r.method, c.baseURL+c.pathPrefix+target, bytes.NewReader(body))
	if err != nil {
		return err
	}
	httpRequest.Header = c.header.Clone()
	if body != nil {
		httpRequest.Header.Set("Content-Type", "application/json")
	}
	if r.idempotencyKey != "" {
		httpRequest.Header.Set("Idempotency-Key", r.idempotencyKey)
	}
	response, err := c.httpClient.Do(httpRequest)
	if err != nil {
		return wrapTransportError(ctx, errors.Unwrap(err)) // without the url.Error, which repeats the URL
	}
	defer response.Body.Close()
	text, err := io.ReadAll(io.LimitReader(response.Body, maxResponseBytes))
	switch {
	case err != nil:
		return wrapTransportError(ctx, err)
	case result == nil && response.StatusCode == http.StatusNoContent:
		return nil
	case result == nil || response.StatusCode/100 != 2 || !bytes.Contains(text, []byte(`"data"`)):
		return newError(response, text)
	}
	if err := json.Unmarshal(text, result); err != nil {
		return fmt.Errorf("decode the response of %s: %w", httpRequest.URL.Host, err)
	}
	return nil
}

func wrapTransportError(ctx context.Context, cause error) error {
	return cmp.Or(ctx.Err(), fmt.Errorf("%w: %w", ErrNoAnswer, cause))
}
