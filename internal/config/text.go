package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/pelletier/go-toml/v2/unstable"
)

// A text is a string from the file, with its references replaced and the ends trimmed.
type text struct {
	value, written string
	line           int
}

// String quotes the text as written, so that no message shows what a variable holds.
func (s text) String() string { return fmt.Sprintf("%.80q", s.written) }

// fromEnvironment also covers a text that was read from a file.
func (s text) fromEnvironment() bool { return strings.Contains(s.written, "${") }

// text returns a string, if the key holds a good one.
func (t *table) text(key string) (text, bool) {
	n := t.get(key)
	if n == nil {
		return text{}, false
	}
	if n.kind != unstable.String {
		t.malformed(n.line, "%s is %s; write a string in quotes", key, n.describe())
		return text{}, false
	}
	if t.refuseLookAlike(key, n.line, n.text) {
		return text{}, false
	}
	return t.expand(key, n)
}

// texts returns the good strings of a list.
func (t *table) texts(key, example string) []text {
	n := t.get(key)
	if n == nil {
		return nil
	}
	if n.kind != unstable.Array {
		t.malformed(n.line, "%s is %s; write a list in brackets, as in %s = %s", key, n.describe(), key, example)
		return nil
	}
	all := make([]text, 0, len(n.items))
	for _, item := range n.items {
		if item.kind != unstable.String {
			t.malformed(item.line, "%s holds %s; write each item as a string in quotes", key, item.describe())
		} else if s, ok := t.expand(key, item); ok {
			all = append(all, s)
		}
	}
	return all
}

// someTexts is texts for a list that may be left out but not left empty.
func (t *table) someTexts(key, example string) []text {
	if n := t.node.latest(key); n != nil && n.kind == unstable.Array && len(n.items) == 0 {
		t.invalid(n.line, "%s is empty; list at least one, as in %s = %s", key, key, example)
	}
	return t.texts(key, example)
}

// oneOrMore takes a string, or a list of them.
func (t *table) oneOrMore(key, example string) []text {
	if n := t.node.latest(key); n != nil && n.kind == unstable.Array {
		return t.someTexts(key, `["`+example+`"]`)
	} else if s, ok := t.text(key); ok {
		return []text{s}
	}
	return nil
}

// path returns an absolute path, or "".
func (t *table) path(key string) string {
	s, ok := t.text(key)
	switch {
	case !ok || t.refuseLookAlikeWithin(key, s):
		return ""
	case s.value == "":
		t.invalid(s.line, "%s is empty; name a file or folder, or remove the line", key)
		return ""
	case strings.ContainsFunc(s.written, unicode.IsControl),
		filepath.Separator != '\\' && strings.Contains(s.value, `\`):
		t.invalid(s.line, "%s is %s, a path with backslashes; write it with forward slashes", key, s)
		return ""
	}
	path, err := t.absolute(s.value)
	if err != nil {
		t.invalid(s.line, "%s is %s, but %v; write an absolute path", key, s, err)
	}
	return path
}

// absolute starts ~/ at the user's home, and any other relative path at the file's folder.
func (r *reader) absolute(path string) (string, error) {
	if rest, found := strings.CutPrefix(path, "~"); found && (rest == "" || os.IsPathSeparator(rest[0])) {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", errors.New("the user has no home folder")
		}
		path = filepath.Join(home, rest)
	} else if !filepath.IsAbs(path) {
		path = filepath.Join(r.folder, path)
	}
	path, err := filepath.Abs(path)
	if err != nil {
		return "", errors.New("the working folder is gone")
	}
	return path, nil
}

// existingPath is path for something that will be read.
func (t *table) existingPath(key string) string {
	path := t.path(key)
	t.checkExists(key, path)
	return path
}

func (t *table) checkExists(key, path string) {
	if path == "" || t.dormant {
		return
	}
	_, err := os.Stat(path)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		n := t.node.fields[key][0]
		t.invalid(n.line, "%s is %.200q: %v; write a path that is absolute or starts at this file's folder", key, n.text, pathErr.Err)
	}
}
