package testkit

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"
)

// Client sends raw HTTP requests with one bearer token, so that tests check the wire format and not the Go types.
type Client struct {
	T      testing.TB
	URL    string
	Header http.Header
	http   *http.Client
}

// WithHeader returns a copy of the client with a header set, or removed if value is empty.
func (c Client) WithHeader(name, value string) Client {
	c.Header = c.Header.Clone()
	c.Header.Set(name, value)
	if value == "" {
		c.Header.Del(name)
	}
	return c
}

// WithToken returns a copy of the client with another bearer token.
func (c Client) WithToken(token string) Client { return c.WithHeader("Authorization", "Bearer "+token) }

// Token returns the client's bearer token.
func (c Client) Token() string { return strings.TrimPrefix(c.Header.Get("Authorization"), "Bearer ") }

// TryDo sends a request and returns errors instead of failing the test, so any goroutine may call it. A string body is
// sent verbatim; any other non-nil body is encoded as JSON.
func (c Client) TryDo(method, path string, body any) (*Response, error) {
	var payload []byte
	var err error
	if text, ok := body.(string); ok {
		payload = []byte(text)
	} else if body != nil {
		payload, err = json.Marshal(body)
		if err != nil {
			return nil, err
		}
	}
	request, err := http.NewRequestWithContext(c.T.Context(), method, c.URL+path, bytes.NewReader(payload))
	if err != nil {
		return nil, err
	}
	request.Header = c.Header.Clone()
	response, err := c.http.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return &Response{
		JSON: ParseJSON(c.T, text), Status: response.StatusCode, Header: response.Header, requestLine: method + " " + path,
	}, err
}

// Do sends a request as TryDo does, and fails the test on a transport error.
func (c Client) Do(method, path string, body any) *Response {
	c.T.Helper()
	response, err := c.TryDo(method, path, body)
	AssertNoError(c.T, err)
	return response
}

// Get makes a GET.
func (c Client) Get(path string) *Response { c.T.Helper(); return c.Do(http.MethodGet, path, nil) }

// Post makes a POST.
func (c Client) Post(path string, body any) *Response {
	c.T.Helper()
	return c.Do(http.MethodPost, path, body)
}

// Put makes a PUT.
func (c Client) Put(path string, body any) *Response {
	c.T.Helper()
	return c.Do(http.MethodPut, path, body)
}

// Patch makes a PATCH.
func (c Client) Patch(path string, body any) *Response {
	c.T.Helper()
	return c.Do(http.MethodPatch, path, body)
}

// Delete makes a DELETE.
func (c Client) Delete(path string) *Response {
	c.T.Helper()
	return c.Do(http.MethodDelete, path, nil)
}

// Response is an HTTP response whose body has been read and parsed.
type Response struct {
	JSON
	Status      int
	Header      http.Header
	requestLine string
}

// AssertStatus fails the test unless the response has the given status.
func (r *Response) AssertStatus(status int) *Response {
	r.t.Helper()
	if r.Status != status {
		r.t.Fatalf("%s: status %d, expected %d: %.2000s", r.requestLine, r.Status, status, r.Text)
	}
	return r
}

// AssertError fails the test unless the response is an error with the given status and code, and its request ID.
func (r *Response) AssertError(status int, code string) *Response {
	r.t.Helper()
	r.AssertStatus(status).AssertEqual("error.code", code).AssertEqual("error.requestId", r.Header.Get("X-Request-Id"))
	return r
}

// AssertInvalidField fails the test unless the response is a 400 whose first detail names the body field at path.
func (r *Response) AssertInvalidField(path string) *Response {
	r.t.Helper()
	r.AssertError(http.StatusBadRequest, "VALIDATION_ERROR").AssertEqual("error.details.body.0.path", path)
	return r
}
