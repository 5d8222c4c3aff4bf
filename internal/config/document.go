package config

import (
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"
	"golang.org/x/text/width"
)

// A node is a TOML value that remembers its line, which go-toml's decoder would forget.
type node struct {
	// kind is Table for [a], ArrayTable for one [[a]], and Key for the a that a.b implies.
	kind  unstable.Kind
	line  int
	text  string
	items []*node
	// fields keeps every definition of a key, in lower case: only the key's reader knows whether
	// a second one is a mistake.
	fields map[string][]*node
}

func (n *node) isTable() bool {
	return n.kind == unstable.Table || n.kind == unstable.ArrayTable || n.kind == unstable.InlineTable || n.kind == unstable.Key
}

func (n *node) add(key string, child *node) *node {
	if n.fields == nil {
		n.fields = map[string][]*node{}
	}
	n.fields[key] = append(n.fields[key], child)
	return child
}

func (n *node) latest(key string) *node {
	if all := n.fields[key]; len(all) > 0 {
		return all[len(all)-1]
	}
	return nil
}

// lineBreaks holds the offset of each newline. The parser's own positions count from the top of
// the file every time, which is quadratic over a long list.
type lineBreaks []int

func (breaks lineBreaks) lineAt(offset int) int {
	before, _ := slices.BinarySearch(breaks, offset)
	return before + 1
}

// parseDocument returns the top-level table, or the first error of syntax.
func parseDocument(source []byte) (*node, *mistake) {
	var breaks lineBreaks
	for offset, b := range source {
		if b == '\n' {
			breaks = append(breaks, offset)
		}
	}
	root := &node{kind: unstable.Table, line: 1}
	current := root
	var parser unstable.Parser
	parser.Reset(source)
	for parser.NextExpression() {
		if expression := parser.Expression(); expression.Kind == unstable.KeyValue {
			breaks.assign(current, expression)
		} else {
			current = breaks.openTable(root, expression)
		}
	}
	if err := parser.Error(); err != nil {
		return nil, explainSyntax(source, breaks, err)
	}
	return root, nil
}

// follow walks a dotted key, and returns its last part and the table that holds it.
func (breaks lineBreaks) follow(from *node, expression *unstable.Node) (parent *node, key string, line int) {
	parent = from
	for parts := expression.Key(); parts.Next(); {
		key, line = fold(string(parts.Node().Data)), breaks.lineAt(int(parts.Node().Raw.Offset))
		if parts.IsLast() {
			break
		}
		next := parent.latest(key)
		if next == nil || !next.isTable() {
			next = parent.add(key, &node{kind: unstable.Key, line: line})
		}
		parent = next
	}
	return parent, key, line
}

func (breaks lineBreaks) openTable(root *node, header *unstable.Node) *node {
	parent, key, line := breaks.follow(root, header)
	if implied := parent.latest(key); implied != nil && implied.kind == unstable.Key && header.Kind == unstable.Table {
		implied.kind, implied.line = unstable.Table, line
		return implied
	}
	return parent.add(key, &node{kind: header.Kind, line: line})
}

func (breaks lineBreaks) assign(into *node, pair *unstable.Node) {
	parent, key, line := breaks.follow(into, pair)
	parent.add(key, breaks.convert(pair.Value(), line))
}

func (breaks lineBreaks) convert(value *unstable.Node, line int) *node {
	if value.Raw.Length > 0 { // an array has no position of its own
		line = breaks.lineAt(int(value.Raw.Offset))
	}
	n := &node{kind: value.Kind, line: line, text: string(value.Data)}
	for children := value.Children(); children.Next(); {
		if value.Kind == unstable.InlineTable {
			breaks.assign(n, children.Node())
		} else {
			n.items = append(n.items, breaks.convert(children.Node(), line))
		}
	}
	return n
}

// fold makes letter case, full-width letters and stray spaces count for nothing in a name.
func fold(name string) string { return strings.ToLower(strings.TrimSpace(width.Fold.String(name))) }
