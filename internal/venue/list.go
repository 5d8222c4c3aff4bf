package venue

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/tickd/tickd/internal/instrument"
)

// The limits of one list. The longest real ones have about 10 pages, 15,000 instruments and 20 MB.
const (
	maxPages       = 100
	maxInstruments = 200_000
	maxListBytes   = 256 << 20
	maxListedName  = 128
)

// A Lister reads a venue's instruments, page by page. It need not check their symbols.
type Lister func(ListOptions, Get) ([]instrument.Instrument, error)

// ListOptions are the parts of a feed's config that a Lister reads.
type ListOptions struct {
	// URL is the feed's first, which at some venues says which market is meant.
	URL, Key, Secret string
	// Symbols are those that the config writes out.
	Symbols []string
}

// Get makes a request, and reads the reply as encoding/json does.
type Get func(request Request, reply any) error

// NotOffered is the error of a request that was answered, but with no such list: a 404, or JSON of another shape.
type NotOffered struct{ Reason string }

func (e *NotOffered) Error() string { return e.Reason }

// IfOffered passes over NotOffered, for a part of a list that not every host has. Any other failure stands,
// or the part's instruments would seem to be delisted.
func IfOffered(err error) error {
	if _, absent := errors.AsType[*NotOffered](err); absent {
		return nil
	}
	return err
}

// ReadList returns what the venue lists and tickd can serve, given a way to make requests.
func (v *Venue) ReadList(options ListOptions, send func(Request) ([]byte, error)) (*instrument.List, error) {
	pages, bytes := 0, 0
	all, err := v.List(options, func(request Request, reply any) error {
		if pages++; pages > maxPages {
			return fmt.Errorf("it has over %d pages", maxPages)
		}
		body, err := send(request)
		if err != nil {
			return err
		}
		if bytes += len(body); bytes > maxListBytes {
			return fmt.Errorf("it has over %d MiB", maxListBytes>>20)
		}
		return readPage(request.Path, body, reply)
	})
	if err != nil {
		return nil, err
	}
	if len(all) > maxInstruments {
		return nil, fmt.Errorf("it has %d instruments, and the limit is %d", len(all), maxInstruments)
	}
	if all = slices.DeleteFunc(all, func(i instrument.Instrument) bool { return !v.canServe(&i) }); len(all) == 0 {
		return nil, errors.New("it is empty")
	}
	return instrument.NewList(v.Name, all), nil
}

func readPage(path string, body []byte, reply any) error {
	err, start := json.Unmarshal(body, reply), fmt.Sprintf("the reply to %.200s is not a list of instruments", path)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return &NotOffered{fmt.Sprintf("%s: it has an unexpected %.20s at byte %d", start, wrong.Value, wrong.Offset)}
	} else if err != nil {
		return fmt.Errorf("%s: %w", start, err)
	}
	return nil
}

// canServe reports whether the instrument's symbol could be written in a config, and leads back to the venue's.
func (v *Venue) canServe(i *instrument.Instrument) bool {
	if max(len(i.Symbol), len(i.Base), len(i.Quote), len(i.ContractUnit)) > maxListedName {
		return false
	}
	symbol, err := v.Canonical(i.Symbol)
	return err == nil && symbol == i.Symbol && v.Spell(symbol) == i.VenueSymbol
}

// ByHost is RESTURL for a venue at which the WebSocket's host decides.
func ByHost(sites map[string]string) func(string) string {
	return func(stream string) string {
		address, err := url.Parse(stream)
		if err != nil {
			return ""
		}
		return sites[strings.ToLower(address.Hostname())]
	}
}
