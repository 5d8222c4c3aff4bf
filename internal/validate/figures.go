package validate

import (
	"fmt"

	"github.com/tickd/tickd/internal/channel"
	"github.com/tickd/tickd/internal/event"
)

// figuresFault says which of a channel's fields is missing or cannot be true, if any.
func figuresFault(fields []channel.Field, figures []event.Figure) string {
	if len(figures) != len(fields) {
		return fmt.Sprintf("it has %d figures, and its channel %d", len(figures), len(fields))
	}
	for i, field := range fields {
		switch figure := &figures[i]; {
		case !figure.Given && field.Optional:
		case !figure.Given:
			return field.Name + " is missing"
		case field.Form == channel.Price && figure.Decimal.Sign() <= 0:
			return fmt.Sprintf("%s %v is not above 0", field.Name, figure.Decimal)
		case field.Form == channel.Size && figure.Decimal.Sign() < 0:
			return fmt.Sprintf("%s %v is negative", field.Name, figure.Decimal)
		case field.Form == channel.Count && figure.Whole <= 0:
			return fmt.Sprintf("%s %d is not above 0", field.Name, figure.Whole)
		}
	}
	return ""
}

func sameFigure(a, b event.Figure) bool {
	return a.Given == b.Given && a.Whole == b.Whole && a.Decimal.Cmp(b.Decimal) == 0
}
