package alpaca

import (
	"net/http"
	"strings"

	"github.com/tickd/tickd/internal/instrument"
	"github.com/tickd/tickd/internal/venue"
)

var liveListURL = venue.ByHost(map[string]string{"stream.data.alpaca.markets": "https://api.alpaca.markets"})

// listURL is the trading host, where a paper account's key works only at one of its own.
func listURL(options venue.ListOptions) string {
	site := liveListURL(options.URL)
	if strings.HasPrefix(options.Key, "PK") {
		return strings.Replace(site, "//", "//paper-", 1)
	}
	return site
}

func list(options venue.ListOptions, get venue.Get) (all []instrument.Instrument, err error) {
	header := http.Header{}
	header.Set("APCA-API-KEY-ID", options.Key)
	header.Set("APCA-API-SECRET-KEY", options.Secret)
	var assets []struct{ Symbol, Status string }
	err = get(venue.Request{Path: "/v2/assets?status=active&asset_class=us_equity", Weight: 1, Header: header}, &assets)
	for _, a := range assets {
		// Its field tradable says only whether Alpaca takes orders for it.
		all = append(all, instrument.Instrument{
			Symbol: a.Symbol, VenueSymbol: a.Symbol, Kind: instrument.Stock, Base: a.Symbol, Quote: "USD",
			SizeUnit: instrument.InBase, Trading: a.Status == "active",
		})
	}
	return all, err
}
