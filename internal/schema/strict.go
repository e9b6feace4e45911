package schema

import (
	"sync"

	"github.com/codex-terra/terra/internal/strict"
)

// Strict returns the schema's form for strict mode, or why it has none. It works
// that out only once.
func (s *Schema) Strict(o strict.Options) (*strict.Form, error) {
	once, known := s.forms.Load(o)
	if !known {
		once, _ = s.forms.LoadOrStore(o, sync.OnceValues(func() (*strict.Form, error) { return strict.Of(s.Original, o) }))
	}
	return once.(func() (*strict.Form, error))()
}
