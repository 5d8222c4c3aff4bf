package generic

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/internal/venue/scan"
	"github.com/tickd/tickd/market"
)

// A tradeLayout is what a layout of trades has besides its fields.
type tradeLayout struct {
	buy, sell string
	// negative and positive are the sides that a size's sign stands for, or empty.
	negative, positive market.Side
	ids                venue.TradeIDs
	// rising means that the later of two trades has the higher id.
	rising bool
	codes  []codeRule
}

// A codeRule adds a code to the conditions of the trades that it marks.
type codeRule struct {
	marks condition
	// code has one item. It is a slice so that most trades can share it.
	code []string
}

func compileTrades(table place, l Layout) *tradeLayout {
	t := &tradeLayout{buy: cmp.Or(l.Buy, "buy"), sell: cmp.Or(l.Sell, "sell")}
	ids := table.at("ids").choose(l.IDs, 0, "none", "unique", "rising", "consecutive")
	t.ids = [...]venue.TradeIDs{venue.Unkeyed, venue.Unique, venue.Unique, venue.Consecutive}[ids]
	t.rising = strings.EqualFold(l.IDs, "rising")
	if i := table.at("negative_size").choose(l.NegativeSize, -1, "buy", "sell"); i >= 0 {
		sides := [...]market.Side{market.Buy, market.Sell}
		t.negative, t.positive = sides[i], sides[1-i]
	}
	for i, text := range l.Codes {
		at := table.at("codes").item(i)
		if code, test, ok := strings.Cut(text, " if "); ok && strings.TrimSpace(code) != "" {
			t.codes = append(t.codes, codeRule{compileCondition(at, test), []string{strings.TrimSpace(code)}})
		} else {
			at.refuse(`has %.80q; write "code if path = value", as in "block if is_block = true"`, text)
		}
	}

	if t.ids != venue.Unkeyed && l.Fields["id"] == "" {
		table.at("ids").refuse(`is set, but id is not; add the path of the trade's id, as in id = "trade_id"`)
	}
	if l.Buy+l.Sell != "" && l.Fields["side"] == "" {
		table.at("side").refuse(`is missing, so buy and sell mean nothing; add its path, as in side = "side"`)
	}
	checkSideWords(table, t.buy, t.sell)
	if l.NegativeSize != "" && l.Fields["side"] != "" {
		table.at("negative_size").refuse("and side both give the taker's side; keep one of the two")
	}
	return t
}

func (t *tradeLayout) read(e *event.Event, fields *values) {
	if t.ids == venue.Consecutive {
		e.ID, e.Serial = fields[idField].ID()
	} else {
		e.ID = fields[idField].String()
	}
	e.Price, e.Size = fields[priceField].Decimal(), fields[sizeField].Decimal()
	e.Exchange, e.Conditions = fields[exchangeField].String(), fields[conditionsField].Codes()
	switch {
	case t.negative != "" && e.Size.Sign() < 0:
		e.Side = t.negative
		e.Size, _ = market.ParseDecimal(strings.TrimPrefix(fields[sizeField].String(), "-")) // it parsed with its sign
	case t.positive != "" && e.Size.Sign() > 0:
		e.Side = t.positive
	default:
		e.Side = sideOf(fields[sideField].String(), t.buy, t.sell)
	}
}

func (t *tradeLayout) addCodes(e *event.Event, root, item scan.Value) {
	for i := range t.codes {
		switch rule := &t.codes[i]; {
		case !rule.marks.holdsFor(root, item):
		case len(e.Conditions) == 0:
			e.Conditions = rule.code
		default:
			e.Conditions = slices.Concat(e.Conditions, rule.code) // both are shared
		}
	}
}

// sortByID orders whole numbers of any length. A trade that could not be read has no id, so the gap
// that it leaves comes first.
func sortByID(trades []event.Event) {
	slices.SortStableFunc(trades, func(a, b event.Event) int {
		return cmp.Or(cmp.Compare(len(a.ID), len(b.ID)), strings.Compare(a.ID, b.ID))
	})
}
