package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"regexp"
	"strings"
	"time"
	"unicode/utf8"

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
	if err := json.Unmarshal(table, &config.Prices); err != nil {
		return config, fmt.Errorf("--prices %s: %w", f.Prices, err)
	}
	return config, nil
}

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

func checkLabels(labels map[string]string) error {
	size := 0
	for name, value := range labels {
		if name == "" || value == "" || !utf8.ValidString(name+"="+value) {
			return fmt.Errorf("--label %.40q: expected NAME=VALUE in UTF-8", name+"="+value)
		}
		if name != strings.TrimSpace(name) || value != strings.TrimSpace(value) {
			return fmt.Errorf("--label %.40q: the space would make it another label", name+"="+value)
		}
		size += len(name) + len(value)
	}
	if size > 16<<10 {
		return errors.New("--label: over the limit of 16 KiB in all")
	}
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
