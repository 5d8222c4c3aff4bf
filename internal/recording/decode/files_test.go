package decode

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"github.com/gopacket/gopacket/pcapgo"
	"github.com/klauspost/compress/zstd"

	"github.com/tickd/tickd/internal/testkit/dbntest"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/internal/venue/binance"
	"github.com/tickd/tickd/internal/venue/databento"
	"github.com/tickd/tickd/internal/venue/iex"
	"github.com/tickd/tickd/market"
)

var monday = time.Date(2026, 1, 5, 15, 0, 0, 0, time.UTC).UnixNano()

// told decodes a folder of files, and sums up what X's streams are told: data, and states that warn.
func told(t testing.TB, v *venue.Venue, channels []market.Channel, files map[string][]byte) string {
	folder := t.TempDir()
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(folder, name), content, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	var out bytes.Buffer
	var words, warnings []string
	var read, total int64
	err := Run(t.Context(), &out, Options{
		Paths: []string{folder}, Venue: v, Symbols: []string{"X"}, Channels: channels,
		Warn: func(w string) { warnings = append(warnings, w) }, Progress: func(r, all int64) { read, total = r, all },
	})
	if err != nil {
		warnings = append(warnings, "error: "+err.Error())
	} else if read != total || total == 0 {
		t.Errorf("progress ended at %d of %d bytes, want all of them", read, total)
	}
	for line := range bytes.Lines(out.Bytes()) {
		var m market.Message
		if err := json.Unmarshal(line, &m); err != nil {
			t.Fatal(err)
		}
		switch m.Type {
		case "book":
			words = append(words, fmt.Sprint(m.Bids, m.Asks)+strings.Join(m.Flags, ""))
		case "quote":
			words = append(words, fmt.Sprintf("%vx%v/%vx%v", m.Bid, m.BidSize, m.Ask, m.AskSize)+strings.Join(m.Flags, ""))
		case "trade", "cancel":
			words = append(words, fmt.Sprintf("%s%s@%v%s", m.Type, m.ID, m.Price, strings.Join(m.Conditions, "")))
		case "gap":
			words = append(words, "gap")
		default:
			if m.Reason != "" && m.State != market.Ended {
				words = append(words, fmt.Sprintf("%s(%s)", m.State, m.Reason))
			}
		}
	}
	return strings.ReplaceAll(strings.Join(append(words, slices.DeleteFunc(warnings, saysNoData)...), " "), folder+string(filepath.Separator), "")
}

func saysNoData(warning string) bool { return strings.HasPrefix(warning, "no data came out") }

var books, quotes, trades = []market.Channel{market.Books}, []market.Channel{market.Quotes}, []market.Channel{market.Trades}

func dbn(schema uint16, records ...[]byte) []byte {
	names := []dbntest.Name{{Symbol: "X", Instrument: 1, From: 20260105, Until: 20260106}, {Symbol: "X", Instrument: 2, From: 20260106, Until: 20260107},
		{Symbol: "Y", Instrument: 1, From: 20260106, Until: 20260107}}
	return slices.Concat(append([][]byte{dbntest.Metadata(schema, names...)}, records...)...)
}

func change(action, side byte, order uint64, price int64, flags byte) dbntest.Change {
	return dbntest.Change{Instrument: 1, Time: monday, Action: action, Side: side, Order: order, Price: price * dbntest.Unit, Size: 1, Flags: flags}
}

func dbnTrade(price int64) []byte { return change('T', 'B', 0, price, 0).Levels() }

func TestDBNFileGivesOnlyBooksThatAreWholeAndRight(t *testing.T) {
	const last, snapshot, top = dbntest.Last, dbntest.Snapshot, dbntest.TopOfBook
	order := func(action, side byte, id uint64, price int64, flags byte) []byte {
		return change(action, side, id, price, flags).MBO()
	}
	levels := func(action, flags byte, bid, ask int64) []byte {
		return change(action, 'N', 0, 5, flags).Levels([2]dbntest.Level{{Price: bid * dbntest.Unit, Size: 1}, {Price: ask * dbntest.Unit, Size: 2}})
	}
	tuesday := func(instrument uint32, price int64) []byte {
		c := change('T', 'B', 0, price, 0)
		c.Instrument, c.Time = instrument, monday+int64(24*time.Hour)
		return c.Levels()
	}
	otherVenue := change('A', 'B', 2, 4, last)
	otherVenue.Publisher = 2
	empty := order('R', 'N', 0, 0, last)
	for name, c := range map[string]struct {
		channels []market.Channel
		file     []byte
		want     string
	}{
		"event in steps": {books, dbn(0, empty, order('A', 'B', 1, 5, 0), order('M', 'B', 1, 6, 0), order('F', 'B', 1, 6, last), order('C', 'B', 1, 6, 0)), "[] [] [{6 1}] []"},
		"no snapshot":    {books, dbn(0, order('A', 'B', 1, 5, last)), "waiting(the book began without a snapshot)"},
		"old snapshot":   {books, dbn(0, order('A', 'B', 1, 5, snapshot), order('A', 'A', 2, 4, snapshot|last)), "[{5 1}] [{4 1}]crossed"},
		"unknown order": {books, dbn(0, empty, order('M', 'B', 1, 5, 0), order('A', 'B', 2, 5, last), empty),
			"[] [] stale(order 1 is not on the book) [] [] 1 rejected in 2 frames:\n  1 failed check, the last at 2026-01-05T15:00:00Z: order 1 is not on the book"},
		"two venues":  {books, dbn(0, empty, otherVenue.MBO(), empty), "[] [] stale(the dataset has the books of several venues, which cannot be served as one)"},
		"tops as mbo": {quotes, dbn(0, order('A', 'B', 0, 5, top), order('A', 'A', 0, 7, top|last), order('A', 'B', 0, 4, top|last)), "5x1/7x1 4x1/7x1"},
		"spread":      {nil, dbn(1, levels('T', 0, 1, 2), levels('A', last, -1, 0), dbnTrade(-1)), "trade@5 waiting(the data has only the best bid and ask, which are served as quotes) -1x1/0x2"},
		"negative":    {trades, dbn(4, dbnTrade(-1), dbnTrade(0)), "trade@-1 trade@0"},
		"tbbo":        {nil, dbn(3, levels('T', last, 1, 2)), "trade@5"},
		"bars":        {trades, dbn(6), "x.dbn: its schema is none of those that tickd reads: mbo, mbp-1, mbp-10, tbbo, trades and status"},
		"next day":    {trades, dbn(4, dbnTrade(5), tuesday(1, 6), tuesday(2, 7)), "trade@5 trade@7"},
		"bad length":  {trades, dbn(4, dbnTrade(5), make([]byte, 48)), "trade@5 error: x.dbn: a DBN record is shorter than its type allows"},
		"newer":       {trades, []byte("DBN\x09\x00\x00\x00\x00"), "error: x.dbn: the data is in version 9 of DBN, and this tickd reads 1 to 3"},
	} {
		if got := told(t, databento.Venue, c.channels, map[string][]byte{"x.dbn": c.file}); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, c.want)
		}
	}
}

const topsProtocol, deepProtocol = 0x8003, 0x8004

func appendAll(dst []byte, fields ...any) []byte {
	for _, field := range fields {
		dst, _ = binary.Append(dst, binary.LittleEndian, field)
	}
	return dst
}

// iexPacket is sent so many seconds into the day.
func iexPacket(protocol uint16, second, first int64, messages ...[]byte) []byte {
	packet := appendAll([]byte{1, 0}, protocol, uint64(7), uint16(0), uint16(len(messages)), int64(0), first, monday+second*1e9)
	for _, m := range messages {
		packet = appendAll(packet, uint16(len(m)), m)
	}
	return packet
}

func iexMessage(kind, flags byte, fields ...any) []byte {
	return appendAll(appendAll([]byte{kind, flags}, monday, []byte("X       ")), fields...)
}

func iexBid(price int64, whole byte) []byte { return iexMessage('8', whole, uint32(1), price*1e4) }

func iexTrade(kind, flags byte, id int64) []byte {
	return iexMessage(kind, flags, uint32(1), int64(5e4), id)
}

// capture wraps UDP payloads in pcap or pcapng, behind a packet of other traffic.
func capture(ng bool, payloads ...[]byte) []byte {
	var file bytes.Buffer
	plain := pcapgo.NewWriterNanos(&file)
	write := plain.WritePacket
	if ng {
		w, _ := pcapgo.NewNgWriter(&file, layers.LinkTypeEthernet)
		write = func(info gopacket.CaptureInfo, data []byte) error {
			return cmp.Or(w.WritePacket(info, data), w.Flush())
		}
	} else {
		_ = plain.WriteFileHeader(1<<16, layers.LinkTypeEthernet)
	}
	for i, payload := range append([][]byte{[]byte("other")}, payloads...) {
		packet, mac, ip := gopacket.NewSerializeBuffer(), make(net.HardwareAddr, 6), net.IP{192, 0, 2, 1}
		_ = gopacket.SerializeLayers(packet, gopacket.SerializeOptions{FixLengths: true},
			&layers.Ethernet{SrcMAC: mac, DstMAC: mac, EthernetType: layers.EthernetTypeDot1Q}, &layers.Dot1Q{Type: layers.EthernetTypeIPv4},
			&layers.IPv4{Version: 4, Protocol: layers.IPProtocolUDP, SrcIP: ip, DstIP: ip}, &layers.UDP{DstPort: 53}, gopacket.Payload(payload))
		size := len(packet.Bytes())
		_ = write(gopacket.CaptureInfo{Timestamp: time.Unix(0, monday+int64(i)), CaptureLength: size, Length: size}, packet.Bytes())
	}
	return file.Bytes()
}

func TestIEXFileGivesOnlyBooksThatAreWholeAndRight(t *testing.T) {
	deep := func(first int64, messages ...[]byte) []byte { return iexPacket(deepProtocol, 0, first, messages...) }
	tops := func(first int64) []byte {
		return iexPacket(topsProtocol, 0, first, iexMessage('Q', 0, uint32(1), int64(5e4), int64(0), uint32(0)))
	}
	one, otherSession := deep(1, iexBid(5, 1)), deep(9, iexTrade('T', 0, 9))
	otherSession[8]++
	tradesAndBooks := slices.Concat(trades, books)
	for name, c := range map[string]struct {
		channels []market.Channel
		packets  [][]byte
		want     string
	}{
		"event in steps": {books, [][]byte{deep(1, iexBid(5, 0), []byte("I")), deep(3, iexBid(6, 1), iexBid(7, 0))}, "[{6 1} {5 1}] []"},
		"two lines":      {trades, [][]byte{deep(1, iexTrade('T', 0xA0, 1)), deep(1, iexTrade('T', 0xA0, 1), iexTrade('B', 0, 1)), tops(3)}, "trade1@5FI cancel1@5"},
		"mid-day":        {books, [][]byte{deep(9, iexBid(5, 1))}, "waiting(the feed's first messages are missing, and DEEP has no snapshot)"},
		"hole":           {tradesAndBooks, [][]byte{one, deep(4), deep(4, iexBid(6, 1))}, "[{5 1}] [] gap stale(messages 2 to 3 are missing)"},
		"hole in TOPS":   {quotes, [][]byte{tops(5), tops(7)}, "5x1/0x0 stale(messages 6 to 6 are missing) 5x1/0x0"},
		"damaged":        {books, [][]byte{one, deep(2, iexBid(6, 1)[:20])}, "[{5 1}] [] stale(a packet is damaged)"},
		"restart":        {books, [][]byte{one, deep(3), iexPacket(deepProtocol, 60, 1, iexBid(6, 1))}, "[{5 1}] [] stale(messages 2 to 2 are missing) [] [] [{6 1}] []"},
		"restart whose first packet is lost": {tradesAndBooks, [][]byte{deep(1, iexBid(5, 1), []byte("I"), []byte("I")), iexPacket(deepProtocol, 1, 2), iexPacket(deepProtocol, 2, 2)},
			"[{5 1}] [] gap stale(the feed's first messages are missing, and DEEP has no snapshot)"},
		"another session": {trades, [][]byte{deep(1, iexTrade('T', 0, 1)), otherSession}, "trade1@5 gap trade9@5"},
		"two halts": {books, [][]byte{one, deep(2, iexMessage('H', 'H', []byte("T1  ")), iexMessage('O', 'O'), iexMessage('H', 'T', []byte("    ")), iexMessage('O', 'N'))},
			"[{5 1}] [] halted(halted: T1) halted(halted on IEX alone) waiting(trading has resumed) [{5 1}] []"},
	} {
		if got := told(t, iex.Venue, c.channels, map[string][]byte{"x.pcap": capture(false, c.packets...)}); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, c.want)
		}
	}
}

// compressed flushes before the last n bytes, and returns how long the file is at that point.
func compressed(format string, content []byte, n int) (file []byte, flushed int) {
	var out bytes.Buffer
	var w interface {
		io.WriteCloser
		Flush() error
	} = gzip.NewWriter(&out)
	switch format {
	case "":
		return content, len(content) - n
	case ".zst":
		w, _ = zstd.NewWriter(&out, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<10))
	}
	_, _ = w.Write(content[:len(content)-n])
	_ = w.Flush()
	flushed = out.Len()
	_, _ = w.Write(content[len(content)-n:])
	_ = w.Close()
	return out.Bytes(), flushed
}

func TestVenuesFileIsReadInAnyWrappingAndUpToWhereItIsCut(t *testing.T) {
	packets := [][]byte{iexPacket(deepProtocol, 0, 1, iexTrade('T', 0, 1)), iexPacket(deepProtocol, 0, 2, iexTrade('T', 0, 2))}
	for name, c := range map[string]struct {
		venue        *venue.Venue
		content      []byte
		first, other string
	}{
		"x.dbn":    {databento.Venue, dbn(4, dbnTrade(5), dbnTrade(5)), "trade@5", "trade@5"},
		"x.pcap":   {iex.Venue, capture(false, packets...), "trade1@5", "trade2@5"},
		"x.pcapng": {iex.Venue, capture(true, packets...), "trade1@5", "trade2@5"},
	} {
		for _, format := range []string{"", ".gz", ".zst"} {
			file, cut := compressed(format, c.content, 20)
			if got, want := told(t, c.venue, trades, map[string][]byte{name + format: file}), c.first+" "+c.other; got != want {
				t.Errorf("%s: got %s, want %s", name+format, got, want)
			}
			want := c.first + " " + name + format + " is cut short; it was read up to its last whole packet"
			if got := told(t, c.venue, trades, map[string][]byte{name + format: file[:cut]}); got != want {
				t.Errorf("got %s, want %s", got, want)
			}
		}
	}
}

func TestFileThatIsCutWithinItsHeaderSaysSo(t *testing.T) {
	got := told(t, iex.Venue, trades, map[string][]byte{"x.pcap": capture(false)[:20]})
	if want := "x.pcap is cut short before its first line or packet"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestPipeIsReadFromItsFirstByte(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("a pipe has no path here")
	}
	pipe, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer pipe.Close()
	_, _ = writer.Write(dbn(4, dbnTrade(5)))
	var out bytes.Buffer
	options := Options{Paths: []string{fmt.Sprint("/dev/fd/", pipe.Fd())}, Venue: databento.Venue, Warn: func(w string) { t.Error(w) }}
	options.Progress = func(int64, int64) { _ = writer.Close() } // only now, or to open the pipe would wait for a writer
	if err := Run(t.Context(), &out, options); err != nil || !strings.Contains(out.String(), `"type":"trade"`) {
		t.Errorf("got %q and %v, want the trade", out.String(), err)
	}
	options.Venue = nil
	if err := Run(t.Context(), &out, options); err == nil || !strings.Contains(err.Error(), "is a pipe") {
		t.Errorf("with no venue: got %v, want to be told that it is a pipe", err)
	}
}

func TestFilesOfAFolderAreNotTakenToFollowOnWithoutALoss(t *testing.T) {
	files := map[string][]byte{"1.dbn": dbn(4, dbnTrade(5)), "2.dbn": dbn(4, dbnTrade(5))}
	if got, want := told(t, databento.Venue, trades, files), "trade@5 stale(a capture has ended) gap trade@5"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestWrongVenueIsToldWhatTheFileLooksLike(t *testing.T) {
	for want, c := range map[string]struct {
		venue   *venue.Venue
		content []byte
	}{
		"looks like a DBN file, which is for the venue databento and not iex": {iex.Venue, dbn(4)},
		"IEX's DEEP or TOPS, which is for the venue iex and not binance":      {binance.Venue, capture(true, iexPacket(topsProtocol, 0, 1))},
		"in JSON Lines, and the venue databento needs a DBN file":             {databento.Venue, []byte(`{"time":"2026-01-05T14:30:00Z","data":"{}"}`)},
		"it is a packet capture, but":                                         {iex.Venue, capture(false)},
		"in no format that tickd reads":                                       {iex.Venue, []byte("PK\x03\x04\x14\x00 and so on")},
	} {
		if got := told(t, c.venue, nil, map[string][]byte{"x.pcap": c.content}); !strings.Contains(got, want) {
			t.Errorf("got %s, want an error with %q", got, want)
		}
	}
}

func FuzzVenuesFile(f *testing.F) {
	packet := iexPacket(deepProtocol, 0, 1, iexBid(5, 1), iexTrade('T', 0, 1))
	f.Add(capture(false, packet))
	f.Add(capture(true, packet))
	f.Add(dbn(0, change('R', 'N', 0, 0, dbntest.Last).MBO(), dbnTrade(5)))
	path := filepath.Join(f.TempDir(), "file")
	f.Fuzz(func(t *testing.T, content []byte) {
		if err := os.WriteFile(path, content, 0o600); err != nil {
			t.Fatal(err)
		}
		for _, v := range []*venue.Venue{databento.Venue, iex.Venue} {
			var out bytes.Buffer
			_ = Run(t.Context(), &out, Options{Paths: []string{path}, Venue: v, Warn: func(string) {}}) // most files are bad
			for line := range bytes.Lines(out.Bytes()) {
				if !json.Valid(line) {
					t.Errorf("got %q, want JSON", line)
				}
			}
		}
	})
}
