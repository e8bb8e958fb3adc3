package schema

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/big"
	"strconv"
	"strings"

	"github.com/recado-dev/recado/internal/apperror"
	"github.com/recado-dev/recado/internal/webhook/decimal"
)

// The library expands every number to a big.Rat, at a cost that grows with its exponent, and panics above 1e1000000.
// So a schema's numbers are limited, and a longer number in the data is replaced with a short substitute for which
// every keyword of that schema gives the same result.
const (
	// maxSchemaDigits applies to each side of the decimal point. It covers every float64.
	maxSchemaDigits = 1000
	// shortDigits is the number of digits on each side of the decimal point that never needs a substitute.
	shortDigits = 40
	// maxModulusBits bounds the length of a substitute. It is above the bit length of any single multipleOf.
	maxModulusBits = 8192
)

var errSchemaNumber = fmt.Errorf("a number must have at most %d digits on each side of the decimal point, "+
	"when written without an exponent", maxSchemaDigits)

// numberRange contains every number of one schema.
type numberRange struct {
	integerDigits, fractionDigits int64
	// modulus is an integer multiple of every multipleOf, unless it is longer than maxModulusBits.
	modulus *big.Int
}

// measureNumbers returns the range of a schema's numbers, and shortens their notation in place.
func measureNumbers(document any) (numberRange, error) {
	r := numberRange{integerDigits: shortDigits, fractionDigits: shortDigits, modulus: big.NewInt(1)}
	_, err := replaceNumbers(document, func(text json.Number, path []string) (json.Number, error) {
		number, _ := decimal.Parse(string(text)) // a clamped exponent is above the limit too
		r.integerDigits = max(r.integerDigits, number.CountIntegerDigits())
		r.fractionDigits = max(r.fractionDigits, number.CountFractionDigits())
		if max(r.integerDigits, r.fractionDigits) > maxSchemaDigits {
			return "", fmt.Errorf("at %.200q: %w", formatPointer(path), errSchemaNumber)
		}
		if len(path) > 0 && path[len(path)-1] == "multipleOf" {
			r.addDivisor(number)
		}
		return shortenNotation(text, number), nil
	})
	return r, err
}

// addDivisor sets modulus to its least common multiple with the divisor's numerator.
func (r *numberRange) addDivisor(divisor decimal.Number) {
	exact, _ := new(big.Rat).SetString(divisor.String()) // within maxSchemaDigits
	if exact.Sign() > 0 && r.modulus.BitLen() <= maxModulusBits {
		common := new(big.Int).GCD(nil, nil, r.modulus, exact.Num())
		r.modulus.Mul(r.modulus.Quo(r.modulus, common), exact.Num())
	}
}

// shortenNotation drops padding such as trailing zeros. It keeps short text, which error messages quote.
func shortenNotation(text json.Number, number decimal.Number) json.Number {
	if number.Digits == "" {
		return "0"
	}
	if len(text) <= shortDigits {
		return text
	}
	return json.Number(number.String())
}

// substituteNumbers replaces each number of the data that is outside the range.
func (r *numberRange) substituteNumbers(data any) (any, error) {
	substitutes := map[decimal.Number]json.Number{}
	return replaceNumbers(data, func(text json.Number, path []string) (json.Number, error) {
		if len(text) <= shortDigits && !strings.ContainsAny(string(text), "eE") {
			return text, nil
		}
		number, isExact := decimal.Parse(string(text))
		isLarge := number.CountIntegerDigits() > r.integerDigits
		switch {
		case !isExact:
			return "", newRangeError(path, "the absolute exponent must be at most %d", decimal.MaxExponent)
		case isLarge && r.modulus.BitLen() > maxModulusBits:
			return "", newRangeError(path, "this schema's multipleOf values allow %d integer digits", r.integerDigits)
		case !isLarge && number.CountFractionDigits() <= r.fractionDigits:
			return shortenNotation(text, number), nil
		case substitutes[number] == "":
			substitutes[number] = r.newSubstitute(number, len(substitutes)+1)
		}
		return substitutes[number], nil
	})
}

func newRangeError(path []string, format string, limit int64) error {
	return apperror.InvalidField(formatDataPath(path), "schema", "Number out of range: "+format, limit)
}

// newSubstitute keeps the number's order relative to every number in the range, its remainder by modulus, and whether
// its fraction is longer than fractionDigits. A positive serial that is unique keeps distinct numbers distinct.
func (r *numberRange) newSubstitute(number decimal.Number, serial int) json.Number {
	pointIndex := min(number.CountIntegerDigits(), int64(len(number.Digits)))
	integer, trailingZeros := number.Digits[:pointIndex], number.CountIntegerDigits()-pointIndex
	if number.CountIntegerDigits() > r.integerDigits {
		large := new(big.Int).Exp(big.NewInt(10), big.NewInt(r.integerDigits), nil)
		large.Mul(large, big.NewInt(int64(serial))).Mul(large, r.modulus)
		integer = large.Add(large, r.computeRemainder(integer, trailingZeros)).String()
	} else {
		integer = cmp.Or(integer+strings.Repeat("0", int(trailingZeros)), "0")
	}
	fraction := strings.Repeat("0", int(min(max(-number.Exponent, 0), r.fractionDigits))) + number.Digits[pointIndex:]
	if number.CountFractionDigits() > r.fractionDigits {
		fraction = fraction[:r.fractionDigits] + strconv.Itoa(serial) + "1" // ends in 1, or serial 10 would equal 1
	}
	text := strings.TrimSuffix(integer+"."+fraction, ".")
	if number.IsNegative {
		text = "-" + text
	}
	return json.Number(text)
}

// computeRemainder returns digits × 10^exponent mod modulus. It works in chunks, since big.Int parses in quadratic
// time.
func (r *numberRange) computeRemainder(digits string, exponent int64) *big.Int {
	const chunkDigits = 200
	remainder, ten := new(big.Int), big.NewInt(10)
	for digits != "" {
		length := min(len(digits), chunkDigits)
		chunk, _ := new(big.Int).SetString(digits[:length], 10) // only digits
		remainder.Mul(remainder, new(big.Int).Exp(ten, big.NewInt(int64(length)), nil))
		remainder.Add(remainder, chunk).Mod(remainder, r.modulus)
		digits = digits[length:]
	}
	remainder.Mul(remainder, new(big.Int).Exp(ten, big.NewInt(exponent), r.modulus))
	return remainder.Mod(remainder, r.modulus)
}
