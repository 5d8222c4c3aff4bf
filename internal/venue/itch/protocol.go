package itch

import (
	"github.com/tickd/tickd/internal/transport"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/internal/venue/itch/session"
	"github.com/tickd/tickd/internal/venue/itch/wire"
	"github.com/tickd/tickd/market"
)

// A protocol has nothing to subscribe to, since the venue sends everything. But a symbol that is asked
// for in mid-day needs a snapshot.
type protocol struct {
	session session.Transport
	// asked has the channels that have had their first request, and symbols those that are served.
	asked   map[market.Channel]bool
	symbols map[string]bool
	// before are the symbols of the last connection that had any.
	before map[string]bool
	ready  bool
}

func newProtocol(options venue.Options) venue.Protocol {
	p := &protocol{asked: map[market.Channel]bool{}, symbols: map[string]bool{}, session: session.Transport{
		Servers: options.Servers, User: options.Key, Password: options.Secret, Memory: new(session.Memory),
	}}
	if previous, ok := options.Previous.(*protocol); ok {
		if p.session.Memory, p.before = previous.session.Memory, previous.before; len(previous.asked) > 0 {
			p.before = previous.symbols
		}
	}
	return p
}

func (p *protocol) Open() venue.Opening {
	// Subscriptions wait, so that the first frame can say that trades go on before a gap is due.
	return venue.Opening{AwaitReady: true, Acks: venue.NoAnswer, Transport: func(network transport.Network) transport.Transport {
		dialer := p.session
		dialer.Network = network
		return dialer
	}}
}

func (p *protocol) Report() transport.Report { return p.session.Memory.Report() }

func (p *protocol) Subscribe(_ int, topics []venue.Topic) []byte {
	late := p.asked[topics[0].Channel]
	p.asked[topics[0].Channel] = true
	for _, topic := range topics {
		p.symbols[topic.Symbol] = true
		late = late || p.before != nil && !p.before[topic.Symbol] // it was added during an outage
	}
	if !late {
		return nil
	}
	return []byte(wire.SnapshotWanted)
}

func (p *protocol) Unsubscribe(_ int, topics []venue.Topic) []byte {
	for _, topic := range topics {
		delete(p.symbols, topic.Symbol)
	}
	return nil
}

func (*protocol) Ping() []byte { return nil }

func (p *protocol) Read(data []byte) []venue.Notice {
	switch f, err := wire.ParseFrame(data); {
	case err != nil, f.Kind == wire.Messages, f.Kind == wire.SnapshotPart:
		return nil
	case f.Kind == wire.Denied:
		return []venue.Notice{{Kind: venue.Denied, Reason: string(f.Body)}}
	case f.Kind != wire.Opened && !p.ready:
		p.ready = true
		return []venue.Notice{{Kind: venue.Ready}}
	}
	return []venue.Notice{{Kind: venue.Alive}}
}
