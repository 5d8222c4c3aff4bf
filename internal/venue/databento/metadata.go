package databento

import (
	"errors"
	"fmt"
	"strconv"
	"time"
)

const (
	newestVersion = 3
	// prefixSize is that of "DBN", the version and the length of the rest.
	prefixSize = 8
	// maxMetadata has room for the names of a million instruments.
	maxMetadata = 256 << 20
)

// The schemas that metadata may name. Those below tbboSchema are mbo, mbp-1 and mbp-10.
const (
	// tbboSchema has a quote only at each trade.
	tbboSchema   = 3
	tradesSchema = 4
	statusSchema = 11
	mixedSchemas = 0xFFFF
)

var errBadMetadata = errors.New("the DBN metadata is damaged")

func isMetadata(data []byte) bool { return len(data) > 3 && string(data[:3]) == "DBN" && data[3] < ' ' }

// metadataSize returns the size of the whole, given its prefix.
func metadataSize(prefix []byte) (int, error) {
	size := little.Uint32(prefix[4:])
	switch version := prefix[3]; {
	case !isMetadata(prefix):
		return 0, errors.New("the data does not begin with DBN metadata")
	case version == 0 || version > newestVersion:
		return 0, fmt.Errorf("the data is in version %d of DBN, and this tickd reads 1 to %d", version, newestVersion)
	case size > maxMetadata:
		return 0, fmt.Errorf("the DBN metadata is above the limit of %d MiB", maxMetadata>>20)
	}
	return prefixSize + int(size), nil
}

type metadata struct {
	schema uint16
	// names are by instrument. A live session has none.
	names map[uint32][]datedName
}

// A datedName holds from one date until the day before another. Dates are in UTC, as YYYYMMDD.
type datedName struct {
	from, until uint32
	symbol      string
}

func parseMetadata(data []byte) (*metadata, error) {
	const listsAt = 112
	if len(data) < listsAt {
		return nil, errBadMetadata
	}
	if _, err := metadataSize(data); err != nil {
		return nil, err
	}
	f := fields{rest: data[listsAt:], width: 22}
	if data[3] > 1 {
		f.width = int(little.Uint16(data[53:]))
	}
	for range 3 { // the symbols that were asked for, found in part, and not found
		f.take(f.count(f.width) * f.width)
	}
	m := &metadata{schema: little.Uint16(data[24:]), names: map[uint32][]datedName{}}
	for range f.count(f.width + 4) {
		asked := f.symbol()
		for range f.count(8 + f.width) {
			m.add(asked, datedName{from: f.number(), until: f.number(), symbol: f.symbol()})
		}
	}
	if f.failed {
		return nil, errBadMetadata
	}
	return m, nil
}

// add takes a mapping in either direction, since symbols may have been asked for by their ids.
func (m *metadata) add(asked string, answer datedName) {
	id, err := strconv.ParseUint(answer.symbol, 10, 32)
	if err == nil {
		answer.symbol = asked
	} else if id, err = strconv.ParseUint(asked, 10, 32); err != nil {
		return
	}
	m.names[uint32(id)] = append(m.names[uint32(id)], answer)
}

// name returns the instrument's symbol on the day of that time or, if it has none, its id.
func (m *metadata) name(id uint32, at int64) string {
	year, month, day := time.Unix(0, at).UTC().Date()
	date, name := uint32(year*10000+int(month)*100+day), ""
	for _, n := range m.names[id] {
		if n.from <= date && date < n.until && n.symbol != "" {
			return n.symbol
		} else if len(m.names[id]) == 1 {
			name = n.symbol // a stamp may lie just outside
		}
	}
	if name == "" {
		return strconv.FormatUint(uint64(id), 10)
	}
	return name
}

// fields reads the metadata's lists. Past their end, it gives zeros.
type fields struct {
	rest   []byte
	width  int
	failed bool
}

func (f *fields) take(n int) []byte {
	if n > len(f.rest) {
		f.rest, f.failed = nil, true
		return nil
	}
	taken := f.rest[:n]
	f.rest = f.rest[n:]
	return taken
}

func (f *fields) number() uint32 {
	if field := f.take(4); field != nil {
		return little.Uint32(field)
	}
	return 0
}

// count reads how many items follow, each of at least that size.
func (f *fields) count(size int) int {
	n := f.number()
	if uint64(n)*uint64(max(size, 1)) > uint64(len(f.rest)) {
		f.rest, f.failed = nil, true
		return 0
	}
	return int(n)
}

func (f *fields) symbol() string { return text(f.take(f.width)) }
