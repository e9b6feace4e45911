package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"regexp"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/alecthomas/kong"
	"github.com/go-json-experiment/json"
	"github.com/shopspring/decimal"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/codex-terra/terra"
)

// codexFlags are those of the commands that start Codex.
type codexFlags struct {
	Model   string        `default:"${model}" help:"The model."`
	Effort  string        `placeholder:"medium" help:"Its reasoning effort, such as low or high."`
	Prices  string        `placeholder:"FILE" help:"A price table as JSON, for a model that Terra has no price for."`
	Timeout time.Duration `default:"5m" help:"The time that one run may take."`
	Path    string        `name:"codex" default:"codex" env:"TERRA_CODEX" placeholder:"PATH" help:"The Codex executable. CODEX_HOME says where its login is."`
}

// config returns a client's configuration, but for its ledger.
func (f codexFlags) config() (terra.Config, error) {
	config := terra.Config{Executable: f.Path, Model: f.Model, ReasoningEffort: f.Effort, Timeout: f.Timeout}
	if f.Prices == "" {
		return config, nil
	}
	table, err := readText("--prices", f.Prices)
	if err != nil {
		return config, err
	}
	if err := json.Unmarshal(table, &config.Prices, json.RejectUnknownMembers(true)); err != nil {
		return config, &problem{fmt.Sprintf("--prices %s: %v", f.Prices, err), curePrices}
	}
	return config, nil
}

const curePrices = `A price table has cents for a million tokens: {"name": "mine", "date": "2027-01-15", ` +
	`"models": {"MODEL": {"standard": {"input": 200, "cache_write": 250, "cached": 20, "output": 1200}}}}`

// maxText is the most bytes in a file that a flag names. Schema and instructions
// then fit a run together.
const maxText = 512 << 10

// readText reads a small file as UTF-8, or as its byte order mark says.
func readText(flag, path string) (text []byte, err error) {
	file, err := os.Open(path)
	if err == nil {
		defer file.Close() //nolint:errcheck // it was only read
		text, err = io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxText+1))
	}
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		err = e.Err
	}
	if err != nil {
		return nil, fmt.Errorf("%s %.200s: %w", flag, path, err)
	}
	return text, checkText(flag+" "+path, text)
}

func checkText(what string, text []byte) error {
	switch {
	case len(text) > maxText:
		return fmt.Errorf("%s: over the limit of %d KiB", what, maxText>>10)
	case !utf8.Valid(text):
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
	case *l == nil:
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
func (c *cents) UnmarshalText(text []byte) (err error) {
	if !plainAmount.Match(text) {
		return fmt.Errorf("%.40q is not a number of cents, such as 500 for $5, or 0.5", text)
	}
	c.Decimal, err = decimal.NewFromString(string(text))
	c.set = true
	return err
}
