package strictjson_test

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/recado-dev/recado/internal/apperror"
	"github.com/recado-dev/recado/internal/strictjson"
	"github.com/recado-dev/recado/internal/webhook"
	"github.com/recado-dev/recado/rest"
)

type document struct {
	Raw     json.RawMessage             `json:"raw,omitzero"`
	Count   *int                        `json:"count,omitzero"`
	Delays  []rest.Duration             `json:"delays,omitzero"`
	At      rest.Opt[rest.Time]         `json:"at,omitzero"`
	Limit   rest.Opt[int]               `json:"limit,omitzero"`
	Headers rest.Opt[map[string]string] `json:"headers,omitzero"`
}

func nestArrays(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }

func TestRawValuesLoseOnlyWhiteSpaceBetweenTokens(t *testing.T) {
	for input, expected := range map[string]string{
		"{ \"b\" : 1.10,\r\n\t\"a\": [ -0, 1E+2 ] }": `{"b":1.10,"a":[-0,1E+2]}`,
		`["a\\", " b\" ", "\\\" "]`:                  `["a\\"," b\" ","\\\" "]`,
		`[ "\u00F1\/<\ud83d\ude00>" ]`:               `["\u00F1\/<\ud83d\ude00>"]`,
		`"` + nestArrays(200) + `"`:                  `"` + nestArrays(200) + `"`,
		nestArrays(webhook.MaxJSONDepth - 1):         nestArrays(webhook.MaxJSONDepth - 1),
	} {
		var d document
		if err := strictjson.Unmarshal([]byte("\uFEFF {\"raw\":"+input+"}\n"), &d); err != nil {
			t.Errorf("%s: %v", input, err)
		} else if actual, err := strictjson.Marshal(d); err != nil || string(actual) != `{"raw":`+expected+`}` {
			t.Errorf("%s is encoded as %s (%v), expected %s", input, actual, err, expected)
		}
	}
}

func TestUnmarshalErrorNamesFieldAndCause(t *testing.T) {
	for _, test := range []struct{ text, path, code, cause string }{
		{`{"Count":1}`, "Count", "unrecognized_keys", `Unknown field "Count"; it is spelled "count"`},
		{`{"count":"1"}`, "count", "invalid_type", "an integer"},
		{`{"count":1.5}`, "count", "invalid_type", "an integer"},
		{`{"count":99999999999999999999}`, "count", "invalid_type", "an integer"},
		{`{"limit":true}`, "limit", "invalid_type", "an integer"},
		{`{"delays":["1s",5]}`, "delays.1", "invalid_type", `a string such as "10s"`},
		{`{"delays":["soon"]}`, "delays.0", "invalid_string", "such as 500ms"},
		{`{"at":1700000000}`, "at", "invalid_type", "a string"},
		{`{"at":"2026-01-01"}`, "at", "invalid_string", "RFC 3339"},
		{`{"headers":[]}`, "headers", "invalid_type", "an object"},
		{`{"headers":{"X-Count":1}}`, "headers", "invalid_type", "each value to be a string"},
		{`{"count":1,   "count":2}`, "count", "invalid_json", "at byte 14: duplicate"},
		{"{\"raw\":{\"a\":\"\xff\"}}", "raw.a", "invalid_json", "UTF-8"},
		{`{"raw":["\ud83d truncated"]}`, "raw.0", "invalid_json", "surrogate"},
		{`{"count":1,}`, "", "invalid_json", "at byte 10"},
		{`{"raw":"\`, "", "invalid_json", "unexpected end of input"},
		{`{"raw":` + nestArrays(webhook.MaxJSONDepth) + `}`, "", "too_deep", "128"},
	} {
		appErr, ok := errors.AsType[*apperror.Error](strictjson.Unmarshal([]byte(test.text), new(document)))
		if !ok {
			t.Errorf("%.60s is not rejected", test.text)
			continue
		}
		issue := appErr.Issues[0]
		if issue.Path != test.path || issue.Code != test.code || !strings.Contains(issue.Message, test.cause) {
			t.Errorf("%.60s: %+v, expected %s at %q about %q", test.text, issue, test.code, test.path, test.cause)
		}
	}
}
