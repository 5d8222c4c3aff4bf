package deribit

import (
	"cmp"
	"fmt"

	"github.com/tickd/tickd/internal/instrument"
	"github.com/tickd/tickd/internal/venue"
)

var restURL = venue.ByHost(map[string]string{"www.deribit.com": "https://www.deribit.com", "test.deribit.com": "https://test.deribit.com"})

// kinds leaves out combinations.
var kinds = map[string]instrument.Kind{"future": instrument.Future, "option": instrument.Option, "spot": instrument.Spot}

type listed struct {
	Kind    string
	Name    string `json:"instrument_name"`
	Base    string `json:"base_currency"`
	Counter string `json:"counter_currency"`
	Quote   string `json:"quote_currency"`
	Period  string `json:"settlement_period"`
	Active  bool   `json:"is_active"`

	Tick     instrument.Number `json:"tick_size"`
	Least    instrument.Number `json:"min_trade_amount"`
	Contract instrument.Number `json:"contract_size"`
	Expires  instrument.Number `json:"expiration_timestamp"`
	Type     string            `json:"instrument_type"`
}

func list(_ venue.ListOptions, get venue.Get) (all []instrument.Instrument, err error) {
	var reply struct {
		Result []listed
		Error  *struct{ Message string }
	}
	if err := get(venue.Request{Path: "/api/v2/public/get_instruments?currency=any", Weight: restPerSecond}, &reply); err != nil {
		return nil, err
	}
	if reply.Error != nil {
		return nil, fmt.Errorf("deribit says %s", reply.Error.Message)
	}
	for i := range reply.Result {
		if kinds[reply.Result[i].Kind] != "" {
			all = append(all, reply.Result[i].instrument())
		}
	}
	return all, nil
}

// instrument gives the size of a contract, though streamed amounts are in its currency and not in contracts.
func (l *listed) instrument() instrument.Instrument {
	i := instrument.Instrument{
		Symbol: l.Name, VenueSymbol: l.Name, Kind: kinds[l.Kind], Base: l.Base, Quote: cmp.Or(l.Counter, l.Quote),
		TickSize: l.Tick.Decimal, LotSize: l.Least.Decimal, SizeUnit: instrument.InBase, Trading: l.Active,
	}
	if i.Kind == instrument.Spot {
		return i
	}
	i.ContractSize, i.ContractUnit = l.Contract.Decimal, i.Base
	// Old lists have no type. Only inverse futures are quoted in USD.
	if i.Kind == instrument.Future && (l.Type == "reversed" || l.Type == "" && i.Quote == "USD") {
		i.SizeUnit, i.ContractUnit = instrument.InQuote, i.Quote
	}
	if l.Period == "perpetual" {
		i.Kind = instrument.Perpetual
	} else {
		i.Expires = l.Expires.Time()
	}
	return i
}
