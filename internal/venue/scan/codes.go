package scan

import (
	"slices"
	"strings"
)

// Codes returns an optional array of strings or numbers, such as a trade's conditions. The slice is
// shared and must not be changed.
func (v Value) Codes() []string {
	c := &v.s.codes
	c.key = c.key[:0]
	for item := range v.Items() {
		if item.Present() {
			c.key = append(append(c.key, item.String()...), codeEnd...)
		}
	}
	return c.list()
}

const (
	// codeEnd is not UTF-8, so no code holds it.
	codeEnd = "\xff"
	// Venues use a few hundred short lists over and over. Any beyond these bounds are not kept.
	maxCodeLists, maxCodeBytes = 4096, 128
)

type codeLists struct {
	key   []byte
	known map[string][]string
}

func (c *codeLists) list() []string {
	list, known := c.known[string(c.key)]
	if known || len(c.key) == 0 {
		return list
	}
	key := string(c.key)
	list = slices.Clip(strings.Split(strings.TrimSuffix(key, codeEnd), codeEnd))
	if len(key) > maxCodeBytes {
		c.key = nil
		return list
	}
	if c.known == nil || len(c.known) == maxCodeLists {
		c.known = map[string][]string{}
	}
	c.known[key] = list
	return list
}
