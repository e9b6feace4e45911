package codex

// The methods of Codex that more than one stage knows.
const (
	ToolCall     = "item/tool/call"
	TokenUsage   = "thread/tokenUsage/updated"
	RawItem      = "rawResponseItem/completed"
	RawCompleted = "rawResponse/completed"
)

// MaxLine is the longest line that Terra reads, without its line ending.
const MaxLine = 8 << 20
