// Package strictjson decodes users' JSON, with errors that name the field and the cause, and encodes JSON without
// changing the bytes of raw values.
package strictjson

import (
	"bytes"
	"encoding"
	stdjson "encoding/json"
	"errors"
	"io"
	"reflect"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/recado-dev/recado/internal/apperror"
	"github.com/recado-dev/recado/internal/webhook"
)

var (
	decodeOptions = json.RejectUnknownMembers(true)
	encodeOptions = json.JoinOptions(
		json.Deterministic(true), jsontext.PreserveRawStrings(true), jsontext.AllowInvalidUTF8(true))
)

// Marshal encodes value as compact JSON, with nil slices and maps as empty ones.
func Marshal(value any) ([]byte, error) { return json.Marshal(value, encodeOptions) }

// Unmarshal decodes one document into value. Raw values lose the white space between tokens and are otherwise
// unchanged. Unknown or duplicate names, invalid UTF-8 and excessive nesting return an *apperror.Error.
func Unmarshal(data []byte, value any) error {
	data = TrimBOM(data)
	depth, hasWhiteSpace := scanStructure(data)
	if depth > webhook.MaxJSONDepth {
		return apperror.InvalidField("", "too_deep", "JSON is nested more than %d levels deep", webhook.MaxJSONDepth)
	}
	if hasWhiteSpace {
		compact := jsontext.Value(bytes.Clone(data))
		// Validate while compacting, so that an error's offset refers to the original text.
		if err := compact.Compact(jsontext.AllowInvalidUTF8(false), jsontext.AllowDuplicateNames(false)); err != nil {
			return ToValidationError(err)
		}
		data = compact
	}
	return ToValidationError(json.Unmarshal(data, value, decodeOptions))
}

// TrimBOM removes the byte-order mark that some editors write at the start of a file.
func TrimBOM(data []byte) []byte { return bytes.TrimPrefix(data, []byte("\uFEFF")) }

// scanStructure returns a document's nesting depth and whether it has white space between tokens.
// The library has no configurable depth limit, and most events are already compact.
func scanStructure(data []byte) (maxDepth int, hasWhiteSpace bool) {
	depth := 0
	for i := 0; i < len(data); i++ {
		switch data[i] {
		case '"':
			i = findClosingQuote(data, i)
		case '{', '[':
			depth++
			maxDepth = max(maxDepth, depth)
		case '}', ']':
			depth--
		case ' ', '\t', '\r', '\n':
			hasWhiteSpace = hasWhiteSpace || depth > 0
		}
	}
	return maxDepth, hasWhiteSpace
}

// findClosingQuote returns the end of the string that starts at index, or len(data) if it is unterminated.
func findClosingQuote(data []byte, index int) int {
	for {
		next := bytes.IndexByte(data[index+1:], '"')
		if next < 0 {
			return len(data)
		}
		index += 1 + next
		backslashCount := 0
		for data[index-1-backslashCount] == '\\' {
			backslashCount++
		}
		if backslashCount%2 == 0 {
			return index
		}
	}
}

// optionalMapType is the underlying type of rest.Opt[map[string]string]. This package may not import rest.
var optionalMapType = reflect.TypeFor[struct {
	Present bool
	Value   *map[string]string
}]()

// ToValidationError converts an error of the JSON library to a validation error. It returns any other err unchanged.
func ToValidationError(err error) error {
	if appErr, ok := errors.AsType[*apperror.Error](err); ok {
		return appErr
	}
	if syntaxErr, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		if errors.Is(err, io.ErrUnexpectedEOF) {
			return apperror.InvalidField("", "invalid_json",
				"Invalid JSON: unexpected end of input at byte %d", syntaxErr.ByteOffset)
		}
		return apperror.InvalidField(formatPath(syntaxErr.JSONPointer), "invalid_json",
			"Invalid JSON at byte %d: %v", syntaxErr.ByteOffset, syntaxErr.Err)
	}
	semanticErr, ok := errors.AsType[*json.SemanticError](err)
	if !ok {
		return err
	}
	fieldPath := formatPath(semanticErr.JSONPointer)
	expectedType := semanticErr.GoType
	if typeErr, ok := errors.AsType[*stdjson.UnmarshalTypeError](err); ok {
		// The error of a custom unmarshaler does not identify the invalid value within the object.
		expectedType = typeErr.Type
		if expectedType.Kind() == reflect.String &&
			semanticErr.GoType != nil && semanticErr.GoType.ConvertibleTo(optionalMapType) {
			return apperror.InvalidField(fieldPath, "invalid_type", "Expected each value to be a string")
		}
	} else if errors.Is(err, json.ErrUnknownName) {
		name := semanticErr.JSONPointer.LastToken()
		return apperror.InvalidField(fieldPath, "unrecognized_keys",
			"Unknown field %.100q%s", name, suggestSpelling(expectedType, name))
	} else if semanticErr.Err != nil && semanticErr.JSONKind == '"' {
		return apperror.InvalidField(fieldPath, "invalid_string", "%v", semanticErr.Err)
	}
	return apperror.InvalidField(fieldPath, "invalid_type", "Expected %s", describeType(expectedType))
}

// FieldNames returns the JSON names of a struct's fields, or nil for any other type.
func FieldNames(t reflect.Type) (names []string) {
	if t == nil || t.Kind() != reflect.Struct {
		return nil
	}
	for field := range t.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		names = append(names, name)
	}
	return names
}

// suggestSpelling names the field that differs from name only in case or separators: include_data for includeData.
func suggestSpelling(t reflect.Type, name string) string {
	removeSeparators := strings.NewReplacer("_", "", "-", "").Replace
	for _, field := range FieldNames(t) {
		if strings.EqualFold(removeSeparators(field), removeSeparators(name)) {
			return `; it is spelled "` + field + `"`
		}
	}
	return ""
}

func isTextUnmarshaler(t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]())
}

func formatPath(pointer jsontext.Pointer) string {
	const maxPathBytes = 200
	joined := strings.Join(slices.Collect(pointer.Tokens()), ".")
	return strings.ToValidUTF8(joined[:min(len(joined), maxPathBytes)], "")
}

func describeType(t reflect.Type) string {
	switch {
	case t == nil:
		return "another kind of value"
	case t.Kind() == reflect.Pointer:
		return describeType(t.Elem())
	case t.Kind() == reflect.Int64 && isTextUnmarshaler(t): // a duration, such as rest.Duration
		return `a string such as "10s" or "24h"`
	case t.Kind() == reflect.String || isTextUnmarshaler(t):
		return "a string"
	case t.Kind() == reflect.Bool:
		return "true or false"
	case t.Kind() == reflect.Int || t.Kind() == reflect.Int64:
		return "an integer"
	case t.Kind() == reflect.Float64:
		return "a number"
	case t.Kind() == reflect.Slice:
		return "an array"
	default:
		return "an object"
	}
}
