package event

import "github.com/tickd/tickd/market"

// WholeFigure returns a time or a count, which is not given if it is 0.
func WholeFigure(n int64) Figure { return Figure{Given: n != 0, Whole: n} }

// SideFigure returns a side, which is not given if it is empty.
func SideFigure(side market.Side) Figure {
	switch side {
	case market.Buy:
		return WholeFigure(1)
	case market.Sell:
		return WholeFigure(-1)
	}
	return Figure{}
}

// Side undoes SideFigure, for a figure that is given.
func (f Figure) Side() market.Side {
	if f.Whole > 0 {
		return market.Buy
	}
	return market.Sell
}
