// Package openapi builds the OpenAPI 3.1 document from the route table and the wire types, and serves Swagger UI.
package openapi

import (
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Document describes an API.
type Document struct {
	OpenAPI    string                             `json:"openapi"`
	Info       Info                               `json:"info"`
	Servers    []Server                           `json:"servers"`
	Tags       []Tag                              `json:"tags"`
	Paths      OrderedMap[OrderedMap[*Operation]] `json:"paths"`    // by path, then by method in lower case
	Webhooks   OrderedMap[OrderedMap[*Operation]] `json:"webhooks"` // by name, then by method
	Components Components                         `json:"components"`
}

// Info holds the API's metadata. Descriptions, here and elsewhere, are CommonMark.
type Info struct {
	Title       string  `json:"title"`
	Version     string  `json:"version"`
	Description string  `json:"description"`
	License     License `json:"license"`
}

// License is named by its SPDX identifier.
type License struct {
	Name       string `json:"name"`
	Identifier string `json:"identifier"`
}

// Server is the base URL of the paths.
type Server struct {
	URL string `json:"url"`
}

// Tag is a group of operations.
type Tag struct {
	Name        string `json:"name"`
	Description string `json:"description"`
}

// Operation is one method of one path.
type Operation struct {
	ID          string                 `json:"operationId"`
	Tags        []string               `json:"tags"`
	Summary     string                 `json:"summary"`
	Description string                 `json:"description,omitzero"`
	Security    []OrderedMap[[]string] `json:"security"` // alternatives, each a scheme and its scopes
	Parameters  []Parameter            `json:"parameters,omitzero"`
	RequestBody *RequestBody           `json:"requestBody,omitzero"`
	Responses   OrderedMap[Response]   `json:"responses"`
}

// Parameter is a path, query or header parameter.
type Parameter struct {
	Name        string  `json:"name"`
	In          string  `json:"in"`
	Description string  `json:"description,omitzero"`
	Required    bool    `json:"required,omitzero"`
	Schema      *Schema `json:"schema"`
}

// RequestBody describes an operation's request body.
type RequestBody struct {
	Required bool                  `json:"required"`
	Content  OrderedMap[MediaType] `json:"content"`
}

// Response describes a response, or references one in Components.
type Response struct {
	Ref         string                `json:"$ref,omitzero"`
	Description string                `json:"description,omitzero"`
	ErrorCodes  []string              `json:"x-error-codes,omitzero"`
	Headers     OrderedMap[Header]    `json:"headers,omitzero"`
	Content     OrderedMap[MediaType] `json:"content,omitzero"`
}

// Header is one header of a response.
type Header struct {
	Description string  `json:"description"`
	Schema      *Schema `json:"schema"`
}

// MediaType describes a body in one content type.
type MediaType struct {
	Schema  *Schema        `json:"schema"`
	Example jsontext.Value `json:"example,omitzero"`
}

// newContent describes a body that has one content type.
func newContent(contentType string, schema *Schema) OrderedMap[MediaType] {
	return OrderedMap[MediaType]{{contentType, MediaType{Schema: schema}}}
}

// Components holds the definitions that operations reference.
type Components struct {
	SecuritySchemes OrderedMap[SecurityScheme] `json:"securitySchemes"`
	Responses       OrderedMap[Response]       `json:"responses"`
	Schemas         OrderedMap[*Schema]        `json:"schemas"`
}

// SecurityScheme describes an authentication method.
type SecurityScheme struct {
	Type        string `json:"type"`
	Scheme      string `json:"scheme"`
	Description string `json:"description"`
}

// OrderedMap is a JSON object that preserves insertion order, which is the order in which viewers display it.
type OrderedMap[V any] []Entry[V]

// Entry is one member of an OrderedMap.
type Entry[V any] struct {
	Key   string
	Value V
}

// GetOrInsert returns a pointer to key's value, and inserts the key if it is missing. The pointer is valid until the
// next insertion.
func (m *OrderedMap[V]) GetOrInsert(key string) *V {
	index := slices.IndexFunc(*m, func(entry Entry[V]) bool { return entry.Key == key })
	if index < 0 {
		index = len(*m)
		*m = append(*m, Entry[V]{Key: key})
	}
	return &(*m)[index].Value
}

// Set adds or replaces a key.
func (m *OrderedMap[V]) Set(key string, value V) { *m.GetOrInsert(key) = value }

// MarshalJSONTo implements [json.MarshalerTo].
func (m OrderedMap[V]) MarshalJSONTo(out *jsontext.Encoder) error {
	if err := out.WriteToken(jsontext.BeginObject); err != nil {
		return err
	}
	for _, entry := range m {
		if err := out.WriteToken(jsontext.String(entry.Key)); err != nil {
			return err
		}
		if err := json.MarshalEncode(out, entry.Value); err != nil {
			return err
		}
	}
	return out.WriteToken(jsontext.EndObject)
}
