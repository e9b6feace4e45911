package scope

import (
	"github.com/codex-terra/terra/internal/codex"
	"github.com/codex-terra/terra/pipeline"
)

// subject is what a frame must name. Whatever it does name must match.
type subject int

const (
	anything subject = iota
	theThread
	theTurn
)

type rule struct {
	forbidden bool
	about     subject
	handle    func(*scope, *pipeline.Frame) // nil: check the frame, then drop it
}

var forbidden = rule{forbidden: true}

// methods classifies every notification of the newest tested Codex, and the one
// request that a run expects. Forbidden ones show that a built-in ability is at
// work, that the thread changed under the run, or answer what was never asked.
var methods = map[string]rule{
	codex.ToolCall:     {about: theTurn, handle: (*scope).pass},
	codex.TokenUsage:   {about: theTurn, handle: (*scope).pass},
	codex.RawItem:      {about: theTurn, handle: (*scope).rawItem},
	codex.RawCompleted: {about: theTurn, handle: (*scope).pass},

	"error":                   {about: theTurn, handle: (*scope).providerError},
	"item/agentMessage/delta": {about: theTurn, handle: (*scope).delta},
	"item/completed":          {about: theTurn, handle: (*scope).item},
	"item/started":            {about: theTurn, handle: (*scope).item},
	"model/rerouted":          {about: theTurn, handle: (*scope).rerouted},
	"turn/completed":          {about: theTurn, handle: (*scope).turnCompleted},

	"item/reasoning/summaryPartAdded":     {about: theTurn},
	"item/reasoning/summaryTextDelta":     {about: theTurn},
	"item/reasoning/textDelta":            {about: theTurn},
	"model/safetyBuffering/updated":       {about: theTurn},
	"model/verification":                  {about: theTurn},
	"modelProvider/authRecoveryCompleted": {about: theTurn},
	"modelProvider/authRecoveryStarted":   {about: theTurn},
	"turn/moderationMetadata":             {about: theTurn},
	"turn/started":                        {about: theTurn},

	"serverRequest/resolved":   {about: theThread},
	"thread/closed":            {about: theThread},
	"thread/goal/cleared":      {about: theThread},
	"thread/name/updated":      {about: theThread},
	"thread/queue/changed":     {about: theThread},
	"thread/readState/changed": {about: theThread},
	"thread/settings/updated":  {about: theThread},
	"thread/started":           {about: theThread},
	"thread/status/changed":    {about: theThread},

	"account/rateLimits/updated":   {handle: (*scope).rateLimits},
	"account/gatewayOAuth/changed": {},
	"account/updated":              {},
	"configWarning":                {handle: (*scope).configWarning},
	"deprecationNotice":            {},
	"project/changed":              {},
	"remoteControl/status/changed": {},
	"skills/changed":               {},
	"warning":                      {},
	"windows/worldWritableWarning": {},

	"account/login/completed":                   forbidden,
	"app/list/updated":                          forbidden,
	"autoApprovalReview/strictReviewRequired":   forbidden,
	"command/exec/outputDelta":                  forbidden,
	"externalAgentConfig/import/completed":      forbidden,
	"externalAgentConfig/import/progress":       forbidden,
	"fs/changed":                                forbidden,
	"fuzzyFileSearch/sessionCompleted":          forbidden,
	"fuzzyFileSearch/sessionUpdated":            forbidden,
	"guardianWarning":                           forbidden,
	"hook/completed":                            forbidden,
	"hook/started":                              forbidden,
	"item/autoApprovalReview/completed":         forbidden,
	"item/autoApprovalReview/started":           forbidden,
	"item/commandExecution/outputDelta":         forbidden,
	"item/commandExecution/terminalInteraction": forbidden,
	"item/fileChange/outputDelta":               forbidden,
	"item/fileChange/patchUpdated":              forbidden,
	"item/mcpToolCall/progress":                 forbidden,
	"item/plan/delta":                           forbidden,
	"mcpServer/event/stream/notification":       forbidden,
	"mcpServer/oauthLogin/completed":            forbidden,
	"mcpServer/startupStatus/updated":           forbidden,
	"process/exited":                            forbidden,
	"process/outputDelta":                       forbidden,
	"thread/archived":                           forbidden,
	"thread/attachment/updated":                 forbidden,
	"thread/compacted":                          forbidden,
	"thread/deleted":                            forbidden,
	"thread/environment/connected":              forbidden,
	"thread/environment/disconnected":           forbidden,
	"thread/goal/updated":                       forbidden,
	"thread/prediction/updated":                 forbidden,
	"thread/project/updated":                    forbidden,
	"thread/realtime/closed":                    forbidden,
	"thread/realtime/error":                     forbidden,
	"thread/realtime/item/completed":            forbidden,
	"thread/realtime/item/started":              forbidden,
	"thread/realtime/item/transcript/delta":     forbidden,
	"thread/realtime/itemAdded":                 forbidden,
	"thread/realtime/outputAudio/delta":         forbidden,
	"thread/realtime/sdp":                       forbidden,
	"thread/realtime/started":                   forbidden,
	"thread/realtime/transcript/delta":          forbidden,
	"thread/realtime/transcript/done":           forbidden,
	"thread/reverted":                           forbidden,
	"thread/sample/textDelta":                   forbidden,
	"thread/search/partial":                     forbidden,
	"thread/section/changed":                    forbidden,
	"thread/unarchived":                         forbidden,
	"turn/diff/updated":                         forbidden,
	"turn/plan/updated":                         forbidden,
	"windowsSandbox/setupCompleted":             forbidden,
}

// items says of every item type whether a locked-down thread may have it. A type
// that is not listed always fails the run: it could be a new built-in tool.
var items = map[string]bool{
	"agentMessage":    true,
	"dynamicToolCall": true,
	"reasoning":       true,
	"userMessage":     true,

	"collabAgentToolCall": false,
	"commandExecution":    false,
	"contextCompaction":   false,
	"enteredReviewMode":   false,
	"exitedReviewMode":    false,
	"fileChange":          false,
	"functionCallOutput":  false,
	"hookPrompt":          false,
	"imageGeneration":     false,
	"imageView":           false,
	"mcpToolCall":         false,
	"plan":                false,
	"sleep":               false,
	"subAgentActivity":    false,
	"webSearch":           false,
}
