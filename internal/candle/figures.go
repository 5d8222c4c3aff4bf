package candle

import (
	"github.com/tickd/tickd/internal/record"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/market"
)

// A Print is as much of a trade as candles need.
type Print struct {
	Time   int64          `json:"time"`
	Price  market.Decimal `json:"price"`
	Size   market.Decimal `json:"size"`
	Counts venue.Counts   `json:"counts,omitzero"`
	// ID and Exchange are hashes, and are set only where trades can be amended.
	ID       uint64 `json:"id,omitzero"`
	Exchange uint32 `json:"exchange,omitzero"`
}

// Figures sum up some prints.
type Figures struct {
	record.Prices
	Volume market.Decimal `json:"volume"`
	Trades uint64         `json:"trades"`
	// Opened and Closed are the times of the prints that gave Open and Close.
	Opened int64 `json:"opened,omitzero"`
	Closed int64 `json:"closed,omitzero"`
}

// add reports false if the volume has outgrown a decimal.
func (f *Figures) add(p *Print) (exact bool) {
	if p.Counts == venue.InNothing {
		return true
	}
	f.Trades++
	if p.Counts <= venue.InRange {
		if !f.HasRange {
			f.HasRange, f.High, f.Low = true, p.Price, p.Price
		} else if p.Price.Cmp(f.High) > 0 {
			f.High = p.Price
		} else if p.Price.Cmp(f.Low) < 0 {
			f.Low = p.Price
		}
	}
	if p.Counts == venue.InAll {
		if !f.HasEnds || p.Time < f.Opened {
			f.Open, f.Opened = p.Price, p.Time
		}
		if !f.HasEnds || p.Time >= f.Closed {
			f.Close, f.Closed = p.Price, p.Time
		}
		f.HasEnds = true
	}
	f.Volume, exact = f.Volume.Add(p.Size)
	return exact
}
