package demo

import (
	"context"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/recado-dev/recado/verify"
)

// receivedRequest is a request to the receiver, with the status of its response.
type receivedRequest struct {
	event     *verify.Event
	verifyErr error // set if event is nil
	signature string
	status    int
}

// receiver is the customer's HTTP server. It verifies every request.
type receiver struct {
	url            string
	requests       chan receivedRequest
	shouldFailNext atomic.Bool

	listener net.Listener
	server   http.Server
}

// newReceiver binds a port but does not serve yet: the secret exists only once its URL is subscribed.
func newReceiver(ctx context.Context) (*receiver, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	return &receiver{
		url:      "http://" + listener.Addr().String() + "/webhooks",
		requests: make(chan receivedRequest, 64),
		listener: listener,
	}, nil
}

func (r *receiver) serve(secret string) {
	verifier := verify.New(secret)
	r.server.ReadHeaderTimeout = 10 * time.Second
	r.server.Handler = http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		received := receivedRequest{signature: request.Header.Get("X-Webhook-Signature"), status: http.StatusOK}
		responseBody := "ok"
		received.event, received.verifyErr = verifier.Request(request)
		if received.verifyErr != nil {
			received.status = http.StatusBadRequest
			responseBody = received.verifyErr.Error()
		} else if r.shouldFailNext.Swap(false) {
			received.status = http.StatusServiceUnavailable
			responseBody = "The demo's receiver fails this request on purpose."
		}
		select {
		case r.requests <- received:
			http.Error(w, responseBody, received.status)
		case <-request.Context().Done():
		}
	})
	go r.server.Serve(r.listener) //nolint:errcheck // it returns when close is called
}

func (r *receiver) close() {
	r.server.Close()
	r.listener.Close()
}

func (r *receiver) waitForRequest(ctx context.Context) (receivedRequest, error) {
	select {
	case received := <-r.requests:
		return received, nil
	case <-ctx.Done():
		return receivedRequest{}, context.Cause(ctx)
	}
}
