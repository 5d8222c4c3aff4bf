package config

import (
	"errors"
	"slices"
	"strings"

	"github.com/tickd/tickd/internal/venue/generic"
	"github.com/tickd/tickd/market"
)

const genericTitle = "[feed.generic"

// A description is one table of [feed.generic].
type description struct{ *table }

// readGeneric makes the venue of a feed that the file describes.
func readGeneric(t *feedTable, f *Feed) {
	earlier := len(t.mistakes)
	top := description{t.section("generic")}
	top.dormant = top.dormant || !t.described
	tables := map[string]description{"": top, "spelling": {top.section("spelling")}}
	for _, channel := range generic.Channels {
		tables[string(channel)] = description{top.section(string(channel))}
	}
	tables[generic.RESTTable] = description{tables[string(market.Books)].section("rest")}
	spec := readSpec(tables)
	if !t.described && t.has("generic") {
		t.unsuited(t.line("generic"), `[feed.generic] is under a feed from %s; move it under one with venue = "generic"`, t.venue.Name)
	}
	if top.dormant || len(t.mistakes) > earlier { // a value that could not be read would seem to be missing
		return
	}

	v, err := generic.New(spec)
	if mistakes, bad := errors.AsType[generic.Mistakes](err); bad {
		for _, m := range mistakes {
			t.invalid(tables[m.Table].lineOfItem(m.Key, m.Index), "%s", m.Message)
		}
		return
	}
	f.Venue, f.Limits, t.venue = v, v.Limits, *v
}

func readSpec(tables map[string]description) generic.Spec {
	top, spelling := tables[""], tables["spelling"]
	spec := generic.Spec{
		Session: generic.Session{
			Headers:     top.messages("headers", `["Authorization: Bearer {secret}"]`),
			Compression: top.word("compression"),
			OnConnect:   top.messages("on_connect", `['{"op":"hello"}']`),
			Ready:       top.words("ready", `["type = welcome"]`),
			Denied:      top.words("denied", `["error = bad key"]`),
			Ping:        top.word("ping"),
			PingEvery:   top.duration("ping_every", 0),
			Pong:        top.word("pong"),
			Batch:       top.integer("batch", 1, 1, 10_000),
			Requests:    map[market.Channel]generic.Requests{},
		},
		Format: generic.Format{
			Heartbeats: top.words("heartbeats", `["type = pong"]`),
			Pinged:     top.words("pinged", `["ping = *"]`),
			Layouts:    map[market.Channel]generic.Layout{},
			Spelling: generic.Spelling{
				Kind:             spelling.word("kind"),
				Separator:        spelling.optional("separator"),
				Case:             spelling.word("case"),
				Map:              spelling.words("map", `["BTC-USD = XBTUSD"]`),
				RequestSeparator: spelling.optional("request_separator"),
				RequestCase:      spelling.word("request_case"),
				RequestMap:       spelling.words("request_map", `["BTC-USD = xbtusd"]`),
			},
		},
	}
	for _, channel := range generic.Channels {
		d := tables[string(channel)]
		requests := generic.Requests{Subscribe: d.word("subscribe"), Unsubscribe: d.word("unsubscribe")}
		if layout := d.layout(channel, tables[generic.RESTTable]); top.has(string(channel)) {
			spec.Session.Requests[channel], spec.Format.Layouts[channel] = requests, layout
		}
	}
	return spec
}

func (d description) layout(channel market.Channel, rest description) generic.Layout {
	l := generic.Layout{
		Items: d.word("items"), Match: d.words("match", `["type = trade"]`), TimeUnit: d.word("time_unit"),
		SymbolIn: d.word("symbol_in"), Fields: map[string]string{},
	}
	for _, name := range generic.FieldNames(channel) {
		if path := d.word(name); path != "" {
			l.Fields[name] = path
		}
	}
	if slices.Contains(generic.FieldNames(channel), "side") {
		l.Buy, l.Sell = d.word("buy"), d.word("sell")
	}
	if generic.HasFigures(channel) {
		l.With = fold(d.word("with"))
	}
	switch channel {
	case market.Trades:
		l.IDs = d.word("ids")
		l.NegativeSize, l.Codes = d.word("negative_size"), d.words("codes", `["block if is_block = true"]`)
	case market.Books:
		l.Sends, l.Snapshot = d.word("sends"), d.words("snapshot", `["type = snapshot"]`)
		l.Price, l.Size, l.Depth = d.word("price"), d.word("size"), d.integer("depth", 0, 1, 1_000_000)
		fetched := generic.REST{Get: rest.word("get"), Bids: rest.word("bids"), Asks: rest.word("asks"), Sequence: rest.word("sequence")}
		if d.has("rest") {
			l.REST = &fetched
		}
	}
	return l
}

// word also takes a bare number or boolean, since an array's index is a path and true may be a side.
func (d description) word(key string) string {
	s, ok := d.scalar(key, "a string in quotes")
	if !ok {
		return ""
	}
	return d.literal(key, s)
}

func (d description) optional(key string) *string {
	if word := d.word(key); d.has(key) {
		return &word
	}
	return nil
}

func (d description) words(key, example string) (all []string) {
	for _, s := range d.texts(key, example) {
		all = append(all, d.literal(key, s))
	}
	return all
}

// messages is words for those that may carry a credential.
func (d description) messages(key, example string) (all []string) {
	for _, s := range d.texts(key, example) {
		d.refuseLookAlikeInMessage(key, s)
		all = append(all, d.literal(key, s))
	}
	return all
}

// literal keeps the environment out of a description, where tickd could not tell a secret to hide it.
func (d description) literal(key string, s text) string {
	if strings.Contains(escape.ReplaceAllString(s.written, ""), "${") {
		d.invalid(s.line, `%s reads a variable, which [feed.generic] may not; set key or secret in [[feed]], and write {key} or {secret} in the message`, key)
	}
	return s.value
}

func (d description) lineOfItem(key string, index int) int {
	if n := d.node.latest(key); n != nil && index < len(n.items) {
		return n.items[index].line
	}
	return d.line(key)
}
