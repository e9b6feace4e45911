package rollout

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/codex-terra/terra/internal/codex/wire"
	"github.com/codex-terra/terra/internal/history"
	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/pipeline"
)

func TestMain(m *testing.M) { testenv.Main(m) }

type quietLine struct {
	pipeline.Connection
	frames chan []pipeline.Msg
}

func (l quietLine) Frames() <-chan []pipeline.Msg { return l.frames }
func (quietLine) Exited() <-chan struct{}         { return nil }

const hiddenRound = `{"type":"response_item","payload":{"type":"function_call","call_id":"c","name":"unknown","arguments":"{}"}}
{"type":"token_usage_record","payload":{"usage":{"input_tokens":1,"total_tokens":1}}}
{"type":"event_msg","payload":{"type":"token_count","info":{}}}
`

func TestAFileThatIsBehindTheLineLosesNoCall(t *testing.T) {
	for lag, want := range map[time.Duration][]string{
		lagLimit / 2: {"pipeline.Item", "wire.ProviderItem", "pipeline.Counts", "*pipeline.Frame", "rollout.EndOfFile"},
		lagLimit * 2: {"*pipeline.Frame", "pipeline.Item", "wire.ProviderItem", "pipeline.Counts", "rollout.EndOfFile"},
	} {
		synctest.Test(t, func(t *testing.T) {
			file := testenv.Must(Create(&pipeline.Policy{History: &history.History{}}, Options{}))
			defer func() { testenv.Equal(t, "Close", file.Close(), nil) }()
			line := quietLine{frames: make(chan []pipeline.Msg)}
			go func() {
				defer close(line.frames)
				line.frames <- []pipeline.Msg{&pipeline.Frame{Method: wire.TokenUsage, TurnID: "turn"}}
				time.Sleep(lag)
				end := testenv.Must(os.OpenFile(file.Path, os.O_WRONLY|os.O_APPEND, 0))
				testenv.Must(end.WriteString(hiddenRound))
				_ = end.Close()
				time.Sleep(time.Hour)
			}()

			var got []string
			began := time.Now()
			for batch := range file.Follow(line).Frames() {
				for _, m := range batch {
					got = append(got, fmt.Sprintf("%T", m))
				}
				_, isEnd := batch[0].(EndOfFile)
				testenv.Equal(t, "in time", isEnd || time.Since(began) <= lag+slowestPoll, true)
			}
			testenv.Equal(t, "frames", strings.Join(got, " "), strings.Join(want, " "))
		})
	}
}
