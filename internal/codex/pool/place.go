package pool

import "slices"

// fewRuns is how many runs a process gets before the pool prefers another. The
// threads of one Codex contend with each other, so the same runs take less processor
// time on several.
const fewRuns = 4

// place returns a host with room for r, or nil. A retired host makes way for a new
// one at once, but its runs still count.
func (p *Pool) place(r Request) *host {
	if p.runs() >= p.limits.Processes*p.limits.Threads {
		return nil
	}
	var own, others []*host
	for _, h := range p.hosts {
		if h.retired {
			continue
		}
		if h.serves(r) {
			own = append(own, h)
		} else {
			others = append(others, h)
		}
	}
	full := len(own)+len(others) == p.limits.Processes
	// One that is starting is waited for: older releases race to set up a new home.
	if h := quietest(own); h != nil && (h.runs < fewRuns || full || h.starting()) {
		return h
	}
	if full {
		h := spare(others, len(own) == 0)
		if h == nil {
			return nil
		}
		h.retired = true
	}
	h := newHost(p, r)
	p.hosts = append(p.hosts, h)
	p.goroutines.Go(h.run)
	return h
}

// quietest returns the host that has room and the fewest runs, or nil. Of those with
// few, it is the oldest, so that the others can fall idle.
func quietest(hosts []*host) (best *host) {
	for _, h := range hosts {
		if h.hasRoom() && (best == nil || best.runs >= fewRuns && h.runs < best.runs) {
			best = h
		}
	}
	return best
}

// spare returns a host that can make way for another model or other settings: an idle
// one or, if those have no process at all, one that serves what another does. It may return nil.
func spare(hosts []*host, urgent bool) (found *host) {
	for i, h := range hosts {
		if h.runs == 0 {
			return h
		}
		if urgent && slices.ContainsFunc(hosts[:i], func(older *host) bool { return older.serves(h.purpose()) }) {
			found = h
		}
	}
	return found
}
