//go:build unix

package agent_test

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/codex-terra/terra"
	fake "github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/internal/history"
	"github.com/codex-terra/terra/internal/rig"
	"github.com/codex-terra/terra/internal/testenv"
)

// BenchmarkATurnOnALongConversation reports the processor time of loading a conversation,
// replying with one call and storing it. That covers Terra, Codex and the scripted provider.
func BenchmarkATurnOnALongConversation(b *testing.B) {
	testenv.NeedProc(b)
	b.Run("alone", func(b *testing.B) { longTurns(b, rig.OnCodex) })
	b.Run("pooled", func(b *testing.B) { longTurns(b, rig.Pooled(rig.OnCodex)) })
}

func longTurns(b *testing.B, on rig.Backend) {
	const tries = 10
	for b.Loop() {
		var spent [2]time.Duration
		r := on(b, rig.Rounds(slices.Repeat([]fake.Round{lookUp, rig.Done}, tries+1)...))
		agent := new(shop).agent(r)
		values := [2][]byte{longConversation(20), longConversation(200)}
		mustReply(b, agent, nothing, hello) // Codex sets up its home
		for try := range 2 * tries {
			before := poolTime(r) + ownTime() // in this order, so that the search is not counted
			reply, err := agent.Reply(b.Context(), rig.Decode[terra.Conversation](b, values[try%2]), hello)
			testenv.Equal(b, "the error", err, nil)
			testenv.Must(json.Marshal(reply.Conversation))
			spent[try%2] += ownTime() + poolTime(r) - before
		}
		b.ReportMetric(spent[0].Seconds()*1000/tries, "cpu-ms/turn-on-20")
		b.ReportMetric(spent[1].Seconds()*1000/tries, "cpu-ms/turn-on-200")
		b.ReportMetric(float64(spent[1])/float64(spent[0]), "ratio")
	}
}

// longConversation has 2 KB a turn: a question, reasoning, a call, its result and an answer.
func longConversation(turns int) []byte {
	var h history.History
	for i := range turns {
		id := fmt.Sprint("call_", i)
		h = h.Ask(fmt.Sprint(i, strings.Repeat(" question", 20)), nil).With(
			history.Item{Kind: history.Reasoning, ID: fmt.Sprint("rs_", i), Encrypted: strings.Repeat("A", 1000)},
			history.Item{Kind: history.Call, CallID: id, Name: "look_up", Arguments: `{"order":1}`},
			history.Item{Kind: history.Result, CallID: id, Text: strings.Repeat("result ", 40)},
			history.Item{Kind: history.Assistant, Phase: history.FinalAnswer, Text: strings.Repeat("answer ", 60)},
		)
	}
	h.Unfinished = false
	return testenv.Must(h.Encode())
}

// poolTime is what the rig's live processes have used, to the kernel's tick of 10 ms.
func poolTime(r *rig.Rig) (sum time.Duration) {
	for _, pid := range testenv.Processes(r.Marker) {
		stat := string(testenv.Must(os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))))
		const utime, cstime = 11, 14 // among the fields after the name
		for _, ticks := range strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:])[utime : cstime+1] {
			sum += time.Duration(testenv.Must(strconv.Atoi(ticks))) * 10 * time.Millisecond
		}
	}
	return sum
}

// ownTime includes the processes that have ended.
func ownTime() (sum time.Duration) {
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var usage syscall.Rusage
		_ = syscall.Getrusage(who, &usage)
		sum += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	return sum
}
