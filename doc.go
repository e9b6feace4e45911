// Package terra turns text into schema-valid data through OpenAI's Codex
// app-server, and publishes the exact cost of every run.
//
// [Extract] fills a Go value from a text. [Client.Run] does the same for a raw
// JSON Schema, with one model turn and one tool call. [Client.Turn] streams a
// general turn with any number of tools, on a new or a resumed thread. [Each]
// runs many jobs at once, and [Client.Check] tells whether Codex is ready.
//
// Every run keeps three guarantees:
//
//   - The model is offered the caller's tools and no others.
//   - A run that started its turn records exactly one [ledger.Event], however
//     it ends. Any other run records none.
//   - When a call returns, its goroutines, processes and files are gone.
//
// Every error from this package is an [*Error]. To test code that uses Terra
// without Codex, see package fakeserver.
package terra
