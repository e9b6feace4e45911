package pdf

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/klippa-app/go-pdfium"
	"github.com/klippa-app/go-pdfium/requests"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
)

// A moduleFinder finds the WebAssembly module behind an instance of go-pdfium,
// which has no method for that. It listens to one function that nothing else calls,
// and wazero tells a listener in which module the function runs.
type moduleFinder struct {
	mu     sync.Mutex // held during a call of that function
	called api.Module
}

// NewFunctionListener implements [experimental.FunctionListenerFactory].
func (m *moduleFinder) NewFunctionListener(f api.FunctionDefinition) experimental.FunctionListener {
	if !slices.Contains(f.ExportNames(), "FPDF_SetSandBoxPolicy") {
		return nil
	}
	return experimental.FunctionListenerFunc(m.listen)
}

func (m *moduleFinder) listen(_ context.Context, module api.Module, _ api.FunctionDefinition, _ []uint64, _ experimental.StackIterator) {
	m.called = module
}

func (m *moduleFinder) find(borrowed pdfium.Pdfium) (api.Module, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	_, err := borrowed.FPDF_SetSandBoxPolicy(&requests.FPDF_SetSandBoxPolicy{})
	if err != nil {
		return nil, err
	}
	module := m.called
	m.called = nil // or its memory would outlive the read
	if module == nil {
		return nil, errors.New("the listener was not called")
	}
	return module, nil
}
