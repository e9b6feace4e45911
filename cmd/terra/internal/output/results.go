package output

import (
	"bufio"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/codex-terra/terra/internal/text"
)

// ErrNoSchema is for CSV results whose schema was not given and cannot be found.
// Without it, the cells' types are unknown.
var ErrNoSchema = errors.New("its schema has moved or changed; name it with --schema")

// Results are the records of a file.
type Results struct {
	Path    string
	Records []Record

	// Schema is nil if it was not given, and its file has moved or changed.
	Schema jsontext.Value
}

// Read reads a file of results, of any version. If schema is nil, it looks for
// the one that the records name. A line of JSON needs only a source and a value,
// so a person can write one.
func Read(path string, schema jsontext.Value) (*Results, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close() //nolint:errcheck // it was only read
	results := &Results{Path: path, Schema: schema}
	content, err := contentOf(file)
	if err != nil || content.Size() == 0 {
		return results, err
	}
	var format Format = JSONLines{}
	if IsCSV(path) {
		if format, err = results.csvFormat(content); err != nil {
			return nil, err
		}
	}
	_, err = format.scan(content, func(r Record, _ int) error {
		results.Records = append(results.Records, r)
		return nil
	})
	if err != nil {
		return nil, err
	}
	results.dropSuperseded()
	if results.Schema == nil {
		results.Schema = results.findSchema(results.Records)
	}
	return results, nil
}

// HasResults reports whether a file has records, also if they cannot be read as they are.
func HasResults(path string) bool {
	results, err := Read(path, nil)
	if err == nil {
		return len(results.Records) > 0
	}
	if !IsCSV(path) {
		return errors.Is(err, ErrCutShort)
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close() //nolint:errcheck // it was only read
	return anyKey.MatchReader(bufio.NewReader(file))
}

var anyKey = regexp.MustCompile(likeKey)

func contentOf(file *os.File) (*io.SectionReader, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, errNotRegular
	}
	return io.NewSectionReader(file, 0, info.Size()), nil
}

var errNotRegular = errors.New("it is not a regular file")

// csvFormat returns the format that a CSV file has, and finds its schema.
func (r *Results) csvFormat(content *io.SectionReader) (CSV, error) {
	t, err := openTable(content)
	if err != nil {
		return CSV{}, err
	}
	if r.Schema == nil {
		var records []Record
		_, err := t.each(func(row row) error {
			records = append(records, Record{Settings: row.record.Settings, Key: row.record.Key})
			return nil
		})
		if err != nil {
			return CSV{}, err
		}
		r.Schema = r.findSchema(records)
	}
	if r.Schema == nil {
		return CSV{}, ErrNoSchema
	}
	format := NewCSV(r.Schema, false)
	if !slices.Equal(t.opening, format.opening) {
		format = NewCSV(r.Schema, true)
	}
	return format, nil
}

// dropSuperseded leaves out what a batch would have removed if it had not been
// killed: a failure that was tried again, and a value that was done again.
func (r *Results) dropSuperseded() {
	type identity struct{ source, id, input string }
	identify := func(record Record) identity { return identity{record.Source, record.ID, record.Key.Input()} }
	latest := map[identity]int{}
	for i, record := range r.Records {
		latest[identify(record)] = i
	}
	var kept []Record
	for i, record := range r.Records {
		last := latest[identify(record)]
		superseded := last != i && (record.Error != nil || len(r.Records[last].Earlier) > len(record.Earlier))
		if !superseded {
			kept = append(kept, record)
		}
	}
	r.Records = kept
}

// findSchema returns the first schema that a record names and was made with.
func (r *Results) findSchema(records []Record) jsontext.Value {
	tried := map[string]bool{}
	for _, record := range records {
		if record.Settings == nil {
			continue
		}
		for _, path := range candidates(r.Path, record.Settings.Schema, record.Settings) {
			if tried[path] {
				continue
			}
			tried[path] = true
			if schema := readSchema(path, record.Key); schema != nil {
				return schema
			}
		}
	}
	return nil
}

// maxSchema is more than a batch takes as a schema.
const maxSchema = 2 << 20

// readSchema returns the schema in a file if key was made with it.
func readSchema(path string, key Key) jsontext.Value {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || info.Size() > maxSchema {
		return nil
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil
	}
	schema, err := text.Decode(data, "")
	if err != nil {
		return nil
	}
	found, err := NewKey(jsontext.Value(schema))
	if err != nil || found.Schema() != key.Schema() {
		return nil
	}
	return jsontext.Value(schema)
}

// candidates returns where a record's path may lead: from the folder that the
// batch ran in, or from the working directory, since results get moved.
func candidates(results, path string, settings *Settings) []string {
	path = filepath.FromSlash(path)
	if filepath.IsAbs(path) {
		return []string{path}
	}
	folder := realFolder(results)
	if settings != nil {
		folder = filepath.Join(folder, filepath.FromSlash(settings.Folder))
	}
	return slices.Compact([]string{filepath.Join(folder, path), absolute(path)})
}

// Folder returns the [Settings.Folder] of a batch that writes to out.
func Folder(out string) string {
	relative, err := filepath.Rel(realFolder(out), realFolder("any"))
	if err != nil || relative == "." {
		return ""
	}
	return filepath.ToSlash(relative)
}

// realFolder returns the folder of a file as an absolute path without links, so
// that ".." leads where it seems to.
func realFolder(path string) string {
	folder := filepath.Dir(absolute(path))
	if resolved, err := filepath.EvalSymlinks(folder); err == nil {
		return resolved
	}
	return folder
}

func absolute(path string) string {
	if abs, err := filepath.Abs(path); err == nil {
		return abs
	}
	return path
}
