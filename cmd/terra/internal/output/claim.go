package output

// Claim looks for an earlier value of an input, and makes it that input's record.
// Want has the input's source, ID and settings; keys are those that its record
// may have. It returns nil if there is none.
//
// A value from another file stays that file's, unless the file is gone. So equal
// inputs each keep a record, and a folder that moved is not paid for twice.
func (s *Store) Claim(want Record, position int, keys ...Key) (*Record, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.resumed {
		return nil, nil
	}
	file := s.realFile(want)
	n, r, err := s.findFree(want.ID, file, keys)
	if r == nil {
		return nil, err
	}
	r.Source = want.Source
	r.ID = want.ID
	if r.Settings != nil && want.Settings != nil {
		r.Settings.Schema = want.Settings.Schema
		r.Settings.Folder = want.Settings.Folder
		r.Settings.ID = want.Settings.ID
	}
	encoded, err := marshal(r)
	if err != nil {
		return nil, err
	}
	const claim = `UPDATE records SET position = ?, source = ?, id = ?, file = ?, aside = FALSE, record = ? WHERE n = ?`
	return r, s.exec(claim, position, r.Source, r.ID, file, encoded, n)
}

// findFree returns a value that no input of this batch owns. It prefers one that
// is in the output to one that was set aside, and one from the same file.
//
// A row with an ID takes no value that has another ID, since that may belong to
// a later row with the same text.
func (s *Store) findFree(id, file string, keys []Key) (int64, *Record, error) {
	const (
		free    = `SELECT n, record FROM records INDEXED BY free WHERE ok AND position IS NULL AND input = ? AND file = ? AND aside = ?`
		withID  = free + ` AND id IN (?, '') ORDER BY id DESC LIMIT 1`
		withAny = free + ` AND id >= ? LIMIT 1`
	)
	query := withID
	if id == "" {
		query = withAny
	}
	for _, aside := range []bool{false, true} {
		for _, from := range []string{file, ""} {
			for _, key := range keys {
				n, r, err := s.find(query, key.Input(), from, aside, id)
				if r != nil || err != nil {
					return n, r, err
				}
			}
		}
	}
	return 0, nil, nil
}

// Twin returns a record for the same input under the same settings, or nil. With
// fresh, only one that this batch made will do.
func (s *Store) Twin(key Key, fresh bool) (*Record, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	const twin = `SELECT n, record FROM records INDEXED BY twins WHERE input = ? AND settings = ? AND fresh >= ? LIMIT 1`
	_, r, err := s.find(twin, key.Input(), key.Settings(), fresh)
	return r, err
}
