package conformance

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// A node is a JSON value that keeps its keys' order and its numbers' spelling, so that a frame can
// be changed in just one way.
type node struct {
	key string
	// opener is '{', '[', '"' or, for a bare word or number, 0.
	opener   rune
	text     string
	children []*node
}

// parse takes valid JSON.
func parse(frame string) *node {
	d := json.NewDecoder(strings.NewReader(frame))
	d.UseNumber()
	return readNode(d)
}

func readNode(d *json.Decoder) *node {
	token, _ := d.Token()
	switch token := token.(type) {
	case nil:
		return &node{text: "null"}
	case string:
		return &node{opener: '"', text: token}
	case json.Delim:
		n := &node{opener: rune(token)}
		for d.More() {
			var key string
			if token == '{' {
				key = readNode(d).text
			}
			child := readNode(d)
			child.key, n.children = key, append(n.children, child)
		}
		_, _ = d.Token() // the closing bracket
		return n
	default:
		return &node{text: fmt.Sprint(token)}
	}
}

func (n *node) String() string {
	parts := make([]string, len(n.children))
	for i, child := range n.children {
		if parts[i] = child.String(); n.opener == '{' {
			parts[i] = quote(child.key) + ":" + parts[i]
		}
	}
	switch n.opener {
	case '{':
		return "{" + strings.Join(parts, ",") + "}"
	case '[':
		return "[" + strings.Join(parts, ",") + "]"
	case '"':
		return quote(n.text)
	}
	return n.text
}

func quote(text string) string {
	quoted, _ := json.Marshal(text) // a string always encodes
	return string(quoted)
}

// walk visits children before their parent, so visit may add to them.
func (n *node) walk(visit func(*node)) {
	for _, child := range n.children {
		child.walk(visit)
	}
	visit(n)
}

func (n *node) find(match func(*node) bool) (found *node) {
	n.walk(func(n *node) {
		if found == nil && match(n) {
			found = n
		}
	})
	return found
}

// rewrite returns the frame after change has visited each of its values.
func rewrite(frame string, change func(*node)) string {
	root := parse(frame)
	root.walk(change)
	return root.String()
}

// layouts returns the frame, and others that mean the same.
func layouts(frame string) []string {
	if !json.Valid([]byte(frame)) {
		return []string{frame}
	}
	indented, _ := json.MarshalIndent(json.RawMessage(frame), "", "\t") // it is valid
	return []string{
		frame,
		" " + string(indented) + "\r\n",
		rewrite(frame, reverseKeys),
		rewrite(frame, addFields),
		rewrite(rewrite(frame, addFields), reverseKeys),
	}
}

func reverseKeys(n *node) {
	if n.opener == '{' {
		slices.Reverse(n.children)
	}
}

// addFields gives an object a nested field, and a twin in the other letter case for each key.
func addFields(n *node) {
	if n.opener != '{' {
		return
	}
	for _, child := range n.children {
		twin := strings.Map(unicode.SimpleFold, child.key)
		if !slices.ContainsFunc(n.children, func(other *node) bool { return other.key == twin }) {
			n.children = append(n.children, &node{key: twin, opener: '"', text: "decoy"})
		}
	}
	added := parse(`{"p":"1","price":2,"type":"error","s":["]}\"",null,{"id":3}]}`)
	added.key, n.children = "addedLater", append(n.children, added)
}

// escapeStrings writes each ASCII character of a string as \u00XX.
func escapeStrings(n *node) {
	if n.opener != '"' {
		return
	}
	var text strings.Builder
	for _, r := range n.text {
		if r > unicode.MaxASCII {
			text.WriteRune(r)
		} else {
			fmt.Fprintf(&text, `\u%04x`, r)
		}
	}
	n.opener, n.text = 0, `"`+text.String()+`"`
}

func withNull(frame, key string) string {
	return rewrite(frame, func(n *node) {
		if n.key == key {
			*n = node{key: key, text: "null"}
		}
	})
}

func without(frame, key string) string {
	return rewrite(frame, func(n *node) {
		n.children = slices.DeleteFunc(n.children, func(child *node) bool { return child.key == key })
	})
}
