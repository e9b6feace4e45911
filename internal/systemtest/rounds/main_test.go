// Package rounds_test tests runs of one round, and the choice of models.
package rounds_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/codex-terra/terra"
	"github.com/codex-terra/terra/internal/rig"
	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/ledger"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// ways has a run of [rig.Report] for each way to a single round.
var ways = map[string]terra.ToolRun{
	ledger.ModeOutputSchema: rig.Report,
	ledger.ModeStoppedTool:  withSchema(`{"type":"object","properties":{"city":{"type":"string"}},"required":["city"]}`),
}

func withSchema(schema string) terra.ToolRun {
	run := rig.Report
	run.InputSchema = []byte(schema)
	return run
}

func eachWay(t *testing.T, test func(t *testing.T, on rig.Backend, mode string, run terra.ToolRun)) {
	t.Helper()
	for mode, run := range ways {
		t.Run(mode, func(t *testing.T) {
			rig.Everywhere(t, func(t *testing.T, on rig.Backend) { test(t, on, mode, run) })
		})
	}
}

// outcome is a run's arguments, or the reason for which it has none.
func outcome(result terra.ToolRunResult, err error) string {
	if e, ok := errors.AsType[*terra.Error](err); ok {
		return string(e.Reason)
	}
	return string(result.Arguments)
}

func summary(bills ...ledger.Event) string {
	var lines []string
	for _, b := range bills {
		lines = append(lines, strings.TrimSpace(fmt.Sprintln(b.Source, b.Outcome, b.Completeness, rig.Cents(b.Usage))))
	}
	return strings.Join(lines, "; ")
}
