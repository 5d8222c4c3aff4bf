package transport

import (
	"fmt"
	"html"
	"io"
	"net/http"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"
)

// refusalLimit is as much of a refusal's body as is read.
const refusalLimit = 4 << 10

var pageTitle = regexp.MustCompile(`(?i)<title[^>]*>([^<]*)<`)

// A StatusError is an HTTP reply other than the one hoped for.
type StatusError struct {
	// Reply's body is closed, and Body is how it began. That may repeat a secret.
	Reply *http.Response
	Body  string
}

// NewStatusError reads the start of the reply's body.
func NewStatusError(reply *http.Response) *StatusError {
	body, _ := io.ReadAll(io.LimitReader(reply.Body, refusalLimit)) // the status is enough without it
	return &StatusError{Reply: reply, Body: strings.TrimSpace(string(body))}
}

func (e *StatusError) Error() string { return fmt.Sprintf("HTTP %d", e.Reply.StatusCode) }

// IsPage reports whether the body is a web page, as that of a firewall is.
func (e *StatusError) IsPage() bool { return strings.HasPrefix(e.Body, "<") }

// Words are what the body has to say: a page's title, an object's message, or else all of it.
func (e *StatusError) Words() string {
	if e.IsPage() {
		if title := pageTitle.FindStringSubmatch(e.Body); title != nil {
			return strings.TrimSpace(html.UnescapeString(title[1]))
		}
		return ""
	}
	if gjson.Valid(e.Body) {
		for _, message := range gjson.GetMany(e.Body, "msg", "message", "retMsg", "error") {
			if message.Str != "" {
				return message.Str
			}
		}
	}
	return e.Body
}
