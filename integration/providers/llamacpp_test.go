package providers

import (
	"strconv"
	"testing"

	"github.com/codex-terra/terra"
	"github.com/codex-terra/terra/internal/testservers"
)

const (
	plainTemplate = `{% for m in messages %}<|im_start|>{{ m.role }}
{{ m.content }}<|im_end|>
{% endfor %}{% if add_generation_prompt %}<|im_start|>assistant
{% endif %}`

	toolsTemplate = `{% if tools %}{% for t in tools %}{{ t | tojson }}
{% endfor %}{% endif %}{% for m in messages %}<|im_start|>{{ m.role }}
{{ m.content }}{% if m.tool_calls %}{% for c in m.tool_calls %}<tool_call>
{"name": "{{ c.function.name }}", "arguments": {{ c.function.arguments | tojson }}}
</tool_call>{% endfor %}{% endif %}<|im_end|>
{% endfor %}{% if add_generation_prompt %}<|im_start|>assistant
{% if messages[-1].role == "tool" %}` + string(afterResult) + `{% endif %}{% endif %}`
)

func llamaCpp(t *testing.T, model tinyModel, template, key string) terra.Config {
	args := []string{"--ctx-size", strconv.Itoa(trainedWindow), "--predict", "400", "--seed", "1", "--chat-template", template}
	if key != "" {
		args = append(args, "--api-key", key)
	}
	server := testservers.LlamaCpp(t, model.write(t), args...)
	return terra.Config{Provider: terra.OpenAI{BaseURL: "http://" + server.Addr + "/v1", APIKey: key}, Model: "local"}
}

func TestLlamaCppWithNoise(t *testing.T) { testNoise(t, llamaCpp(t, noise(), plainTemplate, "")) }

func TestLlamaCppWithAParrot(t *testing.T) {
	testParrot(t, llamaCpp(t, parrot(weatherCall, forecast), toolsTemplate, ""))
}

// With a key, nothing tells of llama.cpp before its first response.
func TestLlamaCppBehindAKey(t *testing.T) {
	config := llamaCpp(t, noise(), plainTemplate, "a-local-key")
	client := newClient(t, config)
	_, err := weatherAgent(client, new([]string)).Reply(t.Context(), terra.Conversation{}, terra.Message{Text: "Hello"})
	_ = wantReason(t, err, terra.ReasonModelNotServed, "takes no tools")
	wantVerdict(t, client, "Late.")

	provider := config.Provider.(terra.OpenAI)
	provider.APIKey = "another-key"
	config.Provider = provider
	readiness, err := newClient(t, config).Check(t.Context())
	if err != nil || readiness.LoggedIn || len(readiness.Problems) != 1 {
		t.Errorf("with a wrong key, got %+v and %v", readiness, err)
	}
}
