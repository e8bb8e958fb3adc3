package route

import (
	"cmp"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/recado-dev/recado/internal/apperror"
	"github.com/recado-dev/recado/internal/service"
	"github.com/recado-dev/recado/internal/service/auth"
	"github.com/recado-dev/recado/internal/webhook"
)

// Request is an authorized request.
type Request struct {
	*http.Request
	Caller  *auth.Caller // nil on an admin route
	RawBody []byte

	query map[string]any // parsed values, by name
}

// ID returns the path's {id}.
func (r *Request) ID() string { return r.PathValue("id") }

// WorkspaceID returns the path's {ws}.
func (r *Request) WorkspaceID() string { return r.PathValue("ws") }

// PathInt returns a numeric path segment, or 0, which identifies nothing, if it is not a number.
func (r *Request) PathInt(name string) int64 {
	number, _ := strconv.ParseInt(r.PathValue(name), 10, 64)
	return number
}

// PageQuery returns the limit and cursor parameters.
func (r *Request) PageQuery() service.PageQuery {
	return service.PageQuery{Limit: GetParameter[int](r, "limit"), Cursor: GetParameter[string](r, "cursor")}
}

// GetParameter returns a parsed query parameter, or the zero value if it is absent.
func GetParameter[T string | []string | int | bool | time.Time | time.Duration](r *Request, name string) T {
	value, _ := r.query[name].(T)
	return value
}

// ParseQuery parses the query. It rejects a parameter that the route does not have, so a mistyped filter is not
// ignored.
func (r *Request) ParseQuery(route *Route) error {
	if !webhook.IsStorableText(r.URL.Path) {
		return apperror.NotFound("Resource")
	}
	if r.URL.RawQuery == "" {
		return nil
	}
	values, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return apperror.InvalidQuery("", "invalid_string", "Invalid query: %v", err)
	}
	var validator webhook.Validator
	known := slices.Concat(pagingParameters, route.Query)
	r.query = map[string]any{}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		parameter := findParameter(known, name)
		switch text := strings.TrimSpace(values.Get(name)); {
		case parameter == nil:
			names := service.MapSlice(route.Query, func(p Parameter) string { return p.Name })
			validator.AddIssue(name[:min(len(name), webhook.MaxNameLength)], "unrecognized_keys",
				"Unknown parameter %.100q; this route takes %s", name, cmp.Or(strings.Join(names, ", "), "none"))
		case parameter.Type == ListParameter:
			r.query[name] = parameter.parseValue(&validator, strings.Join(values[name], ","))
		case len(values[name]) > 1:
			validator.AddIssue(name, "invalid_type", "Given more than once")
		case text != "":
			r.query[name] = parameter.parseValue(&validator, text)
		}
	}
	return validator.QueryErr()
}
