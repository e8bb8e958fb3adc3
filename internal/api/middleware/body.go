package middleware

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/recado-dev/recado/internal/api/route"
	"github.com/recado-dev/recado/internal/apperror"
	"github.com/recado-dev/recado/internal/webhook"
)

// A large body, of events or of a catalog, waits for its share of bodyMemoryBytes before it is read, so memory is
// bounded however many arrive at once. Only the platform can send one.
const (
	bodyMemoryBytes   = webhook.MaxBatchBytes
	bodyMemoryTimeout = 10 * time.Second
	smallBodyBytes    = 16 << 10
)

// readBody sets request.RawBody. Even after an error, the caller must release reservedBytes of bodyMemory.
func (c *Chain) readBody(w http.ResponseWriter, request *route.Request, limit int) (reservedBytes int64, err error) {
	size := request.ContentLength
	if size > int64(limit) {
		return 0, mapBodyError(&http.MaxBytesError{Limit: int64(limit)})
	}
	if size >= 0 && size <= smallBodyBytes {
		request.RawBody = make([]byte, size)
		_, err := io.ReadFull(request.Body, request.RawBody)
		return 0, mapBodyError(err)
	}

	// A declared length allocates nothing until that much has arrived, or has been reserved.
	var body bytes.Buffer
	source := http.MaxBytesReader(w, request.Body, int64(limit))
	if limit > webhook.MaxBodyBytes {
		if size < 0 {
			if _, err = body.ReadFrom(io.LimitReader(source, smallBodyBytes)); err != nil || body.Len() < smallBodyBytes {
				request.RawBody = body.Bytes()
				return 0, mapBodyError(err)
			}
			size = int64(limit)
		}
		ctx, cancel := context.WithTimeout(request.Context(), bodyMemoryTimeout)
		defer cancel()
		if err := c.bodyMemory.Acquire(ctx, size); err != nil {
			return 0, apperror.NewRetryableError(apperror.CodeUnavailable, "Too many large requests at once; try again")
		}
		reservedBytes = size
		body.Grow(int(max(request.ContentLength, 0)) + bytes.MinRead)
	}
	_, err = body.ReadFrom(source)
	request.RawBody = body.Bytes()
	return reservedBytes, mapBodyError(err)
}

func mapBodyError(err error) error {
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return apperror.NewError(apperror.CodeTooLarge, "The body must be at most %d bytes", tooLarge.Limit)
	} else if err != nil {
		return apperror.InvalidField("", "invalid_json", "The body was truncated, or reading it timed out")
	}
	return nil
}
