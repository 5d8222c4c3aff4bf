package candle

import (
	"time"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/record"
)

// Subscribers and history hold candles that a chart cannot revise: those that it has forgotten, and those of an
// earlier run. A gap that names them takes back their claim to be complete.

// isOfThePast reports whether a trade changes what was known of an earlier time. One that a venue repeats does
// not, though it is flagged late as well. Outside stocks, only block trades are printed late, and have a condition.
func (f *Feed) isOfThePast(r *record.Record, trade *record.Trade) bool {
	return trade.Kind != event.Trade || r.Flags&record.Late != 0 && (f.Stocks || len(trade.Conditions) > 0)
}

// begin leaves the candles before that time to an earlier run.
func (ch *Chart) begin(at int64) {
	for i := range ch.Series {
		ch.Series[i].begin(at)
	}
}

func (s *Series) begin(at int64) { s.Forgotten, s.Doubted = s.startOf(at), 0 }

// present returns how far the trades have come. It is not in the future, whatever the venue's clock says.
func (st *State) present() int64 { return st.Through + min(st.Lag, 0) }

// disown says that the candle of a trade of that time is wrong for good.
func (ch *Chart) disown(out Output, s *Series, at int64, what string) {
	ch.emit(out, s, &record.Gap{Reason: "a trade of " + stamp(at) + " " + what + " too late to revise its candle", Start: s.startOf(at)})
}

// disownDay follows an amendment of a trade that is not at hand, and so may be any of the trading day's.
// It names each candle once.
func (ch *Chart) disownDay(out Output, s *Series) {
	if start := max(s.startOf(tradingDayOf(out.Now-ch.Lag)), s.Doubted); start < s.Forgotten {
		reason := "a trade that may be from between " + stamp(start) + " and " + stamp(s.Forgotten) + " was amended too late to revise its candle"
		ch.emit(out, s, &record.Gap{Reason: reason, Start: start, End: s.Forgotten})
		s.Doubted = s.Forgotten
	}
}

// tradingDayOf returns a time before all trades of the US trading day. One day ends and the next begins at
// 20:00 in New York, which is midnight UTC or an hour later.
func tradingDayOf(at int64) int64 {
	const day, overlap = int64(24 * time.Hour), int64(2 * time.Hour)
	return (at - overlap) / day * day
}
