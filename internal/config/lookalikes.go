package config

import (
	"os"
	"regexp"
	"strings"
)

const captured = `(` + variableName + `)`

var (
	// surelyReference matches what other programs would replace, and nobody picks as a password. The
	// group that matches is what belongs inside ${}.
	surelyReference = regexp.MustCompile(`^(?:` + strings.Join([]string{
		`\$\(` + captured + `\)`,                             // Kubernetes, make
		`%` + captured + `%`,                                 // Windows
		`\{\{(?:[^{}]*[^\w{}])?` + captured + `[\s"')]*\}\}`, // Jinja, Helm and other templates
		`\$?(?i:env):` + captured,                            // PowerShell
		`\{(?:\$|env[.:])` + captured + `\}`,                 // Caddy, tox
		`\{([A-Z_][A-Z\d_]*)\}`,                              // the $ was left out
		`\{(file:[^{}\pC]+)\}`,
		`\$?(file:~?/[^/\pC]\PC*)`,
	}, "|") + `)$`)
	// shellVariable may also be a password or a ticker: $ecret, $SPX.
	shellVariable = regexp.MustCompile(`^\$` + captured + `$`)
	// tellingName matches the names that people give to variables.
	tellingName = regexp.MustCompile(`(?i)^(?:[a-z]+(?:_[a-z]+\d*)+|(?:api)?(?:key|token|secret|pass|password))$`)
	// messageWord keeps a template's {{ NAME }} whole.
	messageWord = regexp.MustCompile(`\{\{[^{}]*\}\}|[^\s"=;,]+`)
	headerName  = regexp.MustCompile(`^[\w-]+:`)
)

// refuseLookAlike notes a text that was meant as a reference but is none, and reports whether it did.
func (t *table) refuseLookAlike(key string, line int, written string) bool {
	return t.refusePart(key, line, strings.TrimSpace(written), isLikelyName)
}

// refuseLookAlikeWithin does the same for the parts of a path or a URL. Past the first part it asks
// more of a name, since a symbol may stand there.
func (t *table) refuseLookAlikeWithin(key string, s text) bool {
	isLikely := inCapitals
	for part := range strings.FieldsFuncSeq(strings.TrimSpace(s.written), func(r rune) bool { return strings.ContainsRune(`/\=&@`, r) }) {
		_, password, _ := strings.Cut(part, ":")
		if t.refusePart(key, s.line, part, isLikely) || t.refusePart(key, s.line, password, inCapitals) {
			return true
		}
		isLikely = func(name string) bool { return inCapitals(name) && tellingName.MatchString(name) }
	}
	return false
}

// refuseLookAlikeInMessage does the same for the words of a header, or of a message to the venue. In JSON
// it asks more of a name, since a symbol may stand there.
func (t *table) refuseLookAlikeInMessage(key string, s text) {
	isLikely := isLikelyName
	if strings.Contains(s.written, `"`) {
		isLikely = tellingName.MatchString
	}
	for _, word := range messageWord.FindAllString(headerName.ReplaceAllString(s.written, ""), -1) {
		if t.refusePart(key, s.line, word, isLikely) {
			return
		}
	}
}

// refusePart takes $NAME for a variable if it is set, or if isLikely says so.
func (t *table) refusePart(key string, line int, part string, isLikely func(name string) bool) bool {
	match := surelyReference.FindStringSubmatch(part)
	if match == nil {
		if match = shellVariable.FindStringSubmatch(part); match == nil {
			return false
		}
		if _, set := os.LookupEnv(match[1]); !set && !isLikely(match[1]) {
			return false
		}
	}
	at := strings.IndexAny(part, escapable)
	t.invalid(line, "%s has %.80q, which is not replaced; did you mean %.80s? For those very characters, write %.90q",
		key, part, "${"+strings.Join(match[1:], "")+"}", part[:at]+"${"+part[at:at+1]+"}"+part[at+1:])
	return true
}

func isLikelyName(name string) bool { return inCapitals(name) || tellingName.MatchString(name) }

func inCapitals(name string) bool { return name == strings.ToUpper(name) }
