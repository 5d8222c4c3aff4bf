package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/tickd/tickd/internal/channel"
	"github.com/tickd/tickd/internal/terminal"
	"github.com/tickd/tickd/market"
)

const simulatedLabel = " (simulated)"

// A table shows messages to a person, a row for each.
type table struct {
	out   io.Writer
	width int // of the stream column, which only grows; 0 until the heading is out
	// eventWidth only grows too.
	eventWidth int
	waiting    []row
}

type row struct{ when, stream, event, detail string }

// add makes a row of a message, whose JSON is raw. bookOf gives a stream's book with that message applied.
func (t *table) add(m market.Message, raw json.RawMessage, bookOf func(stream string) *market.Book) {
	if m.Stream != "" {
		when := cmp.Or(m.Time, m.Received, time.Now()).Local().Format("15:04:05.000")
		t.waiting = append(t.waiting, row{when, label(m), m.Type, cmp.Or(figures(m.Type, raw), detail(m, bookOf)) + remarks(m)})
	}
}

// show prints the rows that were added. They wait for it so that one heading fits them all.
func (t *table) show() {
	width, eventWidth := t.width, max(t.eventWidth, len("status"))
	for _, r := range t.waiting {
		width, eventWidth = max(width, utf8.RuneCountInString(r.stream)), max(eventWidth, len(r.event))
	}
	if width > t.width || width > 0 && eventWidth > t.eventWidth {
		t.width, t.eventWidth = width, eventWidth
		t.print(row{"TIME", "STREAM", "EVENT", "DETAIL"})
	}
	for _, r := range t.waiting {
		t.print(r)
	}
	t.waiting = t.waiting[:0]
}

func (t *table) print(r row) {
	fmt.Fprintln(t.out, terminal.Harmless(fmt.Sprintf("%-12s  %-*s  %-*s  %s", r.when, t.width, r.stream, t.eventWidth, r.event, r.detail)))
}

func label(m market.Message) string {
	if m.Simulated {
		return m.Stream + simulatedLabel
	}
	return m.Stream
}

// figures lists the fields of a channel whose row in the table names them, and is otherwise empty.
func figures(kind string, raw json.RawMessage) string {
	c := channel.OfType(kind)
	if c == nil {
		return ""
	}
	var words []string
	for _, field := range c.Fields {
		if value := gjson.GetBytes(raw, field.Name); value.Exists() {
			words = append(words, field.Name+" "+value.String())
		}
	}
	return strings.Join(words, "  ")
}

func detail(m market.Message, bookOf func(stream string) *market.Book) string {
	deal := sizeAtPrice(market.Level{Price: m.Price, Size: m.Size})
	switch m.Type {
	case "trade":
		return fmt.Sprintf("%-4s %s", m.Side, deal)
	case "cancel":
		return fmt.Sprintf("of trade %s, %s", m.ID, deal)
	case "correction":
		return fmt.Sprintf("of trade %s, now %s", m.Replaces, deal)
	case "quote":
		top := spread(market.Level{Price: m.Bid, Size: m.BidSize}, market.Level{Price: m.Ask, Size: m.AskSize})
		if m.Sources > 0 {
			top += fmt.Sprintf("  %s / %s, of %d", cmp.Or(m.BidExchange, "-"), cmp.Or(m.AskExchange, "-"), m.Sources)
		}
		return top
	case "book":
		return topOf(bookOf(m.Stream))
	case "candle":
		return candle(m)
	case "status":
		return strings.TrimSuffix(string(m.State)+": "+m.Reason, ": ")
	case "gap":
		if m.Missed > 0 {
			return fmt.Sprintf("%d missed: %s", m.Missed, m.Reason)
		}
	}
	return m.Reason
}

func candle(m market.Message) string {
	text := m.Start.Local().Format(time.TimeOnly)
	if !m.Open.IsZero() {
		text += fmt.Sprintf("  O %v  H %v  L %v  C %v", m.Open, m.High, m.Low, m.Close)
	}
	text += fmt.Sprintf("  V %v  trades %d", m.Volume, m.Trades)
	if m.Final {
		text += "  final"
	}
	if !m.Complete {
		text += "  incomplete"
	}
	return text
}

// topOf shows the top of the whole book, which says more than the levels that changed.
func topOf(book *market.Book) string {
	bid, _ := book.Bids.Best()
	ask, _ := book.Asks.Best()
	return fmt.Sprintf("%s  (%d x %d levels)", spread(bid, ask), book.Bids.Len(), book.Asks.Len())
}

func spread(bid, ask market.Level) string {
	return fmt.Sprintf("bid  %-22s  ask %s", sizeAtPrice(bid), sizeAtPrice(ask))
}

func sizeAtPrice(level market.Level) string {
	if level.Price.IsZero() {
		return "none"
	}
	return level.Size.String() + " @ " + level.Price.String()
}

func remarks(m market.Message) string {
	words := m.Flags
	if m.Snapshot {
		words = append(words, "snapshot")
	}
	if len(words) == 0 {
		return ""
	}
	return "  [" + strings.Join(words, ", ") + "]"
}
