//go:build linux && !sqlite

package main

import "github.com/codex-terra/terra/ledger"

func ledgerOptions() []ledger.Option { return nil }
