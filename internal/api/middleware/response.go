package middleware

import (
	"errors"
	"log/slog"
	"math"
	"net/http"
	"strconv"

	"github.com/google/uuid"

	"github.com/recado-dev/recado/internal/apperror"
	"github.com/recado-dev/recado/internal/service"
	"github.com/recado-dev/recado/internal/storage/store"
	"github.com/recado-dev/recado/internal/strictjson"
	"github.com/recado-dev/recado/rest"
)

// StatusByCode has the HTTP status of each error code.
var StatusByCode = map[apperror.Code]int{
	apperror.CodeValidation:          http.StatusBadRequest,
	apperror.CodeUnauthorized:        http.StatusUnauthorized,
	apperror.CodeForbidden:           http.StatusForbidden,
	apperror.CodePlanRestricted:      http.StatusForbidden,
	apperror.CodeNotFound:            http.StatusNotFound,
	apperror.CodeConflict:            http.StatusConflict,
	apperror.CodeIdempotencyConflict: http.StatusConflict,
	apperror.CodeCursorExpired:       http.StatusGone,
	apperror.CodeTooLarge:            http.StatusRequestEntityTooLarge,
	apperror.CodeRateLimited:         http.StatusTooManyRequests,
	apperror.CodeUnavailable:         http.StatusServiceUnavailable,
	apperror.CodeInternal:            http.StatusInternalServerError,
}

// Header values that all responses share, which saves two allocations for each.
var (
	jsonContentType = []string{"application/json"}
	noStore         = []string{"no-store"}
)

// EnsureRequestID returns the response's X-Request-Id, which it generates on the first call.
func EnsureRequestID(w http.ResponseWriter) string {
	const name = "X-Request-Id"
	if w.Header()[name] == nil {
		w.Header()[name] = []string{uuid.NewString()}
	}
	return w.Header()[name][0]
}

// ReportError logs err, sets Retry-After, and returns the error to show with its status. An internal cause is only
// logged.
func ReportError(log *slog.Logger, w http.ResponseWriter, r *http.Request, err error) (*apperror.Error, int) {
	appErr, isPublic := errors.AsType[*apperror.Error](err)
	level := slog.LevelDebug
	switch {
	case isPublic:
	case errors.Is(err, store.ErrUnavailable) || r.Context().Err() != nil:
		appErr = apperror.NewRetryableError(apperror.CodeUnavailable, "The database is unavailable; try again")
		if r.Context().Err() == nil {
			level = slog.LevelWarn
		}
	default:
		appErr, level = apperror.NewError(apperror.CodeInternal, "Internal error"), slog.LevelError
	}
	// The log gets neither the path nor a public error's message, which may quote the request.
	attributes := []any{"request_id", EnsureRequestID(w), "route", r.Pattern, "code", appErr.Code}
	if !isPublic {
		attributes = append(attributes, "error", err)
	}
	log.Log(r.Context(), level, "request failed", attributes...)
	if appErr.RetryAfter > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(int(math.Ceil(appErr.RetryAfter.Seconds()))))
	}
	return appErr, StatusByCode[appErr.Code]
}

// WriteError sends the JSON error response for err.
func (c *Chain) WriteError(w http.ResponseWriter, r *http.Request, err error) {
	appErr, status := ReportError(c.log, w, r, err)
	body := rest.Error{Code: string(appErr.Code), Message: appErr.Message, RequestID: EnsureRequestID(w)}
	issues := service.MapSlice(appErr.Issues, func(issue apperror.Issue) rest.Issue {
		return rest.Issue{Path: issue.Path, Message: issue.Message, Code: issue.Code}
	})
	if appErr.IsQueryError {
		body.Details = &rest.ErrorDetails{Query: issues}
	} else if len(issues) > 0 {
		body.Details = &rest.ErrorDetails{Body: issues}
	}
	if status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	encoded, _ := strictjson.Marshal(rest.ErrorResponse{Error: body}) // strings always encode
	writeJSON(w, status, encoded)
}

func writeJSON(w http.ResponseWriter, status int, body []byte) {
	EnsureRequestID(w)
	if body != nil {
		w.Header()["Content-Type"], w.Header()["Cache-Control"] = jsonContentType, noStore
	}
	w.WriteHeader(status)
	_, _ = w.Write(body) // it fails only if the client has disconnected
}
