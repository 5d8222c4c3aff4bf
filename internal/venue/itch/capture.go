package itch

import (
	"time"

	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/internal/venue/itch/sequence"
	"github.com/tickd/tickd/internal/venue/itch/wire"
)

// isPacket takes MoldUDP64 whose first message is ITCH 5.0.
func isPacket(payload []byte) bool {
	p, err := wire.ParseMold(payload)
	first, _, _ := wire.Next(p.Messages)
	return err == nil && len(first) > 0 && len(first) == int(wire.Lengths[first[0]])
}

// A capture merges the lines, and any answers to re-requests, that a packet capture holds.
type capture struct {
	packets   venue.FrameReader
	sequencer *sequence.Sequencer
	// unnumbered counts the messages of packets whose numbers have been blanked.
	unnumbered uint64
	// end is why there are no more packets.
	end error
}

func readCapture(_ string, packets venue.FrameReader) venue.FrameReader {
	return &capture{packets: packets, sequencer: sequence.New(sequence.Options{Lines: 2, Counts: new(sequence.Counts)})}
}

func (c *capture) Next() ([]byte, int64, error) {
	for {
		if f, _, ok := c.sequencer.Next(); ok {
			return f.Bytes(), f.Time, nil
		} else if c.end != nil {
			return nil, 0, c.end
		}
		payload, at, err := c.packets.Next()
		if c.end = err; err != nil {
			c.sequencer.Finish()
			continue
		}
		p, err := wire.ParseMold(payload)
		if err != nil || p.Count > 0 && !isPacket(payload) && !c.sequencer.Follows(p.Session) {
			continue // other traffic
		}
		if p.First == 0 { // they can only be taken in order, and are not known to begin the day
			p.First, c.unnumbered = 1<<32+c.unnumbered, c.unnumbered+p.Count
		}
		c.sequencer.Advance(time.Unix(0, at))
		c.sequencer.Take(sequence.Arrival{Packet: p})
	}
}
