package books

import (
	"fmt"
	"math/big"
	"strings"

	"github.com/shopspring/decimal"
)

// Amount is an exact number: the sum of its two fields. It is added without
// allocating as long as Rest is zero, as it is for token counts and their prices.
type Amount struct {
	Billionths int64 // less than 2^61 from zero, so adding two cannot overflow
	Rest       decimal.Decimal
}

// AmountOf converts d.
func AmountOf(d decimal.Decimal) Amount {
	if d.IsZero() {
		return Amount{}
	}
	zeros := int(d.Exponent()) + 9
	if zeros < 0 || d.NumDigits()+zeros > 18 {
		return Amount{Rest: d}
	}
	billionths := d.CoefficientInt64()
	for range zeros {
		billionths *= 10
	}
	return Amount{Billionths: billionths}
}

// Add adds b to a.
func (a *Amount) Add(b Amount) {
	a.Billionths += b.Billionths
	if !b.Rest.IsZero() || max(a.Billionths, -a.Billionths) >= 1<<61 {
		*a = Amount{Rest: a.Decimal().Add(b.Rest)}
	}
}

// Decimal converts a.
func (a Amount) Decimal() decimal.Decimal {
	if a.Billionths == 0 {
		return a.Rest
	}
	if a.Rest.IsZero() {
		return decimal.New(a.Billionths, -9)
	}
	return decimal.New(a.Billionths, -9).Add(a.Rest)
}

// Format writes d without an exponent or trailing zeros, whatever the decimal
// package's global settings are.
func Format(d decimal.Decimal) string {
	s := d.StringFixed(max(0, -d.Exponent()))
	if strings.Contains(s, ".") {
		s = strings.TrimSuffix(strings.TrimRight(s, "0"), ".")
	}
	return s
}

// Parse reads what [Format] writes. Unlike decimal.NewFromString, it obeys no
// global limit that the host may have lowered.
func Parse(s string) (decimal.Decimal, error) {
	whole, fraction, _ := strings.Cut(s, ".")
	digits, ok := new(big.Int).SetString(whole+fraction, 10)
	if !ok {
		return decimal.Decimal{}, fmt.Errorf("%.40q is not a plain decimal", s)
	}
	return decimal.NewFromBigInt(digits, -int32(len(fraction))), nil
}
