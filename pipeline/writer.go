package pipeline

// writer sends a connection's packets. A send can block, as on a full pipe, so the
// writer has a goroutine of its own, and the final stage queues packets without waiting.
type writer struct {
	packets chan Packet
	results chan error // one for each packet; closed when the goroutine ends

	// The final stage's side.
	queue       []queuedPacket // the first is being sent if busy
	busy        bool
	closing     bool // no more packets may be added
	turnStarted bool
	err         error
}

type queuedPacket struct {
	Packet
	startsTurn bool
}

func newWriter() *writer {
	// With one packet in flight at a time, a send to packets never blocks.
	return &writer{packets: make(chan Packet, 1), results: make(chan error)}
}

func (w *writer) run(conn Connection) {
	defer close(w.results)
	defer conn.CloseInput()
	for packet := range w.packets {
		w.results <- conn.Send(packet)
	}
}

func (w *writer) add(packet Packet, startsTurn bool) {
	w.queue = append(w.queue, queuedPacket{packet, startsTurn})
	w.advance()
}

// finished takes a value from results.
func (w *writer) finished(err error) {
	if err == nil {
		w.turnStarted = w.turnStarted || w.queue[0].startsTurn
		w.queue = pop(w.queue)
	} else {
		w.err = err
		w.queue = nil
		w.closing = true
	}
	w.busy = false
	w.advance()
}

// close closes the connection's input after the queued packets.
func (w *writer) close() {
	if !w.closing {
		w.closing = true
		w.advance()
	}
}

func (w *writer) advance() {
	if w.busy {
		return
	}
	if len(w.queue) > 0 {
		w.busy = true
		w.packets <- w.queue[0].Packet
	} else if w.closing {
		close(w.packets)
	}
}

// pop removes the head of a queue and lets it be collected.
func pop[T any](queue []T) []T {
	clear(queue[:1])
	return queue[1:]
}
