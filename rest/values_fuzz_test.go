package rest_test

import (
	"strings"
	"testing"
	"time"

	"github.com/recado-dev/recado/rest"
)

func FuzzDuration(f *testing.F) {
	for _, seed := range []string{"500ms", " 30d ", "1d12h", "1.5h", "0", "-1s", "65535d2562047h", "65536d", "1d0", "d"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		parsed, err := rest.ParseDuration(text)
		standard, standardErr := time.ParseDuration(text)
		if standardErr == nil && !strings.ContainsAny(text, "+-") && (err != nil || parsed != standard) {
			t.Fatalf("parsed as %v (%v), but time.ParseDuration returns %v", parsed, err, standard)
		}
		if err != nil {
			return
		}
		formatted := rest.Duration(parsed).String()
		if roundTripped, err := rest.ParseDuration(formatted); parsed < 0 || roundTripped != parsed {
			t.Fatalf("%d is formatted as %s, which parses as %d (%v)", parsed, formatted, roundTripped, err)
		}
	})
}

func FuzzTime(f *testing.F) {
	for _, seed := range []string{
		"2026-09-22T00:16:26Z", "2026-09-22t00:16:26.123456-03:00", "9999-12-31T23:59:59-01:00", "0000-01-01T00:00:00Z",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		parsed, err := rest.ParseTime(text)
		if err != nil {
			return
		}
		formatted := rest.Time{Time: parsed}.String()
		roundTripped, err := rest.ParseTime(formatted)
		if err != nil || !roundTripped.Equal(parsed.Truncate(time.Millisecond)) {
			t.Fatalf("%v is formatted as %s, which parses as %v (%v)", parsed, formatted, roundTripped, err)
		}
	})
}
