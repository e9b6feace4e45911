package dialect

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/codex-terra/terra/internal/codex/wire"
	"github.com/codex-terra/terra/internal/fault"
	"github.com/codex-terra/terra/pipeline"
)

// Account is what OpenAI says of the login's account.
type Account struct {
	Limits      []Limit
	Exhausted   bool // it can start no turn on the run's model now
	LoginDead   bool
	Unreachable bool
}

// A Limit is one of an account's usage limits. It has the fields of terra.Limit.
type Limit struct {
	Name        string
	UsedPercent int
	Window      time.Duration
	ResetsAt    time.Time
}

// ResetsAt returns when work can resume: at the latest reset of the limits that are
// used up. It is zero if that is not known.
func (a Account) ResetsAt() (latest time.Time) {
	for _, limit := range a.Limits {
		if limit.UsedPercent >= 100 && limit.ResetsAt.After(latest) {
			latest = limit.ResetsAt
		}
	}
	return latest
}

// quota is the limits of the whole account, or of one model.
type quota struct {
	Name      string  `json:"limitName"`
	Model     string  `json:"normalModelSlug"`
	Primary   *window `json:"primary"`
	Secondary *window `json:"secondary"`
	Reached   string  `json:"rateLimitReachedType"`
	Capped    bool    `json:"spendControlReached"`
	Credits   struct {
		Left      bool `json:"hasCredits"`
		Unlimited bool `json:"unlimited"`
	} `json:"credits"`
}

type window struct {
	Used     float64 `json:"usedPercent"`
	Minutes  int     `json:"windowDurationMins"`
	ResetsAt int64   `json:"resetsAt"`
}

func (q quota) limits(prefix string) (limits []Limit) {
	add := func(name string, w *window) {
		if w == nil {
			return
		}
		limit := Limit{Name: prefix + name, UsedPercent: int(w.Used), Window: time.Duration(w.Minutes) * time.Minute}
		if w.ResetsAt > 0 {
			limit.ResetsAt = time.Unix(w.ResetsAt, 0)
		}
		limits = append(limits, limit)
	}
	add("primary", q.Primary)
	add("secondary", q.Secondary)
	return limits
}

// parseAccount ignores a shape that does not fit: the limits are only a hint.
func parseAccount(data []byte, model string) Account {
	var r struct {
		Allowed *bool            `json:"ordinaryUsageAllowed"`
		Whole   quota            `json:"rateLimits"`
		ByID    map[string]quota `json:"rateLimitsByLimitId"`
	}
	_ = json.Unmarshal(data, &r)
	limits := r.Whole.limits("")
	for _, id := range slices.Sorted(maps.Keys(r.ByID)) {
		q := r.ByID[id]
		if strings.EqualFold(id, model) || strings.EqualFold(q.Name, model) || q.Model == model {
			limits = append(limits, q.limits(model+" ")...)
		}
	}
	usedUp := slices.ContainsFunc(limits, func(l Limit) bool { return l.UsedPercent >= 100 })
	forbidden := r.Allowed != nil && !*r.Allowed
	// Credits carry an account past a limit that is used up.
	hasCredits := r.Whole.Credits.Left || r.Whole.Credits.Unlimited
	stopped := r.Whole.Capped || r.Whole.Reached != "" && !r.Whole.Credits.Unlimited
	return Account{Limits: limits, Exhausted: stopped || (usedUp || forbidden) && !hasCredits}
}

var noAnswer = regexp.MustCompile(`error sending request|timed out|failed: 5\d\d `)

// refusedAccount reads why Codex has no limits to tell. An API key has none.
func refusedAccount(message string) Account {
	reason, _ := wire.Diagnose(message)
	if reason == fault.Unauthorized || strings.Contains(message, "401 Unauthorized") {
		return Account{LoginDead: true}
	}
	return Account{Unreachable: reason == fault.ProviderUnavailable || noAnswer.MatchString(message)}
}

func (d *Dialect) rateLimits(f *pipeline.Frame) {
	d.stream.limits()
	if resets := parseAccount(f.Params, d.policy.Model).ResetsAt(); resets.After(d.resetsAt) {
		d.resetsAt = resets
	}
}

// limitsRead ends a handshake whose goal is an open thread.
func (d *Dialect) limitsRead(account Account) {
	d.Found.Account = account
	d.emit(pipeline.End{})
}
