package main

import (
	"strings"
	"testing"
	"time"

	"github.com/codex-terra/terra"
	"github.com/codex-terra/terra/integration"
	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/ledger"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func TestDemonstration(t *testing.T) {
	config := integration.Config{AckWait: time.Minute, Client: terra.Config{Ledger: ledger.New(), Timeout: time.Minute}}
	var out strings.Builder
	if err := demonstrate(t.Context(), config, &out); err != nil {
		t.Fatal(err)
	}
	if want := `"job_id":"order-1041","arguments":{"city":"Oslo"}`; !strings.Contains(out.String(), want) {
		t.Errorf("printed %q, want a result with %s", &out, want)
	}
}
