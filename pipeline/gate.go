package pipeline

import "time"

// gateLimit bounds the wait for a round's end. After a broken stream none comes
// until the call is answered.
const gateLimit = 2 * time.Second

// A gate holds a round's calls and replies back until its cost is known, because
// a reply buys the next round.
type gate struct {
	pass   func(Msg)
	held   []Msg
	expiry <-chan time.Time // nil while the gate is open
}

func (g *gate) shut() {
	if g.expiry == nil {
		g.expiry = time.After(gateLimit)
	}
}

func (g *gate) add(m Msg) {
	if g.expiry == nil {
		g.pass(m)
	} else {
		g.held = append(g.held, m)
	}
}

func (g *gate) open() {
	held := g.held
	g.held = nil
	g.expiry = nil
	for _, m := range held {
		g.pass(m)
	}
}
