package openapi

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/recado-dev/recado/rest"
)

// Schema is a JSON Schema. The zero value allows any JSON.
type Schema struct {
	Ref                  string              `json:"$ref,omitzero"`
	Type                 any                 `json:"type,omitzero"` // a type name, or a type name and "null"
	Format               string              `json:"format,omitzero"`
	Description          string              `json:"description,omitzero"`
	Enum                 []any               `json:"enum,omitzero"`
	Minimum              *int64              `json:"minimum,omitzero"`
	Maximum              *int64              `json:"maximum,omitzero"`
	Examples             []string            `json:"examples,omitzero"`
	AnyOf                []*Schema           `json:"anyOf,omitzero"`
	Items                *Schema             `json:"items,omitzero"`
	Required             []string            `json:"required,omitzero"`
	Properties           OrderedMap[*Schema] `json:"properties,omitzero"`
	AdditionalProperties any                 `json:"additionalProperties,omitzero"` // false, or the values' schema
}

// AddEnumValues restricts a string, or an array's items, to values. It does nothing if values is empty.
func (s *Schema) AddEnumValues(values ...string) *Schema {
	target := s
	if s.Items != nil {
		target = s.Items
	}
	for _, value := range values {
		target.Enum = append(target.Enum, value)
	}
	return s
}

func (s *Schema) makeNullable() *Schema {
	name, hasType := s.Type.(string)
	switch {
	case s.Ref != "":
		return &Schema{AnyOf: []*Schema{s, {Type: "null"}}}
	case s.Enum != nil:
		s.Enum = append(s.Enum, nil)
	}
	if hasType {
		s.Type = []string{name, "null"}
	}
	return s
}

// schemaRegistry derives schemas from the wire types, by their conventions: a field tagged omitzero is optional, a
// [rest.Opt] or a pointer that is always encoded is nullable, and a type whose name ends in Input rejects unknown
// fields. The tags doc and enum give a field's description and allowed values.
type schemaRegistry struct {
	definitions map[string]*Schema
	types       map[string]reflect.Type
}

// newSchemaRegistry returns an empty registry.
func newSchemaRegistry() *schemaRegistry {
	return &schemaRegistry{definitions: map[string]*Schema{}, types: map[string]reflect.Type{}}
}

// listComponents returns the schema of every registered struct, sorted by name.
func (s *schemaRegistry) listComponents() (components OrderedMap[*Schema]) {
	for _, name := range slices.Sorted(maps.Keys(s.definitions)) {
		components.Set(name, s.definitions[name])
	}
	return components
}

// buildSchema returns the schema of a type; for a struct, a reference to its component. It panics on an unsupported
// type, which is a bug in the route table.
func (s *schemaRegistry) buildSchema(t reflect.Type) *Schema {
	switch t {
	case reflect.TypeFor[rest.Time]():
		return &Schema{Type: "string", Format: "date-time", Examples: []string{"2026-01-15T09:30:00.000Z"}}
	case reflect.TypeFor[rest.Duration]():
		// JSON Schema's "duration" format is ISO 8601, which rest.Duration is not.
		return &Schema{Type: "string", Format: "recado-duration", Examples: []string{"10s", "24h", "30d"}}
	case reflect.TypeFor[json.RawMessage]():
		return &Schema{}
	}
	switch t.Kind() {
	case reflect.Pointer:
		return s.buildSchema(t.Elem())
	case reflect.String:
		return &Schema{Type: "string"}
	case reflect.Bool:
		return &Schema{Type: "boolean"}
	case reflect.Int:
		return &Schema{Type: "integer"}
	case reflect.Int64:
		return &Schema{Type: "integer", Format: "int64"}
	case reflect.Float64:
		return &Schema{Type: "number"}
	case reflect.Slice:
		return &Schema{Type: "array", Items: s.buildSchema(t.Elem())}
	case reflect.Map:
		return &Schema{Type: "object", AdditionalProperties: s.buildSchema(t.Elem())}
	case reflect.Struct:
		return s.registerComponent(t)
	default:
		panic(fmt.Sprintf("openapi: no schema for %s", t))
	}
}

// getDefinition registers a struct and returns its component schema.
func (s *schemaRegistry) getDefinition(t reflect.Type) *Schema {
	s.registerComponent(t)
	return s.definitions[getComponentName(t)]
}

func (s *schemaRegistry) registerComponent(t reflect.Type) *Schema {
	name := getComponentName(t)
	switch registeredType := s.types[name]; registeredType {
	case nil:
		s.types[name] = t
		s.definitions[name] = s.buildObjectSchema(t, strings.HasSuffix(name, "Input"))
	case t:
	default:
		panic(fmt.Sprintf("openapi: %s and %s would both be named %s", registeredType, t, name))
	}
	return &Schema{Ref: "#/components/schemas/" + name}
}

var genericTypePattern = regexp.MustCompile(`^(\w+)\[(\[\])?.*\.(\w+)\]$`)

// getComponentName turns Page[Member] into MemberPage, and Response[[]Receipt] into ReceiptListResponse.
func getComponentName(t reflect.Type) string {
	parts := genericTypePattern.FindStringSubmatch(t.Name())
	switch {
	case parts == nil:
		return t.Name()
	case parts[2] != "":
		return parts[3] + "List" + parts[1]
	default:
		return parts[3] + parts[1]
	}
}

func (s *schemaRegistry) buildObjectSchema(t reflect.Type, isInput bool) *Schema {
	object := &Schema{Type: "object"}
	if isInput {
		object.AdditionalProperties = false
	}
	for _, field := range reflect.VisibleFields(t) {
		if field.Anonymous || !field.IsExported() {
			continue
		}
		name, optional := strings.CutSuffix(field.Tag.Get("json"), ",omitzero")
		valueType := field.Type
		nullable := valueType.Kind() == reflect.Pointer && !optional && !isInput
		if strings.HasPrefix(valueType.Name(), "Opt[") {
			value, _ := valueType.FieldByName("Value")
			valueType = value.Type
			nullable = true
		}
		property := s.buildSchema(valueType)
		if values, hasEnum := field.Tag.Lookup("enum"); hasEnum {
			property.AddEnumValues(strings.Split(values, ",")...)
		}
		if nullable {
			property = property.makeNullable()
		}
		property.Description = field.Tag.Get("doc")
		object.Properties.Set(name, property)
		if !optional {
			object.Required = append(object.Required, name)
		}
	}
	return object
}
