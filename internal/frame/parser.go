package frame

import (
	"bytes"
	"fmt"
	"maps"
	"slices"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/recording/checkpoint"
	"github.com/tickd/tickd/internal/venue"
)

const (
	// between stands for the connection of a venue.Resumer that has none.
	between = 1<<32 - 1
	// statePart keeps each value of a checkpoint far below what a reader allows.
	statePart = 1 << 20
)

// A Parser turns one feed's frames into events, with a decoder for each connection. Its zero value is
// ready; it is not safe for concurrent use.
type Parser struct {
	decoders map[uint32]venue.Decoder
	// description is the one that they know.
	description *Description
	stateful    bool
}

// Parse adds the frame's events to dst, or says why it cannot be read. It must see frames of every
// kind, with the description in force, which may be nil before the first.
func (p *Parser) Parse(dst *event.List, d *Description, f *Frame) error {
	if d == nil {
		return nil
	} else if d != p.description {
		p.describe(d)
	}
	switch f.Kind {
	case Data, Reply:
		return p.decode(dst, f)
	case Opened:
		delete(p.decoders, f.Conn)
		if p.move(between, f.Conn) {
			p.decoders[f.Conn].(venue.Resumer).Reconnected()
		}
	case Dropped:
		p.move(f.Conn, between)
	case Stopped, Ended, Removed, Lost:
		clear(p.decoders)
	case Checkpoint:
		return p.restore(f.State.Decoders)
	}
	return nil
}

func (p *Parser) decode(dst *event.List, f *Frame) error {
	first := len(dst.Events)
	err := p.translate(dst, f)
	for i := first; i < len(dst.Events); i++ {
		dst.Events[i].Received = f.Time
	}
	return err
}

func (p *Parser) translate(dst *event.List, f *Frame) error {
	conn, url := f.Conn, ""
	if f.Kind == Reply { // it is no part of the connection, and may come after its end
		if v := p.description.Venue; f.IsAboutPage() && v.TradePages != nil {
			return v.TradePages.Read(dst, f.Data, v.Spell(f.Fetch.Topic.Symbol))
		}
		conn, url = 0, f.URL
	}
	decoder := p.decoders[conn]
	if decoder == nil {
		decoder = p.newDecoder()
		p.add(conn, decoder)
	}
	return decoder.Decode(dst, f.Data, url)
}

func (p *Parser) describe(d *Description) {
	if old := p.description; old == nil || d.Venue != old.Venue || d.Depth != old.Depth {
		*p = Parser{decoders: map[uint32]venue.Decoder{}}
	}
	p.description = d
	for conn, decoder := range p.decoders {
		p.add(conn, decoder)
	}
}

func (p *Parser) newDecoder() venue.Decoder {
	return p.description.Venue.NewDecoder(venue.Options{Depth: p.description.Depth})
}

func (p *Parser) add(conn uint32, decoder venue.Decoder) {
	if selective, ok := decoder.(venue.Selective); ok {
		selective.Select(p.description.Venue.Select(p.description.Symbols, p.description.Channels))
	}
	_, p.stateful = decoder.(venue.Stateful)
	p.decoders[conn] = decoder
}

// move takes a connection's decoder away, and reports whether it lives on as another's.
func (p *Parser) move(from, to uint32) bool {
	decoder := p.decoders[from]
	delete(p.decoders, from)
	_, resumes := decoder.(venue.Resumer)
	if resumes {
		p.decoders[to] = decoder
	}
	return resumes
}

// HasState reports whether a checkpoint taken now would need Save.
func (p *Parser) HasState() bool { return p.stateful && len(p.decoders) > 0 }

// Save returns the state of the decoders that have any.
func (p *Parser) Save() (saved []checkpoint.Decoder) {
	for _, conn := range slices.Sorted(maps.Keys(p.decoders)) {
		if stateful, ok := p.decoders[conn].(venue.Stateful); ok {
			version, state := stateful.Save()
			saved = append(saved, checkpoint.Decoder{Conn: conn, Version: version, State: slices.Collect(slices.Chunk(state, statePart))})
		}
	}
	return saved
}

func (p *Parser) restore(saved []checkpoint.Decoder) error {
	clear(p.decoders)
	for _, one := range saved {
		decoder := p.newDecoder()
		if stateful, ok := decoder.(venue.Stateful); ok {
			if err := stateful.Restore(one.Version, bytes.Join(one.State, nil)); err != nil {
				clear(p.decoders)
				return fmt.Errorf("the recording's checkpoint cannot be used: %w", err)
			}
			p.add(one.Conn, decoder)
		}
	}
	return nil
}
