package naming

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/tickd/tickd/market"
)

// A Contract is what another library's symbol stands for.
type Contract struct {
	Base, Quote string
	Perpetual   bool
	// Expiry is set for a future or an option. Option is then the strike and side, as in "-60000-C".
	Expiry time.Time
	Option string
}

// Pair returns BASE-QUOTE.
func (c Contract) Pair() string { return c.Base + "-" + c.Quote }

// IsSpot reports whether the contract is the pair itself.
func (c Contract) IsSpot() bool { return !c.Perpetual && c.Expiry.IsZero() }

// MonthCodes are the letters of futures' months, from January.
const MonthCodes = "FGHJKMNQUVXZ"

const (
	exchanges = `(?:BINANCE|BINANCEUS|BYBIT|COINBASE|KRAKEN|OKX)`
	pair      = `^([\pL\d]+)-([A-Z\d]+)`
)

// These match folded symbols.
var (
	// BINANCE:BTCUSDT, BTC-USDT.OKX and btcusdt@trade
	decorated = regexp.MustCompile(`^` + exchanges + `:|(?:-SPOT)?\.` + exchanges + `$|@\w+$`)
	// BTC/USDT:USDT and BTC/USD:BTC-250328-60000-C
	settled = regexp.MustCompile(pair + `:[\pL\d]+(?:-(\d{6})(-[\d.]+-[CP])?)?$`)
	// BTC-USDT-25H28
	monthCoded = regexp.MustCompile(pair + `-(\d\d)([` + MonthCodes + `])(\d\d)$`)
	// BTC-USDT-PERP, BTCUSDT-LINEAR and BTCUSDT.P
	perpetual = regexp.MustCompile(`^([\pL\d]+)-?(USD[TC]?)(?:-PERP|-PERPETUAL|-SWAP|-LINEAR|-INVERSE|\.P)$`)
	// BTC-USDT and BTCUSDT
	spot = regexp.MustCompile(`^([\pL\d]+?)(?:-([A-Z\d]+)|(` + strings.Join(commonQuotes, "|") + `))$`)

	// NASDAQ:AAPL and AAPL.US
	decoratedTicker = regexp.MustCompile(`^(?:NASDAQ|NYSE|AMEX):|\.US$`)
	// BRK-B and BRK/B
	shareClass = regexp.MustCompile(`^([A-Z]{1,5})[-/ ]([ABC])$`)
)

// RefuseForeign returns an error if the symbol is spelled as another library spells it. The error
// gives name's answer: the contract's symbol at this venue, with any advice, or "" if it has none.
func RefuseForeign(typed string, name func(Contract) string) error {
	folded := market.FoldSymbol(typed)
	contract, ok := readForeign(folded)
	if !ok {
		return nil
	}
	switch right := name(contract); right {
	case folded:
		return nil
	case "":
		return fmt.Errorf("symbol %q names a derivative, which this venue's feed does not have; for the spot pair, write %s", typed, contract.Pair())
	default:
		return fmt.Errorf("symbol %q is another library's spelling; write %s", typed, right)
	}
}

func readForeign(folded string) (_ Contract, ok bool) {
	bare := decorated.ReplaceAllString(folded, "")
	if m := settled.FindStringSubmatch(bare); m != nil {
		expiry, err := time.Parse("060102", m[3])
		return Contract{Base: m[1], Quote: m[2], Perpetual: m[3] == "", Expiry: expiry, Option: m[4]}, err == nil || m[3] == ""
	}
	if m := monthCoded.FindStringSubmatch(bare); m != nil {
		expiry, err := time.Parse("060102", fmt.Sprintf("%s%02d%s", m[3], strings.Index(MonthCodes, m[4])+1, m[5]))
		return Contract{Base: m[1], Quote: m[2], Expiry: expiry}, err == nil
	}
	if m := perpetual.FindStringSubmatch(bare); m != nil {
		return Contract{Base: m[1], Quote: m[2], Perpetual: true}, true
	}
	if m := spot.FindStringSubmatch(bare); m != nil && bare != folded {
		return Contract{Base: m[1], Quote: m[2] + m[3]}, true
	}
	return Contract{}, false
}

func spotName(c Contract) string {
	if c.IsSpot() {
		return c.Pair()
	}
	return ""
}

// USTicker is Ticker for a vendor of US stocks, which writes a share class after a dot.
func USTicker(typed string) (string, error) {
	symbol, err := Ticker(typed)
	if right := shareClass.ReplaceAllString(decoratedTicker.ReplaceAllString(symbol, ""), "$1.$2"); err == nil && right != symbol && right != "" {
		return "", fmt.Errorf("symbol %q is another vendor's spelling; write %s", typed, right)
	}
	return symbol, err
}
