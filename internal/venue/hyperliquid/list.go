package hyperliquid

import (
	"cmp"
	"strings"

	"github.com/tickd/tickd/internal/instrument"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/internal/venue/scan"
)

var restURL = venue.ByHost(map[string]string{
	"api.hyperliquid.xyz": "https://api.hyperliquid.xyz", "api.hyperliquid-testnet.xyz": "https://api.hyperliquid-testnet.xyz",
})

type token struct {
	Name       string
	Index      int
	SzDecimals *int
}

// A meta is the reply that lists spot pairs, or one market's perpetuals.
type meta struct {
	Universe []struct {
		Name       string
		SzDecimals *int
		IsDelisted bool
		// Tokens are a pair's base and quote.
		Tokens []int
	}
	Tokens          []token
	CollateralToken int
}

func info(body scan.Object) venue.Request {
	return venue.Request{Path: "/info", Body: string(body.JSON()), Weight: 20}
}

// list gives no tick size: a price has five significant digits, so its step changes with it.
func list(_ venue.ListOptions, get venue.Get) (all []instrument.Instrument, err error) {
	var own, spot meta
	var others []struct{ Name string } // the first is null, and stands for the venue's own market
	if err := get(info(scan.Object{"type": "meta"}), &own); err != nil {
		return nil, err
	}
	if err := venue.IfOffered(get(info(scan.Object{"type": "spotMeta"}), &spot)); err != nil {
		return nil, err
	}
	if err := venue.IfOffered(get(info(scan.Object{"type": "perpDexs"}), &others)); err != nil {
		return nil, err
	}
	tokens := map[int]token{}
	for _, t := range spot.Tokens {
		tokens[t.Index] = t
	}
	all = append(spot.pairs(tokens), own.perpetuals(cmp.Or(tokens[own.CollateralToken].Name, "USDC"))...)
	for _, other := range others {
		if other.Name == "" {
			continue
		}
		var theirs meta
		if err := get(info(scan.Object{"type": "meta", "dex": other.Name}), &theirs); err != nil {
			return nil, err
		}
		all = append(all, theirs.perpetuals(tokens[theirs.CollateralToken].Name)...)
	}
	return all, nil
}

func (m *meta) perpetuals(quote string) (all []instrument.Instrument) {
	for _, coin := range m.Universe {
		all = append(all, instrument.Instrument{
			Symbol: coin.Name, VenueSymbol: coin.Name, Kind: instrument.Perpetual, Base: coin.Name[strings.Index(coin.Name, ":")+1:], Quote: quote,
			LotSize: instrument.Step(coin.SzDecimals), SizeUnit: instrument.InBase, Trading: !coin.IsDelisted,
		})
	}
	return all
}

func (m *meta) pairs(tokens map[int]token) (all []instrument.Instrument) {
	for _, pair := range m.Universe {
		if len(pair.Tokens) == 2 {
			base, quote := tokens[pair.Tokens[0]], tokens[pair.Tokens[1]]
			all = append(all, instrument.Instrument{
				Symbol: pair.Name, VenueSymbol: pair.Name, Kind: instrument.Spot, Base: base.Name, Quote: quote.Name,
				LotSize: instrument.Step(base.SzDecimals), SizeUnit: instrument.InBase, Trading: !pair.IsDelisted,
			})
		}
	}
	return all
}
