package generic

import (
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tickd/tickd/internal/venue"
)

const (
	symbolMark = "{symbol}"
	idMark     = "{id}"
	keyMark    = "{key}"
	secretMark = "{secret}"
)

var placeholder = regexp.MustCompile(`\{\w+\}`)

// A template is a message to send. Placeholders are filled in the strings of its parsed JSON, which
// is then encoded, so no value can break out of its string. The zero template is no message.
type template struct {
	text string
	// tree is nil for plain text, which takes no placeholders.
	tree any
}

// compileTemplate never quotes the text, in case a secret has been typed into it.
func compileTemplate(at place, text string, marks ...string) template {
	marks = append(marks, idMark, keyMark, secretMark)
	used := placeholder.FindAllString(text, -1)
	for _, mark := range used {
		if !slices.Contains(marks, mark) {
			at.refuse("has the placeholder %.30s; those that work there are %s", mark, strings.Join(marks, ", "))
		}
	}
	t := template{text: text}
	if !looksLikeJSON(text) && used == nil {
		return t
	}
	if err, bad := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(text), new(json.RawMessage))); bad {
		at.refuse(`is not JSON at byte %d; write JSON with each placeholder inside quotes, as in '{"op":"hello","id":"{id}"}'`, err.Offset)
		return t
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	_ = decoder.Decode(&t.tree) // it is valid
	return t
}

// namesOneSymbol reports whether {symbol} occurs outside every array, where it cannot be repeated.
func namesOneSymbol(node any) bool {
	switch node := node.(type) {
	case string:
		return strings.Contains(node, symbolMark)
	case map[string]any:
		for key, value := range node {
			if namesOneSymbol(key) || namesOneSymbol(value) {
				return true
			}
		}
	}
	return false
}

// A filling is what the placeholders stand for.
type filling struct {
	options venue.Options
	id      int
	symbols []string
	// symbol is the one whose turn it is.
	symbol string
}

func (t template) render(f filling) []byte {
	switch {
	case t.text == "":
		return nil
	case t.tree == nil:
		return []byte(t.text)
	case len(f.symbols) > 0:
		f.symbol = f.symbols[0]
	}
	message, _ := json.Marshal(f.fill(t.tree)) // it came from JSON
	return message
}

func (f filling) fill(node any) any {
	switch node := node.(type) {
	case string:
		if node == idMark {
			return f.id
		}
		return f.text(node)
	case map[string]any:
		object := make(map[string]any, len(node))
		for key, value := range node {
			object[f.text(key)] = f.fill(value)
		}
		return object
	case []any:
		return f.items(node)
	}
	return node
}

// items repeats for every symbol each item that names one.
func (f filling) items(array []any) []any {
	filled := make([]any, 0, len(array))
	for _, item := range array {
		if !namesOneSymbol(item) {
			filled = append(filled, f.fill(item))
			continue
		}
		for _, symbol := range f.symbols {
			one := f
			one.symbol, one.symbols = symbol, []string{symbol}
			filled = append(filled, one.fill(item))
		}
	}
	return filled
}

// text makes one pass, so a value that looks like a placeholder stays as it is.
func (f filling) text(text string) string {
	return strings.NewReplacer(symbolMark, f.symbol, idMark, strconv.Itoa(f.id), keyMark, f.options.Key, secretMark, f.options.Secret).Replace(text)
}
