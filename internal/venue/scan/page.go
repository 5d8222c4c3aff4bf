package scan

import "github.com/tickd/tickd/internal/event"

// PageReader returns a venue.TradePages.Read, whose translate is as NewDecoder's.
func PageReader(translate func(dst *event.List, root Value, symbol string)) func(*event.List, []byte, string) error {
	return func(dst *event.List, page []byte, symbol string) error {
		return NewDecoder(translate).Decode(dst, page, symbol)
	}
}
