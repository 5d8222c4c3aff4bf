package scan

import (
	"encoding/json"
	"strings"

	"github.com/tickd/tickd/internal/venue"
)

// Notices parses a frame for a Protocol's Read, and returns what read makes of it, or nil if it is
// not JSON. The notices' strings are copied, so they keep no frame alive.
func (s *Scanner) Notices(frame []byte, read func(root Value) []venue.Notice) []venue.Notice {
	root, err := s.Parse(frame)
	if err != nil {
		return nil
	}
	defer s.Release()
	notices := read(root)
	for i := range notices {
		n := &notices[i]
		n.Reason = strings.Clone(n.Reason)
		for j, symbol := range n.Symbols {
			n.Symbols[j] = strings.Clone(symbol)
		}
	}
	return notices
}

// An Object is a request, or a part of one. It holds only strings, numbers, booleans, and slices and
// Objects of those.
type Object map[string]any

// JSON encodes the request, so that whatever a symbol holds stays text.
func (o Object) JSON() []byte {
	text, _ := json.Marshal(o) // such values always encode
	return text
}
