package generic

import (
	"net/http"
	"regexp"
	"strings"
	"unicode"
)

var (
	// headerLine has a name as RFC 9110 defines it.
	headerLine = regexp.MustCompile("^([-!#$%&'*+.^_`|~0-9A-Za-z]+): *(.+)$")
	// handshakeHeader is one that the WebSocket library sets.
	handshakeHeader = regexp.MustCompile(`(?i)^(Upgrade|Connection|Sec-WebSocket-(Key|Version|Extensions))$`)
)

// A header is one line of the request to connect. Its value may hold placeholders.
type header struct{ name, value string }

// compileHeader never quotes the value, in case a secret has been typed into it.
func compileHeader(at place, line string) header {
	parts := headerLine.FindStringSubmatch(line)
	if parts == nil || strings.ContainsFunc(line, unicode.IsControl) {
		at.refuse(`has an item that is no header; write "Name: value" on one line, as in "Authorization: Bearer {secret}"`)
		return header{}
	}
	if handshakeHeader.MatchString(parts[1]) {
		at.refuse("has %s, which tickd sets itself; remove it", parts[1])
	}
	checkPlaceholders(at, parts[2], keyMark, secretMark)
	return header{parts[1], parts[2]}
}

func (f filling) header(lines []header) http.Header {
	filled := http.Header{}
	for _, line := range lines {
		filled.Add(line.name, f.text(line.value))
	}
	return filled
}
