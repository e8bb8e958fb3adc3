package openapi

import (
	"cmp"
	"fmt"
	"net/http"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/recado-dev/recado/internal/api/middleware"
	"github.com/recado-dev/recado/internal/api/route"
	"github.com/recado-dev/recado/internal/apperror"
	"github.com/recado-dev/recado/internal/webhook"
	"github.com/recado-dev/recado/internal/webhook/format"
	"github.com/recado-dev/recado/rest"
)

const (
	jsonMediaType      = "application/json"
	adminKeyScheme     = "adminKey"
	workspaceKeyScheme = "workspaceKey"
)

// envelopeTypes maps each wire format to the type of its body.
var envelopeTypes = map[webhook.FormatName]reflect.Type{
	webhook.FormatNotice: reflect.TypeFor[rest.NoticeEnvelope](),
	webhook.FormatObject: reflect.TypeFor[rest.ObjectEnvelope](),
}

// builder accumulates a document.
type builder struct {
	Document
	schemas *schemaRegistry
}

// BuildDocument returns the OpenAPI document of the routes and the wire formats, as indented JSON.
func BuildDocument(routes []route.Route, formats *format.Registry, version string) ([]byte, error) {
	b := &builder{Document: newBaseDocument(version), schemas: newSchemaRegistry()}
	for _, r := range routes {
		b.Paths.GetOrInsert(r.Path).Set(strings.ToLower(r.Method), b.buildOperation(&r))
	}
	b.addProbes()
	for _, wireFormat := range formats.Formats {
		b.addWebhook(wireFormat)
	}
	b.describeErrorCodes()
	b.Components.Schemas = b.schemas.listComponents()
	return json.Marshal(b.Document, jsontext.WithIndent("  "))
}

func (b *builder) buildOperation(r *route.Route) *Operation {
	op := &Operation{
		ID: r.ID, Tags: []string{r.Tag}, Summary: r.Summary,
		Description: operationDescriptions[r.ID], Security: buildSecurity(r),
	}
	op.Parameters = slices.Concat(b.buildPathParameters(r), b.buildQueryParameters(r), buildHeaderParameters(r))
	if r.RequestType != reflect.TypeFor[route.Empty]() {
		op.RequestBody = b.buildRequestBody(r.ID, r.RequestType)
	}
	success := Response{Description: http.StatusText(r.Status)}
	if r.Status != http.StatusNoContent {
		success.Content = b.buildJSONContent(r.ResponseType)
	}
	if r.StoresResponse() {
		success.Headers.Set("Idempotent-Replayed", Header{
			Description: "Present if this is the stored response to an earlier request with the same key.",
			Schema:      newStringSchema().AddEnumValues("true"),
		})
	}
	op.Responses.Set(strconv.Itoa(r.Status), success)
	b.addErrorResponses(op, listErrorCodes(r)...)
	return op
}

func (b *builder) buildRequestBody(operationID string, t reflect.Type) *RequestBody {
	body := &RequestBody{Required: b.schemas.getDefinition(t).Required != nil}
	example := []byte(cmp.Or(requestExamples[operationID], "{}"))
	body.Content.Set(jsonMediaType, MediaType{Schema: b.schemas.buildSchema(t), Example: example})
	return body
}

func (b *builder) buildJSONContent(t reflect.Type) OrderedMap[MediaType] {
	return newContent(jsonMediaType, b.schemas.buildSchema(t))
}

func newStringSchema() *Schema { return &Schema{Type: "string"} }

func newRequirement(scheme string, scopes ...string) OrderedMap[[]string] {
	return OrderedMap[[]string]{{Key: scheme, Value: scopes}}
}

func buildSecurity(r *route.Route) []OrderedMap[[]string] {
	if r.Scope == "" {
		return []OrderedMap[[]string]{newRequirement(adminKeyScheme)}
	}
	return []OrderedMap[[]string]{newRequirement(workspaceKeyScheme, r.Scope), newRequirement(adminKeyScheme, r.Scope)}
}

var pathParameterPattern = regexp.MustCompile(`([^/]+)/\{(\w+)\}`)

func (b *builder) buildPathParameters(r *route.Route) (parameters []Parameter) {
	for _, match := range pathParameterPattern.FindAllStringSubmatch(r.Path, -1) {
		collection, name := match[1], match[2]
		schema := newStringSchema()
		if name == "row" {
			schema = b.schemas.buildSchema(reflect.TypeFor[int64]())
		}
		parameters = append(parameters, Parameter{
			Name: name, In: "path", Required: true, Description: pathParameterDescriptions[collection], Schema: schema,
		})
	}
	return parameters
}

var parameterTypes = map[route.ParameterType]reflect.Type{
	route.StringParameter:   reflect.TypeFor[string](),
	route.ListParameter:     reflect.TypeFor[[]string](),
	route.IntParameter:      reflect.TypeFor[int](),
	route.BoolParameter:     reflect.TypeFor[bool](),
	route.TimeParameter:     reflect.TypeFor[rest.Time](),
	route.DurationParameter: reflect.TypeFor[rest.Duration](),
}

func (b *builder) buildQueryParameters(r *route.Route) (parameters []Parameter) {
	for _, p := range r.Query {
		schema := b.schemas.buildSchema(parameterTypes[p.Type]).AddEnumValues(p.Enum...)
		if p.Type == route.IntParameter {
			schema.Minimum, schema.Maximum = &p.Min, &p.Max
		}
		parameters = append(parameters, Parameter{Name: p.Name, In: "query", Description: p.Description, Schema: schema})
	}
	return parameters
}

func newHeaderParameter(name, description string) Parameter {
	return Parameter{Name: name, In: "header", Description: description, Schema: newStringSchema()}
}

func buildHeaderParameters(r *route.Route) (parameters []Parameter) {
	addHeader := func(name, description string) { parameters = append(parameters, newHeaderParameter(name, description)) }
	if r.RequestType == reflect.TypeFor[rest.EventInput]() {
		addHeader(route.IdempotencyHeader, "Equivalent to the event's `idempotency_key`.")
	}
	if r.RequestType == reflect.TypeFor[rest.BatchInput]() {
		addHeader(route.IdempotencyHeader,
			"Each event without an `id` or an `idempotency_key` gets the key `<this value>#<its index>`.")
	}
	if r.StoresResponse() {
		addHeader(route.IdempotencyHeader, "For 24 hours, repeating the request with this key returns the first response.")
	}
	if slices.Contains(localizedOperations, r.ID) {
		addHeader("Accept-Language", "`en` or `es`: the language of the messages in the response.")
	}
	if r.Scope != "" {
		addHeader("Recado-Workspace", "With an admin key: the id of the workspace that the request applies to.")
		addHeader("Recado-Actor", "With an admin key: `member:{id}` or `api_key:{id}`, whose permissions the request uses.")
	}
	return parameters
}

// listErrorCodes returns the route's own error codes and those that follow from its other fields.
func listErrorCodes(r *route.Route) []apperror.Code {
	codes := slices.Concat(r.ErrorCodes, []apperror.Code{
		apperror.CodeValidation, apperror.CodeUnauthorized, apperror.CodeInternal, apperror.CodeUnavailable,
	})
	for code, applies := range map[apperror.Code]bool{
		apperror.CodeForbidden:           !r.AllowsPublishOnlyKey,
		apperror.CodeNotFound:            strings.Contains(r.Path, "{"),
		apperror.CodeIdempotencyConflict: r.StoresResponse(),
		apperror.CodeTooLarge:            r.HasBody(),
		apperror.CodeRateLimited:         r.Scope != "",
	} {
		if applies {
			codes = append(codes, code)
		}
	}
	return codes
}

// addErrorResponses adds a response to op for each HTTP status of codes. Operations with the same codes share one
// component.
func (b *builder) addErrorResponses(op *Operation, codes ...apperror.Code) {
	for _, status := range listDistinctStatuses(codes) {
		response := Response{Content: b.buildJSONContent(reflect.TypeFor[rest.ErrorResponse]())}
		var names, descriptions []string
		for _, entry := range errorDescriptions {
			if middleware.StatusByCode[entry.code] == status && slices.Contains(codes, entry.code) {
				response.ErrorCodes = append(response.ErrorCodes, string(entry.code))
				names = append(names, entry.componentName)
				descriptions = append(descriptions, entry.String())
			}
		}
		response.Description = strings.Join(descriptions, "\n\n")
		response.Headers.Set("X-Request-Id", Header{Description: "The error's `requestId`.", Schema: newStringSchema()})
		if status == http.StatusTooManyRequests || status == http.StatusServiceUnavailable {
			response.Headers.Set("Retry-After", Header{
				Description: "The retry delay in seconds.", Schema: &Schema{Type: "integer"},
			})
		}
		name := strings.Join(names, "Or")
		b.Components.Responses.Set(name, response)
		op.Responses.Set(strconv.Itoa(status), Response{Ref: "#/components/responses/" + name})
	}
}

// describeErrorCodes lists every error code in the schema of rest.Error.
func (b *builder) describeErrorCodes() {
	definition := b.schemas.getDefinition(reflect.TypeFor[rest.Error]())
	codeSchema := *definition.Properties.GetOrInsert("code")
	var descriptions []string
	for _, entry := range errorDescriptions {
		codeSchema.AddEnumValues(string(entry.code))
		descriptions = append(descriptions, entry.String())
	}
	definition.Description = strings.Join(descriptions, "\n\n")
}

func listDistinctStatuses(codes []apperror.Code) (statuses []int) {
	for _, code := range codes {
		statuses = append(statuses, middleware.StatusByCode[code])
	}
	slices.Sort(statuses)
	return slices.Compact(statuses)
}

// addProbes describes the monitoring routes, which are not in the route table.
func (b *builder) addProbes() {
	addProbe := func(id, path, summary, description string, errorCodes ...apperror.Code) *Operation {
		op := &Operation{ID: id, Tags: []string{operationsTag}, Summary: summary}
		op.Responses.Set("200", Response{Description: description, Content: newContent("text/plain", newStringSchema())})
		b.addErrorResponses(op, errorCodes...)
		b.Paths.GetOrInsert(path).Set("get", op)
		return op
	}
	addProbe("getHealth", "/healthz", "Liveness probe: the process is running", "`ok`")
	addProbe("getReadiness", "/readyz", "Readiness probe: the node can accept events", "`ok`",
		apperror.CodeInternal, apperror.CodeUnavailable)
	metrics := addProbe("getMetrics", "/metrics", "Prometheus metrics", "The Prometheus text exposition format.",
		apperror.CodeUnauthorized, apperror.CodeForbidden, apperror.CodeInternal, apperror.CodeUnavailable)
	metrics.Security = append(metrics.Security, newRequirement(adminKeyScheme))
}

// addWebhook describes the request that a receiver gets in one wire format.
func (b *builder) addWebhook(wireFormat *format.Format) {
	id := string(wireFormat.Name) + "Delivery"
	op := &Operation{
		ID: id, Tags: []string{webhooksTag}, Summary: fmt.Sprintf("A delivery in the %s format", wireFormat.Name),
		Description: operationDescriptions[id], RequestBody: b.buildRequestBody(id, envelopeTypes[wireFormat.Name]),
	}
	for _, name := range wireFormat.HeaderNames() {
		index := slices.IndexFunc(deliveryHeaderDescriptions, func(entry Entry[string]) bool {
			return strings.HasSuffix(name, entry.Key)
		})
		parameter := newHeaderParameter(name, deliveryHeaderDescriptions[index].Value)
		parameter.Required = true
		op.Parameters = append(op.Parameters, parameter)
	}
	op.Responses.Set("2XX", Response{Description: "Success, if the response arrives within the policy's timeout."})
	op.Responses.Set("410", Response{
		Description: "A failure. It pauses the subscription if the policy has `pause_on_gone`.",
	})
	op.Responses.Set("default", Response{
		Description: "A failure, including any redirect. `Retry-After` on a 429 or a 503 delays the retry by up to an hour.",
	})
	b.Webhooks.GetOrInsert(string(wireFormat.Name)).Set("post", op)
}
