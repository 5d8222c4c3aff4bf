package generic

import (
	"bytes"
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
	timeMark   = "{time}"
	keyMark    = "{key}"
	secretMark = "{secret}"
)

var (
	placeholder = regexp.MustCompile(`\{\w+\}`)
	// echoMark stands for a value in the frame that is being answered.
	echoMark = regexp.MustCompile(`\{\$(\.[^{}"]*)?\}`)
)

// A template is a message to send. Placeholders are filled in the strings of its parsed JSON, which
// is then encoded, so no value can break out of its string. The zero template is no message.
type template struct {
	text string
	// tree is nil for plain text, which takes no placeholders.
	tree any
	// echoes holds the path of each echoMark. Only a pong has any.
	echoes map[string]path
}

// compileTemplate never quotes the text, in case a secret has been typed into it.
func compileTemplate(at place, text string, marks ...string) template {
	checkPlaceholders(at, text, append(marks, idMark, timeMark, keyMark, secretMark)...)
	t := template{text: text}
	if !looksLikeJSON(text) && !placeholder.MatchString(text) {
		return t
	}
	if err, bad := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(text), new(json.RawMessage))); bad {
		at.refuse(`is not JSON at byte %d; write JSON with each placeholder inside quotes, as in '{"op":"hello","id":"{id}"}'`, err.Offset)
		return t
	}
	t.tree = decodeJSON([]byte(text))
	return t
}

func checkPlaceholders(at place, text string, marks ...string) {
	for _, mark := range placeholder.FindAllString(text, -1) {
		if !slices.Contains(marks, mark) {
			at.refuse("has the placeholder %.30s; those that work there are %s", mark, strings.Join(marks, ", "))
		}
	}
}

// withEchoes returns the template of an answer.
func (t template) withEchoes(at place) template {
	t.echoes = map[string]path{}
	for _, mark := range echoMark.FindAllString(t.text, -1) {
		t.echoes[mark] = compilePath(at, strings.Trim(mark, "{}"))
	}
	if len(t.echoes) > 0 && !looksLikeJSON(t.text) {
		at.refuse(`is plain text, which takes no placeholders; write JSON, as in '{"pong":"{$.ping}"}'`)
	}
	return t
}

// decodeJSON keeps numbers as they were written. It returns nil for what is not JSON.
func decodeJSON(text []byte) (tree any) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	_ = decoder.Decode(&tree)
	return tree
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
	// time is in Unix seconds.
	time int64
	// echoed holds the value of each echoMark.
	echoed  map[string]any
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
	if strings.Contains(t.text, timeMark) {
		f.time = f.options.Now().Unix()
	}
	message, _ := json.Marshal(f.fill(t.tree)) // it came from JSON
	return message
}

func (f filling) fill(node any) any {
	switch node := node.(type) {
	case string:
		switch value, echoes := f.echoed[node]; {
		case echoes:
			return value
		case node == idMark:
			return f.id
		case node == timeMark:
			return f.time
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
	pairs := []string{
		symbolMark, f.symbol, idMark, strconv.Itoa(f.id), timeMark, strconv.FormatInt(f.time, 10),
		keyMark, f.options.Key, secretMark, f.options.Secret,
	}
	for mark, value := range f.echoed {
		echo, isText := value.(string)
		if !isText {
			encoded, _ := json.Marshal(value) // it came from JSON
			echo = string(encoded)
		}
		pairs = append(pairs, mark, echo)
	}
	return strings.NewReplacer(pairs...).Replace(text)
}
