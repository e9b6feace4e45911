// Package providers has the tests in which other people's code judges Terra's direct
// transports: OpenAI's own Go client, a real Ollama and a real llama.cpp. Its benchmarks
// run the programs in the folders beneath it side by side.
package providers
