package chaos

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"

	"github.com/tickd/tickd/internal/testkit/venuetest"
)

const (
	listRefused = "list refused"
	listEmpty   = "list empty"
	listShort   = "list short"
	listCut     = "list cut off"
)

// unfollowed are listed too, so that a list without the standing symbols is plainly short.
var unfollowed = []string{"BTC-EUR", "ETH-EUR"}

// disturbList lists or delists the spare symbol, or spoils the next few lists. It needs the venue's lock.
func (v *Venue) disturbList(dice *rand.Rand) {
	if dice.IntN(2) == 0 {
		v.spareListed = !v.spareListed
		v.applied("listing or delisting", fmt.Sprint(v.spareListed))
	} else {
		v.listFault, v.listFaults = pick(dice, []string{listRefused, listEmpty, listShort, listCut}), 1+dice.IntN(5)
	}
}

func (v *Venue) serveList(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Connection", "close")
	pairs, fault := slices.Concat(unfollowed, standing), ""
	v.locked(func() {
		if v.spareListed {
			pairs = append(pairs, spare)
		}
		if v.listFaults > 0 {
			v.listFaults, fault = v.listFaults-1, v.listFault
			v.applied(fault, "")
		}
	})
	body := venuetest.BinanceList(pairs...)
	switch fault {
	case listRefused:
		w.WriteHeader(http.StatusInternalServerError)
	case listEmpty:
		body = venuetest.BinanceList()
	case listShort:
		body = venuetest.BinanceList(unfollowed[0])
	case listCut:
		body = body[:len(body)/2]
	}
	fmt.Fprint(w, body)
}
