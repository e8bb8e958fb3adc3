package decimal_test

import (
	"math"
	"strconv"
	"strings"
	"testing"

	"github.com/recado-dev/recado/internal/webhook/decimal"
)

func TestParseIsCanonical(t *testing.T) {
	for text, expected := range map[string]string{
		"1500": "15e2", "1.50E+3": "15e2", "0.0015e6": "15e2", "-0.010": "-1e-2", "-0.0": "0e0",
		"0e99999999999999999999": "0e0", "1e-000000000000000000000005": "1e-5", "10e1000000": "1e1000001",
	} {
		if number, isExact := decimal.Parse(text); number.String() != expected || !isExact {
			t.Errorf("%s: got %s, isExact %v; expected %s", text, number, isExact, expected)
		}
	}
	if _, isExact := decimal.Parse("1e-99999999999999999999"); isExact {
		t.Error("an exponent beyond MaxExponent is reported as exact")
	}
}

func TestFloat64AgreesWithStrconv(t *testing.T) {
	const halfway = "9007199254740993."
	texts := []string{
		halfway + "0", halfway + strings.Repeat("0", 900) + "1", "1e99999999999999999999", "-1e-99999999999999999999",
	}
	for _, mantissa := range []string{
		"1", "-2.4", "2.5", "9.9", "1.7976931348623157", "1.7976931348623159", "2.22507385850720113605",
	} {
		for exponent := -330; exponent <= 315; exponent++ {
			texts = append(texts, mantissa+"e"+strconv.Itoa(exponent))
		}
	}
	for _, text := range texts {
		number, _ := decimal.Parse(text)
		expected, _ := strconv.ParseFloat(text, 64)
		if actual := number.Float64(); math.Float64bits(actual) != math.Float64bits(expected) {
			t.Errorf("%.40s: got %v, expected %v", text, actual, expected)
		}
	}
}
