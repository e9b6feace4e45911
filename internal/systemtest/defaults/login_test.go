package defaults_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/codex-terra/terra"
	"github.com/codex-terra/terra/internal/rig"
	"github.com/codex-terra/terra/internal/testenv"
)

func replaceIn(r *rig.Rig, file, old, replacement string) {
	path := filepath.Join(r.CodexHome, file)
	rig.WriteFile(r.TB, path, strings.ReplaceAll(string(testenv.Must(os.ReadFile(path))), old, replacement))
}

func TestAWarmPoolUsesANewLogin(t *testing.T) {
	t.Parallel()
	r := rig.OnCodex(t, rig.Happy).Share(terra.PoolConfig{})
	r.MustRun(rig.Report)
	replaceIn(r, "auth.json", ".unsigned", ".second")
	r.MustRun(rig.Report)
	exchanges := r.Provider.Exchanges()
	testenv.Equal(t, "the token", strings.HasSuffix(exchanges[len(exchanges)-1].Header.Get("Authorization"), ".second"), true)
}

// A loginService stands before a rig's provider. Once it has revoked the first access
// token, it takes only a renewed one. Each refresh token works once, and gives the next.
type loginService struct {
	revoked  atomic.Bool
	renewals atomic.Int32
}

func (s *loginService) renew(t testing.TB, w http.ResponseWriter, request *http.Request, accessToken string) {
	var body struct {
		Token int32 `json:"refresh_token,string"`
	}
	_ = json.NewDecoder(request.Body).Decode(&body)
	if !s.renewals.CompareAndSwap(body.Token, body.Token+1) {
		t.Errorf("the refresh token %d was used twice", body.Token)
		http.Error(w, `{"error":{"code":"refresh_token_reused"}}`, http.StatusUnauthorized)
		return
	}
	_ = json.NewEncoder(w).Encode(map[string]string{"access_token": accessToken, "refresh_token": fmt.Sprint(body.Token + 1)})
}

// wantOneRenewer allows for two renewals in a row. The process that Terra asks for one
// may just have made one unasked.
func (s *loginService) wantOneRenewer(t *testing.T) {
	if n := s.renewals.Load(); n != 1 && n != 2 {
		t.Errorf("the login was renewed %d times", n)
	}
}

func newLoginService(r *rig.Rig) *loginService {
	s := &loginService{}
	// As real tokens do, these name their user. Codex drops its connections when that changes.
	claims := fmt.Sprintf(`{"exp":%d,"https://api.openai.com/auth":{"chatgpt_plan_type":"plus","chatgpt_account_id":"made-up","chatgpt_user_id":"u"}}`,
		time.Now().Add(24*time.Hour).Unix())
	token := "e30." + base64.RawURLEncoding.EncodeToString([]byte(claims)) + ".unsigned"
	rig.WriteFile(r.TB, filepath.Join(r.CodexHome, "auth.json"), fmt.Sprintf(`{"auth_mode":"chatgpt","last_refresh":%q,
		"tokens":{"id_token":%[2]q,"access_token":%[2]q,"refresh_token":"0","account_id":"made-up"}}`, time.Now().UTC().Format(time.RFC3339), token))
	provider := httputil.NewSingleHostReverseProxy(testenv.Must(url.Parse(r.Provider.URL)))
	provider.ErrorHandler = func(http.ResponseWriter, *http.Request, error) {} // Codex has hung up
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		switch {
		case request.URL.Path == "/oauth/token":
			s.renew(r.TB, w, request, token+"-renewed")
		case s.revoked.Load() && !strings.HasSuffix(request.Header.Get("Authorization"), "-renewed"):
			http.Error(w, `{"error":{"code":"token_expired"}}`, http.StatusUnauthorized)
		default:
			provider.ServeHTTP(w, request)
		}
	}))
	r.TB.Cleanup(server.Close)
	replaceIn(r, "config.toml", r.Provider.URL, server.URL)
	r.Env = append(r.Env, "CODEX_REFRESH_TOKEN_URL_OVERRIDE="+server.URL+"/oauth/token")
	return s
}

func runMany(t *testing.T, client *terra.Client, runs int) {
	var all sync.WaitGroup
	for range runs {
		all.Go(func() {
			if _, err := client.Run(t.Context(), rig.Report); err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
}

func TestARevokedTokenIsRenewedByOneProcess(t *testing.T) {
	t.Run("in a warm pool", func(t *testing.T) {
		r := rig.OnCodex(t, rig.Happy).Share(terra.PoolConfig{Processes: 3})
		service := newLoginService(r)
		client := r.Client()
		runMany(t, client, 12)
		warm := testenv.Processes(r.Marker)

		service.revoked.Store(true)
		runMany(t, client, 12)
		service.wantOneRenewer(t)

		runMany(t, client, 1)
		isNew := func(pid int) bool { return !slices.Contains(warm, pid) }
		testenv.Equal(t, "a new process", warm == nil || slices.ContainsFunc(testenv.Processes(r.Marker), isNew), true)
	})
	t.Run("in processes of their own", func(t *testing.T) {
		r := rig.OnCodex(t, rig.Happy)
		service := newLoginService(r)
		service.revoked.Store(true)
		runMany(t, r.Client(), 3)
		service.wantOneRenewer(t)
	})
}
