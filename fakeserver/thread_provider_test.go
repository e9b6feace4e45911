package fakeserver_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	fake "github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/internal/rig"
	"github.com/codex-terra/terra/internal/testenv"
)

// resume asks a new app-server to resume a thread whose file names a provider, and
// returns the response.
func resume(r *rig.Rig, provider, choice string) string {
	const id = "01a2c255-3a32-7231-8f09-40fe5710724c"
	const record = `{"timestamp":"2000-01-01T00:00:00.000Z","type":%q,"payload":{%s}}` + "\n"
	head := fmt.Sprintf(`"id":%q,"timestamp":"2000-01-01T00:00:00.000Z","cwd":"/","originator":"test","cli_version":"0.177.3","model_provider":%q`, id, provider)
	path := rig.WriteFile(r.TB, filepath.Join(r.TB.TempDir(), "thread.jsonl"), fmt.Sprintf(record, "session_meta", head)+
		fmt.Sprintf(record, "response_item", `"type":"message","role":"user","content":[{"type":"input_text","text":"Hello."}]`))

	server := r.AppServer()
	defer r.Finish(server)
	testenv.Must(fmt.Fprintf(server, `{"id":1,"method":"initialize","params":{"clientInfo":{"name":"test","version":"1"},"capabilities":{"experimentalApi":true}}}
{"id":2,"method":"thread/resume","params":{"threadId":%q,"path":%s%s}}
`, id, testenv.Must(json.Marshal(path)), choice))
	for lines := bufio.NewScanner(server); lines.Scan(); {
		if rig.Decode[struct{ ID int }](r.TB, lines.Bytes()).ID == 2 {
			return lines.Text()
		}
	}
	return ""
}

func TestAThreadKeepsItsProvider(t *testing.T) {
	t.Parallel()
	const twin = `,"config":{"model_providers":{"twin":{"name":"twin","base_url":"$URL/v1"}}}`
	rig.OnBoth(t, func(t *testing.T, on rig.Backend) {
		for _, c := range []struct{ provider, choice, want string }{
			{"openai", twin + `,"modelProvider":"twin"`, "Cannot change this thread's model provider from `openai` to `twin`"},
			{"twin", "", "no longer configured"},
			{"twin", twin, `"modelProvider":"twin"`},
		} {
			r := on(t, fake.Script{})
			if r.Provider != nil {
				r.Needs("0.177.3") // the fake follows it
				c.choice = strings.ReplaceAll(c.choice, "$URL", r.Provider.URL)
			}
			rig.Contains(t, "the response", resume(r, c.provider, c.choice), c.want)
		}
	})
}
