// Package stress_test has the soak, the sweep of faults and the benchmarks.
package stress_test

import (
	"testing"

	"github.com/codex-terra/terra/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }
