package output

import (
	"bufio"
	"context"
	"errors"
	"os"

	"github.com/go-json-experiment/json"
)

// Kept tells of the files that a batch left beside its output.
type Kept struct {
	// Replaced is the number of values that left the output because their inputs
	// have changed. They were paid for, so they are kept in ReplacedPath.
	Replaced     int
	ReplacedPath string

	// Edited are copies of what another program saved over the output.
	Edited []string
}

// Close rewrites the file without the failures that were tried again. If the
// batch is complete, so that every input was claimed or written, the records are
// also put in the inputs' order and the outdated ones set aside. The file is
// replaced in one step, and after an error it is as it was.
func (f *File) Close(complete bool) (Kept, error) {
	defer f.release()
	if f.unused {
		f.unused = !f.changed() // what another program saved there stays
		return Kept{}, nil
	}
	kept, err := f.rewrite(complete)
	kept.Edited = f.edited
	return kept, err
}

// rewrite replaces the file with the store's records, and leaves it closed.
func (f *File) rewrite(complete bool) (Kept, error) {
	newPath := hiddenBeside(f.path, "new")
	_ = os.Remove(newPath) // left by a kill
	file, err := os.OpenFile(newPath, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return Kept{}, err
	}
	output := f.newDraft(file)
	var aside *draft
	var kept Kept
	err = f.Store.each(complete, func(r Record, outdated bool) error {
		if !outdated {
			return output.write(r)
		}
		if r.Error != nil {
			return nil
		}
		if aside == nil {
			file, err := createSibling(f.path, replacedKind)
			if err != nil {
				return err
			}
			aside = f.newDraft(file)
			kept.ReplacedPath = file.Name()
		}
		kept.Replaced++
		return aside.write(r)
	})
	err = errors.Join(err, output.close())
	if aside != nil {
		err = errors.Join(err, aside.close())
	}
	if err == nil {
		err = f.replaceWith(newPath)
	}
	if err != nil {
		_ = os.Remove(newPath)
		_ = os.Remove(kept.ReplacedPath)
		return Kept{}, err
	}
	return kept, nil
}

func (f *File) replaceWith(path string) error {
	if err := f.keepEdited(); err != nil {
		return err
	}
	_ = f.file.Close() // Windows cannot replace an open file
	return os.Rename(path, f.path)
}

// A draft is a new file of records.
type draft struct {
	file   *os.File
	buffer *bufio.Writer
	format Format
}

func (f *File) newDraft(file *os.File) *draft {
	_ = file.Chmod(f.info.Mode()) // not every file system has modes
	d := &draft{file: file, buffer: bufio.NewWriter(file), format: f.format}
	_, _ = d.buffer.Write(f.format.Header()) // Flush has the error
	return d
}

func (d *draft) write(r Record) error {
	line, err := d.format.Encode(r)
	if err != nil {
		return err
	}
	_, err = d.buffer.Write(line)
	return err
}

func (d *draft) close() error {
	return errors.Join(d.buffer.Flush(), d.file.Sync(), d.file.Close())
}

// outputRecords selects the output's records, and whether each is outdated. The
// parameter says whether the batch is complete.
const outputRecords = `
WITH
	-- Batches in two folders may give two files the same source.
	named AS NOT MATERIALIZED (SELECT *, file || ':' || source AS name FROM records),
	owned AS (SELECT * FROM named WHERE position NOT NULL),
	read_whole AS (SELECT file FROM owned GROUP BY file HAVING NOT max(unreadable))
SELECT record, CASE
	WHEN position NOT NULL THEN FALSE
	-- A failure goes once it was tried again. At the end it also goes if its file was read or is gone.
	WHEN NOT ok THEN name IN (SELECT name FROM owned) OR file = '' AND source IN (SELECT source FROM owned)
		OR ?1 AND (file = '' OR file IN (SELECT file FROM owned))
	-- A value may belong to a row that has not been reached, or to a file that is elsewhere.
	WHEN NOT ?1 OR file = '' THEN FALSE
	-- A batch without --rows says nothing about rows.
	WHEN is_row AND file NOT IN (SELECT file FROM owned WHERE is_row) THEN FALSE
	ELSE file IN read_whole OR name IN (SELECT name FROM owned WHERE ok AND fresh)
END
FROM named WHERE NOT aside ORDER BY iif(?1, position, NULL), n`

// each visits the records. If the batch is complete, they come in the order of
// its inputs, after those of other inputs.
func (s *Store) each(complete bool, visit func(r Record, outdated bool) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	rows, err := s.db.QueryContext(context.Background(), outputRecords, complete)
	if err != nil {
		return err
	}
	defer rows.Close() //nolint:errcheck // Err has the error
	for rows.Next() {
		var encoded []byte
		var outdated bool
		if err := rows.Scan(&encoded, &outdated); err != nil {
			return err
		}
		var r Record
		if err := json.Unmarshal(encoded, &r); err != nil {
			return err
		}
		if err := visit(r, outdated); err != nil {
			return err
		}
	}
	return rows.Err()
}
