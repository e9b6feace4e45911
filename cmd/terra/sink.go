package main

import (
	"fmt"

	"github.com/codex-terra/terra/cmd/terra/internal/output"
	"github.com/codex-terra/terra/cmd/terra/internal/screen"
)

// A sink is where a batch's records go: the --out file, or standard output.
type sink struct {
	store *output.Store
	write func(output.Record, output.Origin) error
	close func(complete bool) (output.Kept, error)
}

func (c *extractCommand) openSink(con *console, t *task) (sink, error) {
	if c.Out == "" {
		return streamSink(con)
	}
	file, err := output.Open(c.Out, c.format(t), t.key)
	if err != nil {
		return sink{}, c.cannotWrite(err)
	}
	return sink{store: file.Store, write: file.Write, close: file.Close}, nil
}

func (c *extractCommand) cannotWrite(err error) error {
	return &problem{fmt.Sprintf("cannot write to %s: %v", c.Out, err), "Nothing was changed. " + sheetCure(err, "Give --out another name.")}
}

func (c *extractCommand) format(t *task) output.Format {
	if output.IsCSV(c.Out) {
		return output.NewCSV(t.schema, c.Reading.ID != "")
	}
	return output.JSONLines{}
}

// streamSink writes to standard output, in the order in which runs end.
func streamSink(con *console) (sink, error) {
	store, err := output.NewStore()
	if err != nil {
		return sink{}, err
	}
	write := func(r output.Record, from output.Origin) error {
		line, err := output.JSONLines{}.Encode(r)
		if err != nil {
			return err
		}
		if con.out.IsTerminal() {
			line = screen.CleanJSON(line)
		}
		con.err.Above(func() { _, err = con.stdout.Write(line) })
		if err != nil {
			return err
		}
		return store.Add(r, from)
	}
	return sink{store: store, write: write, close: func(bool) (output.Kept, error) { return output.Kept{}, store.Close() }}, nil
}
