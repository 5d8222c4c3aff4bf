package chaos

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/tickd/tickd/internal/testkit/venuetest"
)

// The faults of a page of past trades.
const (
	pageRefused    = "page of trades refused"
	pageHungUp     = "page of trades unanswered"
	pageLate       = "page of trades late"
	pageCut        = "page of trades cut off"
	pageShort      = "page of trades short"
	pageHoled      = "page of trades with one left out"
	pageRenumbered = "page of trades with other ids"
	pageOfOtherDay = "page of another day's trades under the same ids"
)

var pageFaults = []string{pageRefused, pageHungUp, pageLate, pageCut, pageShort, pageHoled, pageRenumbered, pageOfOtherDay}

// hasPages reports whether tickd fetches lost trades. A venue that replays them has no pages.
func (d *Dialect) hasPages() bool { return d.replay == nil }

// disturbPages spoils the next few pages. It needs the venue's lock.
func (v *Venue) disturbPages(dice *rand.Rand) {
	if fault := pick(dice, pageFaults); fault != pageHoled || v.Dialect.countsTrades { // no other ids would show it
		v.pageFault, v.pageFaults = fault, 1+dice.IntN(5)
	}
}

func (v *Venue) serveREST(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Connection", "close") // an idle connection would blur the count of descriptors
	if request, ok := venuetest.ReadPageRequest(r); ok {
		v.servePage(w, request)
	} else {
		v.serveSnapshot(w, r)
	}
}

func (v *Venue) servePage(w http.ResponseWriter, request venuetest.PageRequest) {
	coin := strings.NewReplacer("XBT", "BTC", "USD", "", "-PERPETUAL", "").Replace(request.Symbol)
	l := v.listings[coin+"-USD"]
	var fault string
	var luck float64
	v.locked(func() {
		if luck = v.dice.Float64(); v.pageFaults > 0 {
			v.pageFaults, fault = v.pageFaults-1, v.pageFault
			v.applied(fault, l.symbol)
		}
	})
	rows := request.Rows(v.tape(l))
	some := int(luck * float64(len(rows)))
	switch fault {
	case pageRefused:
		w.WriteHeader(http.StatusInternalServerError)
		return
	case pageHungUp:
		panic(http.ErrAbortHandler)
	case pageLate:
		_ = v.world.Wait(time.Duration(luck * float64(time.Second))) // the test reports a breach
	case pageShort:
		rows = rows[:some]
	case pageHoled:
		rows = slices.Delete(rows, some, min(some+1, len(rows)))
	case pageRenumbered:
		for i := range rows {
			rows[i].Serial += 1e6
			rows[i].ID = v.Dialect.tradeID(rows[i].Serial)
		}
	case pageOfOtherDay:
		for i := range rows {
			rows[i].Size, rows[i].Time = "1", rows[i].Time.AddDate(0, 0, -1)
		}
	}
	reply := request.Reply(rows)
	if fault == pageCut {
		reply = reply[:int(luck*float64(len(reply)))]
	}
	fmt.Fprint(w, reply)
}

// tape reaches back as far as the listing knows the times.
func (v *Venue) tape(l *listing) venuetest.Tape {
	newest := l.newest(trades)
	return venuetest.Tape{Oldest: max(firstNumber+1, newest-recentValues), Newest: newest, At: func(n int64) venuetest.PastTrade {
		t := l.trade(trades, n)
		price, size := t.text()
		return venuetest.PastTrade{Serial: n, ID: v.Dialect.tradeID(n), Price: price, Size: size, Buy: t.buy, Time: l.time(trades, n)}
	}}
}
