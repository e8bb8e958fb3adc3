package filter

import (
	"errors"
	"strings"
	"testing"
)

func TestNewInputDecodesExtremeNumbers(t *testing.T) {
	for number, condition := range map[string]string{
		"1e1000001": "> 1e308", "-2e308": "< -1.7e308", "1e-1000001": "== 0.0", "5e-324": "== 5e-324",
		"1" + strings.Repeat("0", 200_000) + "e-200000":   "== 1.0",
		"0." + strings.Repeat("0", 200_000) + "25e200001": "== 2.5",
	} {
		matched, err := evaluate(t, "event.data.n "+condition, newInputWithData(t, `{"n":`+number+`}`))
		if !matched || err != nil {
			t.Errorf("%.30s %s: got %v, %v; expected true", number, condition, matched, err)
		}
	}
}

func TestBudgetChargesForSlowDoubleConversions(t *testing.T) {
	const expression = `event.data.amounts.all(amount, double(amount) > 0.0)`
	for amount, expected := range map[string]error{`"12.50"`: nil, `"5e-324"`: errOverBudget} {
		input := newInputWithData(t, `{"amounts":[`+strings.Repeat(amount+",", 500)+amount+`]}`)
		if _, err := evaluate(t, expression, input); !errors.Is(err, expected) {
			t.Errorf("501 conversions of %s: got %v, expected %v", amount, err, expected)
		}
	}
}
