package reader_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/pipeline"
	"github.com/codex-terra/terra/stages/reader"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// read feeds a reader in pieces of one size, through one buffer as the pipeline
// does, and describes what comes out.
func read(framing reader.Framing, data []byte, size int) []string {
	var out []pipeline.Msg
	stage := reader.New(framing)
	emit := func(m pipeline.Msg) { out = append(out, m) }
	buf := make([]byte, size)
	for piece := range slices.Chunk(data, size) {
		stage(pipeline.Bytes(buf[:copy(buf, piece)]), emit)
	}
	stage(pipeline.Bytes(nil), emit)

	var described []string
	for _, m := range out {
		if f, ok := m.(*pipeline.Frame); ok {
			described = append(described, describe(f))
		} else {
			described = append(described, string(m.(*pipeline.Failure).Reason))
		}
	}
	return described
}

func describe(f *pipeline.Frame) string {
	return fmt.Sprintf("%s|%s|%s|%s|%s|%s|%s", f.ID, f.Method, f.Params, f.Result, f.Error, f.ThreadID, f.TurnID)
}

const malformed = "malformed_message"

func delta(value string) string {
	return `{"method":"m","params":{"threadId":"t","delta":` + value + `,"turnId":"u"},"at":1}` + "\n"
}

func deltaFrame(value string) string {
	return `|m|{"threadId":"t","delta":` + value + `,"turnId":"u"}|||t|u`
}

var cases = map[string]struct {
	in   string
	want []string
}{
	"a request keeps its ID as it came": {`{"id":1.0,"method":"m","params":{"threadId":"a","turnId":null}}` + "\n", []string{`1.0|m|{"threadId":"a","turnId":null}|||a|`}},
	"space and escapes":                 {` { "\u006dethod" : "a\/b" , "params" : { "turnId" : "\u00e9" } }` + "\r\n", []string{`|a/b|{ "turnId" : "\u00e9" }||||é`}},
	"IDs deeper down are not the scope": {`{"method":"m","params":{"a":{"threadId":"x"}}}` + "\n", []string{`|m|{"a":{"threadId":"x"}}||||`}},
	"blank lines are skipped":           {"\n \r\n\t\n" + `{"id":"x","error":{}}` + "\n ", []string{`"x"||||{}||`}},
	"only a line feed ends a line":      {"{\"id\":1,\r\"result\":\"\u2028\"}\n", []string{"1|||\"\u2028\"|||"}},
	"reading goes on after a bad line":  {"nonsense\n" + `{"id":1,"result":2}` + "\n", []string{malformed, "1|||2|||"}},
	"names match in case":               {`{"Method":"m"}` + "\n", []string{malformed}},
	"a duplicate name":                  {`{"method":"a","method":"b"}` + "\n", []string{malformed}},
	"invalid UTF-8":                     {"{\"method\":\"m\",\"params\":{\"a\":\"\xff\"}}\n", []string{malformed}},
	"two values on a line":              {`{"id":1}{"id":2}` + "\n", []string{malformed}},
	"an ID that is not text":            {`{"method":"m","params":{"turnId":7}}` + "\n", []string{malformed}},
	"deltas that differ in their text": {
		delta(`"a"`) + delta(`"\u00e9 \"b\""`) + delta(`7`),
		[]string{deltaFrame(`"a"`), deltaFrame(`"\u00e9 \"b\""`), deltaFrame(`7`)},
	},
	"a delta's likeness excuses nothing": {
		delta(`"a"`) + delta(`"a","turnId":"v"`) + delta("\"\xff\"") + delta(`"a`) + delta(``) + delta(`"a","turnId":"u","delta":"b"`),
		[]string{deltaFrame(`"a"`), malformed, malformed, malformed, malformed, malformed},
	},
	"a delta of another turn": {
		delta(`"a"`) + strings.Replace(delta(`"a"`), `"u"`, `"v"`, 1) + strings.Replace(delta(`"a"`), `"t"`, `"s"`, 1),
		[]string{deltaFrame(`"a"`), `|m|{"threadId":"t","delta":"a","turnId":"v"}|||t|v`, `|m|{"threadId":"s","delta":"a","turnId":"u"}|||s|u`},
	},
	"a request with a delta keeps its ID": {
		strings.Repeat(`{"id":1,"method":"m","params":{"delta":"a"}}`+"\n", 2), slices.Repeat([]string{`1|m|{"delta":"a"}||||`}, 2),
	},
	"a last line without its end": {`{"id":1,"result":2}`, []string{"process_failed"}},
}

func TestReader(t *testing.T) {
	for claim, c := range cases {
		t.Run(claim, func(t *testing.T) {
			if got := read(reader.JSONRPC, []byte(c.in), 64<<10); !slices.Equal(got, c.want) {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestTheLimitIsExactlyEightMiB(t *testing.T) {
	for _, ending := range []string{"\n", "\r\n"} {
		for extra, want := range map[int]string{0: "1||||||", 1: "message_too_large", 1 << 20: "message_too_large"} {
			data := `{"id":1}` + strings.Repeat(" ", 8<<20-8+extra) + ending + `{"id":2}` + ending
			if got := read(reader.JSONRPC, []byte(data), 64<<10); !slices.Equal(got, []string{want, "2||||||"}) {
				t.Errorf("%d bytes over, ending in %q: got %q", extra, ending, got)
			}
		}
	}
}

// plainly is what a line means to an ordinary decoder.
func plainly(line []byte) string {
	var m struct {
		ID     jsontext.Value `json:"id"`
		Method string         `json:"method"`
		Params jsontext.Value `json:"params"`
		Result jsontext.Value `json:"result"`
		Error  jsontext.Value `json:"error"`
	}
	var scope struct {
		ThreadID string `json:"threadId"`
		TurnID   string `json:"turnId"`
	}
	if json.Unmarshal(line, &m) != nil || m.ID == nil && m.Method == "" {
		return malformed
	}
	if m.Params.Kind() != '{' {
		m.Params = nil
	} else if json.Unmarshal(m.Params, &scope) != nil {
		return malformed
	}
	return describe(&pipeline.Frame{
		ID: m.ID, Method: m.Method, Params: m.Params, Result: m.Result, Error: m.Error, ThreadID: scope.ThreadID, TurnID: scope.TurnID,
	})
}

func FuzzReader(f *testing.F) {
	for _, c := range cases {
		f.Add([]byte(c.in), uint8(0))
		f.Add([]byte(c.in+c.in), uint8(200))
	}
	f.Fuzz(func(t *testing.T, data []byte, size uint8) {
		var want []string
		for line := range bytes.Lines(data) {
			switch {
			case len(bytes.Trim(line, " \t\r\n")) == 0:
			case !bytes.HasSuffix(line, []byte("\n")):
				want = append(want, "process_failed")
			default:
				want = append(want, plainly(line))
			}
		}
		if got := read(reader.JSONRPC, data, int(size)+1); !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}
