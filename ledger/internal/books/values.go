package books

import (
	"crypto/sha256"
	"fmt"
	"math/big"
	"strconv"
	"strings"

	"github.com/shopspring/decimal"
)

// Key returns the form in which any text, such as an ID, is indexed. A short,
// plain text is its own key. Others are escaped or hashed, because PostgreSQL
// takes no NUL in a text and no more than 2,700 bytes in an index. No key has a
// bare double quote, and only a hash begins with `\#`.
func Key(text string) string {
	quoted := strconv.QuoteToASCII(text)
	if len(quoted) > 200 {
		return fmt.Sprintf(`\#%x`, sha256.Sum256([]byte(text)))
	}
	return quoted[1 : len(quoted)-1]
}

// LabelKey returns the key of one value of a label.
func LabelKey(name, value string) string { return Key(name) + `="` + Key(value) + `"` }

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

// amount scans a column of money, which must arrive as text.
type amount struct{ into *decimal.Decimal }

func (a amount) Scan(src any) (err error) {
	text, ok := src.(string)
	if !ok {
		return fmt.Errorf("an amount is a %T, not text", src)
	}
	*a.into, err = Parse(text)
	return err
}
