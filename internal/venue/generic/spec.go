package generic

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tickd/tickd/market"
)

// A Spec describes a feed. docs/generic.md explains each part under the name of its config key.
type Spec struct {
	Session Session `json:"session"`
	Format  Format  `json:"format"`
}

// A Session is what tickd says to the feed, and the answers that it waits for.
type Session struct {
	// Headers are "Name: value".
	Headers     []string `json:"headers,omitempty"`
	Compression string   `json:"compression,omitempty"`
	OnConnect   []string `json:"on_connect,omitempty"`
	// Ready and Denied are conditions, of which any one marks the frame.
	Ready     []string      `json:"ready,omitempty"`
	Denied    []string      `json:"denied,omitempty"`
	Ping      string        `json:"ping,omitempty"`
	PingEvery time.Duration `json:"ping_every,omitempty"`
	// Pong answers a frame that Format.Pinged marks.
	Pong     string                      `json:"pong,omitempty"`
	Batch    int                         `json:"batch,omitempty"`
	Requests map[market.Channel]Requests `json:"requests,omitempty"`
}

// Requests are the templates of one channel's messages.
type Requests struct {
	Subscribe   string `json:"subscribe,omitempty"`
	Unsubscribe string `json:"unsubscribe,omitempty"`
}

// A Format is all that decoding needs. Recordings hold its JSON, so the names must last. A feed's
// origin is a hash of it, so a new field must be left out when it is not set.
type Format struct {
	// Heartbeats and Pinged are conditions, or the whole text of frames that are not JSON.
	Heartbeats []string                  `json:"heartbeats,omitempty"`
	Pinged     []string                  `json:"pinged,omitempty"`
	Spelling   Spelling                  `json:"spelling"`
	Layouts    map[market.Channel]Layout `json:"layouts"`
}

// A Layout says how to know and read one channel's data.
type Layout struct {
	Items string   `json:"items,omitempty"`
	Match []string `json:"match"`
	// Fields holds a path under each of the channel's FieldNames that the feed has.
	Fields   map[string]string `json:"fields"`
	TimeUnit string            `json:"time_unit,omitempty"`
	SymbolIn string            `json:"symbol_in,omitempty"`

	// With is the channel whose subscription brings one that has fields, if it has none of its own.
	With string `json:"with,omitempty"`

	// For trades. Buy and Sell are also for any other channel with a side.
	Buy          string   `json:"buy,omitempty"`
	Sell         string   `json:"sell,omitempty"`
	IDs          string   `json:"ids,omitempty"`
	NegativeSize string   `json:"negative_size,omitempty"`
	Codes        []string `json:"codes,omitempty"`

	// For a book. Price and Size are paths within a level.
	Sends    string   `json:"sends,omitempty"`
	Snapshot []string `json:"snapshot,omitempty"`
	Price    string   `json:"price,omitempty"`
	Size     string   `json:"size,omitempty"`
	Depth    int      `json:"depth,omitempty"`
	REST     *REST    `json:"rest,omitempty"`
}

// REST says where a book's snapshot is fetched, and gives paths within the reply.
type REST struct {
	Get      string `json:"get"`
	Bids     string `json:"bids"`
	Asks     string `json:"asks"`
	Sequence string `json:"sequence"`
}

// Spelling says what the feed calls a symbol. A nil separator is the default one.
type Spelling struct {
	Kind             string   `json:"kind,omitempty"`
	Separator        *string  `json:"separator,omitempty"`
	Case             string   `json:"case,omitempty"`
	Map              []string `json:"map,omitempty"`
	RequestSeparator *string  `json:"request_separator,omitempty"`
	RequestCase      string   `json:"request_case,omitempty"`
	RequestMap       []string `json:"request_map,omitempty"`
}

// A Mistake is in the value of Key or, if that is a list, in its item Index. Table is a channel,
// "spelling", RESTTable, or "" for the top.
type Mistake struct {
	Table, Key string
	Index      int
	Message    string
}

// RESTTable is the Table of a mistake in a REST.
const RESTTable = "book.rest"

// Mistakes is the error for a Spec that cannot work.
type Mistakes []Mistake

func (all Mistakes) Error() string {
	messages := make([]string, len(all))
	for i, m := range all {
		messages[i] = m.Message
	}
	return strings.Join(messages, "\n")
}

// A place is a value of a Spec that is being checked.
type place struct {
	mistakes   *Mistakes
	table, key string
	index      int
}

func (p place) in(table string) place { return place{mistakes: p.mistakes, table: table} }

func (p place) at(key string) place { return place{p.mistakes, p.table, key, 0} }

func (p place) item(index int) place { return place{p.mistakes, p.table, p.key, index} }

// refuse notes a mistake, whose message begins with the key.
func (p place) refuse(format string, args ...any) {
	*p.mistakes = append(*p.mistakes, Mistake{p.table, p.key, p.index, p.key + " " + fmt.Sprintf(format, args...)})
}

// choose returns the position of a word among the choices, or fallback if there is no word.
func (p place) choose(word string, fallback int, choices ...string) int {
	if i := slices.Index(choices, strings.ToLower(word)); i >= 0 {
		return i
	}
	if last := len(choices) - 1; word != "" {
		p.refuse(`is %.60q; write "%s" or %q`, word, strings.Join(choices[:last], `", "`), choices[last])
	}
	return fallback
}
