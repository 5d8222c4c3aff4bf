package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/tickd/tickd/internal/terminal"
	"github.com/tickd/tickd/market"
)

const simulatedLabel = " (simulated)"

// A table shows objects to a person, a row for each.
type table struct {
	out   io.Writer
	width int // of the stream column, which only grows; 0 until the heading is out
	books map[string]*market.Book
}

func newTable(out io.Writer) *table {
	return &table{out: out, books: map[string]*market.Book{}}
}

// show prints one message's objects. It reads them all first, to size the stream column.
func (t *table) show(objects []json.RawMessage) error {
	messages := make([]market.Message, len(objects))
	width := t.width
	for i, object := range objects {
		if err := json.Unmarshal(object, &messages[i]); err != nil {
			return fmt.Errorf("cannot read %.100s: %w", object, err)
		}
		width = max(width, utf8.RuneCountInString(label(messages[i])))
	}
	if width > t.width {
		t.width = width
		t.row("TIME", "STREAM", "EVENT", "DETAIL")
	}

	for _, m := range messages {
		switch {
		case m.Type == "subscribed" && len(m.Streams) == 0:
			fmt.Fprintln(t.out, "No stream matches yet.")
		case m.Stream != "":
			when := cmp.Or(m.Time, m.Received, time.Now()).Local().Format("15:04:05.000")
			t.row(when, label(m), m.Type, t.detail(m)+remarks(m))
		}
	}
	return nil
}

func (t *table) row(when, stream, event, detail string) {
	fmt.Fprintln(t.out, terminal.Harmless(fmt.Sprintf("%-12s  %-*s  %-6s  %s", when, t.width, stream, event, detail)))
}

func label(m market.Message) string {
	if m.Simulated {
		return m.Stream + simulatedLabel
	}
	return m.Stream
}

func (t *table) detail(m market.Message) string {
	deal := sizeAtPrice(market.Level{Price: m.Price, Size: m.Size})
	switch m.Type {
	case "trade":
		return fmt.Sprintf("%-4s %s", m.Side, deal)
	case "cancel":
		return fmt.Sprintf("of trade %s, %s", m.ID, deal)
	case "correction":
		return fmt.Sprintf("of trade %s, now %s", m.Replaces, deal)
	case "quote":
		return spread(market.Level{Price: m.Bid, Size: m.BidSize}, market.Level{Price: m.Ask, Size: m.AskSize})
	case "book":
		return t.applyToBook(m)
	case "status":
		return strings.TrimSuffix(string(m.State)+": "+m.Reason, ": ")
	case "gap":
		if m.Missed > 0 {
			return fmt.Sprintf("%d missed: %s", m.Missed, m.Reason)
		}
	}
	return m.Reason
}

// applyToBook shows the top of the whole book, which says more than the levels that changed.
func (t *table) applyToBook(m market.Message) string {
	book := t.books[m.Stream]
	if book == nil || m.Snapshot {
		book = market.NewBook()
		t.books[m.Stream] = book
	}
	book.Apply(m.Bids, m.Asks)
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
