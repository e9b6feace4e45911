package rig

import (
	"encoding/base64"
	"strings"

	"github.com/codex-terra/terra/internal/testenv"
)

// Images returns the image files in the provider's last request or, on the fake,
// all that Codex was sent.
func (r *Rig) Images() (files [][]byte) {
	var sent string
	if r.Provider != nil {
		requests := r.Provider.Requests()
		sent = string(requests[len(requests)-1])
	} else {
		for _, session := range r.Server.Sessions() {
			sent += strings.Join(session.Received, "")
		}
	}
	for _, rest := range strings.Split(sent, `"data:image/`)[1:] {
		url, _, _ := strings.Cut(rest, `"`)
		_, data, _ := strings.Cut(url, ";base64,")
		files = append(files, testenv.Must(base64.StdEncoding.DecodeString(data)))
	}
	return files
}
