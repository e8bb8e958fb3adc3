// Package openapi_test checks the OpenAPI document against a running server and third-party tools, and tests /docs.
package openapi_test

import (
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/recado-dev/recado/internal/testkit"
)

type M = testkit.M

func TestMain(m *testing.M) { testkit.Main(m) }

// document is /openapi.json, decoded into types that are independent of the server's.
type document struct {
	Tags       []struct{ Name string }
	Paths      map[string]map[string]operation
	Webhooks   map[string]map[string]operation
	Components struct{ Responses map[string]response }

	t       *testing.T
	text    string
	schemas *jsonschema.Compiler
}

type operation struct {
	OperationID string
	Tags        []string
	Security    []map[string][]string
	Parameters  []struct{ Name, In, Description string }
	RequestBody struct{ Content content }
	Responses   map[string]response

	method, path string
}

type response struct {
	Ref     string   `json:"$ref"`
	Codes   []string `json:"x-error-codes"`
	Content content
}

type content map[string]struct {
	Schema struct {
		Ref string `json:"$ref"`
	}
	Example json.RawMessage
}

const jsonMediaType = "application/json"

func readDocument(t *testing.T, app *testkit.App) *document {
	t.Helper()
	actual := app.WithHeader("Authorization", "").Get("/openapi.json").AssertStatus(http.StatusOK)
	d := &document{t: t, text: actual.Text, schemas: jsonschema.NewCompiler()}
	testkit.AssertNoError(t, json.Unmarshal([]byte(d.text), d))

	// Response schemas allow additional properties, for forward compatibility. Forbidding them here detects an
	// undocumented field.
	components, _ := actual.Get("components.schemas").(M)
	for _, component := range components {
		if object, ok := component.(M); ok {
			object["additionalProperties"] = false
		}
	}
	d.schemas.AssertFormat()
	testkit.AssertNoError(t, d.schemas.AddResource("urn:openapi", actual.Get("")))
	return d
}

// listOperations returns the operations of d.Paths, sorted by id.
func (d *document) listOperations() (operations []operation) {
	for path, methods := range d.Paths {
		for method, op := range methods {
			op.method, op.path = strings.ToUpper(method), path
			operations = append(operations, op)
		}
	}
	slices.SortFunc(operations, func(a, b operation) int { return strings.Compare(a.OperationID, b.OperationID) })
	return operations
}

// assertMatchesSchema fails the test unless text is valid against the content's JSON schema.
func (d *document) assertMatchesSchema(description string, documented content, text string) {
	d.t.Helper()
	schema, err := d.schemas.Compile("urn:openapi" + documented[jsonMediaType].Schema.Ref)
	testkit.AssertNoError(d.t, err)
	value, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
	if err == nil {
		err = schema.Validate(value)
	}
	if err != nil {
		d.t.Errorf("%s: %v\nin %.2000s", description, err, text)
	}
}

// assertDocumented fails the test unless op documents the status, the body and the error code of actual.
func (d *document) assertDocumented(op operation, actual *testkit.Response) {
	d.t.Helper()
	documented, isListed := op.Responses[strconv.Itoa(actual.Status)]
	if name, isShared := strings.CutPrefix(documented.Ref, "#/components/responses/"); isShared {
		documented = d.Components.Responses[name]
	}
	contentType, _, _ := strings.Cut(actual.Header.Get("Content-Type"), ";")
	_, hasType := documented.Content[contentType]
	switch {
	case !isListed || actual.Has("error.code") && !slices.Contains(documented.Codes, actual.GetString("error.code")):
		d.t.Errorf("%s does not document this response: %d %.500s", op.OperationID, actual.Status, actual.Text)
	case !hasType && (documented.Content != nil || actual.Text != ""):
		d.t.Errorf("%s does not document the content type %q for %d", op.OperationID, contentType, actual.Status)
	case contentType == jsonMediaType:
		d.assertMatchesSchema(op.OperationID, documented.Content, actual.Text)
	}
}
