package kraken

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tickd/tickd/internal/instrument"
	"github.com/tickd/tickd/internal/venue"
)

var restURL = venue.ByHost(map[string]string{"ws.kraken.com": "https://api.kraken.com"})

// withBook are the statuses of a pair that has a book. Old lists have no status.
var withBook = []string{"", "online", "cancel_only", "post_only", "limit_only", "reduce_only"}

type pair struct {
	// WSName is in the old codes, as in XBT/USD. Dark pools have none.
	WSName, Status string
	Tick           instrument.Number `json:"tick_size"`
	PricePlaces    *int              `json:"pair_decimals"`
	LotPlaces      *int              `json:"lot_decimals"`
}

func list(_ venue.ListOptions, get venue.Get) (all []instrument.Instrument, err error) {
	for _, query := range []string{"", "?aclass_base=tokenized_asset"} {
		var reply struct {
			Error  []string
			Result map[string]pair
		}
		err := get(venue.Request{Path: "/0/public/AssetPairs" + query, Weight: 1}, &reply)
		if query != "" {
			err = venue.IfOffered(err)
		}
		if err != nil {
			return nil, err
		}
		if len(reply.Error) > 0 && len(reply.Result) == 0 {
			return nil, fmt.Errorf("kraken says %s", strings.Join(reply.Error, ", "))
		}
		for _, key := range slices.Sorted(maps.Keys(reply.Result)) {
			all = append(all, reply.Result[key].instrument())
		}
	}
	return all, nil
}

func (p pair) instrument() instrument.Instrument {
	base, quote, _ := strings.Cut(p.WSName, "/")
	base, quote = cmp.Or(oldCodes[base], base), cmp.Or(oldCodes[quote], quote)
	return instrument.Instrument{
		Symbol: base + "-" + quote, VenueSymbol: base + "/" + quote, Kind: instrument.Spot, Base: base, Quote: quote,
		TickSize: cmp.Or(p.Tick.Decimal, instrument.Step(p.PricePlaces)), LotSize: instrument.Step(p.LotPlaces),
		SizeUnit: instrument.InBase, Trading: slices.Contains(withBook, p.Status),
	}
}
