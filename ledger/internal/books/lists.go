package books

import (
	"slices"
	"strings"
)

// listLimit is the most rows or keys in one statement. It bounds both the
// parameters and the number of distinct statements that a server must plan.
const listLimit = 64

func repeat(item string, n int) string { return item + strings.Repeat(","+item, n-1) }

// insert runs a statement whose "..." stands for the rows.
func (tx *Tx) insert(query string, rows [][]any) error {
	for some := range slices.Chunk(rows, listLimit) {
		values := repeat("("+repeat("?", len(some[0]))+")", len(some))
		if _, err := tx.exec(strings.Replace(query, "...", values, 1), slices.Concat(some...)...); err != nil {
			return err
		}
	}
	return nil
}

// among calls run with a statement whose "..." stands for some of the keys, until
// all have had their turn. The keys are its last parameters, after args.
func among(query string, args []any, keys []string, run func(query string, args []any) error) error {
	for some := range slices.Chunk(keys, listLimit) {
		all := slices.Clone(args)
		for _, key := range some {
			all = append(all, key)
		}
		if err := run(strings.Replace(query, "...", repeat("?", len(some)), 1), all); err != nil {
			return err
		}
	}
	return nil
}

func (tx *Tx) execAmong(query string, keys []string, args ...any) error {
	return among(query, args, keys, func(query string, args []any) error {
		_, err := tx.exec(query, args...)
		return err
	})
}

func (tx *Tx) eachAmong(query string, keys []string, columns []any, visit func() error) error {
	return among(query, nil, keys, func(query string, args []any) error {
		return tx.each(query, args, columns, visit)
	})
}
