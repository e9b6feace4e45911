// Package terra turns text and images into schema-valid data through OpenAI's
// Codex app-server, and publishes the exact cost of every run.
//
// Begin with [Open], which returns a [Client]. Then:
//
//   - [Extract] fills a Go value, and [Client.Run] does the same for a raw JSON
//     Schema. [Each] runs many of them at once.
//   - An [Agent] answers a user with your functions, in a [Conversation] that you
//     store. [Client.Turn] is the level below: one turn on a thread that Codex stores.
//   - A [Pool] and [Config.OneRound] make runs faster and cheaper.
//   - [Client.Check] tells whether Codex is ready.
//
// Every run keeps three guarantees:
//
//   - The model is offered the caller's tools and no others.
//   - A run that started its turn records exactly one [ledger.Event], however
//     it ends. Any other run records none.
//   - When a call returns, its goroutines, processes and files are gone. Those of
//     a pool go when it is closed.
//
// Every error from this package is an [*Error].
//
// Package ledger keeps bills, budgets and statements, package document reads PDFs,
// and package worker takes jobs from a broker. With package fakeserver, tests need
// no Codex.
package terra
