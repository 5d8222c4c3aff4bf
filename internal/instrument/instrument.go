// Package instrument holds what venues list, and which of it subscribers ask for. It has no socket.
package instrument

import (
	"bytes"
	"math/big"
	"strconv"
	"time"

	"github.com/tickd/tickd/market"
)

// A Kind is a class of instrument.
type Kind string

// The kinds.
const (
	Spot      Kind = "spot"
	Perpetual Kind = "perpetual"
	Future    Kind = "future"
	Option    Kind = "option"
	Stock     Kind = "stock"
)

// A Unit is what an instrument's sizes count.
type Unit string

// The units.
const (
	InBase      Unit = "base"
	InQuote     Unit = "quote"
	InContracts Unit = "contracts"
)

// An Instrument is one market of a venue. What the venue does not say is zero.
type Instrument struct {
	// Symbol is canonical, and VenueSymbol is how the venue's data spells it.
	Symbol      string         `json:"symbol"`
	VenueSymbol string         `json:"venue_symbol"`
	Kind        Kind           `json:"kind"`
	Base        string         `json:"base,omitzero"`
	Quote       string         `json:"quote,omitzero"`
	TickSize    market.Decimal `json:"tick_size,omitzero"`
	// LotSize is in SizeUnit.
	LotSize  market.Decimal `json:"lot_size,omitzero"`
	SizeUnit Unit           `json:"size_unit"`
	// ContractSize is how much of the currency ContractUnit one contract is.
	ContractSize market.Decimal `json:"contract_size,omitzero"`
	ContractUnit string         `json:"contract_unit,omitzero"`
	Expires      time.Time      `json:"expires,omitzero"`
	Trading      bool           `json:"trading"`
}

// An Entry is an instrument as users are shown it.
type Entry struct {
	Feed string `json:"feed"`
	Instrument
}

// A Number is a field of a venue's list, quoted or bare. One that is empty, unreadable or below 0
// is 0, since an odd figure is no reason to lose the list.
type Number struct{ market.Decimal }

// UnmarshalJSON never fails.
func (n *Number) UnmarshalJSON(text []byte) error {
	if d, err := market.ParseDecimal(string(bytes.Trim(text, `"`))); err == nil && d.Sign() > 0 {
		n.Decimal = d
	}
	return nil
}

// Times returns the exact product, or 0 if a decimal cannot hold it.
func (n Number) Times(other Number) market.Decimal {
	a, _ := new(big.Rat).SetString(n.String()) // a decimal is a fraction
	b, _ := new(big.Rat).SetString(other.String())
	places, _ := a.Mul(a, b).FloatPrec()
	product, _ := market.ParseDecimal(a.FloatString(places))
	return product
}

// Time reads the number as Unix milliseconds. It is zero if that is not a time that JSON can hold.
func (n Number) Time() time.Time {
	const year9999 = 253_370_764_800_000
	ms, err := strconv.ParseInt(n.String(), 10, 64)
	if err != nil || ms == 0 || ms > year9999 {
		return time.Time{}
	}
	return time.UnixMilli(ms).UTC()
}

// Step returns the least amount that has so many decimal places. It is 0 if they are nil or out of range.
func Step(places *int) (step market.Decimal) {
	if places != nil && *places >= 0 {
		step, _ = market.ParseDecimal("1e-" + strconv.Itoa(*places))
	}
	return step
}
