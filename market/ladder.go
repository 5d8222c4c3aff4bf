package market

import (
	"iter"
	"slices"
)

// pageLevels is the most that a change ever moves or copies.
const pageLevels = 32

// A Ladder is one side of a [Book], and changes only through [Book.Apply]. Finding a price costs time
// logarithmic in its length.
type Ladder struct {
	// pages hold the levels, best first, and none is empty. This is a B-tree of two storeys, which
	// with its comparisons inlined is several times as fast as a general one.
	pages  []page
	length int
	// worse is what Cmp gives for a price that is further from the market.
	worse int
}

type page struct {
	// last is the price of its worst level, kept here so that a search touches one page only.
	last   Decimal
	levels []Level
	// shared means that a clone may hold the same levels.
	shared bool
}

// Len returns the number of levels.
func (l *Ladder) Len() int { return l.length }

// Best returns the highest bid or the lowest ask, if there is one.
func (l *Ladder) Best() (Level, bool) {
	if l.length == 0 {
		return Level{}, false
	}
	return l.pages[0].levels[0], true
}

// Worst returns the level furthest from the market, if there is one.
func (l *Ladder) Worst() (Level, bool) {
	if l.length == 0 {
		return Level{}, false
	}
	levels := l.pages[len(l.pages)-1].levels
	return levels[len(levels)-1], true
}

// All yields the levels, best first. The book must not change meanwhile.
func (l *Ladder) All() iter.Seq[Level] {
	return func(yield func(Level) bool) {
		for i := range l.pages {
			for _, level := range l.pages[i].levels {
				if !yield(level) {
					return
				}
			}
		}
	}
}

// AppendTop appends the best n levels to dst, best first.
func (l *Ladder) AppendTop(dst []Level, n int) []Level {
	n = max(0, min(n, l.length))
	dst = slices.Grow(dst, n)
	for i := 0; n > 0; i++ {
		levels := l.pages[i].levels
		dst = append(dst, levels[:min(n, len(levels))]...)
		n -= len(levels)
	}
	return dst
}

func (l *Ladder) clone() *Ladder {
	for i := range l.pages {
		l.pages[i].shared = true
	}
	return &Ladder{pages: slices.Clone(l.pages), length: l.length, worse: l.worse}
}

func (l *Ladder) apply(levels []Level) {
	at := 0
	for i := range levels {
		level := &levels[i]
		if at = l.pageOf(&level.Price, at); at < len(l.pages) {
			l.change(at, level)
		} else if !level.Size.IsZero() {
			l.extend(level)
		}
	}
}

func (l *Ladder) isBeyond(price, other *Decimal) bool { return compare(price, other) == l.worse }

// pageOf returns the first page that reaches as far as price. Venues list levels in order, so the
// page of the one before is tried first.
func (l *Ladder) pageOf(price *Decimal, guess int) int {
	low, high := 0, len(l.pages)
	if guess = min(guess, high-1); guess < 0 {
		return 0
	}
	if l.isBeyond(price, &l.pages[guess].last) {
		low = guess + 1
	} else if high = guess; guess == 0 || l.isBeyond(price, &l.pages[guess-1].last) {
		return guess
	}
	for low < high {
		if middle := int(uint(low+high) / 2); l.isBeyond(price, &l.pages[middle].last) {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return low
}

// extend adds a level beyond all others.
func (l *Ladder) extend(level *Level) {
	if len(l.pages) == 0 || len(l.pages[len(l.pages)-1].levels) == pageLevels {
		l.pages = append(l.pages, newPage(nil))
	}
	p := l.writable(len(l.pages) - 1)
	p.levels, p.last = append(p.levels, *level), level.Price
	l.length++
}

func (l *Ladder) change(at int, level *Level) {
	levels := l.pages[at].levels
	i := 0
	for high := len(levels) - 1; i < high; {
		if middle := int(uint(i+high) / 2); l.isBeyond(&level.Price, &levels[middle].Price) {
			i = middle + 1
		} else {
			high = middle
		}
	}
	switch found := compare(&level.Price, &levels[i].Price) == 0; {
	case found && level.Size.IsZero():
		l.remove(at, i)
	case found:
		l.writable(at).levels[i] = *level
	case !level.Size.IsZero():
		l.insert(at, i, level)
	}
}

func (l *Ladder) insert(at, i int, level *Level) {
	const half = pageLevels / 2
	if p := l.writable(at); len(p.levels) == pageLevels {
		second := newPage(p.levels[half:])
		p.levels, p.last = p.levels[:half], p.levels[half-1].Price
		l.pages = slices.Insert(l.pages, at+1, second)
		if i >= half {
			at, i = at+1, i-half
		}
	}
	p := &l.pages[at]
	p.levels = p.levels[:len(p.levels)+1]
	copy(p.levels[i+1:], p.levels[i:])
	p.levels[i] = *level
	l.length++
}

func (l *Ladder) remove(at, i int) {
	l.length--
	p := l.writable(at)
	p.levels = append(p.levels[:i], p.levels[i+1:]...)
	if len(p.levels) == 0 {
		l.pages = slices.Delete(l.pages, at, at+1)
		return
	}
	p.last = p.levels[len(p.levels)-1].Price
	if len(p.levels) < pageLevels/2 {
		l.joinIfSparse(at)
		l.joinIfSparse(at - 1)
	}
}

// joinIfSparse makes one page of this and the next, so that a thinned book gives its memory back.
func (l *Ladder) joinIfSparse(at int) {
	next := at + 1
	if at < 0 || next >= len(l.pages) || len(l.pages[at].levels)+len(l.pages[next].levels) > pageLevels/2 {
		return
	}
	p := l.writable(at)
	p.levels, p.last = append(p.levels, l.pages[next].levels...), l.pages[next].last
	l.pages = slices.Delete(l.pages, next, next+1)
}

func (l *Ladder) writable(at int) *page {
	if l.pages[at].shared {
		l.pages[at] = newPage(l.pages[at].levels)
	}
	return &l.pages[at]
}

func newPage(levels []Level) page {
	p := page{levels: append(make([]Level, 0, pageLevels), levels...)}
	if len(levels) > 0 {
		p.last = levels[len(levels)-1].Price
	}
	return p
}
