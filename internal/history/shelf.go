package history

import (
	"cmp"
	"fmt"
	"iter"
	"math"
	"strconv"
	"strings"
)

// A Shelf holds lists of entries, each in order of position. One goroutine writes, and any may scan.
type Shelf interface {
	// Open does nothing if the shelf is open.
	Open() error
	Close() error
	// Put adds an entry, or replaces the one at its position. It may keep the value.
	Put(list string, e Entry) error
	// Delete takes away the entry at a position, if there is one.
	Delete(list string, at Position) error
	// Trim deletes the entries before a position.
	Trim(list string, before Position) error
	// Sync returns once all changes would outlast a crash. A crash keeps the others up to some point.
	Sync() error
	// Scan yields the entries from one position until just before another. The values must not be changed.
	Scan(list string, from, to Position, way Direction) iter.Seq2[Entry, error]
	// Lists returns the names that have the prefix.
	Lists(prefix string) ([]string, error)
	// Trouble says what is wrong with the medium, if anything.
	Trouble() error
}

// A Direction is the order of a scan.
type Direction bool

// The directions.
const (
	OldestFirst Direction = false
	NewestFirst Direction = true
)

// An Entry is a value in a list.
type Entry struct {
	Position
	Value []byte
}

// A Position is a time in Unix nanoseconds, from 0, and a number that orders the entries of that time.
type Position struct {
	Time int64
	Seq  uint64
}

// end is after every entry.
var end = Position{math.MaxInt64, math.MaxUint64}

func (p Position) compare(q Position) int {
	return cmp.Or(cmp.Compare(p.Time, q.Time), cmp.Compare(p.Seq, q.Seq))
}

func (p Position) before(q Position) bool { return p.compare(q) < 0 }

// String returns the position as a cursor.
func (p Position) String() string { return fmt.Sprintf("%d-%d", p.Time, p.Seq) }

// ParseCursor is the reverse of String.
func ParseCursor(text string) (_ Position, ok bool) {
	first, second, _ := strings.Cut(text, "-")
	at, badTime := strconv.ParseInt(first, 10, 64)
	seq, badSeq := strconv.ParseUint(second, 10, 64)
	return Position{at, seq}, badTime == nil && badSeq == nil
}

// A series has three lists, whose names are its own after one of these letters. docs/history.md has the format.
const (
	objectsList = "o"
	// gapsList has each gap at the time of its end, so that it is kept as long as any of it is.
	gapsList = "g"
	// stateList has one entry, a state.
	stateList = "s"
	// clockList belongs to no series. Its one entry is the time up to which all was written.
	clockList = "clock"
)

// first returns the entry that a scan would begin with. Its Value is nil if there is none.
func first(shelf Shelf, list string, from, to Position, way Direction) (Entry, error) {
	for e, err := range shelf.Scan(list, from, to, way) {
		return e, err
	}
	return Entry{}, nil
}

func newest(shelf Shelf, list string) (Entry, error) {
	return first(shelf, list, Position{}, end, NewestFirst)
}
