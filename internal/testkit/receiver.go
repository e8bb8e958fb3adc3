package testkit

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"
)

// Request is a request recorded by a Receiver. JSON is its body.
type Request struct {
	JSON
	URI        string
	Header     http.Header
	ReceivedAt time.Time
}

// ComputeSignature returns the signature header for body and secrets. It implements the documented scheme
// independently of the server.
func ComputeSignature(timestamp, body string, secrets ...string) string {
	header := []byte("t=" + timestamp)
	for _, secret := range secrets {
		mac := hmac.New(sha256.New, []byte(secret))
		mac.Write([]byte(timestamp + "." + body))
		header = fmt.Appendf(header, ",v1=%x", mac.Sum(nil))
	}
	return string(header)
}

// Receiver is a webhook receiver that records every request, and responds with 200 by default.
type Receiver struct {
	*httptest.Server
	t testing.TB

	mu       sync.Mutex
	requests []Request
	handler  func(http.ResponseWriter, *http.Request, Request)
}

// NewReceiver listens on loopback until the test ends.
func NewReceiver(t testing.TB) *Receiver {
	r := NewUnstartedReceiver(t)
	r.Start()
	return r
}

// NewUnstartedReceiver lets the test set up TLS or hooks, and then call Start or StartTLS.
func NewUnstartedReceiver(t testing.TB) *Receiver {
	r := &Receiver{t: t}
	r.RespondWith(http.StatusOK, "")
	r.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, incoming *http.Request) {
		body, err := io.ReadAll(incoming.Body)
		if err != nil {
			return // the sender was killed
		}
		request := Request{
			JSON: ParseJSON(t, body), URI: incoming.RequestURI, Header: incoming.Header, ReceivedAt: time.Now(),
		}
		r.mu.Lock()
		r.requests = append(r.requests, request)
		handler := r.handler
		r.mu.Unlock()
		handler(w, incoming, request)
	}))
	t.Cleanup(func() {
		r.Listener.Close()
		r.CloseClientConnections()
		r.Close()
	})
	return r
}

// Handle sets the handler of later requests. A handler that blocks must return once the request's context is done.
func (r *Receiver) Handle(handler func(w http.ResponseWriter, incoming *http.Request, request Request)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.handler = handler
}

// RespondWith sets the status and body of later responses.
func (r *Receiver) RespondWith(status int, body string) {
	r.Handle(func(w http.ResponseWriter, _ *http.Request, _ Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	})
}

// BlockResponses blocks later requests until release is called with their response status.
func (r *Receiver) BlockResponses() (release func(status int)) {
	released := make(chan struct{})
	responseStatus := 0
	r.Handle(func(w http.ResponseWriter, incoming *http.Request, _ Request) {
		select {
		case <-released:
			w.WriteHeader(responseStatus)
		case <-incoming.Context().Done():
		}
	})
	return func(status int) {
		responseStatus = status
		close(released)
	}
}

// Requests returns the requests received so far, in order of arrival.
func (r *Receiver) Requests() []Request {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clip(r.requests)
}

// WaitForRequests waits for at least count requests, and returns all so far.
func (r *Receiver) WaitForRequests(count int) []Request {
	r.t.Helper()
	WaitUntil(r.t, fmt.Sprintf("%d requests", count), func() bool { return len(r.Requests()) >= count })
	return r.Requests()
}

// WaitForRequest waits for the request with the given number, counted from 1, and returns it.
func (r *Receiver) WaitForRequest(number int) Request {
	r.t.Helper()
	return r.WaitForRequests(number)[number-1]
}
