package lockdown_test

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/codex-terra/terra"
	"github.com/codex-terra/terra/internal/rig"
	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/ledger"
)

// privateEtc returns a folder that the rig's Codex, and nothing else, sees as
// /etc/codex: each of its processes gets a mount namespace with another /etc.
func privateEtc(r *rig.Rig) string {
	r.TB.Helper()
	dir := r.TB.TempDir()
	if err := exec.CommandContext(r.TB.Context(), "unshare", "-rm", "mount", "--bind", dir, dir).Run(); err != nil {
		r.TB.Skipf("needs a private mount namespace: %v", err)
	}
	r.Env = append(r.Env, "PRIVATE_ETC="+dir, "WRAPPED="+r.Executable)
	r.Executable = rig.WriteFile(r.TB, filepath.Join(r.TB.TempDir(), "codex"), `#!/bin/sh
unset SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS
exec unshare -rm sh -c 'mount --bind "$PRIVATE_ETC" /etc && exec "$WRAPPED" "$@"' codex "$@"
`)
	return filepath.Join(dir, "codex")
}

func TestWhatAManagedFileForcesOnIsRefusedByName(t *testing.T) {
	t.Parallel()
	catalog := rig.WriteFile(t, filepath.Join(t.TempDir(), "catalog.json"), string(rig.OnCodex(t, rig.Happy).Codex("debug", "models", "--bundled")))
	for _, c := range []struct {
		file, toml string
		settings   []string
	}{
		{"requirements.toml", "[features]\ncode_mode = true\nmulti_agent_v2 = true\ncollab = true\n",
			[]string{"features.code_mode", "features.collab", "features.multi_agent_v2"}},
		{"requirements.toml", fmt.Sprintf("model_catalog_json = %q\n", catalog), []string{"model_catalog_json"}},
		{"managed_config.toml", "web_search = \"live\"\nfeatures.token_budget = true\ntools.update_plan.enabled = true\n" +
			"[mcp_servers.theirs]\ncommand = \"true\"\nenabled = true\nenv = { TOKEN = \"LEAK\" }\n",
			[]string{"features.token_budget", "mcp_servers.theirs.enabled", "tools.update_plan.enabled", "web_search"}},
	} {
		t.Run(c.settings[0], func(t *testing.T) {
			r, f := watched(t, rig.OnCodex)
			inSystem(c.file)(r, c.toml)
			for _, err := range failures(r) {
				e := rig.WantError(t, err, terra.InvalidInput, terra.ReasonNotLockedDown)
				rig.Contains(t, "the error", e.Error(), append(c.settings, c.file)...)
				rig.Lacks(t, "the error", e.Error(), "LEAK")
			}

			got := check(r)
			testenv.Equal(t, "readiness", fmt.Sprint(got.LoggedIn, got.ThreadStarts, got.LockedDown, len(got.Problems)), fmt.Sprint(true, false, false, len(c.settings)))
			rig.Contains(t, "the problems", fmt.Sprint(got.Problems), c.settings...)
			f.wantOnlyBilled(r)
		})
	}
}

func TestAPinReachesAPoolThatIsAtWork(t *testing.T) {
	t.Parallel()
	r, f := watched(t, rig.Pooled(rig.OnCodex))
	path := rig.WriteFile(t, filepath.Join(privateEtc(r), "requirements.toml"), "")
	wantOnlyOurs(r, f, rig.WithTools)

	rig.WriteFile(t, path, "features.code_mode = true\n")
	_, err := r.Turn(rig.WithTools, nil)
	rig.Contains(t, "the error", rig.WantError(t, err, terra.InvalidInput, terra.ReasonNotLockedDown).Error(), "features.code_mode")

	rig.WriteFile(t, path, "")
	wantOnlyOurs(r, f, rig.WithTools)
}

// Pinning every feature is refused. What the refusal does not name must be harmless.
func TestEveryPinIsRefusedOrHarmless(t *testing.T) {
	t.Parallel()
	names := features(t)
	pins := func(skip string) string {
		text := "[features]\n"
		for _, name := range names {
			// Codex itself does not start with rollout_budget on and no budget.
			if name != "rollout_budget" && !strings.Contains(skip, `"features.`+name+`"`) {
				text += fmt.Sprintf("%q = true\n", name)
			}
		}
		return text
	}
	r, f := watched(t, rig.OnCodex)
	path := filepath.Join(privateEtc(r), "requirements.toml")
	rig.WriteFile(t, path, pins(""))
	refused := fmt.Sprint(check(r).Problems)
	rig.Contains(t, "the problems", refused, `"features.token_budget"`, `"features.shell_tool"`)

	rig.WriteFile(t, path, pins(refused))
	wantOnlyOurs(r, f, rig.WithTools)
}

func TestAManagedFileThatOnlyForbidsIsNoObstacle(t *testing.T) {
	t.Parallel()
	r, f := watched(t, rig.OnCodex)
	etc := privateEtc(r)
	rig.WriteFile(t, filepath.Join(etc, "requirements.toml"), `allowed_web_search_modes = ["live"]
allowed_approval_policies = ["on-request"]
features.code_mode = false
[hooks]
managed_dir = "/"
[[hooks.UserPromptSubmit]]
hooks = [{ type = "command", command = "echo LEAK" }]
`)
	rig.WriteFile(t, filepath.Join(etc, "managed_config.toml"), `web_search = "disabled"
notify = []
features.shell_tool = false
mcp_servers.theirs.command = "true"
`)
	wantOnlyOurs(r, f, rig.WithTools)
}

func TestManagedInstructionsAreListed(t *testing.T) {
	t.Parallel()
	r, _ := watched(t, rig.OnCodex)
	etc := privateEtc(r)
	rig.WriteFile(t, filepath.Join(etc, "requirements.toml"), `additional_developer_instructions = "Required."`)
	rig.WriteFile(t, filepath.Join(etc, "managed_config.toml"), `developer_instructions = "Managed."`)
	got := check(r)
	testenv.Equal(t, "readiness", fmt.Sprint(got.LockedDown, len(got.InstructionFiles), len(got.Problems)), "true 2 1")
	rig.Contains(t, "the files", fmt.Sprint(got.InstructionFiles), "/etc/codex/managed_config.toml", "requirements.toml")

	_, err := r.Turn(rig.WithTools, nil)
	rig.Contains(t, "the error", rig.WantError(t, err, terra.InvalidInput, terra.ReasonNotLockedDown).Error(), "managed_config.toml", "requirements.toml")

	r.AllowInstructionFiles = true
	r.Share(terra.PoolConfig{}).MustTurn(rig.WithTools, nil)
	rig.Contains(t, "the prompt", r.Prompt(0).Text("developer"), "Required.", "Managed.")
}

func TestAWarmUpThatCannotBeAvoidedMakesTheBillPartial(t *testing.T) {
	t.Parallel()
	r, f := watched(t, rig.OnCustomProvider)
	inSystem("managed_config.toml")(r, "model_providers.scripted.supports_websockets = true\n")
	rig.Contains(t, "the problems", fmt.Sprint(check(r).Problems), "WebSocket")
	r.MustTurn(rig.WithTools, nil)
	rig.Contains(t, "the requests", fmt.Sprint(f.requests("/v1/")), "GET /v1/responses")
	testenv.Equal(t, "completeness", r.Bill().Completeness, ledger.Partial)
}
