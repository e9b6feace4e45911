package worker

import (
	"encoding/base64"
	"errors"
	"regexp"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/shopspring/decimal"
)

// jobValues reads and writes a job's cap and images.
var jobValues = json.JoinOptions(
	json.WithMarshalers(json.MarshalToFunc(writeCap)),
	json.WithUnmarshalers(json.JoinUnmarshalers(json.UnmarshalFromFunc(readCap), json.UnmarshalFromFunc(readImage))),
)

// capDecimals is the most that the client takes in a cap. A price can have more.
const capDecimals = 18

// A cap has no exponent, since sums with 1e999999999 would take all the memory
// there is. Nor can it be zero, which the submitter may mean as "spend nothing"
// and the client takes for no cap.
var (
	plainCap = regexp.MustCompile(`^[0-9]{1,12}(\.[0-9]{1,18})?$`)
	errCap   = errors.New(`a cap must be above zero and below 10^12, written like "2.5" with at most 18 decimals`)
)

// writeCap writes a string, whatever the decimal package's global settings are.
func writeCap(out *jsontext.Encoder, cents decimal.Decimal) error {
	if cents.Exponent() < -capDecimals || cents.Exponent() > 12 {
		return errCap
	}
	text := cents.StringFixed(max(0, -cents.Exponent()))
	if !plainCap.MatchString(text) {
		return errCap
	}
	return out.WriteToken(jsontext.String(text))
}

// readCap takes a string or a number.
func readCap(in *jsontext.Decoder, cents *decimal.Decimal) error {
	token, err := in.ReadToken()
	if err != nil || token.Kind() == 'n' {
		return err
	}
	if !plainCap.MatchString(token.String()) {
		return errCap
	}
	*cents, err = decimal.NewFromString(token.String())
	if err != nil || cents.IsZero() {
		return errCap
	}
	return nil
}

// readImage takes base64 with line breaks too, as the base64 command writes it.
func readImage(in *jsontext.Decoder, file *[]byte) error {
	token, err := in.ReadToken()
	if err != nil {
		return err
	}
	*file, err = base64.StdEncoding.DecodeString(token.String())
	if err != nil || token.Kind() != '"' {
		return errors.New(`an image must be plain base64, padded and without a "data:" prefix`)
	}
	return nil
}
