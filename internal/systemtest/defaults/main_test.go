// Package defaults_test shows that Terra is right with no option set, on the home that users have.
package defaults_test

import (
	"testing"

	"github.com/codex-terra/terra/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }
