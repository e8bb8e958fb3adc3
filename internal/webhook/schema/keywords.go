package schema

import (
	"cmp"
	"encoding/json"
	"maps"
	"math"
	"net/url"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"

	"github.com/recado-dev/recado/internal/webhook/decimal"
)

// overrideKeywords replaces uniqueItems and clamps large counts in the subschemas compiled from document.
func overrideKeywords(compiler *jsonschema.Compiler, document any) {
	_, _ = walkValues(document, nil, func(value any, path []string) (any, error) { // the visitor returns no error
		object, _ := value.(map[string]any)
		for keyword, argument := range object {
			if override := getOverride(keyword, argument); override != nil {
				// Compile returns the cached subschema. It fails only for an object that the root does not use as one.
				subschema, err := compiler.Compile(schemaURL + "#" + url.PathEscape(formatPointer(path)))
				if err == nil {
					override(subschema)
				}
			}
		}
		return value, nil
	})
}

func getOverride(keyword string, argument any) func(*jsonschema.Schema) {
	if keyword == "uniqueItems" && argument == true {
		return func(s *jsonschema.Schema) {
			if s.UniqueItems {
				s.UniqueItems, s.Extensions = false, append(s.Extensions, uniqueItems{})
			}
		}
	}
	text, _ := argument.(json.Number)
	if number, _ := decimal.Parse(string(text)); number.Float64() <= math.MaxInt32 {
		return nil
	}
	// The library keeps only the low bits of a count, so maxLength 1e64 would be 0.
	if _, isCount := getCounts(&jsonschema.Schema{})[keyword]; !isCount {
		return nil
	}
	return func(s *jsonschema.Schema) {
		if count := getCounts(s)[keyword]; count != nil {
			*count = math.MaxInt32
		}
	}
}

func getCounts(s *jsonschema.Schema) map[string]*int {
	return map[string]*int{
		"minLength": s.MinLength, "maxLength": s.MaxLength,
		"minItems": s.MinItems, "maxItems": s.MaxItems,
		"minContains": s.MinContains, "maxContains": s.MaxContains,
		"minProperties": s.MinProperties, "maxProperties": s.MaxProperties,
	}
}

// uniqueItems finds duplicates by sorting. The library's hash ignores signs and nesting, so it can take quadratic time.
type uniqueItems struct{}

// Validate reports the first item that equals an earlier one.
func (uniqueItems) Validate(ctx *jsonschema.ValidatorContext, value any) {
	items, _ := value.([]any)
	indexes := make([]int, len(items))
	for i := range indexes {
		indexes[i] = i
	}
	slices.SortFunc(indexes, func(a, b int) int { return cmp.Or(compareValues(items[a], items[b]), a-b) })
	duplicates := [2]int{0, len(items)}
	for i := 1; i < len(indexes); i++ {
		if a, b := indexes[i-1], indexes[i]; b < duplicates[1] && compareValues(items[a], items[b]) == 0 {
			duplicates = [2]int{a, b}
		}
	}
	if duplicates[1] < len(items) {
		ctx.AddError(&kind.UniqueItems{Duplicates: duplicates})
	}
}

// compareValues is an arbitrary total order, in which only values that JSON Schema defines as equal compare as 0.
//
//nolint:forcetypeassert // values of equal rank have the same type
func compareValues(a, b any) int {
	if order := getTypeRank(a) - getTypeRank(b); order != 0 {
		return order
	}
	switch a := a.(type) {
	case string:
		return strings.Compare(a, b.(string))
	case json.Number:
		return compareNumbers(a, b.(json.Number))
	case []any:
		return slices.CompareFunc(a, b.([]any), compareValues)
	case map[string]any:
		return compareObjects(a, b.(map[string]any))
	default:
		return 0
	}
}

func getTypeRank(value any) int {
	switch value := value.(type) {
	case bool:
		if value {
			return 1
		}
		return 2
	case string:
		return 3
	case json.Number:
		return 4
	case []any:
		return 5
	case map[string]any:
		return 6
	default:
		return 0
	}
}

func compareNumbers(a, b json.Number) int {
	x, _ := decimal.Parse(string(a)) // substituteNumbers has rejected an inexact one
	y, _ := decimal.Parse(string(b))
	return cmp.Or(
		compareValues(x.IsNegative, y.IsNegative), cmp.Compare(x.Exponent, y.Exponent), strings.Compare(x.Digits, y.Digits))
}

func compareObjects(a, b map[string]any) int {
	if len(a) != len(b) {
		return len(a) - len(b)
	}
	names := slices.Sorted(maps.Keys(a))
	if order := slices.Compare(names, slices.Sorted(maps.Keys(b))); order != 0 {
		return order
	}
	return slices.CompareFunc(names, names, func(name, _ string) int { return compareValues(a[name], b[name]) })
}
