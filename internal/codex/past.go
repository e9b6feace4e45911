package codex

import "golang.org/x/mod/semver"

// recalledTurns is how many of a resumed thread's turns are searched for an overflow.
const recalledTurns = 32

type turnPage struct {
	ThreadID string `json:"threadId,omitempty"`
	Cursor   string `json:"cursor,omitempty"`
	Limit    int    `json:"limit"`
	Order    string `json:"sortDirection"`
	Items    string `json:"itemsView"`
}

// ListTurn returns the request for one turn with its messages: the latest, or the one
// that cursor points to.
func ListTurn(threadID, cursor string) []byte {
	return request(TurnsID, "thread/turns/list", turnPage{threadID, cursor, 1, "desc", "summary"})
}

// Revert returns the request that takes a turn, and all after it, out of a thread.
func Revert(threadID, turnID string) []byte {
	return request(RevertID, "thread/revert", map[string]string{"threadId": threadID, "beforeTurnId": turnID})
}

// quietSince is the oldest release that is known to keep calls out of its log.
const quietSince = "v0.177.3"

// LogsCalls reports whether the Codex with this user agent may write the arguments and
// results of calls to the log in its home.
func LogsCalls(userAgent string) bool {
	version, _ := Version(userAgent)
	return semver.Compare("v"+version, quietSince) < 0
}
