// Package itch translates Nasdaq's TotalView-ITCH 5.0, live and from files.
//
// Package wire has its framings, sequence puts packets in order, and session owns the sockets. Both a
// session and a file give the decoder the frames of package wire.
package itch

import (
	"github.com/tickd/tickd/internal/naming"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/market"
)

// Venue describes Nasdaq. It has no default URL, since each customer is given addresses.
var Venue = &venue.Venue{
	Name:      "itch",
	Channels:  []market.Channel{market.Trades, market.Quotes, market.Books},
	Schemes:   []string{"udp", "tcp"},
	Canonical: naming.Ticker,
	Spell:     venue.Unchanged,
	Wildcard:  true,
	Stocks:    true,
	Binary:    true,
	Rules:     venue.Rules{TradeIDs: venue.Unkeyed, MayCross: true, QuotesFromBook: true, BuildsBooks: true, ResyncsAll: true, AmendsTrades: true},

	Files: venue.Files{
		StreamName: "an ITCH file", IsStream: isFile, ReadStream: readFile,
		PacketsName: "a capture of Nasdaq's MoldUDP64 packets", IsPacket: isPacket, ReadPackets: readCapture,
	},
	NewProtocol: newProtocol,
	NewDecoder:  newDecoder,
}
