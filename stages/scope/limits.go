package scope

import (
	"cmp"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/codex-terra/terra/internal/flow"
	"github.com/codex-terra/terra/pipeline"
)

type limitWindow struct {
	Used     float64 `json:"usedPercent"`
	Minutes  int     `json:"windowDurationMins"`
	ResetsAt int64   `json:"resetsAt"`
}

// limits is how Codex describes an account's usage, asked or unasked.
type limits struct {
	Allowed *bool `json:"ordinaryUsageAllowed"`
	Account struct {
		Primary   *limitWindow `json:"primary"`
		Secondary *limitWindow `json:"secondary"`
		Reached   string       `json:"rateLimitReachedType"`
		Capped    bool         `json:"spendControlReached"`
		Credits   struct {
			Left bool `json:"hasCredits"`
		} `json:"credits"`
	} `json:"rateLimits"`
}

// parseLimits ignores a shape that does not fit: the limits are only a hint.
func parseLimits(data []byte) (windows []flow.Limit, exhausted bool) {
	var l limits
	_ = json.Unmarshal(data, &l)
	full := false
	for i, w := range []*limitWindow{l.Account.Primary, l.Account.Secondary} {
		if w == nil {
			continue
		}
		limit := flow.Limit{Name: [...]string{"primary", "secondary"}[i], UsedPercent: int(w.Used), Window: time.Duration(w.Minutes) * time.Minute}
		if w.ResetsAt > 0 {
			limit.ResetsAt = time.Unix(w.ResetsAt, 0)
		}
		windows, full = append(windows, limit), full || limit.UsedPercent >= 100
	}
	// Credits carry an account past a window that is used up.
	full = full || !*cmp.Or(l.Allowed, new(true))
	return windows, full && !l.Account.Credits.Left || l.Account.Reached != "" || l.Account.Capped
}

// rateLimits notes when work can resume: at the latest reset of the windows
// that are used up.
func (s *scope) rateLimits(f *pipeline.Frame) {
	windows, _ := parseLimits(f.Params)
	for _, w := range windows {
		if w.UsedPercent >= 100 && w.ResetsAt.After(s.resetsAt) {
			s.resetsAt = w.ResetsAt
		}
	}
}

// limitsRead ends a probe.
func (s *scope) limitsRead(result []byte) {
	s.known.Found.Limits, s.known.Found.Exhausted = parseLimits(result)
	s.emit(s.known)
	s.emit(pipeline.End{})
}
