package frame

import (
	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/venue"
)

// A Parser turns one feed's frames into events, with a decoder for each connection. Its zero value is
// ready; it is not safe for concurrent use.
type Parser struct {
	decoders map[uint32]venue.Decoder
	// They were made for this venue and depth.
	venue *venue.Venue
	depth int
}

// Parse adds the frame's events to dst, or says why it cannot be read. It must see frames of every
// kind, with the description in force, which may be nil before the first.
func (p *Parser) Parse(dst *event.List, d *Description, f *Frame) error {
	switch {
	case f.Kind == Opened, f.Kind == Dropped:
		delete(p.decoders, f.Conn)
	case f.Kind == Stopped, f.Kind == Ended, f.Kind == Removed, f.Kind == Lost:
		p.decoders = nil
	}
	if !f.IsPayload() || d == nil {
		return nil
	}
	conn, url := f.Conn, ""
	if f.Kind == Reply { // it is no part of the connection, and may come after its end
		conn, url = 0, f.URL
	}
	first := len(dst.Events)
	err := p.decoderOf(conn, d).Decode(dst, f.Data, url)
	for i := first; i < len(dst.Events); i++ {
		dst.Events[i].Received = f.Time
	}
	return err
}

func (p *Parser) decoderOf(conn uint32, d *Description) venue.Decoder {
	if p.decoders == nil || d.Venue != p.venue || d.Depth != p.depth {
		*p = Parser{decoders: map[uint32]venue.Decoder{}, venue: d.Venue, depth: d.Depth}
	}
	decoder := p.decoders[conn]
	if decoder == nil {
		decoder = d.Venue.NewDecoder(venue.Options{Depth: d.Depth})
		p.decoders[conn] = decoder
	}
	return decoder
}
