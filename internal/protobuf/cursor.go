package protobuf

import (
	"encoding/json"

	"github.com/go-faster/jx"
)

// A cursor is what is left of JSON as tickd writes it, which has no white space. It is several times as
// quick as a general parser. Each method reports false if something else comes next.
type cursor []byte

func (c *cursor) skip(literal string) bool {
	if len(*c) < len(literal) || string((*c)[:len(literal)]) != literal {
		return false
	}
	*c = (*c)[len(literal):]
	return true
}

func (c *cursor) text() (value []byte, ok bool) {
	rest := *c
	if len(rest) == 0 || rest[0] != '"' {
		return nil, false
	}
	for i := 1; i < len(rest); i++ {
		switch rest[i] {
		case '"':
			*c = rest[i+1:]
			return rest[1:i], true
		case '\\':
			return c.escapedText()
		}
	}
	return nil, false
}

func (c *cursor) escapedText() (value []byte, ok bool) {
	var text string
	quoted, ok := c.any()
	ok = ok && json.Unmarshal(quoted, &text) == nil
	return []byte(text), ok
}

// whole reads up to 19 digits.
func (c *cursor) whole() (n uint64, ok bool) {
	rest, i := *c, 0
	for ; i < len(rest) && i < 19 && rest[i]-'0' <= 9; i++ {
		n = 10*n + uint64(rest[i]-'0')
	}
	if ok = i > 0 && i < len(rest) && (rest[i] == ',' || rest[i] == '}'); ok {
		*c = rest[i:]
	}
	return n, ok
}

// any returns the JSON of a value of any kind.
func (c *cursor) any() (value []byte, ok bool) {
	value, err := jx.DecodeBytes(*c).Raw()
	if err == nil {
		*c = (*c)[len(value):]
	}
	return value, err == nil
}

// list calls item for each of an array's.
func (c *cursor) list(item func() bool) bool {
	if c.skip("[]") {
		return true
	}
	for before := "["; c.skip(before); before = "," {
		if !item() {
			return false
		}
		if c.skip("]") {
			return true
		}
	}
	return false
}
