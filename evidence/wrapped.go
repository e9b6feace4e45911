package evidence

// A value that wraps within a column has the other columns between its lines.
const (
	shortestPiece = 3   // folded bytes of the first line
	longestJump   = 400 // folded bytes between two pieces
	mostLines     = 3   // from one piece to the next
)

// findWrapped returns the places where value is cut into pieces, each of which ends a
// cell and goes on at the start of a cell a little further down.
func (s *search) findWrapped(value *text) []place {
	var places []place
	for _, next := range value.tokens[1:] {
		length := int(next.at)
		if length < shortestPiece {
			continue
		}
		starts := s.lookup(value.folded[:length], maxCandidates)
		if len(starts) == 0 || length > longestJump {
			break
		}
		for _, start := range starts {
			if !s.isEdge(start) || s.pieceAt(value, 0, start) != length {
				continue
			}
			if end, ok := s.followPieces(value, length, start+length); ok {
				places = append(places, s.place(s.tokenAt(start), s.tokenAt(end-1), Close))
			}
		}
	}
	return places
}

// followPieces finds the rest of value, of which done bytes end at an offset of the
// source. It returns where the last piece ends.
func (s *search) followPieces(value *text, done, offset int) (end int, ok bool) {
	for done < len(value.folded) {
		start, length := s.nextPiece(value, done, offset)
		if length == 0 {
			return 0, false
		}
		done += length
		offset = start + length
	}
	return offset, true
}

// nextPiece returns the longest piece that starts a cell on the lines below an offset.
func (s *search) nextPiece(value *text, done, offset int) (start, length int) {
	last := s.tokenAt(offset - 1)
	for _, t := range s.tokens[last+1:] {
		lines := t.line - s.tokens[last].line
		if lines > mostLines || int(t.at) > offset+longestJump {
			break
		}
		if lines == 0 || !s.isCellEdge(int(t.at)) {
			continue
		}
		if n := s.pieceAt(value, done, int(t.at)); n > length {
			start = int(t.at)
			length = n
		}
	}
	return start, length
}

// pieceAt returns how many bytes of value, after the first done, stand at start and fill
// their cell. The last piece need not fill it.
func (s *search) pieceAt(value *text, done, start int) (length int) {
	rest := value.folded[done:]
	for i := 0; i < len(rest) && start+i < len(s.folded) && rest[i] == s.folded[start+i]; i++ {
		end := start + i + 1
		if i+1 == len(rest) && s.isEdge(end) {
			return i + 1
		}
		endsWord := value.gaps[done+i+1] != inToken
		if endsWord != (s.gaps[end] != inToken) && isDigit(rest[i]) {
			break
		}
		if endsWord && s.isCellEdge(end) {
			length = i + 1
		}
	}
	return length
}

func (t *text) isCellEdge(offset int) bool {
	g := t.gaps[offset]
	return g == hyphenation || g == column || g == newline
}
