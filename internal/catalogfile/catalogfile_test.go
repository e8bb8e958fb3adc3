package catalogfile_test

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/recado-dev/recado/internal/catalogfile"
	"github.com/recado-dev/recado/internal/strictjson"
)

const yamlCatalog = `# A comment
event_types:
  lead.won: &lead
    description: |-
      Año
      two 😀
    sample: {z: 1.10, id: 123456789012345678901234567890, day: 2026-09-22, no: no, "1": "2", nothing: ~, yes: True}
  lead.lost:
    <<: *lead
    description: Lost
  lead.seen:
policies:
  slow:
    delays: [1m, 2d]
`

const (
	sample = `{"z":1.10,"id":123456789012345678901234567890,"day":"2026-09-22","no":"no","1":"2","nothing":null,` +
		`"yes":true}`
	jsonCatalog = `{
	"event_types": {
		"lead.won": {"description": "A\u00f1o\ntwo \ud83d\ude00", "sample": ` + sample + `},
		"lead.lost": {"description": "Lost", "sample": ` + sample + `},
		"lead.seen": {}
	},
	"policies": {"slow": {"delays": ["1m", "2d"]}}
}
`
)

func TestParseIgnoresSyntaxAndEncodingDifferences(t *testing.T) {
	const expected = `{"event_types":{"lead.lost":{"description":"Lost","sample":` + sample + `},"lead.seen":{},` +
		`"lead.won":{"description":"Año\ntwo 😀","sample":` + sample + `}},` +
		`"policies":{"slow":{"delays":["1m","2d"]}}}`
	encodings := []string{"---\n" + yamlCatalog + "---\n"}
	for _, text := range []string{yamlCatalog, jsonCatalog} {
		utf16Text, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
		encodings = append(encodings, text, utf16Text, "\uFEFF"+strings.ReplaceAll(text, "\n", "\r\n"),
			"\n \n"+text+"\n\n", strings.TrimSpace(text))
	}
	for _, text := range encodings {
		catalog, err := catalogfile.Parse([]byte(text))
		actual, _ := strictjson.Marshal(catalog)
		if err != nil || string(actual) != expected {
			t.Errorf("%q\nparsed as %s, %v", text, actual, err)
		}
	}
}

func TestParseErrorsIncludeLineNumber(t *testing.T) {
	exponentialAliases, exponentialMerges := "a0: &a0 [x, x]\n", "a0: &a0 {x: 1}\n"
	for i := range 40 {
		exponentialAliases += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
		exponentialMerges += fmt.Sprintf("a%d: &a%[1]d {<<: [*a%d, *a%[2]d]}\n", i+1, i)
	}
	const entry = "event_types:\n  a.b:\n"
	for _, test := range []struct{ text, expected string }{
		{entry + "    summary: x\n", `catalog:3: event_types.a.b.summary: Unknown field "summary"`},
		{entry + "    sensitive: yes\n", "catalog:3: event_types.a.b.sensitive: Expected true or false"},
		{entry + "  a.b:\n", `catalog:3: "a.b" is given twice, first on line 2`},
		{entry + "    sample: {zip: 01234}\n", "catalog:3: 01234 is ambiguous"},
		{entry + "    sample: {phone: +15550100}\n", "catalog:3: +15550100 is ambiguous"},
		{entry + "    sample: !include a.json\n", "catalog:3: the tag !include"},
		{entry + "    description: a\xf1o\n", "catalog:3: not UTF-8"},
		{entry + "    description: a: b\n", "catalog:3: invalid YAML"},
		{entry + "    sample: &loop {a: *loop}\n", "catalog:3: nested more than"},
		{entry + "---\npolicies: {}\n", "catalog:3: a second document"},
		{"policies:\n  p:\n    delays:\n    - 1s\n    - 2 h\n", "catalog:5: policies.p.delays.1: expected a duration"},
		{"{\n\"policies\": {\n\"p\": {\"jitter\": \"1\"}}}", "catalog:3: policies.p.jitter: Expected a number"},
		{"{\n\"policies\": {\n\"p\": {\"jitter\": tru}}}", "catalog:3: invalid JSON"},
		{"{\n\"policies\": {},\n\"policies\": {}}", `catalog:3: "policies" is given twice`},
		{"{\n\"policies\": {", "catalog:2: invalid JSON: unexpected end of file"},
		{"{}\n\n{}", "catalog:3: invalid JSON: unexpected text after"},
		{entry + "\tversion: 2\n", "catalog:3: invalid YAML: it is indented with a tab"},
		{entry + "    description:\u00a0x\n    version: 2\n", "catalog:3: invalid YAML: it has a no-break space"},
		{"```yaml\n" + entry + "```\n", "catalog:1: invalid YAML: remove the Markdown fence"},
		{"// ours\n{\n\"policies\": {}}", "catalog:1: invalid YAML: JSON has no comments"},
		{"{\n\"policies\": {},\n}", "catalog:2: invalid JSON: an extra comma"},
		{"# nothing\n", "catalog: not a catalog"},
		{"- a.b\n", "catalog: not a catalog"},
		{exponentialAliases, "too large once its aliases are expanded"},
		{exponentialMerges, "too large once its aliases are expanded"},
	} {
		_, err := catalogfile.Parse([]byte(test.text))
		if err == nil || !strings.Contains(err.Error(), test.expected) {
			t.Errorf("%.80q: %v, expected %s", test.text, err, test.expected)
		}
	}
}
