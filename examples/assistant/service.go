package main

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"reflect"
	"sync"

	"github.com/codex-terra/terra"
)

// service answers with server-sent events, each named after its type in package terra.
type service struct {
	agent terra.Agent
	chats sync.Map // of *chat, by ID; it stands in for a database that replicas share
}

// A chat's lock keeps two requests from each storing a conversation without the other's turn.
type chat struct {
	sync.Mutex
	stored []byte
}

func (s *service) handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /chats/{chat}/messages", func(w http.ResponseWriter, r *http.Request) {
		var body struct{ Text string }
		s.turn(w, r, &body, func(c terra.Conversation) (terra.Conversation, terra.Message, error) {
			return c, terra.Message{Text: body.Text}, nil
		})
	})
	// A real service lets only its staff in here, and pays the refund before it says so.
	mux.HandleFunc("POST /chats/{chat}/approvals", func(w http.ResponseWriter, r *http.Request) {
		var body struct {
			Call     string
			Approved bool
		}
		s.turn(w, r, &body, func(c terra.Conversation) (terra.Conversation, terra.Message, error) {
			text := map[bool]string{true: "Approved and paid.", false: "Staff declined the refund."}[body.Approved]
			c, err := c.Resolve(body.Call, terra.ToolResult{Success: body.Approved, Text: text})
			return c, terra.Message{}, err
		})
	})
	return mux
}

// turn reads the request into body, and answers what next makes of the stored conversation.
func (s *service) turn(w http.ResponseWriter, r *http.Request, body any, next func(terra.Conversation) (terra.Conversation, terra.Message, error)) {
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, 1<<20)).Decode(body); err != nil {
		http.Error(w, "the body must be a JSON object: "+err.Error(), http.StatusBadRequest)
		return
	}
	found, _ := s.chats.LoadOrStore(r.PathValue("chat"), &chat{stored: []byte("null")})
	chat := found.(*chat)
	chat.Lock()
	defer chat.Unlock()

	var conversation terra.Conversation
	if err := json.Unmarshal(chat.stored, &conversation); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	conversation, message, err := next(conversation)
	if err != nil {
		http.Error(w, err.Error(), http.StatusConflict)
		return
	}

	w.Header().Set("Content-Type", "text/event-stream")
	reply, failure := s.agent.Stream(r.Context(), conversation, message, func(event terra.TurnEvent) {
		send(w, reflect.TypeOf(event).Name(), event)
	})
	// A turn that failed is stored too: it has the results of the tools that ran.
	if stored, err := json.Marshal(reply.Conversation); err == nil {
		chat.stored = stored
	} else {
		slog.Error("cannot store a conversation", "error", err)
	}
	for _, call := range reply.Failures {
		slog.Warn("a tool failed", "tool", call.Name, "error", call.Err)
	}
	pending := reply.Conversation.Pending()
	switch {
	case failure != nil:
		send(w, "Error", failure.Error())
	case len(pending) > 0:
		send(w, "Pending", pending)
	default:
		send(w, "Done", reply.Text)
	}
}

// send ignores errors: a client that has left also cancels the request's context.
func send(w http.ResponseWriter, name string, value any) {
	data, _ := json.Marshal(value)
	_, _ = fmt.Fprintf(w, "event: %s\ndata: %s\n\n", name, data)
	_ = http.NewResponseController(w).Flush()
}
