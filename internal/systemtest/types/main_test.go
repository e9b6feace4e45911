// Package types_test has Go types and raw schemas, from the caller to the model and back.
package types_test

import (
	"testing"

	"github.com/codex-terra/terra/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }
