package config

import (
	"bytes"
	"errors"
	"regexp"

	"github.com/pelletier/go-toml/v2/unstable"
)

// syntaxHints are tried in order on the parser's message and the text from the fault to the end of
// its line. None repeats that text, which may be a secret.
var syntaxHints = []struct {
	message, rest *regexp.Regexp
	hint          string
}{
	{nil, regexp.MustCompile(`\x00`), "found a zero byte; save the file as UTF-8"},
	{nil, regexp.MustCompile(`\r.`), "a line ends in a carriage return alone; save the file with LF or CRLF line endings"},
	{nil, regexp.MustCompile(`^[“”„‘’«»]`), `found a curly quote; use straight ones, as in "text"`},
	{nil, regexp.MustCompile(`^[^\x00-\x7f\pL\pN\pP\pS]`), "found a no-break space or another character that cannot be seen; type the line again"},
	{regexp.MustCompile(`escape`), nil, `a backslash in double quotes starts an escape; write a Windows path in single quotes, 'C:\data', or with forward slashes`},
	{regexp.MustCompile(`new lines|unterminated`), nil, `a string has no closing quote; end it with a straight one, as in "text"`},
	{regexp.MustCompile(`expected ',' or '\]'|array is incomplete`), nil, `a list lacks a comma or its closing bracket, here or just above; write it as ["a", "b"]`},
	{regexp.MustCompile(`expected '='`), nil, `a key has no = after it; write key = value, with no space inside the key`},
	{regexp.MustCompile(`to close`), nil, `a table's name is not closed; write it as [server] or [[feed]]`},
	{nil, regexp.MustCompile("^```"), "found a Markdown code fence; remove the lines that start with ```"},
	{nil, regexp.MustCompile(`^(//|;)`), "found // or ; outside a string; a comment starts with #"},
	{regexp.MustCompile(`start of key`), nil, "found neither a key nor a table; write key = value or [table], or start a comment with #"},
	{regexp.MustCompile(`start of value|expected value`), regexp.MustCompile(`^\s*(#|$)`), "a key has no value; give it one, or remove the line"},
	{regexp.MustCompile(`start of value|expected keyword`), regexp.MustCompile(`(?i)^(true|false|yes|no|on|off)\b`), "found a word without quotes; write true or false in lower case, or put text in quotes"},
	{regexp.MustCompile(`expected newline`), regexp.MustCompile(`^,`), `found a comma after a value; write a number as 20000 or 1.5, and a list as ["a", "b"]`},
	{regexp.MustCompile(`start of value|expected (keyword|newline|digit|")|quoted|leading zero`), nil, `cannot read the value; write one to a line, with text, durations and sizes in quotes, as in "15s"`},
}

func explainSyntax(source []byte, breaks lineBreaks, err error) *mistake {
	fault, ok := errors.AsType[*unstable.ParserError](err)
	if !ok {
		return &mistake{1, err.Error()}
	}
	// The highlight is a slice of the source, so its capacity tells where it starts.
	offset := min(cap(source)-cap(fault.Highlight), len(source))
	rest, _, _ := bytes.Cut(source[offset:], []byte("\n"))
	line := breaks.lineAt(min(offset, len(source)-1))
	for _, h := range syntaxHints {
		if (h.message == nil || h.message.MatchString(fault.Message)) && (h.rest == nil || h.rest.Match(rest)) {
			return &mistake{line, h.hint}
		}
	}
	return &mistake{line, "not valid TOML: " + fault.Message}
}
