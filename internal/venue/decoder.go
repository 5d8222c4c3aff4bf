package venue

import "github.com/tickd/tickd/market"

// A Selection is what a feed serves.
type Selection struct {
	// All stands for the symbol "*". Symbols are in the venue's spelling.
	All     bool
	Symbols map[string]bool
	// Trades and Books say which events are wanted. Quotes that are a book's top count as Books.
	Trades, Books bool
}

// Select returns the selection of a feed with these canonical symbols and channels.
func (v *Venue) Select(symbols []string, channels []market.Channel) Selection {
	s := Selection{Symbols: make(map[string]bool, len(symbols))}
	for _, symbol := range symbols {
		s.All = s.All || symbol == market.Any
		s.Symbols[v.Spell(symbol)] = true
	}
	for _, channel := range channels {
		s.Trades = s.Trades || channel == market.Trades
		s.Books = s.Books || v.SourceChannel(channel) == market.Books
	}
	return s
}

// Has reports whether the feed serves the symbol.
func (s *Selection) Has(symbol string) bool { return s.All || s.Symbols[symbol] }

// A Selective decoder is sent more than its feed serves, and passes over the rest.
type Selective interface {
	// Select comes before the first Decode, after any Restore, and whenever the feed is described anew.
	// The validator has nothing of a book or a halt that was not selected before.
	Select(Selection)
}

// A Stateful decoder cannot start in the middle of a connection, so a recording's checkpoint holds its state.
type Stateful interface {
	// Save returns bytes that share no memory with the decoder, and the version of their layout.
	Save() (version int, state []byte)
	// Restore is called on a new decoder, which is thrown away after an error. The state may be damaged.
	Restore(version int, state []byte) error
}

// A Resumer is a decoder that outlives its connection, since the next may go on where that one ended.
type Resumer interface {
	// Reconnected says that the frames to come are those of another connection, which may or may not go on.
	Reconnected()
}
