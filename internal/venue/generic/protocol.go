package generic

import (
	"slices"
	"strings"

	"github.com/tickd/tickd/internal/transport"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/internal/venue/scan"
	"github.com/tickd/tickd/market"
)

// session is a Session made ready for use. It never changes, so every connection shares it.
type session struct {
	headers                []header
	compression            transport.Compression
	onConnect              []template
	ping, pong             template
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
	compiled.pong = compiled.template(top.at("pong"), s.Pong).withEchoes(top.at("pong"))
	compiled.compression = compressions[top.at("compression").choose(s.Compression, 0, "none", "gzip", "deflate", "zlib")]
	for i, line := range s.Headers {
		compiled.noteCredentials(line)
		compiled.headers = append(compiled.headers, compileHeader(top.at("headers").item(i), line))
	}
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

var compressions = [...]transport.Compression{transport.Uncompressed, transport.Gzip, transport.Deflate, transport.Zlib}

// checkAnswers refuses a Session that does not say what its Format calls for.
func checkAnswers(top place, s Session, f *format) {
	switch pinged := len(f.pinged.texts)+len(f.pinged.conditions) > 0; {
	case pinged && s.Pong == "":
		top.at("pinged").refuse(`is set, but pong is not; add the answer, as in pong = '{"pong":"{$.ping}"}'`)
	case !pinged && s.Pong != "":
		top.at("pong").refuse(`is set, but pinged is not; say what marks the feed's ping, as in pinged = ["ping = *"]`)
	}
	if f.book != nil && len(f.book.snapshot) > 0 && s.Requests[market.Books].Subscribe == "" {
		top.in(string(market.Books)).at("subscribe").refuse("is missing, so a book that lost an update could not get a new snapshot; add the message that asks for one")
	}
}

func (s *session) noteCredentials(text string) {
	for _, name := range []string{"key", "secret"} {
		if strings.Contains(text, "{"+name+"}") && !slices.Contains(s.credentials, name) {
			s.credentials = append(s.credentials, name)
		}
	}
}

func (s *session) template(at place, text string, marks ...string) template {
	s.noteCredentials(text)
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
	*format
	names   *names
	options venue.Options
	scanner scan.Scanner
	lastID  int
}

// render numbers every message of the connection itself, since pings need ids too and no answer is
// matched to its request.
func (p *protocol) render(t template, topics []venue.Topic) []byte {
	p.lastID++
	f := filling{options: p.options, id: p.lastID}
	for _, topic := range topics {
		f.symbols = append(f.symbols, p.names.requests.spell(topic.Symbol))
	}
	return t.render(f)
}

// answer returns the notice for a ping from the feed.
func (p *protocol) answer(ping []byte) []venue.Notice {
	p.lastID++
	f, tree := filling{options: p.options, id: p.lastID, echoed: map[string]any{}}, decodeJSON(ping)
	for mark, path := range p.pong.echoes {
		f.echoed[mark] = path.pick(tree)
	}
	return []venue.Notice{{Kind: venue.Ping, Reply: p.pong.render(f)}}
}

func (p *protocol) Open() venue.Opening {
	opening := venue.Opening{
		Header: filling{options: p.options}.header(p.headers), Compression: p.compression,
		Acks: venue.NoAnswer, AwaitReady: len(p.ready.conditions) > 0,
	}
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
	if p.pinged.isText(frame) {
		return p.answer(frame)
	}
	if p.heartbeats.isText(frame) {
		return []venue.Notice{{Kind: venue.Alive}}
	}
	if !p.denied.mayMark(frame) && !p.ready.mayMark(frame) && !p.pinged.mayMark(frame) && !p.heartbeats.mayMark(frame) {
		return nil
	}
	return p.scanner.Notices(frame, func(root scan.Value) []venue.Notice {
		switch {
		case p.denied.marks(root):
			return []venue.Notice{{Kind: venue.Denied, Reason: string(frame)}}
		case p.ready.marks(root):
			return []venue.Notice{{Kind: venue.Ready}}
		case p.pinged.marks(root):
			return p.answer(frame)
		case p.heartbeats.marks(root):
			return []venue.Notice{{Kind: venue.Alive}}
		}
		return nil
	})
}
