// Package iex reads IEX's DEEP 1.0 and TOPS 1.6 from the packet captures that the exchange publishes.
package iex

import (
	"github.com/tickd/tickd/internal/naming"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/market"
)

// Venue has no live form. A frame is one packet.
var Venue = &venue.Venue{
	Name:      "iex",
	Channels:  []market.Channel{market.Trades, market.Quotes, market.Books},
	Canonical: naming.Ticker,
	Spell:     venue.Unchanged,
	Wildcard:  true,
	Stocks:    true,
	Binary:    true,
	Rules:     venue.Rules{MayCross: true, QuotesFromBook: true, BuildsBooks: true, SaleConditions: saleConditions, AmendsTrades: true},
	Files: venue.Files{
		PacketsName: "a capture of IEX's DEEP or TOPS",
		IsPacket:    func(payload []byte) bool { return packet(payload).isFeed() },
		ReadPackets: func(_ string, packets venue.FrameReader) venue.FrameReader { return &feedReader{packets: packets} },
	},
	NewDecoder: func(venue.Options) venue.Decoder { return newDecoder() },
}

// A feedReader keeps to the feed of the first packet, since DEEP and TOPS have the same trades.
type feedReader struct {
	packets  venue.FrameReader
	protocol uint16
}

func (r *feedReader) Next() ([]byte, int64, error) {
	for {
		payload, time, err := r.packets.Next()
		if err != nil {
			return nil, 0, err
		}
		if p := packet(payload); p.isFeed() && (r.protocol == 0 || r.protocol == p.protocol()) {
			r.protocol = p.protocol()
			return payload, time, nil
		}
	}
}

// Odd lots and trades outside regular hours set no price.
var saleConditions = map[string]venue.Counts{"I": venue.InVolume, "T": venue.InVolume}
