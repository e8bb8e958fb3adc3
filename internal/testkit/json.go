package testkit

import (
	"bytes"
	"encoding/json"
	"reflect"
	"strconv"
	"strings"
	"testing"
)

// M is a JSON object.
type M = map[string]any

// JSON is a parsed document whose values are addressed by paths such as data.0.id. Numbers are json.Number.
type JSON struct {
	Text  string
	value any
	t     testing.TB
}

// ParseJSON returns a document, which has no values if text is not JSON.
func ParseJSON(t testing.TB, text []byte) JSON {
	document := JSON{Text: string(text), t: t}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	_ = decoder.Decode(&document.value)
	return document
}

// Lookup returns the value at path, and whether it is present. A null counts as present.
func (j JSON) Lookup(path string) (any, bool) {
	value := j.value
	for segment := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '.' }) {
		found := false
		switch container := value.(type) {
		case M:
			value, found = container[segment]
		case []any:
			if i, err := strconv.Atoi(segment); err == nil && i < len(container) {
				value = container[i]
				found = true
			}
		}
		if !found {
			return nil, false
		}
	}
	return value, true
}

// Has reports whether there is a value at the path.
func (j JSON) Has(path string) bool {
	_, found := j.Lookup(path)
	return found
}

// Get returns the value at path, and fails the test if it is absent.
func (j JSON) Get(path string) any {
	j.t.Helper()
	value, found := j.Lookup(path)
	if !found {
		j.t.Fatalf("no %s in %.2000s", path, j.Text)
	}
	return value
}

// GetString returns the value at path, and fails the test unless it is a string.
func (j JSON) GetString(path string) string {
	j.t.Helper()
	value, isString := j.Get(path).(string)
	if !isString {
		j.t.Fatalf("%s is not a string in %.2000s", path, j.Text)
	}
	return value
}

// GetInt returns the value at path, and fails the test unless it is an integer.
func (j JSON) GetInt(path string) int {
	j.t.Helper()
	number, _ := j.Get(path).(json.Number)
	value, err := strconv.Atoi(number.String())
	if err != nil {
		j.t.Fatalf("%s is not an integer in %.2000s", path, j.Text)
	}
	return value
}

// GetList returns the elements of the array at a path.
func (j JSON) GetList(path string) []JSON {
	j.t.Helper()
	elements, ok := j.Get(path).([]any)
	if !ok {
		j.t.Fatalf("%s is not an array in %.2000s", path, j.Text)
	}
	list := make([]JSON, len(elements))
	for i, element := range elements {
		text, _ := json.Marshal(element) // a decoded value always encodes
		list[i] = JSON{Text: string(text), value: element, t: j.t}
	}
	return list
}

// AssertAbsent fails the test if there is a value at path, even a null.
func (j JSON) AssertAbsent(path string) JSON {
	j.t.Helper()
	if j.Has(path) {
		j.t.Fatalf("unexpected %s in %.2000s", path, j.Text)
	}
	return j
}

// AssertContains fails the test unless the value at path is a string that contains substring.
func (j JSON) AssertContains(path, substring string) JSON {
	j.t.Helper()
	if actual, isString := j.Get(path).(string); !isString || !strings.Contains(actual, substring) {
		j.t.Fatalf("%s = %#v, expected a string that contains %q", path, j.Get(path), substring)
	}
	return j
}

// AssertEqual fails the test unless the value at path equals the JSON encoding of expected. So "1" differs from 1,
// nil is null, and an array is compared with a slice.
func (j JSON) AssertEqual(path string, expected any) JSON {
	j.t.Helper()
	document := convertToJSON(j.t, expected)
	if actual := j.Get(path); !reflect.DeepEqual(actual, document.value) {
		j.t.Fatalf("%s = %#v, expected %s, in %.2000s", path, actual, document.Text, j.Text)
	}
	return j
}

// convertToJSON encodes and parses value, so that it has the same Go types as a value of any other document.
func convertToJSON(t testing.TB, value any) JSON {
	t.Helper()
	encoded, err := json.Marshal(value)
	AssertNoError(t, err)
	return ParseJSON(t, encoded)
}
