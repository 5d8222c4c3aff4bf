package okx

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/tickd/tickd/internal/instrument"
	"github.com/tickd/tickd/internal/venue"
)

var restURL = venue.ByHost(map[string]string{
	"ws.okx.com":    "https://openapi.okx.com",
	"wseea.okx.com": "https://eea.okx.com",
	"wsus.okx.com":  "https://us.okx.com",
})

const badParameter = "51000"

var kinds = map[string]instrument.Kind{
	"SPOT": instrument.Spot, "SWAP": instrument.Perpetual, "FUTURES": instrument.Future, "OPTION": instrument.Option,
}

type listed struct {
	InstID, InstType, State, BaseCcy, QuoteCcy, Uly, CtValCcy string
	TickSz, LotSz, CtVal, CtMult, ExpTime                     instrument.Number
}

func list(_ venue.ListOptions, get venue.Get) (all []instrument.Instrument, err error) {
	queries := []string{"SPOT", "SWAP", "FUTURES"}
	// Options are listed only by underlying. Not every region has them.
	underlyings, err := fetch[[]string](get, "underlying?instType=OPTION")
	if venue.IfOffered(err) != nil {
		return nil, err
	}
	for _, underlying := range slices.Concat(underlyings...) {
		queries = append(queries, "OPTION&uly="+url.QueryEscape(underlying))
	}
	for _, query := range queries {
		rows, err := fetch[listed](get, "instruments?instType="+query)
		if err != nil {
			return nil, err
		}
		for i := range rows {
			if kinds[rows[i].InstType] != "" {
				all = append(all, rows[i].instrument())
			}
		}
	}
	return all, nil
}

func fetch[Row any](get venue.Get, path string) ([]Row, error) {
	var reply struct {
		Code, Msg string
		Data      []Row
	}
	if err := get(venue.Request{Path: "/api/v5/public/" + path, Weight: 1}, &reply); err != nil {
		return nil, err
	}
	if reply.Code == "0" {
		return reply.Data, nil
	}
	words := fmt.Sprintf("okx says %s (code %s)", cmp.Or(reply.Msg, "nothing"), cmp.Or(reply.Code, "missing"))
	if reply.Code == badParameter {
		return nil, &venue.NotOffered{Reason: words}
	}
	return nil, errors.New(words)
}

func (l *listed) instrument() instrument.Instrument {
	i := instrument.Instrument{
		Symbol: l.InstID, VenueSymbol: l.InstID, Kind: kinds[l.InstType], Base: l.BaseCcy, Quote: l.QuoteCcy,
		TickSize: l.TickSz.Decimal, LotSize: l.LotSz.Decimal, SizeUnit: instrument.InBase, Trading: l.State == "live" || l.State == "post_only",
	}
	if i.Kind == instrument.Spot {
		return i
	}
	i.Base, i.Quote, _ = strings.Cut(l.Uly, "-")
	i.SizeUnit, i.ContractSize, i.ContractUnit, i.Expires = instrument.InContracts, l.CtVal.Decimal, l.CtValCcy, l.ExpTime.Time()
	if !l.CtMult.IsZero() {
		i.ContractSize = l.CtVal.Times(l.CtMult)
	}
	return i
}
