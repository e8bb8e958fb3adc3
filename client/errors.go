package client

import (
	"cmp"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/recado-dev/recado/rest"
)

// Code is the category of an error response. Test for one with [errors.Is].
type Code string

func (c Code) Error() string { return string(c) }

// The codes of the API.
const (
	ErrValidation          Code = "VALIDATION_ERROR"
	ErrUnauthorized        Code = "UNAUTHORIZED"
	ErrForbidden           Code = "FORBIDDEN"
	ErrPlanRestricted      Code = "PLAN_RESTRICTED"
	ErrNotFound            Code = "NOT_FOUND"
	ErrConflict            Code = "CONFLICT"
	ErrIdempotencyConflict Code = "IDEMPOTENCY_KEY_CONFLICT"
	ErrCursorExpired       Code = "CURSOR_EXPIRED"
	ErrTooLarge            Code = "PAYLOAD_TOO_LARGE"
	ErrRateLimited         Code = "RATE_LIMITED"
	ErrUnavailable         Code = "UNAVAILABLE"
	ErrInternal            Code = "INTERNAL"
)

// ErrNoAnswer marks a request that got no complete response. The server may or may not have executed it.
var ErrNoAnswer = errors.New("no answer from the server")

// Error is an error response.
type Error struct {
	Status int
	// Code is empty if the response came from a proxy or another server, not from Recado.
	Code    Code
	Message string
	// Issues are the errors in the body or the query, by field.
	Issues     []rest.Issue
	RequestID  string
	RetryAfter time.Duration
}

// Error returns the cause on one line.
func (e *Error) Error() string {
	if len(e.Issues) == 0 || e.Code != ErrValidation {
		return e.Message
	}
	causes := make([]string, len(e.Issues))
	for i, issue := range e.Issues {
		causes[i] = strings.TrimPrefix(issue.Path+": "+issue.Message, ": ")
	}
	return strings.Join(causes, "; ")
}

// Is reports whether target is the error's [Code].
func (e *Error) Is(target error) bool { return target == e.Code }

// Temporary reports whether a request that failed with err may succeed if it is retried unchanged.
func Temporary(err error) bool {
	if apiErr, ok := errors.AsType[*Error](err); ok {
		return apiErr.Status == http.StatusTooManyRequests || apiErr.Status == http.StatusRequestTimeout ||
			apiErr.Status >= http.StatusInternalServerError && apiErr.Status != http.StatusNotImplemented
	}
	_, isCertificateError := errors.AsType[*tls.CertificateVerificationError](err)
	return errors.Is(err, ErrNoAnswer) && !isCertificateError && !errors.Is(err, http.ErrSchemeMismatch)
}

func newError(response *http.Response, body []byte) *Error {
	var decoded rest.ErrorResponse
	_ = json.Unmarshal(body, &decoded) // a body in another format leaves it empty
	details := cmp.Or(decoded.Error.Details, &rest.ErrorDetails{})
	e := &Error{
		Status: response.StatusCode, Code: Code(decoded.Error.Code), Message: decoded.Error.Message,
		RequestID: decoded.Error.RequestID, Issues: slices.Concat(details.Body, details.Query),
		RetryAfter: parseRetryAfter(response.Header.Get("Retry-After")),
	}
	if e.RequestID == "" {
		host := response.Request.URL.Host
		e.Code = ""
		e.Message = fmt.Sprintf("%s returned %s, which is not a Recado API response", host, response.Status)
		if target, err := response.Location(); err == nil {
			e.Message = fmt.Sprintf("%s redirects to %s://%s", host, target.Scheme, target.Host)
		}
	}
	return e
}

func parseRetryAfter(value string) time.Duration {
	if seconds, err := strconv.ParseUint(value, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	} else if retryAt, err := http.ParseTime(value); err == nil {
		return max(0, time.Until(retryAt))
	}
	return 0
}
