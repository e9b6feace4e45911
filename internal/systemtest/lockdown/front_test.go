package lockdown_test

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/codex-terra/terra/internal/rig"
	"github.com/codex-terra/terra/internal/testenv"
)

// A front stands between Codex and the rig's provider. It sees every request,
// whatever its path, and its routes stand in for OpenAI's other services. It is
// Codex's proxy too, so a request for another host ends here, and fails the test.
type front struct {
	*http.ServeMux
	URL string

	mu   sync.Mutex
	seen []string
}

func newFront(r *rig.Rig) *front {
	path := filepath.Join(r.CodexHome, "config.toml")
	config := string(testenv.Must(os.ReadFile(path)))
	provider := r.Provider.URL

	f := &front{ServeMux: http.NewServeMux()}
	f.Handle("/", &httputil.ReverseProxy{
		Rewrite:      func(p *httputil.ProxyRequest) { p.SetURL(testenv.Must(url.Parse(provider))) },
		ErrorHandler: func(http.ResponseWriter, *http.Request, error) {}, // Codex has hung up
	})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		f.mu.Lock()
		f.seen = append(f.seen, request.Method+" "+request.RequestURI)
		f.mu.Unlock()
		if !strings.HasPrefix(request.RequestURI, "/") {
			r.TB.Errorf("Codex tried to reach %s", request.RequestURI)
			w.WriteHeader(http.StatusForbidden)
			return
		}
		f.ServeHTTP(w, request)
	}))
	r.TB.Cleanup(server.Close)
	f.URL = server.URL
	rig.WriteFile(r.TB, path, strings.ReplaceAll(config, provider, f.URL))
	proxies := filepath.Join(r.CodexHome, ".env")
	rig.WriteFile(r.TB, proxies, strings.ReplaceAll(string(testenv.Must(os.ReadFile(proxies))), provider, f.URL))
	r.Env = append(r.Env, "CODEX_REFRESH_TOKEN_URL_OVERRIDE="+f.URL+"/oauth/token")
	for name, value := range map[string]string{"http_proxy": f.URL, "https_proxy": f.URL, "all_proxy": f.URL, "no_proxy": "127.0.0.1"} {
		r.Env = append(r.Env, name+"="+value, strings.ToUpper(name)+"="+value)
	}
	return f
}

// answer gives every request for pattern the same response.
func (f *front) answer(pattern string, status int, body string) {
	f.HandleFunc(pattern, func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = w.Write([]byte(body))
	})
}

// requests lists the requests whose path has part.
func (f *front) requests(part string) []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(f.seen), func(line string) bool { return !strings.Contains(line, part) })
}

// wantOnlyBilled checks that the model's provider got the billed rounds and nothing else.
func (f *front) wantOnlyBilled(r *rig.Rig) {
	r.TB.Helper()
	rounds := 0
	for _, event := range r.Ledger.Events() {
		rounds += len(event.Rounds)
	}
	if got := f.requests("/v1/"); !slices.Equal(got, slices.Repeat([]string{"POST /v1/responses"}, rounds)) {
		r.TB.Errorf("%d rounds are billed, and the provider got %q", rounds, got)
	}
}

// pinAddress names the front on Codex's command line too. When Codex cannot load a
// workspace's configuration, it forgets the address in config.toml.
func (f *front) pinAddress(r *rig.Rig) {
	testenv.NeedProc(r.TB) // for the shell
	r.Env = append(r.Env, "WRAPPED="+r.Executable, "FRONT="+f.URL)
	script := "#!/bin/sh\n" + `exec "$WRAPPED" "$@" -c "chatgpt_base_url=$FRONT/backend-api/"` + "\n"
	r.Executable = rig.WriteFile(r.TB, filepath.Join(r.TB.TempDir(), "codex"), script)
}
