package ollama

import (
	"context"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/codex-terra/terra/internal/fault"
	"github.com/codex-terra/terra/pipeline"
)

// oldestRelease is the first that obeys "truncate": false.
const oldestRelease = "0.12.6"

// version refuses a release that is too old. It returns "" if a proxy hides the version.
func (a *api) version(ctx context.Context) (string, *pipeline.Failure) {
	answer, failure := a.server.Ask(ctx, "api/version", nil)
	if failure != nil {
		return "", failure
	}
	if problem := readError(answer.Status, answer.Body); problem.Reason.Retryable() {
		return "", a.server.Failure(problem, answer.Status)
	}
	var release struct {
		Version string `json:"version"`
	}
	_ = json.Unmarshal(answer.Body, &release)
	numbers := numbersOf(release.Version)
	isKnown := slices.Max(numbers) > 0 // a build from source says 0.0.0
	if isKnown && slices.Compare(numbers, numbersOf(oldestRelease)) < 0 {
		failure = pipeline.Failf(fault.ModelNotServed, "%s is release %.20s, which cuts long input in silence", a.server.Name, release.Version)
		failure.Cure = "Upgrade Ollama to " + oldestRelease + " or later."
	}
	return release.Version, failure
}

// numbersOf returns zeros for what it cannot read.
func numbersOf(version string) []int {
	n := make([]int, 3)
	_, _ = fmt.Sscanf(version, "%d.%d.%d", &n[0], &n[1], &n[2])
	return n
}
