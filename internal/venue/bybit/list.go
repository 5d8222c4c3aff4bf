package bybit

import (
	"cmp"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/tickd/tickd/internal/instrument"
	"github.com/tickd/tickd/internal/venue"
)

var restURL = venue.ByHost(map[string]string{
	"stream.bybit.com":         "https://api.bybit.com",
	"stream-testnet.bybit.com": "https://api-testnet.bybit.com",
})

type listed struct {
	Symbol, Status, BaseCoin, QuoteCoin, ContractType string
	DeliveryTime                                      instrument.Number
	PriceFilter                                       struct{ TickSize instrument.Number }
	LotSizeFilter                                     struct{ QtyStep, BasePrecision instrument.Number }
}

func list(options venue.ListOptions, get venue.Get) (all []instrument.Instrument, err error) {
	query := url.Values{"category": {category(options.URL)}, "limit": {"1000"}}
	for {
		var reply struct {
			RetCode int
			RetMsg  string
			Result  struct {
				List           []listed
				NextPageCursor string
			}
		}
		if err := get(venue.Request{Path: "/v5/market/instruments-info?" + query.Encode(), Weight: 1}, &reply); err != nil {
			return nil, err
		}
		if reply.RetCode != 0 {
			return nil, fmt.Errorf("bybit says %s (code %d)", reply.RetMsg, reply.RetCode)
		}
		for i := range reply.Result.List {
			all = append(all, reply.Result.List[i].instrument())
		}
		cursor := reply.Result.NextPageCursor
		if cursor == "" {
			return all, nil
		}
		// Bybit sends its cursor escaped already.
		if plain, err := url.PathUnescape(cursor); err == nil {
			cursor = plain
		}
		query.Set("cursor", cursor)
	}
}

// category is the market that a stream's URL names.
func category(stream string) string {
	if address, err := url.Parse(stream); err == nil && slices.Contains([]string{"linear", "inverse"}, path.Base(address.Path)) {
		return path.Base(address.Path)
	}
	return "spot"
}

func (l *listed) instrument() instrument.Instrument {
	i := instrument.Instrument{
		Symbol: l.Symbol, VenueSymbol: l.Symbol, Kind: instrument.Spot, Base: l.BaseCoin, Quote: l.QuoteCoin,
		TickSize: l.PriceFilter.TickSize.Decimal, LotSize: cmp.Or(l.LotSizeFilter.QtyStep, l.LotSizeFilter.BasePrecision).Decimal,
		SizeUnit: instrument.InBase, Trading: l.Status == "Trading",
	}
	// What follows the base is the quote or PERP, and then any expiry.
	if rest, ok := strings.CutPrefix(l.Symbol, l.BaseCoin); ok && !strings.HasPrefix(rest, "-") {
		i.Symbol = l.BaseCoin + "-" + rest
	}
	switch {
	case strings.HasSuffix(l.ContractType, "Perpetual"):
		i.Kind = instrument.Perpetual
	case strings.HasSuffix(l.ContractType, "Futures"):
		i.Kind, i.Expires = instrument.Future, l.DeliveryTime.Time()
	}
	if strings.HasPrefix(l.ContractType, "Inverse") {
		i.SizeUnit = instrument.InQuote
	}
	return i
}
