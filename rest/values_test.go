package rest_test

import (
	"encoding/json"
	"testing"

	"github.com/recado-dev/recado/rest"
)

func TestDurationParsesAndFormats(t *testing.T) {
	const invalid = ""
	for text, expected := range map[string]string{
		"0": "0s", "500ms": "500ms", "1500ms": "1.5s", "80s": "80s", "  120s  ": "2m", "1h30m": "90m",
		"1d": "24h", "1d12h": "36h", "720h": "30d",
		"": invalid, "10": invalid, "-1s": invalid, "1d-1h": invalid, "1.5d": invalid, "d": invalid,
		"1w": invalid, "99999999d": invalid, "65535d2000000h": invalid,
	} {
		var d rest.Duration
		actual := invalid
		if d.UnmarshalText([]byte(text)) == nil {
			actual = d.String()
		}
		if actual != expected {
			t.Errorf("%q parses as %q, expected %q", text, actual, expected)
		}
	}
}

func TestTimeParsesAnyOffsetAndFormatsInUTC(t *testing.T) {
	const expected = "2026-03-02T00:30:00.120Z"
	for _, text := range []string{
		expected, "2026-03-01T21:30:00.12-03:00", "2026-03-02t00:30:00.120999z", " 2026-03-02 02:30:00.120000+02:00\n",
	} {
		if parsed, err := rest.ParseTime(text); err != nil || (rest.Time{Time: parsed}).String() != expected {
			t.Errorf("%q parses as %v, %v", text, parsed, err)
		}
	}
	for _, text := range []string{
		"", "2026-03-02", "2026-03-02T00:30:00", "2026-02-30T00:00:00Z", "9999-12-31T23:59:59-01:00",
	} {
		if _, err := rest.ParseTime(text); err == nil {
			t.Errorf("%q parses without an error", text)
		}
	}
}

func TestOptDistinguishesOmittedSetAndNull(t *testing.T) {
	for text, expected := range map[string]string{`{}`: "current", `{"name":"new"}`: "new", `{"name":null}`: ""} {
		var input rest.WorkspaceInput
		if err := json.Unmarshal([]byte(text), &input); err != nil || input.Name.Or("current") != expected {
			t.Errorf("%s results in %q (%v), expected %q", text, input.Name.Or("current"), err, expected)
		}
		if roundTripped, err := json.Marshal(input); err != nil || string(roundTripped) != text {
			t.Errorf("%s is written as %s (%v)", text, roundTripped, err)
		}
	}
}
