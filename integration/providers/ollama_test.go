package providers

import (
	"testing"

	"github.com/codex-terra/terra"
	"github.com/codex-terra/terra/internal/testservers"
	"github.com/codex-terra/terra/ledger"
)

const (
	plainModelfile = `
PARAMETER num_thread 1
PARAMETER num_predict 400
TEMPLATE """{{ range .Messages }}<|im_start|>{{ .Role }}
{{ .Content }}<|im_end|>
{{ end }}<|im_start|>assistant
"""`

	toolsModelfile = `
PARAMETER num_thread 1
TEMPLATE """{{ range .Tools }}{{ . }}
{{ end }}{{ $last := "" }}{{ range .Messages }}{{ $last = .Role }}<|im_start|>{{ .Role }}
{{ .Content }}{{ if .ToolCalls }}<tool_call>
{{ range .ToolCalls }}{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}
{{ end }}</tool_call>{{ end }}<|im_end|>
{{ end }}<|im_start|>assistant
{{ if eq $last "tool" }}` + string(afterResult) + `{{ end }}"""`
)

func TestOllama(t *testing.T) {
	server := testservers.Ollama(t, map[string]string{
		"noise":  "FROM " + noise().write(t) + plainModelfile,
		"parrot": "FROM " + parrot(weatherCall, forecast).write(t) + toolsModelfile,
	})
	on := func(model string) terra.Config {
		return terra.Config{Provider: terra.Ollama{URL: server.Addr}, Model: model}
	}

	testNoise(t, on("noise"))
	testParrot(t, on("parrot"))
	t.Run("a local model costs a known zero", func(t *testing.T) {
		bill := wantVerdict(t, newClient(t, on("noise")), "Late.")
		if cents, priced := bill.Usage.Cents(); !priced || !cents.IsZero() || bill.Provider != "ollama" {
			t.Errorf("got the bill %+v", bill)
		}
	})
	t.Run("Open finds a missing model", func(t *testing.T) {
		config := on("absent")
		config.Ledger = ledger.New()
		config.Timeout = patience
		_, err := terra.Open(t.Context(), config)
		_ = wantReason(t, err, terra.ReasonModelNotServed, "absent")
	})
}
