package scan

import (
	"fmt"
	"iter"
	"strconv"

	"github.com/go-faster/jx"
)

const nowhere = -1

// A Value is a place in a frame, where there may be nothing.
type Value struct {
	s  *Scanner
	at int32
	// name is the nearest key, for the wording of a fault.
	name string
}

var absent = token{kind: jx.Invalid}

func (v Value) token() *token {
	if v.at < 0 || int(v.at) >= len(v.s.tokens) {
		return &absent
	}
	return &v.s.tokens[v.at]
}

func (v Value) text() string { return v.s.at(v.token().text) }

// Get returns an object's field. Of two with the same key, the first counts.
func (v Value) Get(key string) Value {
	if object := v.token(); object.kind == jx.Object {
		tokens, text := v.s.tokens[:object.end], view(v.s.text)
		for at := v.at + 1; int(at) < len(tokens); at = tokens[at].end {
			// Most keys are a letter long, so this saves most calls to compare strings.
			k := tokens[at].key
			if int(k.to-k.from) == len(key) && (key == "" || text[k.from] == key[0] && (len(key) == 1 || text[k.from:k.to] == key)) {
				return Value{v.s, at, key}
			}
		}
	}
	return Value{v.s, nowhere, key}
}

// FirstArray returns the first field of an object that is an array, whatever its key.
func (v Value) FirstArray() Value {
	if object := v.token(); object.kind == jx.Object {
		for at := v.at + 1; at < object.end; at = v.s.tokens[at].end {
			if v.s.tokens[at].kind == jx.Array {
				return Value{v.s, at, v.name}
			}
		}
	}
	return Value{v.s, nowhere, v.name}
}

// Index returns an array's item i, counted from 0, in time that grows with i.
func (v Value) Index(i int) Value {
	for item := range v.Items() {
		if i == 0 {
			return item
		}
		i--
	}
	return Value{v.s, nowhere, v.name}
}

// Items yields an array's items, and nothing for any other value.
func (v Value) Items() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		if array := v.token(); array.kind == jx.Array {
			for at := v.at + 1; at < array.end && yield(Value{v.s, at, v.name}); {
				at = v.s.tokens[at].end
			}
		}
	}
}

// Array returns v, which is required to be an array.
func (v Value) Array() Value {
	if !v.IsArray() {
		v.Fail("an array")
	}
	return v
}

// IsArray reports whether v is an array.
func (v Value) IsArray() bool { return v.token().kind == jx.Array }

// Present reports whether v is there and is not null.
func (v Value) Present() bool {
	kind := v.token().kind
	return kind != jx.Invalid && kind != jx.Null
}

// IsNull reports whether v is there and is null, for a venue that gives that a meaning.
func (v Value) IsNull() bool { return v.token().kind == jx.Null }

// String returns an optional string's content, or a number, true or false as it was written. For
// anything else it returns "".
func (v Value) String() string {
	if t := v.token(); t.kind != jx.Null {
		return v.s.at(t.text)
	}
	return ""
}

// Text returns a required string that is not empty, or a number as it was written.
func (v Value) Text() string {
	t := v.token()
	if t.kind != jx.String && t.kind != jx.Number || t.text.from == t.text.to {
		v.Fail("text")
		return ""
	}
	return v.s.at(t.text)
}

// Fail leaves a fault that says what v is and that want would work, unless there is one already.
func (v Value) Fail(want string) {
	if v.s.fault == nil {
		v.s.fault = fmt.Errorf("field %q is %s; want %s", v.name, v.describe(), want)
	}
}

func (v Value) describe() string {
	switch t := v.token(); {
	case !v.Present():
		return "missing"
	case t.kind == jx.Object || t.kind == jx.Array:
		return "an " + t.kind.String()
	default:
		return strconv.Quote(fmt.Sprintf("%.50s", v.text()))
	}
}
