package history

import (
	"encoding/base64"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
)

// Version is that of the stored form.
const Version = 1

type stored struct {
	Version    int    `json:"version"`
	ID         string `json:"id,omitempty"`
	Unfinished bool   `json:"unfinished,omitzero"`
	Items      []Item `json:"items"`
}

// Encode returns the stored form of h.
func (h History) Encode() ([]byte, error) {
	return json.Marshal(stored{Version, h.ID, h.Unfinished, h.Items})
}

// Decode reads a stored form. Its errors quote none of the conversation.
func Decode(data []byte) (History, error) {
	var s stored
	if err := json.Unmarshal(data, &s, json.RejectUnknownMembers(true)); err != nil || s.Version != Version {
		return History{}, diagnose(data, err)
	}
	h := History{s.ID, s.Unfinished, s.Items}
	if problem := h.problem(); problem != "" {
		return History{}, errors.New("it is damaged: " + problem)
	}
	return h, nil
}

// diagnose looks at the version first: a newer form may have any shape.
func diagnose(data []byte, err error) error {
	var head struct {
		Version int `json:"version"`
	}
	switch {
	case json.Unmarshal(data, &head) != nil:
		return errors.New("it is damaged: it is not a JSON object with a number as its version")
	case head.Version > Version:
		return fmt.Errorf("it has format version %d, and this release of Terra reads up to %d", head.Version, Version)
	case head.Version < 1:
		return errors.New("it is damaged, or no conversation: it has no version")
	}
	place := ""
	if e, ok := errors.AsType[*json.SemanticError](err); ok {
		place = string(e.JSONPointer)
	}
	return fmt.Errorf("it is damaged: %.60q is unknown, or has the wrong type", place)
}

var validID = regexp.MustCompile(`^[A-Za-z0-9]{16,64}$`)

func (h History) problem() string {
	switch {
	case h.Items == nil:
		return "it has no items"
	case (h.ID != "" || len(h.Items) > 0) && !validID.MatchString(h.ID):
		return "its ID is not 16 to 64 letters and digits"
	case len(h.Items) == 0 && h.Unfinished:
		return "it is unfinished, but has no turn"
	case len(h.Items) > 0 && h.Items[0].Kind != User:
		return "it does not begin with a user's message"
	}
	var open Open
	for i, item := range h.Items {
		problem := item.problem()
		if _, answered := open.Track(item); item.Kind == Result && !answered {
			problem = "is the result of no call"
		}
		if item.Kind == User && len(open) > 0 {
			problem = "follows a call that has no result"
		}
		if problem != "" {
			return fmt.Sprintf("item %d %s", i, problem)
		}
	}
	if len(open) > 0 && !h.Unfinished {
		return "a call of a finished turn has no result"
	}
	return ""
}

func (item Item) problem() string {
	var own Item // the fields that its kind has
	switch item.Kind {
	case User:
		own = Item{Text: item.Text, Images: item.Images}
	case Assistant:
		own = Item{Text: item.Text, Phase: item.Phase, Discarded: item.Discarded}
	case Reasoning:
		own = Item{Summary: item.Summary, Encrypted: item.Encrypted}
	case Call:
		own = Item{CallID: item.CallID, Namespace: item.Namespace, Name: item.Name, Arguments: item.Arguments}
	case Result:
		own = Item{CallID: item.CallID, Text: item.Text, Failed: item.Failed}
	default:
		return "has an unknown type"
	}
	own.Kind = item.Kind
	own.ID = item.ID
	switch {
	case !reflect.DeepEqual(own, item):
		return "has a field of another type of item"
	case item.Phase != "" && !KnownPhase(item.Phase):
		return "has an unknown phase"
	case item.Kind == Reasoning && item.Encrypted == "":
		return "is reasoning without content"
	case slices.ContainsFunc(item.Images, func(url string) bool { return ImageFile(url) == nil }):
		return "has an image that is not a PNG or JPEG file in a data URL"
	}
	return ""
}

// KnownPhase reports whether the stored form has this phase.
func KnownPhase(phase string) bool {
	return phase == Commentary || phase == PartialAnswer || phase == FinalAnswer
}

// ImageFile returns the file in one of [Item.Images], or nil if it is anything else.
func ImageFile(url string) []byte {
	head, encoded, _ := strings.Cut(url, ",")
	magic, known := map[string]string{"data:image/png;base64": "\x89PNG", "data:image/jpeg;base64": "\xff\xd8\xff"}[head]
	file, err := base64.StdEncoding.DecodeString(encoded)
	if !known || err != nil || len(file) < len(magic) || string(file[:len(magic)]) != magic {
		return nil
	}
	return file
}
