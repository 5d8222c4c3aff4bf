package okx

import (
	"cmp"
	"strings"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/internal/venue/scan"
	"github.com/tickd/tickd/market"
)

// improved marks a fill of a retail price improvement order, which the book never showed.
var improved = []string{"RPI"}

type decoder struct {
	json venue.Decoder
	venue.Memory[mark]
	// followers are the feed's symbols, by their index.
	followers map[string][]string
}

func newDecoder(venue.Options) venue.Decoder {
	d := new(decoder)
	d.json = scan.NewDecoder(d.translate)
	return d
}

// Decode passes over the one frame that is not JSON.
func (d *decoder) Decode(dst *event.List, frame []byte, url string) error {
	if string(frame) == pong {
		return nil
	}
	return d.ForgetAfter(d.json.Decode(dst, frame, url))
}

func (d *decoder) translate(dst *event.List, root scan.Value, _ string) {
	arg, data := root.Get("arg"), root.Get("data")
	kind, channel := streamOf(arg.Get("channel").String())
	if root.Get("event").Present() {
		return
	} else if kind == 0 {
		d.derivative(dst, arg.Get("channel").String(), data)
		return
	}
	if !data.Array().IsArray() {
		dst.Add(kind, channel, arg.Get("instId").Text())
		data.Finish(dst)
	}
	for item := range data.Items() {
		switch e := dst.Add(kind, channel, cmp.Or(arg.Get("instId").String(), item.Get("instId").String())); kind {
		case event.Trade:
			trade(e, item)
		case event.Quote:
			quote(e, item)
		default:
			book(dst, e, item, root.Get("action").String())
		}
		item.Finish(dst)
	}
}

func streamOf(name string) (event.Kind, market.Channel) {
	switch {
	case name == "trades":
		return event.Trade, market.Trades
	case name == "bbo-tbt":
		return event.Quote, market.Quotes
	case strings.HasPrefix(name, "books"):
		return event.Book, market.Books
	}
	return 0, ""
}

// trade reads an entry that merges count fills, under the id of the last.
func trade(e *event.Event, data scan.Value) {
	e.ID, e.Serial = data.Get("tradeId").ID()
	if count := data.Get("count"); count.String() != "" && e.Serial.Count > 0 {
		e.Serial.Count = max(count.Uint(), 1)
	}
	e.Price, e.Size = data.Get("px").Decimal(), data.Get("sz").Decimal()
	e.Side = data.Get("side").Side("buy", "sell")
	if data.Get("source").String() == "1" {
		e.Conditions = improved
	}
	e.Time = data.Get("ts").Time()
}

func quote(e *event.Event, data scan.Value) {
	if bid := data.Get("bids").Array().Index(0); bid.Present() {
		e.Bid = bid.Level()
	}
	if ask := data.Get("asks").Array().Index(0); ask.Present() {
		e.Ask = ask.Level()
	}
	sequence(e, data)
	e.Time = data.Get("ts").Time()
}

// book takes a frame with no action for a snapshot, as each one of books5 is.
func book(dst *event.List, e *event.Event, data scan.Value, action string) {
	e.Snapshot = action == "snapshot" || action == "" && !data.Get("prevSeqId").Present()
	e.Bids, e.Asks = data.Get("bids").Levels(dst), data.Get("asks").Levels(dst)
	sequence(e, data)
	if prev := data.Get("prevSeqId"); !e.Snapshot && (e.Sequenced || prev.Present()) {
		e.Sequenced, e.Prev, e.Seq = true, uint64(prev.Int()), uint64(data.Get("seqId").Int())
	}
	// Today's feed has sequence numbers and a checksum of 0. Old recordings have only a checksum.
	if sum := data.Get("checksum"); sum.Present() {
		e.Checksum = uint32(sum.Int())
		e.Checksummed = e.Checksum != 0
	}
	e.Time = data.Get("ts").Time()
}

func sequence(e *event.Event, data scan.Value) {
	if seq := data.Get("seqId"); seq.Present() {
		e.Sequenced, e.Seq = true, uint64(seq.Int())
	}
}
