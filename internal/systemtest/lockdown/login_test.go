package lockdown_test

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"sync"
	"testing"
	"time"

	"github.com/codex-terra/terra"
	fake "github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/internal/rig"
	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/ledger"
)

// token is an unsigned token of an account on a plan.
func token(plan string, life time.Duration) string {
	claims := fmt.Sprintf(`{"exp":%d,"https://api.openai.com/auth":{"chatgpt_plan_type":%q,"chatgpt_account_id":"made-up","chatgpt_user_id":"u"}}`,
		time.Now().Add(life).Unix(), plan)
	return "e30." + base64.RawURLEncoding.EncodeToString([]byte(claims)) + ".unsigned"
}

func logIn(r *rig.Rig, token string) {
	rig.WriteFile(r.TB, filepath.Join(r.CodexHome, "auth.json"), fmt.Sprintf(`{"auth_mode":"chatgpt","last_refresh":%q,
		"tokens":{"id_token":%[2]q,"access_token":%[2]q,"refresh_token":"first","account_id":"made-up"}}`,
		time.Now().Add(-time.Hour).UTC().Format(time.RFC3339), token))
}

// renewable gives the rig a login with so long to live. The service calls during
// after it has spent the refresh token, and before it answers with the next.
func renewable(r *rig.Rig, life time.Duration, during func()) *front {
	logIn(r, token("plus", life))
	f := newFront(r)
	f.HandleFunc("POST /oauth/token", func(w http.ResponseWriter, _ *http.Request) {
		during()
		_ = json.NewEncoder(w).Encode(map[string]string{"access_token": token("plus", 24*time.Hour), "refresh_token": "second"})
	})
	return f
}

func wantRenewedOnce(r *rig.Rig, f *front) {
	r.TB.Helper()
	testenv.Equal(r.TB, "renewals", len(f.requests("/oauth/token")), 1)
	rig.Contains(r.TB, "auth.json", string(testenv.Must(os.ReadFile(filepath.Join(r.CodexHome, "auth.json")))), `"second"`)
}

func TestManyRunsRenewTheLoginOnce(t *testing.T) {
	t.Parallel()
	rig.AloneAndPooled(t, rig.OnCodex, func(t *testing.T, on rig.Backend) {
		r := on(t, rig.Happy)
		f := renewable(r, -time.Minute, func() { time.Sleep(time.Second) })
		var runs sync.WaitGroup
		for range 3 {
			client := r.Client() // they share nothing but the home
			runs.Go(func() {
				if _, err := client.Run(t.Context(), rig.Report); err != nil {
					t.Error(err)
				}
			})
		}
		runs.Wait()
		wantRenewedOnce(r, f)
	})
}

func TestTheLoginSurvivesACancel(t *testing.T) {
	t.Parallel()
	rig.AloneAndPooled(t, rig.OnCodex, func(t *testing.T, on rig.Backend) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		r := on(t, rig.Happy)
		f := renewable(r, -time.Minute, func() { cancel(); time.Sleep(700 * time.Millisecond) })
		_, err := r.Client().Run(ctx, rig.Report)
		rig.WantError(t, err, terra.Canceled, terra.ReasonCanceled)
		wantRenewedOnce(r, f)
	})
}

func TestAPooledProcessReplaysNoToken(t *testing.T) {
	t.Parallel()
	const codexRenewsAt, spare = 5 * time.Minute, 8 * time.Second
	r := rig.Pooled(rig.OnCodex)(t, rig.Happy)
	f := renewable(r, codexRenewsAt+spare, func() {})
	due := time.Now().Add(spare)
	path := filepath.Join(r.CodexHome, "auth.json") // a token that is new is not renewed early
	rig.WriteFile(t, path, regexp.MustCompile(`\d{4}-[^"]*Z`).ReplaceAllString(string(testenv.Must(os.ReadFile(path))), time.Now().UTC().Format(time.RFC3339)))
	r.MustRun(rig.Report)
	time.Sleep(time.Until(due))
	r.MustRun(rig.Report)
	wantRenewedOnce(r, f)
}

func TestTheLoginIsRenewedBeforeCodexWould(t *testing.T) {
	t.Parallel()
	r := rig.OnCodex(t, rig.Happy)
	f := renewable(r, 20*time.Minute, func() {})
	r.MustRun(rig.Report)
	testenv.Equal(t, "renewals of a token with time left", len(f.requests("/oauth/token")), 0)

	logIn(r, token("plus", 10*time.Minute))
	r.MustRun(rig.Report)
	wantRenewedOnce(r, f)
}

func TestTheBillNamesTheLogin(t *testing.T) {
	t.Parallel()
	rig.OnBoth(t, func(t *testing.T, on rig.Backend) {
		for login, want := range map[fake.Login]ledger.Login{fake.ChatGPT: ledger.LoginSubscription, fake.APIKey: ledger.LoginAPIKey, fake.LoggedOut: ""} {
			t.Run(string(want), func(t *testing.T) {
				r := on(t, fake.Script{Rounds: rig.Happy.Rounds, Login: login})
				r.MustRun(rig.Report)
				testenv.Equal(t, "login", r.Bill().Login, want)
			})
		}
	})
	t.Run("a provider's own key", func(t *testing.T) {
		r := rig.OnCustomProvider(t, rig.Happy)
		configure(r, "", "experimental_bearer_token = \"made-up\"\n")
		r.MustRun(rig.Report)
		testenv.Equal(t, "login", r.Bill().Login, ledger.LoginAPIKey)
	})
}
