package verify

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
)

// Request reads a request's body, up to MaxBody, and verifies it. The body can be read again afterwards.
func (v *Verifier) Request(r *http.Request) (*Event, error) {
	limit := cmp.Or(v.MaxBody, DefaultMaxBody)
	body, err := io.ReadAll(http.MaxBytesReader(nil, r.Body, limit))
	if _, isTooLarge := errors.AsType[*http.MaxBytesError](err); isTooLarge {
		return nil, fmt.Errorf("%w: the limit is %d bytes", ErrTooLarge, limit)
	} else if err != nil {
		return nil, fmt.Errorf("read the body: %w", err)
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	return v.Verify(r.Header, body)
}

type eventContextKey struct{}

// Middleware passes only verified deliveries to next, which gets the event from [EventFrom].
// It responds to any other request with the error, which the sender records in the subscription's log.
func (v *Verifier) Middleware(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		event, err := v.Request(r)
		if err != nil {
			http.Error(w, err.Error(), getErrorStatus(err))
			return
		}
		next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), eventContextKey{}, event)))
	})
}

func getErrorStatus(err error) int {
	switch {
	case errors.Is(err, ErrNoSecret):
		return http.StatusInternalServerError
	case errors.Is(err, ErrTooLarge):
		return http.StatusRequestEntityTooLarge
	default:
		return http.StatusBadRequest
	}
}

// EventFrom returns the event that [Verifier.Middleware] verified, or nil outside it.
func EventFrom(ctx context.Context) *Event {
	event, _ := ctx.Value(eventContextKey{}).(*Event)
	return event
}
