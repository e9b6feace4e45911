package ledger

// The values of [Event.Mode], for a run that was asked to take one round.
const (
	ModeOutputSchema = "output_schema" // the provider enforced the schema on the model's message
	ModeStoppedTool  = "stopped_tool"  // the model called a tool, and the turn was stopped there
)
