package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/shopspring/decimal"

	"github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/internal/testenv"
)

// withoutCodex returns a desk that cannot start Codex.
func withoutCodex(tb testing.TB, script fakeserver.Script) *desk {
	d := &desk{TB: tb, dir: tb.TempDir(), data: tb.TempDir(), codex: "no-codex-here"}
	d.use(script)
	d.write("schema.json", testSchema)
	return d
}

// onOpenAI is for the tests of what a batch does with any provider, which are much quicker without Codex.
func onOpenAI(tb testing.TB, script fakeserver.Script) *desk {
	d := withoutCodex(tb, script)
	d.env = append(d.env, "TERRA_PROVIDER=openai")
	return d
}

func TestProviders(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ provider, model, cents, key string }{
		{"openai", "gpt-5.6-terra", runCents, "Bearer " + fakeserver.Key},
		{"ollama", "qwen3", "0", ""},
	} {
		t.Run(c.provider, func(t *testing.T) {
			t.Parallel()
			d := withoutCodex(t, answers())
			d.rows("a")
			flags := " --provider " + c.provider + " --model " + c.model
			d.terra("check"+flags, exitDone).prints("ok    "+c.provider, "ok    model      "+c.model)
			d.terra(extractRows+"--dry-run"+flags, exitDone).prints("Would send 1 input")
			testenv.Equal(t, "requests", len(d.provider.Requests()), 0)

			d.terra(extractRows+"-o out.jsonl --max-output-tokens 777"+flags, exitDone)
			r := d.records("out.jsonl")[0]
			testenv.Equal(t, "record", fmt.Sprint(r.Settings.Provider, " ", r.Model, " ", *r.Cents), c.provider+" "+c.model+" "+c.cents)
			testenv.Equal(t, "requests with the limit", d.asked(":777"), 1)
			testenv.Equal(t, "key", d.provider.Exchanges()[0].Header.Get("Authorization"), c.key)
		})
	}

	t.Run("a refused request has its cure", func(t *testing.T) {
		t.Parallel()
		d := onOpenAI(t, fakeserver.Script{Rounds: []fakeserver.Round{{Error: fakeserver.Error{Status: 413}}}})
		d.rows("a")
		d.terra(extractRows, exitSomeFailed, "HTTP 413", "raise the limit on a request's size")
	})

	t.Run("a key alone does not choose a provider", func(t *testing.T) {
		t.Parallel()
		d := withoutCodex(t, answers())
		d.rows("a")
		d.terra(extractRows, exitCouldNotRun, "npm install", "--provider openai", "--provider ollama")
		testenv.Equal(t, "requests", len(d.provider.Requests()), 0)
		d.env = append(d.env, "TERRA_PROVIDER=openai", "OPENAI_BASE_URL=overruled")
		d.terra(extractRows+"--base-url "+d.provider.URL+"/v1", exitDone)
	})

	t.Run("a key that is refused is shown nowhere", func(t *testing.T) {
		t.Parallel()
		const key = "sk-wrong-0123456789abcdef"
		d := withoutCodex(t, answers())
		d.env = append(d.env, "OPENAI_API_KEY="+key)
		d.rows("a")
		for line, status := range map[string]int{extractRows: exitCouldNotRun, "check": exitSomeFailed, "extract --help": exitDone} {
			c := d.terra(line+" --provider openai", status)
			testenv.Equal(t, "the key in the output of "+line, strings.Contains(c.stdout.String()+c.stderr.String(), key), false)
		}
	})

	t.Run("check --live runs each mode that there is", func(t *testing.T) {
		t.Parallel()
		d := withoutCodex(t, fakeserver.Script{Rounds: []fakeserver.Round{fakeserver.Call(toolName, `{"city":"Oslo"}`)}})
		d.terra("check --live --provider openai", exitDone).prints("found Oslo")
		testenv.Equal(t, "requests", len(d.provider.Requests()), 2)
	})

	t.Run("the cap is never passed", func(t *testing.T) {
		t.Parallel()
		script := answers()
		script.Rounds[0].UseAllOutput = true
		script.Rounds[0].Usage = fakeserver.Usage{Input: 50}
		d := withoutCodex(t, script)
		d.rows(numbered(100)...)
		d.terra(extractRows+"--provider openai --max-cents 20 -j 16 -o out.jsonl", exitCouldNotRun, "--max-cents")
		var spent decimal.Decimal
		for _, r := range d.records("out.jsonl") {
			spent = spent.Add(decimal.RequireFromString(*r.Cents))
		}
		within := spent.GreaterThan(decimal.NewFromInt(15)) && spent.LessThanOrEqual(decimal.NewFromInt(20))
		testenv.Equal(t, fmt.Sprint(spent, " cents are nearly all of the cap"), within, true)
	})
}
