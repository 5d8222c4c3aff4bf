package config

import (
	"fmt"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"
)

const topLevel = "the top level"

// A reader holds what one pass over a file has learned.
type reader struct {
	folder   string
	venues   venueCatalog
	mistakes []mistake
	opened   []*table
	// known holds the keys asked for, by table title. There is no other schema, so a section must
	// ask for each of its keys whatever else it finds.
	known map[string]map[string]bool
	// served are the TLS files of a running daemon.
	served []TLSFiles
}

// A table hands out checked values. After a mistake it notes it and gives the default, so that
// reading goes on and the user hears of everything at once.
type table struct {
	*reader
	node *node
	// prefix is "feed.breaker." where title is "[feed.breaker]".
	prefix, title string
	// dormant means that only keys and types count, as in a disabled feed.
	dormant bool
}

func (r *reader) open(n *node, prefix, title string) *table {
	t := &table{reader: r, node: n, prefix: prefix, title: title}
	if len(n.fields) > 0 {
		r.opened = append(r.opened, t)
	}
	if r.known[title] == nil {
		r.known[title] = map[string]bool{}
	}
	return t
}

// malformed notes a mistake in a key or a type.
func (t *table) malformed(line int, format string, args ...any) {
	t.mistakes = append(t.mistakes, mistake{line, fmt.Sprintf(format, args...)})
}

// invalid notes a value that cannot work.
func (t *table) invalid(line int, format string, args ...any) {
	if !t.dormant {
		t.malformed(line, format, args...)
	}
}

func (t *table) has(key string) bool { return len(t.node.fields[key]) > 0 }

// line returns the key's line or, if it is absent, the table's.
func (t *table) line(key string) int {
	if t.has(key) {
		return t.node.fields[key][0].line
	}
	return t.node.line
}

// require notes a key that is absent.
func (t *table) require(key, example string) {
	if !t.has(key) {
		t.invalid(t.node.line, "%s has no %s; add one, as in %s = %s", t.title, key, key, example)
	}
}

// get returns a key's value, or nil.
func (t *table) get(key string) *node {
	t.known[t.title][key] = true
	definitions := t.node.fields[key]
	if len(definitions) == 0 {
		return nil
	}
	for _, repeat := range definitions[1:] {
		t.malformed(repeat.line, "%s is already set on line %d; keep one of the two", key, definitions[0].line)
	}
	return definitions[0]
}

// section returns the table under a key, which is empty if the file has none.
func (t *table) section(key string) *table {
	path := t.prefix + key
	n := t.get(key)
	switch {
	case n == nil:
		n = &node{line: t.node.line}
	case n.kind == unstable.ArrayTable:
		t.malformed(n.line, "[[%s]] has double brackets; write [%s]", path, path)
	case !n.isTable():
		t.malformed(n.line, "%s is %s; write a table headed [%s]", key, n.describe(), path)
	}
	section := t.open(n, path+".", "["+path+"]")
	section.dormant = t.dormant
	return section
}

// each reads the tables headed [[key]], and returns their number.
func (t *table) each(key string, read func(*table)) (count int) {
	t.known[t.title][key] = true
	path := t.prefix + key
	title := "[[" + path + "]]"

	// Reading a blank one makes its keys known even if the file has none.
	blank := t.open(&node{}, path+".", title)
	blank.dormant = true
	read(blank)

	for _, definition := range t.node.fields[key] {
		entries := []*node{definition}
		if definition.kind == unstable.Array {
			entries = definition.items
		}
		for _, n := range entries {
			switch {
			case n.kind == unstable.Key:
				t.malformed(n.line, "found a part of a %s with no %s above it; start each %s with that line", key, title, key)
				continue
			case !n.isTable():
				t.malformed(n.line, "%s is %s; write a table headed %s", key, n.describe(), title)
				continue
			case n.kind == unstable.Table:
				t.malformed(n.line, "[%s] has single brackets; write %s, since there can be several", path, title)
			}
			entry := t.open(n, path+".", title)
			entry.dormant = t.dormant
			read(entry)
			count++
		}
	}
	return count
}

// describe names a value's type and never the value, which may be a secret.
func (n *node) describe() string {
	switch {
	case n.isTable():
		return "a table"
	case n.kind == unstable.Array:
		return "a list"
	case n.kind == unstable.String:
		return "a string"
	case n.kind == unstable.Bool:
		return "true or false"
	case n.kind == unstable.Integer, n.kind == unstable.Float:
		return "a bare number"
	case strings.Contains(n.text, "-"):
		return "a date"
	}
	return "a time"
}
