package fakeserver

import (
	"cmp"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"syscall"
)

// appServer plays one thread of Codex: the requests and their order are those of 0.177.3.
type appServer struct {
	*wire
	script Script
	dir    string

	thread  thread
	rounds  []Round  // of the script, once the first input has chosen them
	retries retries  // of the round in progress
	raw     bool     // send raw events
	results []object // the items of the round's calls, which take their replies
	file    string   // the client's own, if it has resumed the thread from one
}

// thread is what a later process needs to resume a thread.
type thread struct {
	Model     string
	Provider  string
	Ephemeral bool
	Tools     []string
	Owner     int // the PID of the process that has it open, unless that has died

	Input       *string // the first
	Next        int     // round
	Requests    int     // that the next round has answered
	Total, Last Usage
	LastTurn    string
	Turns       []pastTurn
	Mark        string // of the last round, if the thread is in a file of the client's
}

// serve plays the thread from the request that opens it until it is unloaded.
func (s *appServer) serve(m incoming) {
	if m.Method == "thread/start" {
		s.startThread(m)
	} else {
		s.resumeThread(m)
	}
	for {
		switch m, _ := s.receive(nil); m.Method {
		case "turn/start":
			s.turn(m)
		case "thread/turns/list":
			s.listTurns(m)
		case "thread/inject_items":
			s.respond(m, object{})
		case "thread/revert":
			s.revert(m)
		case "thread/unsubscribe":
			s.unload(m)
			return
		case "": // a reply that came too late
		default:
			s.refuse(m, "nothing to do for "+m.Method)
		}
	}
}

func (s *appServer) unload(m incoming) {
	s.thread.Owner = 0
	s.save()
	s.respond(m, object{"status": "unsubscribed"})
	s.notify("thread/closed", object{"threadId": s.threadID})
}

func (s *appServer) startThread(m incoming) {
	var p struct {
		providerChoice
		Model                 string
		Ephemeral             bool
		ExperimentalRawEvents bool
		DynamicTools          []struct{ Name string }
	}
	check(json.Unmarshal(m.Params, &p))
	s.raw = p.ExperimentalRawEvents && !s.script.NoRawEvents
	s.thread = thread{Model: p.Model, Ephemeral: p.Ephemeral, Provider: cmp.Or(p.ModelProvider, s.script.homeProvider())}
	for _, tool := range p.DynamicTools {
		s.thread.Tools = append(s.thread.Tools, tool.Name)
	}
	if !p.Ephemeral {
		s.writeHead(m.Params)
	}
	s.open(m, nil)
	s.notify("thread/started", object{"thread": s.describeThread()})
}

func (s *appServer) resumeThread(m incoming) {
	var p struct {
		providerChoice
		ThreadID, Model, Path string
		InitialTurnsPage      *pageRequest
	}
	check(json.Unmarshal(m.Params, &p))
	stored, err := os.ReadFile(s.threadFile())
	if (err != nil || json.Unmarshal(stored, &s.thread) != nil) && p.Path == "" {
		s.refuse(m, "no rollout found for thread id "+p.ThreadID)
		return
	}
	if isRunning(s.thread.Owner) {
		s.refuse(m, "thread "+p.ThreadID+" already has an active writer")
		return
	}
	if p.Path != "" {
		if err := s.resumeFile(p.Path, p.Model); err != nil {
			s.refuse(m, err.Error())
			return
		}
	}
	if problem := s.providerProblem(p.providerChoice); problem != "" {
		s.refuse(m, problem)
		return
	}
	s.thread.Model = p.Model
	s.open(m, p.InitialTurnsPage)
	s.turnID = s.thread.LastTurn
	if s.thread.Total != (Usage{}) {
		s.notifyUsage(s.thread.Total.breakdown(), s.thread.Last.breakdown()) // a replay is not recorded
	}
}

func isRunning(pid int) bool {
	p, err := os.FindProcess(pid)
	return pid != 0 && err == nil && !errors.Is(p.Signal(syscall.Signal(0)), os.ErrProcessDone)
}

// open answers a start or a resume.
func (s *appServer) open(m incoming, turns *pageRequest) {
	s.thread.Owner = os.Getpid()
	s.save()
	result := object{
		"thread": s.describeThread(), "model": s.thread.Model, "modelProvider": s.thread.Provider, "cwd": s.dir,
		"approvalPolicy": "never", "approvalsReviewer": "user", "sandbox": object{"type": "readOnly"},
		"instructionSources": []string{},
	}
	if turns != nil {
		result["initialTurnsPage"] = s.page(*turns)
	}
	s.respond(m, result)
}

func (s *appServer) describeThread() object {
	description := object{
		"id": s.threadID, "sessionId": s.threadID, "ephemeral": s.thread.Ephemeral, "cwd": s.dir,
		"cliVersion": "0.177.3", "createdAt": 0, "updatedAt": 0, "modelProvider": s.thread.Provider, "preview": "",
		"projectId": nil, "source": "vscode", "status": object{"type": "idle"}, "turns": []object{},
	}
	if !s.thread.Ephemeral {
		description["path"] = s.path()
	}
	return description
}

func (s *appServer) threadFile() string {
	return filepath.Join(s.dir, filepath.Base(s.threadID)+".json")
}

// save stores the thread in one step, since the process can be killed at any time.
func (s *appServer) save() {
	if !s.thread.Ephemeral {
		check(os.WriteFile(s.threadFile()+".new", must(json.Marshal(s.thread)), 0o600))
		check(os.Rename(s.threadFile()+".new", s.threadFile()))
	}
}

// reportUsage sends the thread's counts, if it has any.
func (s *appServer) reportUsage() {
	if s.thread.Total != (Usage{}) {
		s.sendUsage(s.thread.Total.breakdown(), s.thread.Last.breakdown())
	}
}

func (s *appServer) sendUsage(total, last object) {
	s.record("event_msg", object{"type": "token_count", "info": object{}})
	s.notifyUsage(total, last)
}

func (s *appServer) notifyUsage(total, last object) {
	s.notify("thread/tokenUsage/updated", s.inTurn(object{"tokenUsage": object{"total": total, "last": last}}))
}

func (u Usage) breakdown() object {
	return object{
		"inputTokens": u.Input, "cachedInputTokens": u.Cached, "cacheWriteInputTokens": u.CacheWrite,
		"outputTokens": u.Output, "reasoningOutputTokens": u.Reasoning, "totalTokens": u.Input + u.Output,
	}
}

func (u Usage) plus(v Usage) Usage {
	return Usage{u.Input + v.Input, u.Cached + v.Cached, u.CacheWrite + v.CacheWrite, u.Output + v.Output, u.Reasoning + v.Reasoning}
}
