package generic

import (
	"slices"
	"strings"

	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/internal/venue/scan"
	"github.com/tickd/tickd/market"
)

// session is a Session made ready for use. It never changes, so every connection shares it.
type session struct {
	onConnect              []template
	ping                   template
	subscribe, unsubscribe map[market.Channel]template
	ready, denied          signal
	credentials            []string
}

func compileSession(top place, s Session) *session {
	compiled := &session{
		ready: compileSignal(top.at("ready"), s.Ready, false), denied: compileSignal(top.at("denied"), s.Denied, false),
		subscribe: map[market.Channel]template{}, unsubscribe: map[market.Channel]template{},
	}
	compiled.ping = compiled.template(top.at("ping"), s.Ping)
	for i, text := range s.OnConnect {
		if text == "" {
			top.at("on_connect").item(i).refuse("has an empty message; remove it")
		}
		compiled.onConnect = append(compiled.onConnect, compiled.template(top.at("on_connect").item(i), text))
	}
	for _, channel := range Channels {
		table, requests := top.in(string(channel)), s.Requests[channel]
		compiled.subscribe[channel] = compiled.request(table.at("subscribe"), requests.Subscribe, s.Batch)
		compiled.unsubscribe[channel] = compiled.request(table.at("unsubscribe"), requests.Unsubscribe, s.Batch)
	}
	return compiled
}

// template also notes the credentials that the message needs.
func (s *session) template(at place, text string, marks ...string) template {
	for _, name := range []string{"key", "secret"} {
		if strings.Contains(text, "{"+name+"}") && !slices.Contains(s.credentials, name) {
			s.credentials = append(s.credentials, name)
		}
	}
	return compileTemplate(at, text, marks...)
}

func (s *session) request(at place, text string, batch int) template {
	t := s.template(at, text, symbolMark)
	switch {
	case text != "" && !strings.Contains(text, symbolMark):
		at.refuse("has no %s; put it where the symbol goes, or send a message that names none with on_connect", symbolMark)
	case batch > 1 && namesOneSymbol(t.tree):
		at.refuse(`has %s outside any array, so it cannot name a batch; write ["%s"], or remove batch`, symbolMark, symbolMark)
	}
	return t
}

type protocol struct {
	*session
	heartbeats signal
	spell      func(string) string
	options    venue.Options
	scanner    scan.Scanner
	lastID     int
}

// render numbers every message of the connection itself, since pings need ids too and no answer is
// matched to its request.
func (p *protocol) render(t template, topics []venue.Topic) []byte {
	p.lastID++
	f := filling{options: p.options, id: p.lastID}
	for _, topic := range topics {
		f.symbols = append(f.symbols, p.spell(topic.Symbol))
	}
	return t.render(f)
}

func (p *protocol) Open() venue.Opening {
	opening := venue.Opening{Acks: venue.NoAnswer, AwaitReady: len(p.ready.conditions) > 0}
	for _, t := range p.onConnect {
		opening.Send = append(opening.Send, p.render(t, nil))
	}
	return opening
}

func (p *protocol) Ping() []byte {
	if p.ping.text == "" {
		return nil
	}
	return p.render(p.ping, nil)
}

func (p *protocol) Subscribe(_ int, topics []venue.Topic) []byte {
	return p.render(p.subscribe[topics[0].Channel], topics)
}

func (p *protocol) Unsubscribe(_ int, topics []venue.Topic) []byte {
	return p.render(p.unsubscribe[topics[0].Channel], topics)
}

func (p *protocol) Read(frame []byte) []venue.Notice {
	if p.heartbeats.isText(frame) {
		return []venue.Notice{{Kind: venue.Alive}}
	}
	if !scan.Mentions(frame, p.denied.clues...) && !scan.Mentions(frame, p.ready.clues...) && !scan.Mentions(frame, p.heartbeats.clues...) {
		return nil
	}
	return p.scanner.Notices(frame, func(root scan.Value) []venue.Notice {
		switch {
		case p.denied.marks(root):
			return []venue.Notice{{Kind: venue.Denied, Reason: string(frame)}}
		case p.ready.marks(root):
			return []venue.Notice{{Kind: venue.Ready}}
		case p.heartbeats.marks(root):
			return []venue.Notice{{Kind: venue.Alive}}
		}
		return nil
	})
}
