// Package terra turns text and documents into schema-valid data, and publishes the exact
// cost of every run. It reaches a model through OpenAI's Codex app-server, or straight
// through a [Provider].
//
// Begin with [Open], which returns a [Client]. Then:
//
//   - [Extract] fills a Go value, or answers a raw JSON Schema. [Client.Run] does that
//     through a tool of your own, and [Each] runs many of either at once.
//   - An [Agent] answers a user with your functions, in a [Conversation] that you
//     store. [Client.Turn] is the level below: one turn on a thread that Codex stores.
//   - A [Cap] limits what many runs cost together, and [Client.Estimate] says what one may cost.
//   - A [Pool] and [Config.OneRound] make runs through Codex faster and cheaper.
//   - [Client.Check] tells whether the provider is ready.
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
// Package ledger keeps bills, budgets and statements. Package document reads files, and
// package evidence finds a result's values in them. Package worker takes jobs from a
// broker. With package fakeserver, tests need no model.
package terra
