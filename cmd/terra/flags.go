package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/alecthomas/kong"
	"github.com/shopspring/decimal"

	"github.com/codex-terra/terra/internal/text"
)

// maxText is the most bytes in a file that a flag names. Schema and instructions
// then fit a run together.
const maxText = 512 << 10

// readText reads a small file as UTF-8, or as its byte order mark says.
func readText(flag, path string) ([]byte, error) {
	content, err := readStart(path)
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		err = e.Err
	}
	if err != nil {
		return nil, fmt.Errorf("%s %.200s: %w", flag, path, err)
	}
	return content, checkText(flag+" "+path, content)
}

// readStart returns a file's text, up to one byte more than maxText.
func readStart(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close() //nolint:errcheck // it was only read
	decoded, err := text.NewReader(file, "")
	if err != nil {
		return nil, err
	}
	return io.ReadAll(io.LimitReader(decoded, maxText+1))
}

func checkText(what string, content []byte) error {
	switch {
	case len(content) > maxText:
		return fmt.Errorf("%s: over the limit of %d KiB", what, maxText>>10)
	case !utf8.Valid(content):
		return fmt.Errorf("%s: not UTF-8", what)
	}
	return nil
}

// labels are the values of a --label flag.
type labels map[string]string

// Decode implements [kong.MapperValue], since kong's own maps keep the last of
// two values for a name.
func (l *labels) Decode(ctx *kong.DecodeContext) error {
	var pair string
	if err := ctx.Scan.PopValueInto("label", &pair); err != nil {
		return err
	}
	name, value, _ := strings.Cut(pair, "=")
	size := len(name) + len(value)
	for name, value := range *l {
		size += len(name) + len(value)
	}
	switch {
	case name == "" || value == "" || !utf8.ValidString(pair):
		return fmt.Errorf("%.40q is not NAME=VALUE in UTF-8, such as tenant=acme", pair)
	case name != strings.TrimSpace(name) || value != strings.TrimSpace(value):
		return fmt.Errorf("the space in %.40q would make it another label", pair)
	case (*l)[name] != "" && (*l)[name] != value:
		return fmt.Errorf("%.40q has two values, and a run can have only one", name)
	case size > 16<<10:
		return errors.New("over the limit of 16 KiB in all")
	}
	if *l == nil {
		*l = labels{}
	}
	(*l)[name] = value
	return nil
}

// cents is an amount on the command line.
type cents struct {
	decimal.Decimal
	set bool
}

var plainAmount = regexp.MustCompile(`^(\d{1,15}(\.\d{1,9})?|\.\d{1,9})$`)

// UnmarshalText refuses "$5" and "1,500", which could be off by a hundred or a
// thousand times.
func (c *cents) UnmarshalText(content []byte) (err error) {
	if !plainAmount.Match(content) {
		return fmt.Errorf("%.40q is not a number of cents, such as 500 for $5, or 0.5", content)
	}
	c.Decimal, err = decimal.NewFromString(string(content))
	c.set = true
	return err
}
