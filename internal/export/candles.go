package export

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/tickd/tickd/internal/candle"
)

// heldCandles are the newest versions of a stream's candles, for as long as another version may come.
type heldCandles struct {
	write func(object) error
	held  []heldCandle // in order of their start
}

type heldCandle struct {
	start   int64
	encoded []byte
}

func (h *heldCandles) take(encoded []byte, o object) error {
	start, err := parseTime(o.get("start"))
	if err != nil {
		return err
	}
	i, found := h.find(start)
	if !found {
		h.held = slices.Insert(h.held, i, heldCandle{start: start})
	}
	h.held[i].encoded = append(h.held[i].encoded[:0], encoded...)
	return h.release(candle.MaxKept + 1) // the oldest may be sent once more as a new one displaces it
}

// doubt takes a gap that names a candle as wrong.
func (h *heldCandles) doubt(gap object) error {
	start, err := parseTime(gap.get("start"))
	if i, found := h.find(start); found {
		h.held[i].encoded = bytes.Replace(h.held[i].encoded, []byte(`"complete":true`), []byte(`"complete":false`), 1)
	}
	return err
}

func (h *heldCandles) find(start int64) (place int, found bool) {
	return slices.BinarySearchFunc(h.held, start, func(c heldCandle, start int64) int { return cmp.Compare(c.start, start) })
}

// release writes all but the newest keep.
func (h *heldCandles) release(keep int) error {
	var o object
	for len(h.held) > keep {
		if err := o.parse(h.held[0].encoded); err != nil {
			return err
		}
		if err := h.write(o); err != nil {
			return err
		}
		h.held = slices.Delete(h.held, 0, 1)
	}
	return nil
}
