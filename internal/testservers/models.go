package testservers

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// modelServersVariable names a folder with two environments, "ollama" and "llama.cpp". In
// one environment, Ollama would load llama.cpp's libraries and crash.
const modelServersVariable = "TERRA_TEST_MODEL_SERVERS"

// Ollama starts an Ollama that has a model for each Modelfile, and no way to its cloud.
func Ollama(tb testing.TB, modelfiles map[string]string) *Server {
	tb.Helper()
	path := findModelServer(tb, "ollama/bin/ollama")
	s := newServer(tb)
	ollama := func(args ...string) *exec.Cmd {
		cmd := s.program(path, args...)
		cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + s.dir, "OLLAMA_HOST=" + s.Addr, "OLLAMA_NO_CLOUD=1"}
		return cmd
	}
	s.command = func() *exec.Cmd { return ollama("serve") }
	s.ready = func() bool { return s.answers("/api/version") }
	if err := s.start(); err != nil {
		tb.Fatal(err)
	}
	for name, modelfile := range modelfiles {
		file := filepath.Join(s.dir, name+".modelfile")
		if err := os.WriteFile(file, []byte(modelfile), 0o600); err != nil {
			tb.Fatal(err)
		}
		if out, err := ollama("create", name, "--file", file).CombinedOutput(); err != nil {
			tb.Fatalf("ollama create %s: %v\n%s", name, err, out)
		}
	}
	return s
}

// LlamaCpp starts llama.cpp's server on a model file, with further arguments.
func LlamaCpp(tb testing.TB, model string, args ...string) *Server {
	tb.Helper()
	path := findModelServer(tb, "llama.cpp/bin/llama-server")
	s := newServer(tb)
	s.command = func() *exec.Cmd {
		own := []string{"--offline", "--host", "127.0.0.1", "--port", s.port(), "--threads", "1", "--parallel", "1", "--model", model}
		cmd := s.program(path, append(own, args...)...)
		cmd.Env = []string{"HOME=" + s.dir}
		return cmd
	}
	s.ready = func() bool { return s.answers("/health") }
	if err := s.start(); err != nil {
		tb.Fatal(err)
	}
	return s
}

func (s *Server) answers(path string) bool {
	request, err := http.NewRequestWithContext(s.tb.Context(), http.MethodGet, "http://"+s.Addr+path, nil)
	if err != nil {
		return false
	}
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return false
	}
	defer func() { _ = response.Body.Close() }()
	return response.StatusCode == http.StatusOK
}

func findModelServer(tb testing.TB, name string) string {
	tb.Helper()
	folder := os.Getenv(modelServersVariable)
	if folder == "" {
		tb.Skipf("needs %s: run \"make local-models\", or set %s", name, modelServersVariable)
	}
	return filepath.Join(folder, name)
}
