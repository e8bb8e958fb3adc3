// Package decimal parses JSON numbers in time that is linear in their length, whatever their exponent.
package decimal

import (
	"cmp"
	"math"
	"math/big"
	"strconv"
	"strings"
)

const (
	// MaxExponent is the largest absolute exponent that Parse represents exactly.
	MaxExponent int64 = 1e18
	// A value halfway between two float64 has at most 768 significant digits, so later ones only break a tie.
	maxRoundingDigits = 800
)

// Number is the value 0.Digits × 10^Point. Equal values have equal fields, and zero is the zero value.
type Number struct {
	IsNegative bool
	Digits     string // no leading or trailing zero
	Exponent   int64
}

// Parse does not validate the syntax of text. It clamps an exponent beyond MaxExponent, and isExact is then false.
func Parse(text string) (number Number, isExact bool) {
	mantissa, exponent := strings.TrimLeft(text, "+-"), int64(0)
	if index := strings.IndexAny(mantissa, "eE"); index >= 0 {
		exponent, _ = strconv.ParseInt(mantissa[index+1:], 10, 64) // saturates on overflow
		mantissa = mantissa[:index]
	}
	integer, fraction, _ := strings.Cut(mantissa, ".")
	digits := strings.TrimLeft(integer+fraction, "0")
	if digits == "" {
		return Number{}, true
	}
	clamped := min(max(exponent, -MaxExponent), MaxExponent)
	return Number{
		IsNegative: text[0] == '-',
		Digits:     strings.TrimRight(digits, "0"),
		Exponent:   clamped + int64(len(digits)-len(fraction)),
	}, clamped == exponent
}

// CountIntegerDigits returns the number of digits before the decimal point, in notation without an exponent.
func (n Number) CountIntegerDigits() int64 { return max(n.Exponent, 0) }

// CountFractionDigits returns the number of digits after the decimal point, in notation without an exponent.
func (n Number) CountFractionDigits() int64 { return max(int64(len(n.Digits))-n.Exponent, 0) }

// String returns the value as a JSON number with an exponent.
func (n Number) String() string {
	text := cmp.Or(n.Digits, "0") + "e" + strconv.FormatInt(n.Exponent-int64(len(n.Digits)), 10)
	if n.IsNegative {
		return "-" + text
	}
	return text
}

// IsSlowToParse reports whether strconv.ParseFloat may need its fallback algorithm, which takes tens of microseconds:
// for more digits than a uint64 holds, and for results that are subnormal or overflow.
func (n Number) IsSlowToParse() bool {
	return len(n.Digits) > 19 || n.Exponent < -306 || n.exceeds("17976931348623157")
}

// exceeds reports whether the absolute value is above 0.digits × 10^309, the magnitude of math.MaxFloat64.
func (n Number) exceeds(digits string) bool {
	return n.Exponent > 309 || n.Exponent == 309 && n.Digits > digits
}

// Float64 returns the nearest float64, or an infinity on overflow.
func (n Number) Float64() (value float64) {
	switch {
	case n.IsNegative:
		n.IsNegative = false
		return -n.Float64()
	case n.exceeds("17976931348623159"):
		return math.Inf(1)
	case n.Exponent < -323:
		return 0
	case !n.IsSlowToParse():
		value, _ = strconv.ParseFloat(n.String(), 64) // valid and in range
		return value
	}
	if len(n.Digits) > maxRoundingDigits {
		n.Digits = n.Digits[:maxRoundingDigits] + "1"
	}
	exact, _ := new(big.Rat).SetString(n.String()) // valid and in range
	value, _ = exact.Float64()
	return value
}
