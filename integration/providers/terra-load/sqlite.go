//go:build linux && sqlite

package main

import (
	"context"
	"flag"
	"log"

	"github.com/codex-terra/terra/ledger"
	"github.com/codex-terra/terra/ledger/sqlite"
)

// This file is behind a tag so that the driver adds nothing to the other build's memory.

var books = flag.String("books", "", "the path of the SQLite books")

func ledgerOptions() []ledger.Option {
	store, err := sqlite.Open(context.Background(), *books)
	if err != nil {
		log.Fatal(err)
	}
	return []ledger.Option{ledger.WithStore(store)}
}
