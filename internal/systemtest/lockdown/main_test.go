// Package lockdown_test has what the model is offered, whatever the Codex home says.
package lockdown_test

import (
	"testing"

	"github.com/codex-terra/terra/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }
