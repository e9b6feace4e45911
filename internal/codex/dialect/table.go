package dialect

import (
	"github.com/codex-terra/terra/internal/codex/wire"
	"github.com/codex-terra/terra/pipeline"
)

type rule struct {
	forbidden bool
	about     pipeline.Subject
	translate func(*Dialect, *pipeline.Frame) // nil: the frame is checked, and then dropped
}

const (
	anything  = pipeline.Anything
	theThread = pipeline.TheThread
	theTurn   = pipeline.TheTurn
)

var forbidden = rule{forbidden: true}

// methods classifies every notification of the newest tested Codex, and the one
// request that a run expects. Forbidden ones show that a built-in ability is at
// work, that the thread changed under the run, or answer what was never asked.
var methods = map[string]rule{
	wire.ToolCall:     {about: theTurn, translate: (*Dialect).toolCall},
	wire.TokenUsage:   {about: theTurn, translate: (*Dialect).tokenUsage},
	wire.RawItem:      {about: theTurn, translate: (*Dialect).rawItem},
	wire.RawCompleted: {about: theTurn, translate: (*Dialect).rawCompleted},

	"error":                   {about: theTurn, translate: (*Dialect).providerError},
	"item/agentMessage/delta": {about: theTurn, translate: (*Dialect).delta},
	"item/completed":          {about: theTurn, translate: (*Dialect).itemCompleted},
	"item/started":            {about: theTurn, translate: (*Dialect).itemStarted},
	"model/rerouted":          {about: theTurn, translate: (*Dialect).rerouted},
	"turn/completed":          {about: theTurn, translate: (*Dialect).turnCompleted},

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

	"account/rateLimits/updated":   {about: anything, translate: (*Dialect).rateLimits},
	"account/gatewayOAuth/changed": {about: anything},
	"account/updated":              {about: anything},
	"configWarning":                {about: anything, translate: (*Dialect).configWarning},
	"deprecationNotice":            {about: anything},
	"project/changed":              {about: anything},
	"remoteControl/status/changed": {about: anything},
	"skills/changed":               {about: anything},
	"warning":                      {about: anything},
	"windows/worldWritableWarning": {about: anything},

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
