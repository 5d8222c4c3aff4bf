package databento

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tickd/tickd/internal/transport"
	"github.com/tickd/tickd/internal/transport/tcp"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/market"
)

type protocol struct {
	key, dataset string
	// cheapest is the type of record that serves all the channels.
	cheapest recordType
	session  session
	started  bool
	// subscribed is by symbol, and names by instrument.
	subscribed map[string]*subscription
	names      map[uint32]string
	// stuck is a symbol whose book only a new session will repair.
	stuck string
	// These are what the gateway has refused. A dataset may have no statuses, and a replay may be too old.
	noStatuses, noReplay bool
}

type subscription struct {
	// left means that its book has been unsubscribed, though the gateway goes on sending it.
	left bool
	// repairing means that it has had a snapshot, and that another has been asked for.
	hadSnapshot, repairing bool
}

func newProtocol(o venue.Options) venue.Protocol {
	p := &protocol{key: o.Key, dataset: o.Dataset, subscribed: map[string]*subscription{}, names: map[uint32]string{}}
	switch {
	case slices.Contains(o.Channels, market.Books):
		p.cheapest = orderRecord
	case slices.Contains(o.Channels, market.Quotes):
		p.cheapest = topRecord
	}
	p.session.replayed = p.cheapest
	if p.cheapest == orderRecord && !slices.Contains(o.Channels, market.Trades) {
		p.session.replayed = noRecord
	}
	if before, ok := o.Previous.(*protocol); ok {
		p.follow(before)
	}
	return p
}

// follow asks for what has been missed. Books start from a snapshot, which cannot go with a replay, so
// their trades then come by a schema of their own.
func (p *protocol) follow(before *protocol) {
	p.noStatuses = before.noStatuses
	s := &p.session
	if before.noReplay || before.session.position() == 0 || s.replayed == noRecord {
		return
	}
	s.goOnFrom(&before.session)
	if s.start, s.replaying = max(1, s.position()-replayMargin), true; s.replayed == orderRecord {
		s.replayed = tradeRecord
	}
}

func (p *protocol) Open() venue.Opening {
	return venue.Opening{
		Transport: func(network transport.Network) transport.Transport {
			return tcp.Transport{Network: network, Login: p.login, Split: new(splitter).split}
		},
		Preface: p.session.preface(), Acks: venue.NoAnswer,
	}
}

func (p *protocol) Start() []byte {
	p.started = true
	return []byte("start_session=0\n")
}

// Subscribe asks for a symbol once for all of its channels, and again only for a new snapshot.
func (p *protocol) Subscribe(_ int, topics []venue.Topic) []byte {
	var fresh, again []string
	for _, topic := range topics {
		switch s := p.subscribed[topic.Symbol]; {
		case s == nil:
			p.subscribed[topic.Symbol], fresh = new(subscription), append(fresh, topic.Symbol)
		case !s.left || topic.Channel != market.Books || p.cheapest != orderRecord:
		case s.repairing:
			p.stuck = topic.Symbol
		default:
			s.left, s.repairing, again = false, s.hadSnapshot, append(again, topic.Symbol)
		}
	}
	var request []byte
	if p.cheapest == orderRecord {
		request = appendRequest(request, orderRecord, slices.Concat(fresh, again), "|snapshot=1")
	}
	if replayed := p.session.replayed; replayed != orderRecord && replayed != noRecord {
		request = appendRequest(request, replayed, fresh, p.from(p.session.start, p.session.replaying))
	}
	if !p.noStatuses { // from the oldest that the gateway has, or a halt that is under way would not be known
		request = appendRequest(request, statusRecord, fresh, p.from(0, true))
	}
	return request
}

// from returns the field that asks for a replay, if one is wanted and can still be had.
func (p *protocol) from(start int64, wanted bool) string {
	if !wanted || p.started {
		return ""
	}
	return fmt.Sprintf("|start=%d", start)
}

func appendRequest(dst []byte, kind recordType, symbols []string, fields string) []byte {
	if len(symbols) == 0 {
		return dst
	}
	list := strings.Join(symbols, ",")
	if list == market.Any {
		list = allSymbols
	}
	return fmt.Appendf(dst, "schema=%s|stype_in=raw_symbol|symbols=%s%s|is_last=1\n", schemas[kind], list, fields)
}

// Unsubscribe sends nothing. The decoder passes over what is no longer served.
func (p *protocol) Unsubscribe(_ int, topics []venue.Topic) []byte {
	for _, topic := range topics {
		if s := p.subscribed[topic.Symbol]; s != nil && topic.Channel == market.Books {
			s.left = true
		}
	}
	return nil
}

// Ping has nothing to send: the gateway's own heartbeats show that it is there.
func (p *protocol) Ping() []byte { return nil }

func (p *protocol) Read(frame []byte) (notices []venue.Notice) {
	hasData := false
	for !isMetadata(frame) {
		size, _ := recordSize(frame) // the transport has checked it
		if size == 0 {
			break
		}
		r := record(frame[:size])
		frame = frame[size:]
		switch p.session.observe(r); r.kind() {
		case errorRecord:
			notices = append(notices, p.readError(r)...)
		case mappingRecord:
			if name := r.mappedSymbol(); p.subscriptionOf(name) != nil && len(p.names) < maxInstruments {
				p.names[r.instrument()] = name
			}
		case systemRecord:
		default:
			hasData = true
			p.noteSnapshot(r)
		}
	}
	if p.stuck != "" {
		return append(notices, venue.Notice{Kind: venue.Failed, Reason: "no new snapshot came for " + p.stuck})
	} else if notices == nil && !hasData {
		return alive
	}
	return notices
}

var alive = []venue.Notice{{Kind: venue.Alive}}

func (p *protocol) subscriptionOf(symbol string) *subscription {
	return cmp.Or(p.subscribed[symbol], p.subscribed[market.Any])
}

func (p *protocol) noteSnapshot(r record) {
	if r.kind() == orderRecord && r.change().action == 'R' {
		if s := p.subscriptionOf(p.names[r.instrument()]); s != nil {
			s.hadSnapshot, s.repairing = true, false
		}
	}
}

func (p *protocol) readError(r record) []venue.Notice {
	code, words := r.remark()
	notice := venue.Notice{Kind: venue.Failed, Reason: words}
	switch code {
	case loginFailed, keyIsOff:
		notice.Kind = venue.Denied
	case tooManyConnections:
		notice.Kind = venue.Busy
	case recordsSkipped: // which is the decoder's to tell
		return nil
	case unknownSymbol:
		return p.refuse(words)
	case badRequest, replayAgedOut:
		if strings.Contains(strings.ToLower(words), schemas[statusRecord]) && !p.noStatuses {
			p.noStatuses = true
		} else {
			p.noReplay = p.session.replaying
		}
	}
	return []venue.Notice{notice}
}

// refuse finds the symbol in the gateway's words: the longest that they end with or, failing that, the last.
func (p *protocol) refuse(words string) []venue.Notice {
	parts := strings.Fields(words)
	var candidates []string
	for i := range parts {
		candidates = append(candidates, strings.Join(parts[i:], " "))
	}
	slices.Reverse(parts)
	for _, candidate := range append(candidates, parts...) {
		if symbol := strings.Trim(candidate, `'"[](),.:`); p.subscribed[symbol] != nil && symbol != market.Any {
			delete(p.subscribed, symbol)
			// A notice settles one request, and the symbol may have one for trades and one for its book.
			refusal := venue.Notice{Kind: venue.Refused, Symbols: []string{symbol}, Reason: words}
			return []venue.Notice{refusal, refusal}
		}
	}
	return nil
}
