package cli

import (
	"cmp"
	"errors"
	"strings"
	"time"

	"github.com/recado-dev/recado/rest"
)

// toOpt converts a flag to a request field: unchanged if the flag is omitted, and null if it is empty or 0.
func toOpt[T comparable](flag *T) rest.Opt[T] {
	if flag != nil && *flag == *new(T) {
		return rest.Null[T]()
	}
	return rest.Opt[T]{Present: flag != nil, Value: flag}
}

// stringListFlag is a repeatable flag whose values are separated by commas or spaces.
type stringListFlag struct {
	list *[]string // nil if the flag is omitted; an empty list if its value is empty
}

func (f *stringListFlag) UnmarshalText(text []byte) error {
	f.list = cmp.Or(f.list, &[]string{})
	*f.list = append(*f.list, strings.Fields(strings.ReplaceAll(string(text), ",", " "))...)
	return nil
}

func (f *stringListFlag) values() []string { return *cmp.Or(f.list, new([]string)) }

// timeFlag is a flag that takes a timestamp, a date in UTC, or a duration relative to now.
type timeFlag struct {
	absolute time.Time
	offset   *time.Duration
}

func (f *timeFlag) UnmarshalText(text []byte) (err error) {
	value := strings.TrimSpace(string(text))
	if offset, err := rest.ParseDuration(value); err == nil {
		f.offset = &offset
		return nil
	}
	f.absolute, err = time.Parse(time.DateOnly, value)
	if err != nil {
		f.absolute, err = rest.ParseTime(strings.Replace(value, " ", "T", 1))
	}
	if err != nil {
		return errors.New(
			"expected a duration such as 2h or 30d, a date such as 2026-09-22, or a time such as 2026-09-22T14:30:00Z")
	}
	return nil
}

// resolvePast and resolveFuture subtract a duration from now, or add it. An omitted flag is the zero time.
func (f *timeFlag) resolvePast() time.Time   { return f.resolve(-1) }
func (f *timeFlag) resolveFuture() time.Time { return f.resolve(+1) }

func (f *timeFlag) resolve(sign int) time.Time {
	if f.offset == nil {
		return f.absolute
	}
	return time.Now().Add(time.Duration(sign) * *f.offset)
}

// confirmationFlag guards an irreversible command.
type confirmationFlag struct {
	Yes bool `help:"Confirm: this cannot be undone."`
}

func (f confirmationFlag) requireConfirmation(effect string) error {
	if !f.Yes {
		return newUsageError("this %s, and cannot be undone; add --yes to confirm", effect)
	}
	return nil
}
