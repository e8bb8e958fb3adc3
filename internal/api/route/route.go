// Package route defines an API operation: its method, path, parameters, body types and handler. Each subpackage has
// the routes of one dialect.
package route

import (
	"net/http"
	"reflect"
	"slices"

	"github.com/recado-dev/recado/internal/apperror"
	"github.com/recado-dev/recado/internal/webhook"
)

// IdempotencyHeader is the request header that carries an idempotency key.
const IdempotencyHeader = "Idempotency-Key"

// Route is one operation, with everything that the router and the OpenAPI document need.
type Route struct {
	ID                   string // the operationId
	Method               string
	Path                 string
	Tag                  string
	Summary              string
	Scope                string // required of a customer; empty for a route that takes an admin key
	AllowsPublishOnlyKey bool   // a publish-only admin key may call it
	CreatesKey           bool   // its response has the token of a new key
	Status               int
	Query                []Parameter
	MaxBodyBytes         int
	ErrorCodes           []apperror.Code // in addition to those that follow from the other fields

	RequestType  reflect.Type
	ResponseType reflect.Type
	Handle       func(*Request) (any, error)
}

// Empty is the type of a request or a response without a body.
type Empty struct{}

// HasBody reports whether the route reads a request body.
func (r *Route) HasBody() bool { return r.Method != http.MethodGet && r.Method != http.MethodDelete }

// StoresResponse reports whether the route stores its response under an Idempotency-Key.
func (r *Route) StoresResponse() bool {
	return r.CreatesKey || r.Scope != "" && r.Method == http.MethodPost
}

// New returns an admin route with the status 200.
func New(id, method, path, summary string) Route {
	return Route{
		ID: id, Method: method, Path: path, Summary: summary, Status: http.StatusOK, MaxBodyBytes: webhook.MaxBodyBytes,
	}
}

// NewRead returns a customer's GET, which requires the read scope.
func NewRead(id, path, summary string) Route {
	return New(id, http.MethodGet, path, summary).WithScope(webhook.ScopeRead)
}

// NewWrite returns a customer's route that requires the write scope.
func NewWrite(id, method, path, summary string) Route {
	return New(id, method, path, summary).WithScope(webhook.ScopeWrite)
}

// NewAsyncWrite returns a customer's POST that queues deliveries.
func NewAsyncWrite(id, path, summary string) Route {
	return NewWrite(id, http.MethodPost, path, summary).WithStatus(http.StatusAccepted).WithErrors(apperror.CodeConflict)
}

// WithStatus sets the status of a successful response.
func (r Route) WithStatus(status int) Route { r.Status = status; return r }

// WithQuery sets the query parameters.
func (r Route) WithQuery(query ...Parameter) Route { r.Query = query; return r }

// WithPaging sets the query parameters to limit, cursor and filters.
func (r Route) WithPaging(filters ...Parameter) Route {
	return r.WithQuery(slices.Concat(pagingParameters, filters)...)
}

// WithErrors sets ErrorCodes.
func (r Route) WithErrors(codes ...apperror.Code) Route { r.ErrorCodes = codes; return r }

// WithBodyLimit sets MaxBodyBytes.
func (r Route) WithBodyLimit(maxBytes int) Route { r.MaxBodyBytes = maxBytes; return r }

// WithScope sets the scope that a customer needs.
func (r Route) WithScope(scope string) Route { r.Scope = scope; return r }

// AsKeyCreation marks a route that responds with a new key.
func (r Route) AsKeyCreation() Route { r.CreatesKey = true; return r.WithStatus(http.StatusCreated) }

// Group gives the routes an OpenAPI tag.
func Group(tag string, routes ...Route) []Route {
	for i := range routes {
		routes[i].Tag = tag
	}
	return routes
}
