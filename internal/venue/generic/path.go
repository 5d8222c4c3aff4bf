package generic

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"github.com/tickd/tickd/internal/venue/scan"
)

// A path leads to a value, from an item or, if rooted, from the top of the frame.
type path struct {
	steps  []step
	rooted bool
}

// A step is an object's key. One that is a number is also an array's index, which is otherwise -1.
type step struct {
	key   string
	index int
}

func compilePath(at place, text string) path {
	if text == "$" {
		return path{rooted: true}
	}
	rest, rooted := strings.CutPrefix(text, "$.")
	keys := strings.Split(rest, ".")
	if slices.Contains(keys, "") || strings.ContainsAny(rest, "[]") {
		at.refuse(`has the path %.80q; join keys and array indexes with dots, as in "data.0.price"`, text)
	}
	p := path{rooted: rooted}
	for _, key := range keys {
		index, err := strconv.Atoi(key)
		if err != nil {
			index = -1
		}
		p.steps = append(p.steps, step{key, index})
	}
	return p
}

func (p *path) follow(v scan.Value) scan.Value {
	for _, s := range p.steps {
		if s.index >= 0 && v.IsArray() {
			v = v.Index(s.index)
		} else {
			v = v.Get(s.key)
		}
	}
	return v
}

// from is follow for a path that may start at the item or at the top of its frame.
func (p *path) from(root, item scan.Value) scan.Value {
	if p.rooted {
		return p.follow(root)
	}
	return p.follow(item)
}

// pick is follow for JSON that encoding/json has decoded. It returns nil if nothing is there.
func (p *path) pick(node any) any {
	for _, s := range p.steps {
		if array, ok := node.([]any); ok && s.index >= 0 && s.index < len(array) {
			node = array[s.index]
		} else {
			object, _ := node.(map[string]any)
			node = object[s.key]
		}
	}
	return node
}

// A pattern is the text on either side of a symbol.
type pattern struct{ before, after string }

func compilePattern(at place, text, example string) pattern {
	before, after, found := strings.Cut(text, symbolMark)
	if !found || placeholder.MatchString(before) || placeholder.MatchString(after) {
		at.refuse("must hold %s once, and no other placeholder, as in %q", symbolMark, example)
	}
	return pattern{before, after}
}

// symbol returns "" if the text does not fit.
func (p *pattern) symbol(text string) string {
	rest, begins := strings.CutPrefix(text, p.before)
	if symbol, ends := strings.CutSuffix(rest, p.after); begins && ends {
		return symbol
	}
	return ""
}

// A condition is "path = value". If open, the value ended in a *, which stands for any text.
type condition struct {
	path  path
	value string
	open  bool
}

// cutPair reads "left = right", and forgives quotes around the right.
func cutPair(text string) (left, right string, ok bool) {
	left, right, _ = strings.Cut(text, "=")
	left, right = strings.TrimSpace(left), strings.TrimSpace(right)
	if last := len(right) - 1; last > 0 && right[0] == right[last] && (right[0] == '"' || right[0] == '\'') {
		right = right[1:last]
	}
	return left, right, left != "" && right != "" && right[0] != '=' && !strings.HasSuffix(left, "!")
}

func compileCondition(at place, text string) condition {
	left, right, ok := cutPair(text)
	if !ok {
		at.refuse(`has %.80q; write "path = value", as in "type = trade"`, text)
		return condition{}
	}
	value, open := strings.CutSuffix(right, "*")
	return condition{compilePath(at, left), value, open}
}

func (c *condition) holds(from scan.Value) bool {
	v := c.path.follow(from)
	if c.open {
		return v.Present() && strings.HasPrefix(v.String(), c.value)
	}
	return v.String() == c.value
}

// holdsFor is holds for a path that may start at the item or at the top of its frame.
func (c *condition) holdsFor(root, item scan.Value) bool {
	if c.path.rooted {
		return c.holds(root)
	}
	return c.holds(item)
}

func allHold(conditions []condition, from scan.Value) bool {
	for i := range conditions {
		if !conditions[i].holds(from) {
			return false
		}
	}
	return true
}

// A signal is a kind of control frame, known by any one of its texts or conditions.
type signal struct {
	texts      []string
	conditions []condition
	// clues are words of which a frame that meets a condition holds at least one.
	clues []string
}

func compileSignal(at place, entries []string, takesText bool) (s signal) {
	for i, entry := range entries {
		if takesText && !strings.Contains(entry, "=") && entry != "" && !looksLikeJSON(entry) {
			s.texts = append(s.texts, entry)
			continue
		}
		c := compileCondition(at.item(i), entry)
		clue := c.value
		if last := len(c.path.steps) - 1; clue == "" && last >= 0 && c.path.steps[last].index < 0 {
			clue = c.path.steps[last].key
		}
		// What follows a character that JSON may escape can be written in several ways.
		if end := strings.IndexFunc(clue, mayBeEscaped); end >= 0 {
			clue = clue[:end]
		}
		s.conditions, s.clues = append(s.conditions, c), append(s.clues, clue)
	}
	return s
}

func mayBeEscaped(r rune) bool { return r < ' ' || r > '~' || strings.ContainsRune(`"\/<>&'+=`, r) }

func looksLikeJSON(text string) bool { return strings.IndexAny(text, "{[") == 0 }

func (s *signal) isText(frame []byte) bool {
	for _, text := range s.texts {
		if string(bytes.TrimSpace(frame)) == text {
			return true
		}
	}
	return false
}

// mayMark spares most frames a parse.
func (s *signal) mayMark(frame []byte) bool { return scan.Mentions(frame, s.clues...) }

func (s *signal) marks(root scan.Value) bool {
	return slices.ContainsFunc(s.conditions, func(c condition) bool { return c.holds(root) })
}
