// Package rest holds the request and response bodies of Recado's HTTP API.
// The server, its OpenAPI document and the Go client all use these types, which need only the standard library.
//
// In a request, a nil pointer or an unset [Opt] leaves the stored value unchanged.
package rest

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// TimeLayout is RFC 3339 with milliseconds, for times in UTC.
const TimeLayout = "2006-01-02T15:04:05.000Z"

// Time is written in UTC with milliseconds, and read with any offset.
type Time struct{ time.Time }

// TimeOrNil returns nil for the zero time.
func TimeOrNil(t time.Time) *Time {
	if t.IsZero() {
		return nil
	}
	return &Time{t}
}

// ParseTime reads an RFC 3339 time with any offset. A space may replace the T, as the RFC allows.
func ParseTime(text string) (time.Time, error) {
	t, err := time.Parse(time.RFC3339Nano, strings.Replace(strings.ToUpper(strings.TrimSpace(text)), " ", "T", 1))
	if year := t.UTC().Year(); err != nil || year < 1 || year > 9999 {
		return time.Time{}, errors.New("expected an RFC 3339 time with an offset, such as 2026-09-22T00:16:26Z")
	}
	return t.UTC(), nil
}

// String returns the time as the API writes it.
func (t Time) String() string { return t.UTC().Format(TimeLayout) }

// MarshalJSON implements [json.Marshaler].
func (t Time) MarshalJSON() ([]byte, error) { return []byte(`"` + t.String() + `"`), nil }

// UnmarshalJSON implements [json.Unmarshaler].
func (t *Time) UnmarshalJSON(data []byte) error {
	var text string
	err := json.Unmarshal(data, &text)
	if err == nil {
		t.Time, err = ParseTime(text)
	}
	return err
}

// Duration reads and writes like 500ms, 10s, 24h or 30d.
type Duration time.Duration

const day = 24 * time.Hour

// ParseDuration parses an optional number of whole days, followed by the syntax of [time.ParseDuration].
// It rejects a sign.
func ParseDuration(text string) (time.Duration, error) {
	errInvalid := fmt.Errorf("expected a duration such as 500ms, 10s, 24h or 30d, not %.40q", text)
	remainder := strings.TrimSpace(text)
	var total time.Duration
	if days, after, found := strings.Cut(remainder, "d"); found {
		count, err := strconv.ParseUint(days, 10, 16)
		if err != nil {
			return 0, errInvalid
		}
		total = time.Duration(count) * day
		if after == "" {
			return total, nil
		}
		remainder = after
	}
	part, err := time.ParseDuration(remainder)
	if err != nil || strings.ContainsAny(remainder, "+-") || part > math.MaxInt64-total {
		return 0, errInvalid
	}
	return total + part, nil
}

// String uses the largest unit that divides the duration. One day is written as 24h.
func (d Duration) String() string {
	switch v := time.Duration(d); {
	case v > day && v%day == 0 && v/day <= math.MaxUint16:
		return fmt.Sprintf("%dd", v/day)
	case v > 0 && v%time.Hour == 0:
		return fmt.Sprintf("%dh", v/time.Hour)
	case v > 0 && v%time.Minute == 0:
		return fmt.Sprintf("%dm", v/time.Minute)
	case v%time.Second == 0:
		return fmt.Sprintf("%ds", v/time.Second)
	default:
		return v.String()
	}
}

// MarshalText implements [encoding.TextMarshaler].
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := ParseDuration(string(text))
	*d = Duration(parsed)
	return err
}

// Opt is a request field that can be omitted, set, or cleared with null.
type Opt[T any] struct {
	Present bool
	Value   *T // nil when the field is null
}

// Set returns a field that holds value.
func Set[T any](value T) Opt[T] { return Opt[T]{Present: true, Value: &value} }

// Null returns a field that clears the stored value.
func Null[T any]() Opt[T] { return Opt[T]{Present: true} }

// Or returns the field's value, the zero value if it is null, or current if it was omitted.
func (o Opt[T]) Or(current T) T {
	switch {
	case !o.Present:
		return current
	case o.Value == nil:
		return *new(T)
	default:
		return *o.Value
	}
}

// MarshalJSON implements [json.Marshaler].
func (o Opt[T]) MarshalJSON() ([]byte, error) { return json.Marshal(o.Value) }

// UnmarshalJSON implements [json.Unmarshaler].
func (o *Opt[T]) UnmarshalJSON(data []byte) error {
	*o = Opt[T]{Present: true}
	return json.Unmarshal(data, &o.Value)
}
