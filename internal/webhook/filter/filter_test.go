package filter

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/recado-dev/recado/internal/apperror"
	"github.com/recado-dev/recado/internal/webhook"
)

func evaluate(t *testing.T, expression string, input Input) (bool, error) {
	t.Helper()
	filter, err := Compile(expression)
	if err != nil {
		t.Fatalf("%.80s: %v", expression, err)
	}
	return filter.Match(input)
}

func newInputWithData(t *testing.T, data string) Input {
	t.Helper()
	input, err := NewInput([]byte(`{"type":"lead.created","created_at":"2027-01-02T23:30:00.000Z","data":` + data + `}`))
	if err != nil {
		t.Fatal(err)
	}
	return input
}

func TestMatchEvaluatesExpressions(t *testing.T) {
	input := newInputWithData(t, `{"id":9007199254740993,"total":10.50,"count":3,"name":"Muñoz","none":null,
		"tags":["a","b"],"lines":[{"sku":"x-1","units":2},{"sku":"y-2","units":5}],"with-dash":true}`)
	for expression, expected := range map[string]bool{
		`event.type == "lead.created" && !(event.data.count in [1, 2])`:         true,
		`event.data.id == 9007199254740993`:                                     true,
		`event.data.id == 9007199254740992`:                                     false,
		`event.data.total > 10 && event.data.count < 3.5`:                       true,
		`event.data.count == 3.0 && event.data.count + 1 == 4`:                  true,
		`size(event.data.name) == 5 && event.data.name.startsWith("Mu")`:        true,
		`event.data.name.matches("(?i)^MUÑ") && matches(event.type, "^lead")`:   true,
		`event.data.none == null && has(event.data.none)`:                       true,
		`has(event.changes) && event.changes.stage.to == "won"`:                 false,
		`event.?changes.stage.to.orValue("none") == "none"`:                     true,
		`event.data.?count.optMap(n, n * 2).orValue(0) == 6`:                    true,
		`event.data.?absent.or(event.data.?count).hasValue()`:                   true,
		`"b" in event.data.tags && "count" in event.data`:                       true,
		`event.data["with-dash"] && event.data.tags[event.data.count-2]=="b"`:   true,
		`event.data.lines.exists(line, line.units > 4)`:                         true,
		`event.data.lines.exists(event, event.units > 4)`:                       true,
		`event.data.lines.all(line, line.units > 4)`:                            false,
		`event.data.lines.filter(l, l.units > 1).map(l, l.units) == [2, 5]`:     true,
		`event.data.exists_one(name, name.endsWith("dash"))`:                    true,
		`{"lead.created": 1}[event.type] == 1 ? type(event.type)==string:false`: true,
		`timestamp(event.created_at).getHours("+02:00") == 1`:                   true,
		`event.data.absent > 1 || true // a comment`:                            true,
	} {
		if actual, err := evaluate(t, expression, input); actual != expected || err != nil {
			t.Errorf("%s = %v, %v; expected %v", expression, actual, err, expected)
		}
	}
	for _, expression := range []string{
		`event.data.absent == 1`, `event.data.name > 1`, `event.data.name`, `1 / (event.data.count - 3) == 1`,
	} {
		if actual, err := evaluate(t, expression, input); actual || err == nil {
			t.Errorf("%s = %v, %v; expected an error", expression, actual, err)
		}
	}
}

func TestCompileReportsPositionOfError(t *testing.T) {
	for expression, expected := range map[string]string{
		`event.type = "a"`:                                         "line 1, column 12",
		"true &&\n  evnt.type == 'a'":                              "line 2, column 3: undeclared reference to 'evnt'",
		`"ñandú" == “a”`:                                           "line 1, column 12",
		`true && event.typ == "a"`:                                 "column 9: event has no field 'typ'; it has id, type,",
		`event.type.nope()`:                                        "undeclared reference to 'nope'",
		`1 + 2`:                                                    "true or false, not int",
		`event.type.matches("(")`:                                  "column 20: error parsing regexp",
		`event.type.matches(event.data.pattern)`:                   "must be a string literal",
		`event.type.matches("(abc){1000}")`:                        "too large",
		`timestamp(event.created_at) > timestamp("x")`:             "column 41: invalid timestamp",
		`[1].map(a, {a: a}) == []`:                                 "column 13: a map's key must be a literal",
		`google.protobuf.ListValue{} == []`:                        "messages cannot be built",
		`@charge(@budget, true, -1)`:                               "line 1, column 1",
		`[1]` + strings.Repeat(".map(a, a)", 11):                   "more than 10 macros",
		"[" + strings.Repeat("[],", 100) + "]":                     "more than 100 lists",
		strings.Repeat("(", 40) + "true" + strings.Repeat(")", 40): "recursion",
		strings.Repeat(" ", webhook.MaxFilterBytes) + "true":       "at most 4096 bytes",
	} {
		_, err := Compile(expression)
		if apperror.CodeOf(err) != apperror.CodeValidation || !strings.Contains(fmt.Sprint(err), expected) {
			t.Errorf("%.80s: %v; expected a validation error with %q", expression, err, expected)
		}
	}
}

// newLargeInput is nearly 1 MiB: a long string, a long list, a wide object, and a list to iterate over.
func newLargeInput(t *testing.T) Input {
	t.Helper()
	var members strings.Builder
	for i := range 20_000 {
		fmt.Fprintf(&members, `"k%d":1,`, i)
	}
	return newInputWithData(t, fmt.Sprintf(`{"text":%q,"list":[%s1],"object":{%s"k":1},"items":[%s1]}`,
		strings.Repeat("a", 600_000), strings.Repeat("1,", 100_000), &members, strings.Repeat("1,", 2000)))
}

// Without a budget each of these takes from seconds to hours, or gigabytes.
func TestBudgetAbortsExpensiveExpressions(t *testing.T) {
	input := newLargeInput(t)
	expensive := []string{
		`event.data.text.matches("(a?){100}[ab]{300}c")`,
		`event.data.list.map(x, event.data.list).size() > 0`,
		`[[1]]` + strings.Repeat(".map(a, a+a+a+a+a+a+a+a+a+a)", 9) + `.all(a, 2 in a)`,
		`[1]` + strings.Repeat(".map(a, ["+strings.Repeat("a,", 100)+"])", 9) + `.all(a, a == a)`,
		`[1]` + strings.Repeat(".map(a, optional.of(["+strings.Repeat("a,", 100)+"]))", 6) + `.all(a, a == a)`,
	}
	for _, body := range []string{
		`size(event.data.text) > 0`, `size(event.data.text + event.data.text) > 0`, `size(bytes(event.data.text)) > 0`,
		`timestamp(event.data.text) > timestamp(0)`, `double(event.data.text) > 0.0`, `event.data.text.matches("a*b")`,
		`event.data.object[event.data.text] == 1`, `timestamp(0).getHours("No/Where") > 0`,
		`2 in event.data.list`, `event.data == event.data`, `event.data.object.exists(name, true)`,
		`event.data.items.all(y, event.data.items.all(z, true))`,
	} {
		expensive = append(expensive, `event.data.items.all(x, dyn(`+body+`) == 0 || true)`)
	}
	for _, expression := range expensive {
		if _, err := evaluate(t, expression, input); !errors.Is(err, errOverBudget) {
			t.Errorf("%.100s: %v; expected errOverBudget", expression, err)
		}
	}
}

func TestBudgetGrowsWithEventSize(t *testing.T) {
	for _, expression := range []string{
		`event.type == "lead.created"`, `size(event.data.list) > 1 && "k" in event.data.object`,
		`!event.data.text.contains("b")`, `event.data.text.matches("^a+$")`, `event.data.items.all(x, x == 1)`,
	} {
		if actual, err := evaluate(t, expression, newLargeInput(t)); !actual || err != nil {
			t.Errorf("%s = %v, %v; expected true", expression, actual, err)
		}
	}
	const loops = `event.data.items.all(x, event.data.items.all(y, true))`
	items := `{"items":[` + strings.Repeat("1,", 100) + `1]`
	if _, err := evaluate(t, loops, newInputWithData(t, items+`}`)); !errors.Is(err, errOverBudget) {
		t.Errorf("10,000 iterations on a small event: %v; expected errOverBudget", err)
	}
	if _, err := evaluate(t, loops, newInputWithData(t, items+`,"text":"`+strings.Repeat("a", 500_000)+`"}`)); err != nil {
		t.Errorf("10,000 iterations on a large event: %v", err)
	}
}
