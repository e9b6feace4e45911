package fault

// Kind is the value of a terra.Kind.
type Kind int

// The kinds.
const (
	InvalidInput Kind = iota + 1
	Unavailable
	TimedOut
	Protocol
	Cancellation
	Authentication
)

// A retry says what is worth trying after a failure.
type retry int

const (
	later      retry = 1 << iota // the same run, since the failure says nothing against it
	otherModel                   // the same run on a fallback
)

type row struct {
	kind  Kind
	retry retry
	cure  string
}

const (
	cureLogin  = `Run "codex login" with CODEX_HOME set to the home that Terra uses, and choose ChatGPT.`
	cureCodex  = "Use a release of Codex that Terra is tested with, and check the config.toml in its home."
	cureBooks  = "Check the ledger's database and its broker."
	cureAnswer = "Allow more attempts, make the schema or the instructions clearer, or choose a stronger model."
	cureModel  = "Choose another model, or add a fallback."
	cureUsage  = "Check that the provider reports usage for every response."
)

// table is the one place that says what follows from a reason.
var table = map[Reason]row{
	InvalidConfig:       {InvalidInput, 0, "Correct that setting."},
	InvalidRequest:      {InvalidInput, 0, "Correct the request."},
	InvalidSchema:       {InvalidInput, 0, "Correct the schema."},
	InvalidConversation: {InvalidInput, 0, "Upgrade Terra, or begin a new conversation."},
	NotLockedDown: {InvalidInput, later,
		"Remove the setting, or use a tested release of Codex. If it is a managed one, ask your administrator."},

	StartFailed: {Unavailable, later,
		`Install Codex with "npm install -g @openai/codex", or use a provider that needs no Codex: OpenAI with an API key, or Ollama.`},
	ProcessFailed:     {Unavailable, later, "Try again. " + cureCodex},
	ThreadInUse:       {Unavailable, later, "Wait for the thread's other turn to end."},
	OverBudget:        {Unavailable, 0, "Raise the budget, or wait for its next period."},
	OverCap:           {Unavailable, 0, "Raise the cap."},
	UnpricedModel:     {Unavailable, 0, "Choose another model, or give its price."},
	LedgerBacklog:     {Unavailable, later, cureBooks},
	LedgerClosed:      {Unavailable, later, "Start runs before the ledger is shut down."},
	LedgerUnavailable: {Unavailable, later, cureBooks},
	PoolClosed:        {Unavailable, later, "Start runs before the pool is closed."},
	TurnOver:          {Unavailable, 0, "Answer each call before its turn ends."},
	Internal:          {Unavailable, 0, "Mend the code that panicked."},

	Timeout:  {TimedOut, later, "Check the network, or raise the timeout."},
	Canceled: {Cancellation, later, "Run it again."},

	NotLoggedIn:  {Authentication, later, cureLogin},
	Unauthorized: {Authentication, later, cureLogin},

	NoCall:           {Protocol, otherModel, cureAnswer},
	NoAnswer:         {Protocol, 0, "Send the same message again, and the model goes on."},
	SeveralCalls:     {Protocol, otherModel, "Make the schema a list if the input has several records."},
	WrongTool:        {Protocol, otherModel, cureAnswer},
	InvalidArguments: {Protocol, otherModel, cureAnswer},
	TooManyRounds:    {Protocol, otherModel, cureAnswer},
	TooManyCalls:     {Protocol, 0, "Send the same message again, or allow more calls."},
	Refusal:          {Protocol, 0, "The model or its provider declines this input. Change it, or handle it by hand."},
	OutputCut:        {Protocol, 0, "Ask for less at a time, or raise the limit on output."},

	UsageLimit:          {Protocol, later, "Wait until the plan's limit resets."},
	RateLimit:           {Protocol, later, "Wait a little, and start fewer runs at once."},
	ContextExceeded:     {Protocol, 0, "The input is too long for the model. Send less at a time."},
	ProviderUnavailable: {Protocol, later | otherModel, "Check the network, or wait a little."},
	ModelNotServed:      {Protocol, otherModel, cureModel},
	TurnFailed:          {Protocol, 0, "Check the schema, the model and the effort against the provider's message."},
	Rerouted:            {Protocol, 0, "Choose another model."},
	InvalidUsage:        {Protocol, 0, cureUsage},
	MissingUsage:        {Protocol, 0, cureUsage},

	MalformedMessage: {Protocol, 0, cureCodex},
	MessageTooLarge:  {Protocol, 0, "Ask for less at a time."},
	OutOfScope:       {Protocol, 0, cureCodex},
	UnknownEvent:     {Protocol, 0, cureCodex},
	ForbiddenEvent:   {Protocol, 0, cureCodex},
	RequestRefused:   {Protocol, 0, cureCodex},
	ThreadNotFound:   {Protocol, 0, "Use the home in which the thread was started, or start a new one."},
	Interrupted:      {Protocol, 0, "Run it again."},
}

// Kind returns the reason's broad class.
func (r Reason) Kind() Kind { return table[r].kind }

// Retryable reports whether the same run may succeed later.
func (r Reason) Retryable() bool { return table[r].retry&later != 0 }

// LiesWithModel reports whether the same run is worth paying for on another model.
func (r Reason) LiesWithModel() bool { return table[r].retry&otherModel != 0 }

// NeedsSetUp reports whether the reason is one that a newcomer meets before a first run.
func (r Reason) NeedsSetUp() bool { return r == StartFailed || r.Kind() == Authentication }

// Cure returns what a person can do about the reason, as a rule.
func (r Reason) Cure() string { return table[r].cure }
