package route

import (
	"encoding/json"
	"net/http"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/recado-dev/recado/internal/strictjson"
	"github.com/recado-dev/recado/internal/webhook"
)

// permissionLists are the fields in which null means an empty list. Many encoders write one that way, and treating it
// as absent would keep permissions that the client meant to revoke.
var permissionLists = []string{"scopes", "allow_networks"}

// readOnlyFilter lets a client read a resource, change it, and send all of it back in a PUT or a PATCH.
type readOnlyFilter struct {
	idField        string   // the field that repeats the path's last segment
	readOnlyFields []string // in the response, but not in the request
}

// newReadOnlyFilter returns nil for a route that does not update one named resource.
func newReadOnlyFilter(r *Route) *readOnlyFilter {
	if r.Method != http.MethodPut && r.Method != http.MethodPatch || !strings.HasSuffix(r.Path, "}") {
		return nil
	}
	resourceType := r.ResponseType
	if data, isWrapped := resourceType.FieldByName("Data"); isWrapped && data.Type.Kind() == reflect.Struct {
		resourceType = data.Type
	}
	filter, writableFields := &readOnlyFilter{idField: "name"}, strictjson.FieldNames(r.RequestType)
	filter.readOnlyFields = slices.DeleteFunc(strictjson.FieldNames(resourceType), func(name string) bool {
		return slices.Contains(writableFields, name)
	})
	if slices.Contains(filter.readOnlyFields, "id") {
		filter.idField = "id"
	}
	return filter
}

// removeFields returns the body without its read-only fields. They are allowed only in a body that has the resource's
// id. In any other, such a field is an attempt to change it, which must not appear to succeed.
func (f *readOnlyFilter) removeFields(r *Request) ([]byte, error) {
	if f == nil {
		return r.RawBody, nil
	}
	var fields map[string]json.RawMessage
	if err := strictjson.Unmarshal(r.RawBody, &fields); err != nil {
		return nil, err
	}
	var id string
	isRoundTrip := json.Unmarshal(fields[f.idField], &id) == nil && id == path.Base(r.URL.Path)
	var validator webhook.Validator
	for _, name := range f.readOnlyFields {
		if fields[name] != nil && !isRoundTrip {
			validator.AddIssue(name, "read_only",
				"Cannot be set. It is ignored only in a body whose %s is the one in the path", f.idField)
		}
		delete(fields, name)
	}
	if err := validator.Err(); err != nil {
		return nil, err
	}
	for _, name := range permissionLists {
		if string(fields[name]) == "null" {
			fields[name] = json.RawMessage("[]")
		}
	}
	return strictjson.Marshal(fields)
}
