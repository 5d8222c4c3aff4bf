package recording

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/go-faster/jx"
	"github.com/tidwall/gjson"

	"github.com/tickd/tickd/internal/frame"
)

const lineShape = `each line must be one object, as in {"time":"2026-01-05T14:30:00.125Z","data":"..."}`

var (
	errUnfinished  = errors.New("the line ends in the middle of an object; " + lineShape)
	errMoreFollows = errors.New("more follows the object with no line feed between; " + lineShape)
)

// A line stands for a frame or, in tickd's own recordings, for the start or the end of a file.
type line struct {
	frame.Frame
	header    *Header
	continued bool
}

// parseLine reads one line. Only in tickd's own recordings do keys but time, url and data count.
func parseLine(text []byte, from *file) (f line, err error) {
	own := from.own
	if text[0] != '{' {
		return f, fmt.Errorf("found %.40q; %s", text, lineShape)
	}
	if !isJSON(text) {
		return f, explain(text)
	}
	var when, url, data, kind, conn, waited, binary, lineNumber, fetch gjson.Result
	gjson.ParseBytes(text).ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "time":
			when = value
		case "url":
			url = value
		case "data":
			data = value
		case "kind":
			kind = value
		case "conn":
			conn = value
		case "waited":
			waited = value
		case "line":
			lineNumber = value
		case "fetch":
			fetch = value
		case "bytes":
			binary = value
		}
		return true
	})

	if f.Time, err = parseTime(when); err != nil {
		return f, err
	}
	switch {
	case kind.Str == headerKind && !data.Exists(), own && kind.Exists():
		return parseOwn(bytes.NewReader(text), from)
	case own && binary.Exists():
		if f.Data, err = base64.StdEncoding.DecodeString(binary.Str); err != nil {
			return f, wrongField("bytes", binary, "in base64")
		}
	case data.Type != gjson.String:
		return f, wrongField("data", data, "the venue's message as a JSON string")
	default:
		f.Data = []byte(data.Str)
	}
	if url.Type != gjson.String && url.Type != gjson.Null {
		return f, wrongField("url", url, "a string")
	}
	f.Conn = uint32(conn.Uint())
	if own {
		f.Waited = time.Duration(waited.Int())
	}
	if url.Str != "" {
		f.Kind, f.Detail = frame.Reply, &frame.Detail{URL: url.Str}
	}
	if own && url.Str != "" {
		f.Line = int(lineNumber.Int())
		if fetch.Exists() && json.Unmarshal([]byte(fetch.Raw), &f.Fetch) != nil {
			return f, wrongField("fetch", fetch, "an object with a kind and a topic")
		}
	}
	return f, nil
}

// isJSON uses gjson, which is faster, only where its recursion cannot overflow the stack.
func isJSON(text []byte) bool {
	if len(text) > bufferSize {
		return jx.Valid(text)
	}
	return gjson.ValidBytes(text)
}

// timeLayouts are RFC 3339, and what Python's str(datetime) and strftime's %z make of it.
var timeLayouts = []string{time.RFC3339, "2006-01-02 15:04:05Z07:00", "2006-01-02T15:04:05Z0700", "2006-01-02 15:04:05Z0700"}

func parseTime(field gjson.Result) (int64, error) {
	for _, layout := range timeLayouts {
		when, err := time.Parse(layout, field.Str)
		if err != nil {
			continue
		}
		if year := when.UTC().Year(); year < 1970 || year > 2261 { // what Unix nanoseconds can hold
			return 0, wrongField("time", field, "between the years 1970 and 2261")
		}
		return when.UnixNano(), nil
	}
	return 0, wrongField("time", field, `in RFC 3339 with a zone, as in "2026-01-05T14:30:00.125Z"`)
}

func wrongField(key string, found gjson.Result, want string) error {
	if !found.Exists() {
		return fmt.Errorf("the key %q is missing; %s", key, lineShape)
	}
	return fmt.Errorf("%q is %.40s; it must be %s", key, found.Raw, want)
}

// explain says what is wrong with a line that is not JSON.
func explain(line []byte) error {
	switch err := json.NewDecoder(bytes.NewReader(line)).Decode(new(json.RawMessage)); {
	case err == nil:
		return errMoreFollows
	case errors.Is(err, io.ErrUnexpectedEOF):
		return errUnfinished
	default:
		return fmt.Errorf("not JSON (%w); %s", err, lineShape)
	}
}
