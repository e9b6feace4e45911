package schema

import (
	"context"
	"sync"
)

// cacheSize bounds a Cache. A service has few schemas; one that makes a new
// schema for each run must not leak them.
const cacheSize = 128

// Cache keeps compiled schemas. Its zero value is ready, and it is safe for
// concurrent use: calls that miss together each compile under their own context.
type Cache struct {
	mu      sync.Mutex
	schemas map[string]*Schema
}

// Compile is like the function [Compile]. It keeps no reference to raw.
func (c *Cache) Compile(ctx context.Context, raw []byte) (*Schema, error) {
	c.mu.Lock()
	s := c.schemas[string(raw)]
	c.mu.Unlock()
	if s != nil {
		return s, nil
	}
	s, err := Compile(ctx, raw)
	if err != nil {
		return nil, err
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	if c.schemas == nil {
		c.schemas = map[string]*Schema{}
	}
	for key := range c.schemas {
		if len(c.schemas) < cacheSize {
			break
		}
		delete(c.schemas, key)
	}
	c.schemas[string(raw)] = s
	return s, nil
}
