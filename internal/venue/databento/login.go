package databento

import (
	"bufio"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/tickd/tickd/internal/transport"
)

const (
	// bucketLength is how much of the key's end names it to the gateway.
	bucketLength = 5
	// maxGreetings is more lines than the gateway sends before each that matters.
	maxGreetings = 8
)

func (p *protocol) login(in *bufio.Reader, out io.Writer) error {
	challenge, err := awaitField(in, "cram")
	if err != nil {
		return err
	}
	key := strings.TrimSpace(p.key)
	if len(key) <= bucketLength || strings.ContainsAny(key, "|\n") {
		return &transport.DeniedError{Reason: "the key is not one of Databento's, which have 32 characters"}
	}
	_, err = fmt.Fprintf(out, "auth=%x-%s|dataset=%s|encoding=dbn|ts_out=0|compression=none|heartbeat_interval_s=5|client=tickd\n",
		sha256.Sum256([]byte(challenge["cram"]+"|"+key)), key[len(key)-bucketLength:], p.dataset)
	if err != nil {
		return err
	}
	answer, err := awaitField(in, "success")
	switch words := cmp.Or(answer["error"], "the login failed"); {
	case err != nil || answer["success"] == "1":
		return err
	case strings.Contains(strings.ToLower(words), "limit"): // of connections, which may pass
		return errors.New(words)
	default:
		return &transport.DeniedError{Reason: words}
	}
}

// awaitField returns the fields of the next line that has the given one.
func awaitField(in *bufio.Reader, key string) (map[string]string, error) {
	for range maxGreetings {
		line, err := in.ReadSlice('\n')
		if errors.Is(err, bufio.ErrBufferFull) {
			break
		} else if err != nil {
			return nil, fmt.Errorf("the connection ended during the login: %w", err)
		}
		fields := map[string]string{}
		for field := range strings.SplitSeq(strings.TrimSpace(string(line)), "|") {
			name, value, _ := strings.Cut(field, "=")
			fields[name] = value
		}
		if _, found := fields[key]; found {
			return fields, nil
		} else if words := fields["error"]; words != "" {
			return nil, errors.New(words)
		}
	}
	return nil, errors.New("the server does not answer as Databento's gateway does")
}

// A splitter cuts what follows the login into the metadata, and then runs of whole records.
type splitter struct{ started bool }

func (s *splitter) split(data []byte) (end int, err error) {
	if !s.started {
		if len(data) < prefixSize {
			return 0, nil
		}
		if end, err = metadataSize(data); err != nil || end > len(data) {
			return 0, err
		}
		s.started = true
		_, err = parseMetadata(data[:end])
		return end, err
	}
	for {
		size, err := recordSize(data[end:])
		if size == 0 && end > 0 {
			return end, nil // the records before a bad one are good
		} else if size == 0 {
			return 0, err
		}
		end += size
	}
}
