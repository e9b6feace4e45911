// Package stack gives a goroutine the stack that it is about to need.
//
// The runtime doubles a stack when a call does not fit, and then adjusts every frame on
// it. Each run starts several goroutines that go deep into JSON or HTTP, and that
// adjusting would take a tenth of the run's processor time. With few frames it is cheap.
package stack

// Grow makes the caller's stack at least 8 KiB.
//
//go:noinline
func Grow() {
	var room [4 << 10]byte
	use(room[:])
}

// GrowDeep makes it at least 16 KiB.
//
//go:noinline
func GrowDeep() {
	var room [8 << 10]byte
	use(room[:])
}

//go:noinline
func use([]byte) {}
