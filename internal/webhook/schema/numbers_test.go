package schema_test

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/recado-dev/recado/internal/apperror"
	"github.com/recado-dev/recado/internal/webhook/schema"
)

func mustCompile(t *testing.T, text string) *schema.Schema {
	t.Helper()
	compiled, err := schema.Compile([]byte(text))
	if err != nil {
		t.Fatalf("compile %.100s: %v", text, err)
	}
	return compiled
}

// joinItems returns a JSON array of itemCount elements, each formatted from its index.
func joinItems(itemCount int, format string) string {
	items := make([]string, itemCount)
	for i := range items {
		items[i] = fmt.Sprintf(format, i)
	}
	return "[" + strings.Join(items, ",") + "]"
}

func TestCheckValidatesExtremeNumbersExactly(t *testing.T) {
	zeros := strings.Repeat("0", 1_000_001)
	for _, test := range []struct {
		rule           string
		valid, invalid []string
	}{
		{
			`"minimum":0`,
			[]string{"1e1000001", "1e-1000001", "-0e99999999999999999999"},
			[]string{"-1e1000001", "-1e-1000001"},
		},
		{`"maximum":10`, []string{"-1e1000001", "10." + zeros}, []string{"1E+1000001", "10." + zeros + "1"}},
		{`"exclusiveMinimum":0`, []string{"1e-999999999999"}, []string{"0e-1000001"}},
		{`"exclusiveMaximum":1e999`, []string{"9.9e998"}, []string{"10e998", "1e1000001"}},
		{`"type":"integer"`, []string{"1.5e1000001", "1" + zeros + "e-1000001"}, []string{"1e-1000001", "1" + zeros + ".5"}},
		{`"multipleOf":0.01`, []string{"1e1000001"}, []string{"1e-1000001", "1" + zeros + ".001"}},
		{
			`"multipleOf":7`,
			[]string{"14e1000001", strings.Repeat("1", 600_000)},
			[]string{"1e1000001", strings.Repeat("1", 600_001)},
		},
		{`"const":1`, []string{"0." + zeros + "1e1000002"}, []string{"1e1000001", "1." + zeros + "1"}},
		{`"enum":[0,1.` + zeros + `]`, []string{"1", "0e1000001"}, []string{"1e-1000001"}},
		{
			`"uniqueItems":true`,
			[]string{"[1e1000001,1e1000002,-1e1000001]", joinItems(30, "1%de1000001"), joinItems(30, "1%de-1000001")},
			[]string{"[1e1000001,10e1000000]", `[{"a":[1e-1000001]},2,{"a":[0.1e-1000000]}]`},
		},
		{`"maxLength":1e64`, []string{`"text"`}, nil},
		{`"properties":{"a/b ~%":{"maxItems":18446744073709551615}}`, []string{`{"a/b ~%":[1]}`}, nil},
		{`"minProperties":1e64`, nil, []string{`{}`}},
		{`"const":{"maxLength":1e64}`, []string{`{"maxLength":1e64}`}, []string{`{"maxLength":1e65}`}},
	} {
		compiled := mustCompile(t, "{"+test.rule+"}")
		for _, value := range test.valid {
			if err := compiled.Check([]byte(value)); err != nil {
				t.Errorf("%.40s rejects %.40s: %v", test.rule, value, err)
			}
		}
		for _, value := range test.invalid {
			if err := compiled.Check([]byte(value)); apperror.CodeOf(err) != apperror.CodeValidation {
				t.Errorf("%.40s with %.40s: got %v, expected a validation error", test.rule, value, err)
			}
		}
	}
}

// Exponents below 200 are cheap for the library, so its result on the original numbers is the reference.
func TestCheckAgreesWithTheLibraryOnRandomNumbers(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	mantissas := []string{
		"1", "10", "0.1", "3", "21", "1.5", "1024", strings.Repeat("9", 45), "1." + strings.Repeat("0", 44) + "7",
	}
	exponents := []int{0, 0, 1, 39, 40, 41, 60, 61, 150}
	newPositive := func() string {
		return fmt.Sprintf("%se%d",
			mantissas[rng.IntN(len(mantissas))], exponents[rng.IntN(len(exponents))]*(1-2*rng.IntN(2)))
	}
	newNumber := func() string { return strings.Repeat("-", rng.IntN(2)) + newPositive() }
	for range 50 {
		for _, rule := range []string{
			`"items":{"minimum":` + newNumber() + `}`, `"items":{"exclusiveMaximum":` + newNumber() + `}`,
			`"items":{"anyOf":[{"multipleOf":` + newPositive() + `},{"multipleOf":` + newPositive() + `}]}`,
			`"contains":{"const":` + newNumber() + `}`, `"items":{"type":"integer"}`, `"uniqueItems":true`,
		} {
			compiled, compiler := mustCompile(t, "{"+rule+"}"), jsonschema.NewCompiler()
			if err := compiler.AddResource("schema:///reference", mustDecode(t, "{"+rule+"}")); err != nil {
				t.Fatal(err)
			}
			reference := compiler.MustCompile("schema:///reference")
			for range 50 {
				data := "[" + newNumber() + "," + newNumber() + "]"
				actual, expected := compiled.Check([]byte(data)), reference.Validate(mustDecode(t, data))
				if (actual == nil) != (expected == nil) {
					t.Fatalf("%s with %s: got %v, expected %v", rule, data, actual, expected)
				}
			}
		}
	}
}

func mustDecode(t *testing.T, text string) any {
	t.Helper()
	value, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return value
}

func TestNumbersBeyondTheLimitsAreValidationErrors(t *testing.T) {
	for _, rule := range []string{
		`"minimum":1e1000001`, `"multipleOf":1e-1000001`, `"enum":[1e999999]`, `"maxLength":1e1000`,
		`"const":1e99999999999999999999`, `"maximum":0.` + strings.Repeat("1", 1001),
	} {
		_, err := schema.Compile([]byte("{" + rule + "}"))
		if apperror.CodeOf(err) != apperror.CodeValidation || !strings.Contains(err.Error(), "1000 digits") {
			t.Errorf("%.40s: got %v, expected the digit limit", rule, err)
		}
	}
	for text, data := range map[string]string{
		`{}`: `{"a":[1e99999999999999999999]}`,
		`{"anyOf":` + joinItems(900, `{"multipleOf":1000%d1}`) + `}`: `{"a":[1e1000001]}`,
	} {
		err := mustCompile(t, text).Check([]byte(data))
		if apperror.CodeOf(err) != apperror.CodeValidation ||
			!strings.HasPrefix(err.Error(), "data.a.0: Number out of range") {
			t.Errorf("%.40s with %s: got %v, expected a range error", text, data, err)
		}
	}
}

// Allocation is the measure because big-number arithmetic allocates its results, and it does not depend on load.
func TestCheckAllocatesInProportionToTheData(t *testing.T) {
	const maxBytesPerInputByte = 1000
	// The library's hash ignores signs, so these items all collide in it.
	signPatterns := make([]string, 512)
	for i := range signPatterns {
		signPatterns[i] = "[" + strings.NewReplacer("0", "1,", "1", "-1,").Replace(fmt.Sprintf("%09b", i)) + "1]"
	}
	compiled := mustCompile(t, `{"uniqueItems":true,"items":{"minimum":0,"multipleOf":3,"not":{"enum":[1,2]}}}`)
	for _, data := range []string{
		joinItems(20, "3%de999999"), joinItems(20, "3%de-999999"), "[" + strings.Join(signPatterns, ",") + "]",
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_ = compiled.Check([]byte(data)) // other tests check the result
		runtime.ReadMemStats(&after)
		if allocated := after.TotalAlloc - before.TotalAlloc; allocated > maxBytesPerInputByte*uint64(len(data)) {
			t.Errorf("%.40s: allocated %d bytes for %d bytes of data", data, allocated, len(data))
		}
	}
}

func TestUniqueItemsReportsTheFirstDuplicate(t *testing.T) {
	compiled := mustCompile(t, `{"uniqueItems":true}`)
	const distinct = `null,false,true,0,"0","",[],{},[0],[[0]],{"a":0},{"b":0},{"a":1},{"a":0,"b":0}`
	if err := compiled.Check([]byte("[" + distinct + "]")); err != nil {
		t.Errorf("distinct items: %v", err)
	}
	err := compiled.Check([]byte("[" + distinct + `,{"b":0.0,"a":-0},null]`))
	if !strings.Contains(fmt.Sprint(err), "items at 13 and 14 are equal") {
		t.Errorf("got %v, expected items 13 and 14", err)
	}
}
