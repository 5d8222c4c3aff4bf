package config

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"unicode"

	"github.com/dustin/go-humanize"
)

const (
	variableName = `[A-Za-z_]\w*`
	// escapable are the characters that stand for themselves inside ${}, to break up a look-alike.
	escapable = "$%{:"
	// maxValueFile is far more than any key or token takes.
	maxValueFile = 64 << 10
)

// reference matches the escapes $${, ${$}, ${%}, ${{} and ${:}, then ${NAME} and ${file:PATH}, whose
// path may hold variables, and last a ${ that is none of those.
var reference = regexp.MustCompile(`\$\$\{|\$\{(?:[` + escapable + `]\}|` + variableName + `\}|file:(?:\$\{` + variableName + `\}|[^{}])+\})?`)

// escape matches the references that stand for characters of their own.
var escape = regexp.MustCompile(`\$\$\{|\$\{[` + escapable + `]\}`)

// expand replaces the references in a string.
func (t *table) expand(key string, n *node) (text, bool) {
	ok := true
	if strings.ContainsRune(n.text, unicode.ReplacementChar) {
		t.invalid(n.line, "%s holds bytes that are not UTF-8; save the file as UTF-8", key)
		ok = false
	}
	value, faults := t.substitute(n.text)
	for _, fault := range faults {
		t.invalid(n.line, "%s %v", key, fault)
	}
	return text{strings.TrimSpace(value), n.text, n.line}, ok && len(faults) == 0
}

func (t *table) substitute(written string) (value string, faults []error) {
	value = reference.ReplaceAllStringFunc(written, func(match string) string {
		value, err := t.resolve(match)
		if err != nil {
			faults = append(faults, err)
		}
		return value
	})
	return value, faults
}

func (t *table) resolve(match string) (string, error) {
	switch match {
	case "$${":
		return "${", nil
	case "${":
		return "", errors.New("has a ${ that names no variable; write ${NAME} or ${file:PATH}, or $${ for the characters themselves")
	}
	name := match[len("${") : len(match)-len("}")]
	if len(name) == 1 && strings.Contains(escapable, name) {
		return name, nil
	}
	if path, isFile := strings.CutPrefix(name, "file:"); isFile {
		return t.fileValue(path)
	}
	value, set := os.LookupEnv(name)
	if !set {
		return "", fmt.Errorf("needs the environment variable %.80s, which is not set; set it before starting tickd", name)
	}
	return value, nil
}

func (t *table) fileValue(written string) (string, error) {
	if t.dormant {
		return "", errors.New("is not in use")
	}
	path, faults := t.substitute(written)
	if len(faults) > 0 {
		return "", faults[0]
	}
	path, err := t.absolute(strings.TrimSpace(path))
	if err == nil {
		var value string
		if value, err = readValue(path); err == nil {
			return value, nil
		}
	}
	return "", fmt.Errorf("needs the file %.200q: %w", written, withoutPath(err))
}

// readValue returns a file's text, less its final line break.
func readValue(path string) (string, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() { // opening a pipe would block
		return "", errors.New("it is not a regular file")
	}
	content, err := readFile(path)
	if err != nil {
		return "", err
	}
	if len(content) > maxValueFile {
		return "", fmt.Errorf("it is larger than %s, the limit for a value", humanize.IBytes(maxValueFile))
	}
	content, err = decodeText(content)
	value := strings.TrimSuffix(strings.TrimSuffix(string(content), "\n"), "\r")
	switch {
	case err != nil || strings.ContainsRune(value, unicode.ReplacementChar):
		return "", errors.New("it is not text; save it as UTF-8")
	case strings.TrimSpace(value) == "":
		return "", errors.New("it is empty")
	}
	return value, nil
}
