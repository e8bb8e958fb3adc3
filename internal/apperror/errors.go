// Package apperror defines the errors that are shown to callers: a stable code, a message and per-field issues.
// Any other error is internal: it is logged, and the caller gets only CodeInternal.
package apperror

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Code is the machine-readable category of an error. The API maps each to an HTTP status.
type Code string

// The error codes.
const (
	CodeValidation          Code = "VALIDATION_ERROR"
	CodeUnauthorized        Code = "UNAUTHORIZED"
	CodeForbidden           Code = "FORBIDDEN"
	CodePlanRestricted      Code = "PLAN_RESTRICTED"
	CodeNotFound            Code = "NOT_FOUND"
	CodeConflict            Code = "CONFLICT"
	CodeIdempotencyConflict Code = "IDEMPOTENCY_KEY_CONFLICT"
	CodeCursorExpired       Code = "CURSOR_EXPIRED"
	CodeTooLarge            Code = "PAYLOAD_TOO_LARGE"
	CodeRateLimited         Code = "RATE_LIMITED"
	CodeUnavailable         Code = "UNAVAILABLE"
	CodeInternal            Code = "INTERNAL"
)

// Error is an error whose text is safe to show to the caller.
type Error struct {
	Code         Code
	Message      string
	Issues       []Issue
	IsQueryError bool // Issues refer to query parameters, not to the body
	RetryAfter   time.Duration
}

// Issue is one error in one field. Code and Params are stable, so that it can be translated without parsing Message.
type Issue struct {
	Path    string
	Code    string
	Message string
	Params  map[string]any
}

// String returns "path: message", or the message alone if the issue is about the whole document.
func (i Issue) String() string { return strings.TrimPrefix(i.Path+": "+i.Message, ": ") }

// Error returns the cause on one line, for logs and commands.
func (e *Error) Error() string {
	if e.Code != CodeValidation {
		return e.Message
	}
	causes := make([]string, len(e.Issues))
	for i, issue := range e.Issues {
		causes[i] = issue.String()
	}
	return strings.Join(causes, "; ")
}

// NewError returns an error that is not about one field.
func NewError(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// NewRetryableError is NewError with a Retry-After of one second.
func NewRetryableError(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...), RetryAfter: time.Second}
}

// NewValidationError returns a CodeValidation error with at least one issue.
func NewValidationError(issues ...Issue) *Error {
	return &Error{Code: CodeValidation, Message: "Request validation failed", Issues: issues}
}

// NotFound returns the error for a missing resource. A resource of another workspace is reported the same way.
func NotFound(resourceName string) *Error {
	return NewError(CodeNotFound, "%s not found", resourceName)
}

// InvalidField returns a validation error for one field of a body.
func InvalidField(path, code, format string, args ...any) *Error {
	return NewValidationError(Issue{Path: path, Code: code, Message: fmt.Sprintf(format, args...)})
}

// InvalidQuery returns a validation error for one query parameter.
func InvalidQuery(name, code, format string, args ...any) *Error {
	appErr := InvalidField(name, code, format, args...)
	appErr.IsQueryError = true
	return appErr
}

// CodeOf returns the code of an [Error], and CodeInternal for any other error.
func CodeOf(err error) Code {
	if appErr, ok := errors.AsType[*Error](err); ok {
		return appErr.Code
	}
	return CodeInternal
}

// WithPathPrefix converts an error in a nested value to an error in the document that contains it at path.
func WithPathPrefix(path string, err error) error {
	appErr, ok := errors.AsType[*Error](err)
	if !ok {
		return err
	}
	prefixed := *appErr
	if prefixed.Code != CodeValidation {
		prefixed.Message = path + ": " + prefixed.Message
	}
	prefixed.Issues = slices.Clone(appErr.Issues)
	for i := range prefixed.Issues {
		prefixed.Issues[i].Path = strings.TrimSuffix(path+"."+prefixed.Issues[i].Path, ".")
	}
	return &prefixed
}
