package schema

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
)

// visitor returns the replacement for a value. path is valid only during the call.
type visitor[T any] func(value T, path []string) (T, error)

// walkValues visits every value of a decoded document, children first, and stores the replacements in place.
func walkValues(value any, path []string, visit visitor[any]) (replacement any, err error) {
	switch container := value.(type) {
	case map[string]any:
		path = slices.Grow(path, 1) // once, not for each child
		for name, member := range container {
			if container[name], err = walkValues(member, append(path, name), visit); err != nil {
				return nil, err
			}
		}
	case []any:
		path = slices.Grow(path, 1)
		for index, element := range container {
			if container[index], err = walkValues(element, append(path, strconv.Itoa(index)), visit); err != nil {
				return nil, err
			}
		}
	}
	return visit(value, path)
}

func replaceNumbers(document any, replace visitor[json.Number]) (any, error) {
	return walkValues(document, nil, func(value any, path []string) (any, error) {
		text, isNumber := value.(json.Number)
		if !isNumber {
			return value, nil
		}
		replacement, err := replace(text, path)
		if replacement == text {
			return value, err // avoids an allocation
		}
		return replacement, err
	})
}

var pointerEscaper = strings.NewReplacer("~", "~0", "/", "~1")

// formatPointer returns path as a JSON Pointer.
func formatPointer(path []string) string {
	var pointer strings.Builder
	for _, token := range path {
		pointer.WriteString("/" + pointerEscaper.Replace(token))
	}
	return pointer.String()
}

func formatDataPath(path []string) string {
	return strings.Join(append([]string{"data"}, path...), ".")
}
