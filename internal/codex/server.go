package codex

// Server is what holds for the whole life of one app-server. The handshake that
// greets the process fills it in. After that it is only read, by every run that
// shares the process.
type Server struct {
	Dir       string // the working directory, absolute
	Greeted   bool
	UserAgent string
}
