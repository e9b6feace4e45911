package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/codex-terra/terra"
	"github.com/codex-terra/terra/cmd/terra/internal/screen"
	"github.com/codex-terra/terra/ledger"
)

const (
	toolName        = "record"
	toolDescription = "Record the data found in the user's message."

	liveInput = "Ada moved to Oslo last spring."
	// The provider's strict mode takes the first schema, and not the second.
	liveStrict = `{"type":"object","properties":{"city":{"type":"string"}},"required":["city"],"additionalProperties":false}`
	liveOpen   = `{"type":"object","properties":{"city":{"type":"string"}},"required":["city"],"additionalProperties":{"type":"string"}}`
)

// liveModes are the ways in which the library gets a value. The first is its
// default, and extract takes the other two.
var liveModes = []struct {
	name, schema string
	oneRound     bool
}{
	{"tool call", liveStrict, false},
	{"one round, structured", liveStrict, true},
	{"one round, tool call", liveOpen, true},
}

// live makes a real run in each mode, and shows the bills.
func (l *checklist) live(ctx context.Context, config terra.Config) {
	bills := screen.Table{Columns: []screen.Column{
		{Title: "bill"}, {Title: "rounds", Number: true}, {Title: "tokens", Number: true}, {Title: "cents", Number: true},
		{Title: "usage"}, {Title: "time", Number: true},
	}}
	for _, mode := range liveModes {
		if config.Provider != nil && !mode.oneRound {
			continue // only Codex has that mode
		}
		config.OneRound = mode.oneRound
		city, billed, err := liveRun(ctx, config, mode.schema)
		for _, bill := range billed {
			price := "?"
			if cents, known := bill.Usage.Cents(); known {
				price = cents.String()
			}
			bills.Rows = append(bills.Rows, screen.Row{Cells: []string{
				mode.name, strconv.Itoa(len(bill.Rounds)), tokens(bill.Usage), price,
				string(bill.Completeness), fmt.Sprintf("%.1fs", bill.Duration.Round(100*time.Millisecond).Seconds()),
			}})
		}
		if err == nil {
			l.item(passed, "live", mode.name+": found "+city)
			continue
		}
		p := explain(err)
		l.item(failed, "live", mode.name)
		l.problems = append(l.problems, &problem{
			mode.name + ": " + p.what,
			cmp.Or(libraryCure(err), "Try again, or with another --model. If it lasts, report it with this output."),
		})
		if isFatal(err) || ctx.Err() != nil {
			break
		}
	}
	if len(bills.Rows) > 0 {
		l.on.Printf("")
		l.on.Table(bills)
	}
}

func liveRun(ctx context.Context, config terra.Config, schema string) (city string, bills []ledger.Event, err error) {
	client, err := terra.New(config)
	if err != nil {
		return "", nil, err
	}
	result, err := client.Run(ctx, terra.ToolRun{
		Input: liveInput, ToolName: toolName, ToolDescription: toolDescription, InputSchema: json.RawMessage(schema),
		Labels: map[string]string{"terra": "check"},
	})
	if e, ok := errors.AsType[*terra.Error](err); ok {
		return "", e.Bills, err
	}
	var value struct{ City string }
	err = json.Unmarshal(result.Arguments, &value)
	if err != nil || !strings.Contains(strings.ToLower(value.City), "oslo") {
		return "", result.Bills, fmt.Errorf("the model answered %.100s to %q", result.Arguments, liveInput)
	}
	return value.City, result.Bills, nil
}

// libraryCure has none of the hints, some of which would lead back to this command.
func libraryCure(err error) string {
	if e, ok := errors.AsType[*terra.Error](err); ok {
		return e.Cure
	}
	return ""
}
