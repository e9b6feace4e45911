package schema

import (
	"context"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"
)

// cacheSize bounds a Cache. A service has few schemas; one that makes a new
// schema for each run must not leak them.
const cacheSize = 128

// Cache keeps the compiled schemas that were used last. Its zero value is ready,
// and it is safe for concurrent use: calls that miss together each compile under
// their own context.
type Cache struct {
	once    sync.Once
	schemas *lru.Cache[string, *Schema]
}

// Compile is like the function [Compile]. It keeps no reference to raw.
func (c *Cache) Compile(ctx context.Context, raw []byte) (*Schema, error) {
	c.once.Do(func() { c.schemas, _ = lru.New[string, *Schema](cacheSize) }) // it refuses only a size below one
	key := string(raw)
	if s, ok := c.schemas.Get(key); ok {
		return s, nil
	}
	s, err := Compile(ctx, raw)
	if err != nil {
		return nil, err
	}
	c.schemas.Add(key, s)
	return s, nil
}
