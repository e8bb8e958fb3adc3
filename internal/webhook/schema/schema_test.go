package schema_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/recado-dev/recado/internal/webhook/schema"
)

func TestCheckErrorNamesRuleAndOmitsValue(t *testing.T) {
	for _, test := range []struct{ rule, value, expected string }{
		{`"pattern":"^[a-z]+$"`, `"x77"`, "must match ^[a-z]+$"},
		{`"format":"email"`, `"x77"`, "must have the format email"},
		{`"minimum":100.5`, `77`, "must be at least 100.5"},
		{`"maximum":10`, `77`, "must be at most 10"},
		{`"exclusiveMinimum":100`, `77`, "must be above 100"},
		{`"exclusiveMaximum":10`, `77`, "must be below 10"},
		{`"multipleOf":10`, `77`, "must be a multiple of 10"},
		{`"enum":["a","b"]`, `"x77"`, "one of 'a', 'b'"},
		{`"type":"string"`, `77`, "got number, want string"},
	} {
		compiled := mustCompile(t,
			`{"$schema":"http://json-schema.org/draft-07/schema#","properties":{"field":{`+test.rule+`}}}`)
		actual := fmt.Sprint(compiled.Check([]byte(`{"field":` + test.value + `}`)))
		if !strings.HasPrefix(actual, "data.field: ") || !strings.HasSuffix(actual, test.expected) ||
			strings.Contains(actual, "77") {
			t.Errorf("%s rejects %s with %q, expected %q", test.rule, test.value, actual, test.expected)
		}
	}
}

func TestCompileAllowsOnlyInternalReferences(t *testing.T) {
	file := filepath.Join(t.TempDir(), "other.json")
	if err := os.WriteFile(file, []byte(`{}`), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := schema.Compile(fmt.Appendf(nil, `{"$ref":%q}`, "file://"+filepath.ToSlash(file))); err == nil {
		t.Error("a schema could read a file")
	}
	compiled, err := schema.Compile([]byte(`{"$ref":"#/$defs/named","$defs":{"named":{"required":["name"]}}}`))
	if err != nil {
		t.Fatal(err)
	}
	if actual := fmt.Sprint(compiled.Check([]byte(`{}`))); actual != "data.name: Required" {
		t.Errorf("error = %s", actual)
	}
}
