package storetest_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/codex-terra/terra"
	"github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/internal/rig"
	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/internal/testservers"
	"github.com/codex-terra/terra/ledger"
	"github.com/codex-terra/terra/ledger/internal/storetest"
)

// long says that "make soak" is running, which takes the real Codex and more time.
var long = os.Getenv("TERRA_SOAK_BOOKS") != ""

func backend(t *testing.T, call fakeserver.Round) *rig.Rig {
	script := rig.Rounds(call, rig.Done)
	script.Rounds[1].Delay = 50 * time.Millisecond // for some kills to fall between the rounds
	if long {
		r := rig.OnCodex(t, script)
		r.MustRun(rig.Report) // many processes cannot set a new home up at once
		return r
	}
	return rig.OnFake(t, script)
}

var runName = regexp.MustCompile(`run-[A-Z2-7]{26}`)

// requested returns the names of the runs that have reached the provider.
func requested(r *rig.Rig) map[string]bool {
	var seen []string
	if r.Provider != nil {
		for _, body := range r.Provider.Requests() {
			seen = append(seen, string(body))
		}
	} else {
		for _, session := range r.Server.Sessions() {
			seen = append(seen, session.Received...)
		}
	}
	names := map[string]bool{}
	for _, name := range runName.FindAllString(strings.Join(seen, " "), -1) {
		names[name] = true
	}
	return names
}

func TestKilledProcessesLoseNoBill(t *testing.T) {
	kills := 20
	spread := 100 * time.Millisecond
	if long {
		kills = 200
		spread = time.Second
	}
	onBothStores(t, func(t *testing.T, kind storetest.Kind, server *testservers.PostgresServer) {
		books := kind.Books(t)
		temp := t.TempDir()
		r := backend(t, rig.GoodCall)
		var (
			mu       sync.Mutex
			returned []outcome
			killers  sync.WaitGroup
		)
		for killer := range 2 {
			killers.Go(func() {
				random := rand.New(rand.NewPCG(1, uint64(killer)))
				for n := range kills / 2 {
					c := service{Where: books.Where, Lease: time.Second, AtOnce: 2, InARow: 1 << 20}.start(t, r, temp)
					storetest.Is(t, c.stdin.Close(), nil)
					seen := c.outcomes(t, random.IntN(3))
					if server != nil && killer == 0 && n%5 == 2 {
						server.Restart()
					}
					// One in three dies just as a call has returned.
					time.Sleep(max(0, time.Duration(random.Int64N(int64(spread*3/2)))-spread/2))
					storetest.Is(t, c.Process.Kill(), nil)
					seen = append(seen, c.outcomes(t, -1)...)
					storetest.Says(t, c.Wait(), "killed")
					mu.Lock()
					returned = append(returned, seen...)
					mu.Unlock()
				}
			})
		}
		killers.Wait()
		storetest.Eventually(t, "processes of the dead", func() int { return len(testenv.Processes(r.Marker)) }, 0)

		p := books.Start()
		storetest.Eventually(t, "open entries", func() int { return p.Health().Open }, 0)
		entries := map[string]ledger.Event{}
		total := ledger.Usage{}
		abandoned := 0
		for _, e := range p.All(ledger.Query{}) {
			if _, twice := entries[e.Metadata["name"]]; twice {
				t.Errorf("two entries for %v", e)
			}
			entries[e.Metadata["name"]] = e
			total = total.Add(e.Usage)
			if e.Outcome == ledger.OutcomeAbandoned {
				abandoned++
			}
		}
		bills := 0
		for _, out := range returned {
			if out.Bill != nil {
				bills++
				testenv.Equal(t, "the entry", fmt.Sprint(entries[out.Bill.Metadata["name"]]), fmt.Sprint(*out.Bill))
			}
		}
		names := requested(r)
		for name := range names {
			testenv.Equal(t, "the tenant of "+name, entries[name].Labels["tenant"], "acme")
		}
		statement := testenv.Must(p.Statement(t.Context(), ledger.Query{})).Total
		testenv.Equal(t, "the statement", fmt.Sprint(statement.Usage), fmt.Sprint(total))
		p.Put(ledger.Budget{Label: "tenant"})
		spent := statement.Cents.Add(statement.EstimatedCents)
		testenv.Equal(t, "the kept sum", p.Balance(storetest.Acme), fmt.Sprintf("spent %v held 0 left 0", spent))
		t.Logf("%d kills: %d bills returned, %d runs reached the provider, %d entries, %d abandoned, %d partial",
			kills, bills, len(names), len(entries), abandoned, statement.Partial)
		if bills == 0 || abandoned == 0 || len(names) < bills {
			t.Error("the kills missed what they are meant to hit")
		}
	})
}

// Each run has 4,000 output tokens, which is four times its estimate, and costs 4.846 cents.
func TestFourProcessesPassABudgetByLessThanOneRun(t *testing.T) {
	onBothStores(t, func(t *testing.T, kind storetest.Kind, _ *testservers.PostgresServer) {
		books := kind.Books(t)
		temp := t.TempDir()
		p := books.Start()
		r := backend(t, rig.Using(rig.GoodCall, fakeserver.Usage{Output: 4000}))
		p.Put(ledger.Budget{Label: "tenant", Cents: storetest.D("20")})
		var fleet []*child
		for range 4 {
			fleet = append(fleet, service{Where: books.Where, Lease: time.Minute, AtOnce: 16, InARow: 1}.start(t, r, temp))
		}
		for _, c := range fleet {
			storetest.Is(t, c.stdin.Close(), nil)
		}
		reasons := map[terra.Reason]int{}
		for _, c := range fleet {
			for _, out := range c.outcomes(t, -1) {
				reasons[out.Reason]++
			}
			storetest.Is(t, c.Wait(), nil)
		}
		testenv.Equal(t, "outcomes", fmt.Sprint(reasons), "map[:5 over_budget:59]")
		testenv.Equal(t, "runs that reached the provider", len(requested(r)), 5)
		testenv.Equal(t, "the budget", p.Balance(storetest.Acme), "spent 24.23 held 0 left 0")
	})
}
