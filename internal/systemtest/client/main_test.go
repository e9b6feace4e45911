// Package client_test has Run, Extract, Turn and Each, as a caller uses them.
package client_test

import (
	"testing"

	"github.com/codex-terra/terra/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }
