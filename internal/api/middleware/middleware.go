// Package middleware is what every API request passes through: authentication, the body limit, admission, idempotency
// and the error response.
package middleware

import (
	"bytes"
	"context"
	"log/slog"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/sync/semaphore"

	"github.com/recado-dev/recado/internal/api/route"
	"github.com/recado-dev/recado/internal/service/auth"
	"github.com/recado-dev/recado/internal/service/idempotency"
	"github.com/recado-dev/recado/internal/strictjson"
	"github.com/recado-dev/recado/internal/webhook"
)

// Chain turns routes into handlers.
type Chain struct {
	auth        *auth.Service
	idempotency *idempotency.Service
	log         *slog.Logger
	bodyMemory  *semaphore.Weighted // bytes of the large bodies being read and handled
}

// NewChain returns a chain that is safe for concurrent use.
func NewChain(authService *auth.Service, idempotencyService *idempotency.Service, log *slog.Logger) *Chain {
	return &Chain{authService, idempotencyService, log, semaphore.NewWeighted(bodyMemoryBytes)}
}

// RequireAdmin rejects requests without an admin key.
func (c *Chain) RequireAdmin(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, err := c.auth.AuthenticateAdmin(r.Context(), getBearerToken(r), false); err != nil {
			c.WriteError(w, r, err)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func getBearerToken(r *http.Request) string {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(token)
}

// NewHandler returns the HTTP handler of a route.
func (c *Chain) NewHandler(r *route.Route) http.HandlerFunc {
	return func(w http.ResponseWriter, httpRequest *http.Request) {
		request := &route.Request{Request: httpRequest}
		defer func() { c.auth.Release(request.Caller) }()
		response, err := c.serveRoute(w, r, request)
		if err != nil {
			c.WriteError(w, httpRequest, err)
			return
		}
		writeJSON(w, r.Status, response)
	}
}

// serveRoute authorizes a request before reading its body, so that only a caller with a key can make the server read
// one.
func (c *Chain) serveRoute(w http.ResponseWriter, r *route.Route, request *route.Request) ([]byte, error) {
	adminKey, err := c.authorize(r, request)
	if err != nil {
		return nil, err
	}
	if err := request.ParseQuery(r); err != nil {
		return nil, err
	}
	if r.HasBody() {
		reservedBytes, err := c.readBody(w, request, r.MaxBodyBytes)
		if reservedBytes > 0 {
			defer c.bodyMemory.Release(reservedBytes)
		}
		if err != nil {
			return nil, err
		}
	}
	if request.Caller != nil {
		if err := c.auth.Admit(request.Context(), request.Caller); err != nil {
			return nil, err
		}
	}
	if request.Header.Get(route.IdempotencyHeader) == "" || !r.StoresResponse() {
		return runHandler(r, request)
	}
	return c.runIdempotent(w, r, request, adminKey)
}

// authorize returns the admin key on an admin route, and sets request.Caller on a customer's.
func (c *Chain) authorize(r *route.Route, request *route.Request) (adminKey *webhook.AdminKey, err error) {
	token := getBearerToken(request.Request)
	if r.Scope == "" {
		return c.auth.AuthenticateAdmin(request.Context(), token, r.AllowsPublishOnlyKey)
	}
	request.Caller, err = c.auth.Authenticate(request.Context(), auth.Credentials{
		Token: token, WorkspaceID: request.Header.Get("Recado-Workspace"), Actor: request.Header.Get("Recado-Actor"),
	})
	if err != nil {
		return nil, err
	}
	return nil, request.Caller.RequireScope(r.Scope)
}

func runHandler(r *route.Route, request *route.Request) ([]byte, error) {
	response, err := r.Handle(request)
	if err != nil || r.Status == http.StatusNoContent {
		return nil, err
	}
	return strictjson.Marshal(response)
}

func (c *Chain) runIdempotent(
	w http.ResponseWriter, r *route.Route, request *route.Request, adminKey *webhook.AdminKey,
) ([]byte, error) {
	keyed := idempotency.Request{
		Path: request.URL.Path, Key: request.Header.Get(route.IdempotencyHeader), Body: canonicalizeBody(request.RawBody),
		Caller: request.Caller, AdminKey: adminKey, WorkspaceID: request.WorkspaceID(),
	}
	handle := func(ctx context.Context) ([]byte, error) {
		request.Request = request.WithContext(ctx)
		return runHandler(r, request)
	}
	response, isReplay, err := c.idempotency.RunIdempotent(request.Context(), keyed, handle)
	if isReplay {
		w.Header().Set("Idempotent-Replayed", "true")
	}
	return response, err
}

// canonicalizeBody makes two bodies equal if they differ only in white space or in the order of fields.
func canonicalizeBody(body []byte) []byte {
	value := jsontext.Value(bytes.Clone(strictjson.TrimBOM(body)))
	if len(bytes.TrimSpace(value)) == 0 {
		return []byte("{}")
	} else if err := value.Canonicalize(); err != nil {
		return body
	}
	return value
}
