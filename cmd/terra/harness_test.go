package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/codex-terra/terra/cmd/terra/internal/output"
	"github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/internal/testenv"
)

var binFolder string

func TestMain(m *testing.M) {
	binFolder = testenv.Must(os.MkdirTemp("", "terra-bin-"))
	goleak.VerifyTestMain(m, goleak.Cleanup(func(status int) {
		_ = os.RemoveAll(binFolder)
		os.Exit(status)
	}))
}

// cacheFolder is shared, so that the PDF engine is compiled once.
func cacheFolder() string { return filepath.Join(binFolder, "cache") }

var engineCompiled sync.Once

// compileEngine fills the cache. Commands that start together would each compile the engine.
func (d *desk) compileEngine() {
	engineCompiled.Do(func() {
		c := d.command("read")
		c.Stdin = strings.NewReader(pdfSignature)
		c.start().ends(exitSomeFailed)
	})
}

// binary builds the command once.
var binary = sync.OnceValues(func() (string, error) {
	path := filepath.Join(binFolder, "terra")
	if runtime.GOOS == "windows" {
		path += ".exe"
	}
	if out, err := exec.CommandContext(context.Background(), "go", "build", "-buildvcs=false", "-ldflags=-w", "-o", path, ".").CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w: %s", err, out)
	}
	return path, nil
})

const (
	testSchema = `{"type":"object","properties":{"name":{"type":"string"},"total":{"type":"number"}},"required":["name","total"],"additionalProperties":false}`
	testValue  = `{"name":"=Ada","total":12345678901234567890.10}`
	runCents   = "0.239"
)

// answers is a model that gives testValue, but for inputs with certain words.
func answers() fakeserver.Script {
	good := fakeserver.Call(toolName, testValue)
	bad := fakeserver.Call(toolName, `{"name":7,"total":1}`)
	slow := good
	slow.Delay = 400 * time.Millisecond
	return fakeserver.Script{Rounds: []fakeserver.Round{good, fakeserver.Say("done")}, ByInput: map[string][]fakeserver.Round{
		"#slow":    {slow, fakeserver.Say("done")},
		"#invalid": {bad, bad},
		"#repair":  {bad, good, fakeserver.Say("done")},
		"#hang":    {{Failure: fakeserver.Hang}},
		"#limit":   {{Failure: fakeserver.UsageLimit}},
		"#expired": {{Failure: fakeserver.Unauthorized}},
		"#long":    {{Failure: fakeserver.ContextExceeded}},
		"#outage":  {{Failure: fakeserver.RateLimit}},
	}}
}

// A desk is a user's folder, with schema.json in it, and the real Codex on a
// scripted provider.
type desk struct {
	testing.TB
	dir, data string
	codex     string
	provider  *fakeserver.Provider
	env       []string
}

func newDesk(tb testing.TB, script fakeserver.Script) *desk {
	d := &desk{TB: tb, dir: tb.TempDir(), data: tb.TempDir(), codex: testenv.Codex(tb)}
	d.use(script)
	d.write("schema.json", testSchema)
	tb.Cleanup(func() {
		d.waitFor("no process to be left", func() bool { return len(testenv.Processes("XDG_DATA_HOME="+d.data)) == 0 })
	})
	return d
}

// use gives later commands a new provider.
func (d *desk) use(script fakeserver.Script) {
	d.provider = fakeserver.NewProvider(script)
	d.Cleanup(d.provider.Close)
}

func (d *desk) write(name, content string) {
	if isPDF([]byte(content)) {
		d.compileEngine()
	}
	path := filepath.Join(d.dir, name)
	testenv.Equal(d, "error", os.MkdirAll(filepath.Dir(path), 0o700), nil)
	testenv.Equal(d, "error", os.WriteFile(path, []byte(content), 0o600), nil)
}

func (d *desk) read(name string) string {
	content, _ := os.ReadFile(filepath.Join(d.dir, name))
	return string(content)
}

// rows writes rows.csv, with a row for each text.
func (d *desk) rows(texts ...string) { d.write("rows.csv", "text\n"+strings.Join(texts, "\n")+"\n") }

// records reads a file of results.
func (d *desk) records(name string) []output.Record {
	return testenv.Must(output.Read(filepath.Join(d.dir, name), []byte(d.read("schema.json")))).Records
}

// asked counts the provider's requests that have a text.
func (d *desk) asked(text string) (n int) {
	for _, request := range d.provider.Requests() {
		if bytes.Contains(request, []byte(text)) {
			n++
		}
	}
	return n
}

func (d *desk) waitFor(what string, done func() bool) {
	d.Helper()
	for deadline := time.Now().Add(testenv.Patience); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			d.Fatalf("waited in vain for %s", what)
		}
	}
}

// A call is one process of the command.
type call struct {
	testing.TB
	*exec.Cmd
	stdout, stderr strings.Builder
}

// usersSetting matches what the command would take from the environment of whoever runs the tests.
var usersSetting = regexp.MustCompile(`^(TERRA_|OPENAI_|OLLAMA_|NO_COLOR=)`)

// command prepares a command line, whose words have no spaces.
func (d *desk) command(line string) *call {
	path, err := binary()
	if err != nil {
		d.Fatal(err)
	}
	c := &call{TB: d, Cmd: exec.CommandContext(d.Context(), path, strings.Fields(line)...)}
	c.Dir = d.dir
	c.Stdout = &c.stdout
	c.Stderr = &c.stderr
	for _, entry := range os.Environ() {
		if !usersSetting.MatchString(entry) {
			c.Env = append(c.Env, entry)
		}
	}
	c.Env = append(c.Env, "CODEX_HOME="+d.provider.Home, "TERRA_CODEX="+d.codex, "XDG_DATA_HOME="+d.data, "XDG_CACHE_HOME="+cacheFolder(), "TMPDIR="+d.data, "TERM=xterm", "TZ=UTC")
	c.Env = append(c.Env, "OPENAI_API_KEY="+fakeserver.Key, "OPENAI_BASE_URL="+d.provider.URL+"/v1")
	c.Env = append(c.Env, "OLLAMA_HOST="+strings.TrimPrefix(d.provider.URL, "http://"))
	c.Env = append(c.Env, d.env...)
	return c
}

// terra runs a command line to its end; see [call.ends].
func (d *desk) terra(line string, status int, says ...string) *call {
	d.Helper()
	return d.command(line).start().ends(status, says...)
}

func (c *call) start() *call {
	if err := c.Start(); err != nil {
		c.Fatal(err)
	}
	return c
}

// ends waits, and checks the exit status and what is on standard error.
func (c *call) ends(status int, says ...string) *call {
	c.Helper()
	_ = c.Wait()
	if got := c.ProcessState.ExitCode(); got != status {
		c.Fatalf("%v ended with %d, want %d:\n%s%s", c.Args[1:], got, status, &c.stdout, &c.stderr)
	}
	contains(c.TB, c.stderr.String(), says...)
	return c
}

func (c *call) prints(parts ...string) { c.Helper(); contains(c.TB, c.stdout.String(), parts...) }

func contains(tb testing.TB, text string, parts ...string) {
	tb.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			tb.Errorf("%q is not in:\n%s", part, text)
		}
	}
}

// outcomes lists JSON Lines as "source cents" for a value, which it checks, and
// "source reason" for an error.
func outcomes(tb testing.TB, lines string) (all []string) {
	tb.Helper()
	for line := range strings.Lines(lines) {
		var r struct {
			Source, Cents string
			Value         json.RawMessage
			Error         *output.Failure
		}
		testenv.Equal(tb, "error", json.Unmarshal([]byte(line), &r), nil)
		if r.Error != nil {
			all = append(all, filepath.ToSlash(r.Source)+" "+r.Error.Reason)
			continue
		}
		testenv.Equal(tb, "value", string(r.Value), testValue)
		all = append(all, filepath.ToSlash(r.Source)+" "+r.Cents)
	}
	return all
}
