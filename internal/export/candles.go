package export

import (
	"cmp"
	"maps"
	"slices"
	"sort"

	"github.com/tickd/tickd/internal/candle"
)

// heldCandles are the newest versions of a stream's candles, for as long as another version may come.
type heldCandles struct {
	spool *spool
	held  []heldCandle // in order of their start
	// doubted has the starts that gaps have named, in order and apart.
	doubted []span
}

type span struct{ start, end int64 }

type heldCandle struct {
	start   int64
	encoded []byte
}

func (h *heldCandles) take(encoded []byte, o object) error {
	start, err := parseTime(o.get("start"))
	if err != nil {
		return err
	}
	i, found := slices.BinarySearchFunc(h.held, start, func(c heldCandle, start int64) int { return cmp.Compare(c.start, start) })
	if !found {
		h.held = slices.Insert(h.held, i, heldCandle{start: start})
	}
	h.held[i].encoded = append(h.held[i].encoded[:0], encoded...)
	return h.release(candle.MaxKept + 1) // the oldest may be sent once more as a new one displaces it
}

// doubt takes a gap that names candles as wrong.
func (h *heldCandles) doubt(gap object) error {
	start, err := parseTime(gap.get("start"))
	end := start + 1
	if text := gap.get("end"); text != nil && err == nil {
		end, err = parseTime(text)
	}
	// The spans that it touches become one with it.
	first := sort.Search(len(h.doubted), func(i int) bool { return h.doubted[i].end >= start })
	last := first
	for ; last < len(h.doubted) && h.doubted[last].start <= end; last++ {
		start, end = min(start, h.doubted[last].start), max(end, h.doubted[last].end)
	}
	h.doubted = slices.Replace(h.doubted, first, last, span{start, end})
	return err
}

func (h *heldCandles) isDoubted(start int64) bool {
	i := sort.Search(len(h.doubted), func(i int) bool { return h.doubted[i].end > start })
	return i < len(h.doubted) && h.doubted[i].start <= start
}

// release spools all but the newest keep.
func (h *heldCandles) release(keep int) error {
	for len(h.held) > keep {
		if err := h.spool.add(h.held[0].encoded); err != nil {
			return err
		}
		h.held = slices.Delete(h.held, 0, 1)
	}
	return nil
}

// writeCandles comes last, since until then a gap may name a candle of any age.
func (e *exporter) writeCandles() error {
	for _, name := range slices.Sorted(maps.Keys(e.streams)) {
		if candles := e.streams[name].candles; candles != nil {
			if err := candles.release(0); err != nil {
				return err
			}
		}
	}
	return e.spool.each(func(encoded []byte) error {
		if err := e.object.parse(encoded); err != nil {
			return err
		}
		o := e.object
		s := e.streams[string(o.get("stream"))]
		start, _ := parseTime(o.get("start")) // take has read it
		if s.candles.isDoubted(start) {
			o = o.with("complete", []byte("false")) // of two fields with one name, a table takes the last
		}
		return s.write(o)
	})
}
