package pdf

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"strings"
	"unicode/utf16"

	"github.com/tetratelabs/wazero/api"
)

// A handle is the address of one of PDFium's objects. Zero is none.
type handle = int32

// scratchBytes is room for the results of any call, and for most strings.
const scratchBytes = 1024

// An instance calls PDFium's C functions, which fpdfview.h and its neighbours
// document. The wrappers of go-pdfium allocate and register a UUID for each
// result, which is too slow for every character of a page.
//
// The first failure stays in err, and later calls return zero.
type instance struct {
	module    api.Module
	functions map[string]api.Function
	memory    api.Memory
	stack     [10]uint64
	scratch   int32 // the address of scratchBytes that any call may overwrite
	err       error
}

func newInstance(module api.Module) *instance {
	in := &instance{module: module, functions: map[string]api.Function{}, memory: module.Memory()}
	in.scratch = in.allocate(scratchBytes)
	return in
}

// function keeps what it has looked up, since each look-up allocates a stack.
func (in *instance) function(name string) api.Function {
	f, ok := in.functions[name]
	if !ok {
		f = in.module.ExportedFunction(name)
		in.functions[name] = f
	}
	return f
}

// call returns the function's result, if it has one.
func (in *instance) call(name string, args ...int32) int32 {
	if in.err != nil {
		return 0
	}
	f := in.function(name)
	if f == nil {
		in.err = fmt.Errorf("this version of PDFium has no %s", name)
		return 0
	}
	for i, arg := range args {
		in.stack[i] = api.EncodeI32(arg)
	}
	in.err = f.CallWithStack(context.Background(), in.stack[:]) // the engine stops a call by closing the module
	if in.err != nil {
		return 0
	}
	return api.DecodeI32(in.stack[0])
}

var errOutOfMemory = errors.New("out of memory")

func (in *instance) fail(err error) {
	if in.err == nil {
		in.err = err
	}
}

// stopped reports whether the instance has failed or was closed. Long work that
// makes no other call asks it now and then.
func (in *instance) stopped() bool {
	in.call("FPDF_GetLastError")
	return in.err != nil
}

// is calls a function that returns a boolean.
func (in *instance) is(name string, args ...int32) bool { return in.call(name, args...) > 0 }

func (in *instance) allocate(size int32) int32 {
	address := in.call("malloc", max(1, size))
	if address == 0 {
		in.fail(errOutOfMemory)
	}
	return address
}

// view returns a part of the instance's memory, which is valid until the next call.
func (in *instance) view(address, size int32) []byte {
	data, ok := in.memory.Read(uint32(address), uint32(size))
	if !ok {
		in.fail(errors.New("an address is out of range"))
	}
	return data
}

// store copies data into the instance for the rest of its life.
func (in *instance) store(data []byte) int32 {
	address := in.allocate(int32(len(data)))
	if in.err == nil {
		copy(in.view(address, int32(len(data))), data)
	}
	return address
}

// key returns the address of a short C string, which lasts until the next key.
func (in *instance) key(name string) int32 {
	const keyBytes = 64
	address := in.scratch + scratchBytes - keyBytes
	copy(in.view(address, keyBytes), name+"\x00")
	return address
}

// out returns the address at which a call is to put its ith result of four bytes.
func (in *instance) out(i int32) int32 { return in.scratch + 4*i }

func (in *instance) outInt(i int32) int32 {
	n, _ := in.memory.ReadUint32Le(uint32(in.out(i)))
	return int32(n)
}

func (in *instance) outFloat(i int32) float64 {
	return float64(math.Float32frombits(uint32(in.outInt(i))))
}

// outDouble reads the results i and i+1 as one.
func (in *instance) outDouble(i int32) float64 {
	n, _ := in.memory.ReadFloat64Le(uint32(in.out(i)))
	return n
}

// bytes calls a function whose last arguments are a buffer and its size, and which
// returns the size that it needs.
func (in *instance) bytes(name string, args ...int32) []byte {
	size := in.call(name, append(args, 0, 0)...)
	if size <= 0 {
		return nil
	}
	buffer := in.allocate(size)
	defer in.call("free", buffer)
	in.call(name, append(args, buffer, size)...)
	return append([]byte(nil), in.view(buffer, size)...)
}

// text is bytes for a function that writes UTF-16.
func (in *instance) text(name string, args ...int32) string {
	return fromUTF16(in.bytes(name, args...))
}

func fromUTF16(data []byte) string {
	units := make([]uint16, len(data)/2)
	for i := range units {
		units[i] = binary.LittleEndian.Uint16(data[2*i:])
	}
	return strings.TrimRight(string(utf16.Decode(units)), "\x00")
}
