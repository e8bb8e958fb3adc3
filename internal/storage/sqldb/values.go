package sqldb

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"time"

	"github.com/google/uuid"
)

// JSON is an argument or a destination that is stored as JSON text.
type JSON struct{ Value any }

type valueKind uint8

const (
	kindInt valueKind = iota
	kindBool
	kindFloat
	kindText
	kindBytes
	kindList
)

// value is an argument in a form that both databases accept.
type value struct {
	kind   valueKind
	isNull bool
	int    int64
	float  float64
	text   string
	bytes  []byte
	list   any // []int64 or []string
}

// encodeArgument panics on an unsupported type, which is a programming error and cannot be caused by data.
func encodeArgument(arg any) value {
	switch v := arg.(type) {
	case *int64:
		return value{int: *v}
	case *string:
		return value{kind: kindText, text: *v}
	case *[]byte:
		return encodeBytes(*v)
	case []byte:
		return encodeBytes(v)
	case *uuid.UUID:
		return encodeBytes(v[:])
	case uuid.UUID:
		return encodeBytes(v[:])
	case *time.Time:
		return encodeTime(*v)
	case time.Time:
		return encodeTime(v)
	case []int64, []string:
		return value{kind: kindList, list: v}
	case JSON:
		return value{kind: kindText, text: mustMarshalJSON(v.Value)}
	}
	switch v := reflect.Indirect(reflect.ValueOf(arg)); v.Kind() {
	case reflect.Int, reflect.Int64:
		return value{int: v.Int()}
	case reflect.String:
		return value{kind: kindText, text: v.String()}
	case reflect.Float64:
		return value{kind: kindFloat, float: v.Float()}
	case reflect.Bool:
		if v.Bool() {
			return value{kind: kindBool, int: 1}
		}
		return value{kind: kindBool}
	default:
		panic(fmt.Sprintf("sqldb: cannot encode an argument of type %T", arg))
	}
}

func encodeBytes(b []byte) value   { return value{kind: kindBytes, bytes: b, isNull: b == nil} }
func encodeTime(t time.Time) value { return value{int: t.UnixMilli(), isNull: t.IsZero()} }

func mustMarshalJSON(v any) string {
	text, err := json.Marshal(v)
	if err != nil {
		panic(fmt.Sprintf("sqldb: cannot encode an argument of type %T: %v", v, err))
	}
	return string(text)
}

// Row is one row of a result: nil, int64, bool, float64, string or []byte for each column.
// It is valid only during the call of Statement.Scan.
type Row []any

// Scan copies the columns to pointers: to integers, strings, floats and booleans of any named type, []byte, uuid.UUID,
// time.Time (stored as Unix milliseconds), or JSON. NULL leaves a destination unchanged; the zero time and a nil
// []byte are stored as NULL.
func (r Row) Scan(destinations ...any) error {
	if len(destinations) != len(r) {
		return fmt.Errorf("scan %d columns into %d destinations", len(r), len(destinations))
	}
	for i, destination := range destinations {
		if r[i] == nil {
			continue
		}
		if err := assignColumn(destination, r[i]); err != nil {
			return fmt.Errorf("scan column %d: %w", i+1, err)
		}
	}
	return nil
}

func assignColumn(destination, column any) error {
	switch v := column.(type) {
	case []byte:
		switch d := destination.(type) {
		case *[]byte:
			*d = bytes.Clone(v)
			return nil
		case *uuid.UUID:
			return d.UnmarshalBinary(v)
		}
	case string:
		if d, ok := destination.(JSON); ok {
			return json.Unmarshal([]byte(v), d.Value)
		}
	case int64:
		switch d := destination.(type) {
		case *time.Time:
			*d = time.UnixMilli(v).UTC()
			return nil
		case *bool:
			*d = v != 0
			return nil
		}
	}
	switch d, v := reflect.ValueOf(destination).Elem(), reflect.ValueOf(column); {
	case d.CanInt() && v.CanInt():
		d.SetInt(v.Int())
	case d.Kind() == reflect.String && v.Kind() == reflect.String:
		d.SetString(v.String())
	case d.Type() == v.Type():
		d.Set(v)
	default:
		return fmt.Errorf("cannot assign %T to %T", column, destination)
	}
	return nil
}
