package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tickd/tickd/internal/testkit"
	"github.com/tickd/tickd/internal/testkit/daemontest"
	"github.com/tickd/tickd/internal/testkit/dbntest"
	"github.com/tickd/tickd/internal/testkit/natstest"
	"github.com/tickd/tickd/market"
	"github.com/tickd/tickd/pipeline"
)

// A gatewayBench is a Databento feed named x, on a gateway that lists IBM and BRK B.
type gatewayBench struct {
	*dbntest.Gateway
	t      *testing.T
	daemon *daemontest.Daemon
}

func (b *gatewayBench) config(symbols, channels string) string {
	return b.Feed("x") + "symbols = [" + symbols + "]\nchannels = [" + channels + "]\n"
}

func newGatewayBench(t *testing.T, quirks dbntest.Quirks, symbols, channels string) *gatewayBench {
	t.Parallel()
	b := &gatewayBench{Gateway: dbntest.Start(t, 1, "IBM", "BRK B"), t: t}
	b.Behave(quirks)
	b.daemon = daemontest.Start(t, b.config(symbols, channels))
	b.AwaitSessions(1)
	return b
}

// asked sums up the requests since the last call.
func (b *gatewayBench) asked() string {
	text := strings.NewReplacer("schema=", "", "|stype_in=raw_symbol|symbols=", ":", "|is_last=1", "").Replace(strings.Join(b.Requests(), "; "))
	return regexp.MustCompile(`start=\d\d+`).ReplaceAllString(text, "start=T")
}

// outage drops the connection, and keeps the gateway down while the market moves.
func (b *gatewayBench) outage(after dbntest.Quirks, trades int) {
	b.Behave(dbntest.Quirks{Down: true})
	b.Drop()
	b.Move("IBM", trades)
	b.Behave(after)
}

// tradesUpTo returns the trades, by their sizes and flags, and the gaps, up to the trade of that size.
func tradesUpTo(s *daemontest.Subscriber, size string) string {
	var words []string
	for m := (market.Message{}); m.Size.String() != size; {
		if m = s.Next(); m.Type == "trade" {
			words = append(words, strings.Join(append([]string{m.Size.String()}, m.Flags...), "+"))
		} else if m.Type == "gap" {
			words = append(words, "gap")
		}
	}
	return strings.Join(words, " ")
}

// expectBook reads up to the symbol's next snapshot, which must be true.
func (b *gatewayBench) expectBook(s *daemontest.Subscriber, symbol string) {
	b.t.Helper()
	book := s.Next()
	for daemontest.Word(book) != "snapshot" || !strings.HasSuffix(book.Stream, ":"+symbol) {
		book = s.Next()
	}
	equal(b.t, "the book", fmt.Sprint(book.Bids, book.Asks), b.Book(symbol, book.Time))
}

func TestDatabentoAsksForTheCheapestSchemaAndRepairsADropByReplay(t *testing.T) {
	const rest = "; status:IBM|start=0; start_session=0"
	for channels, want := range map[string][2]string{
		`"trades"`:           {"trades:IBM", "trades:IBM|start=T"},
		`"trades", "quotes"`: {"mbp-1:IBM", "mbp-1:IBM|start=T"},
		`"trades", "book"`:   {"mbo:IBM|snapshot=1", "mbo:IBM|snapshot=1; trades:IBM|start=T"},
	} {
		t.Run(channels, func(t *testing.T) {
			b := newGatewayBench(t, dbntest.Quirks{}, `"IBM"`, channels)
			equal(t, "the first requests", b.asked(), want[0]+rest)
			s := b.daemon.Subscribe("x:trades:IBM")
			b.Move("IBM", 2)
			equal(t, "trades", tradesUpTo(s, "2"), "1 2")
			b.outage(dbntest.Quirks{}, 2)
			equal(t, "trades after the drop", tradesUpTo(s, "4"), "3+backfill 4+backfill")
			s.Expect("quiet")
			b.Move("IBM", 1)
			equal(t, "the next trade", tradesUpTo(s, "5"), "5")
			s.Expect("live")
			equal(t, "the requests after the drop", b.asked(), want[1]+rest)
		})
	}
}

func TestDatabentoQuoteThatStoodThroughADropComesBack(t *testing.T) {
	b := newGatewayBench(t, dbntest.Quirks{}, `"IBM"`, `"quotes"`)
	s := b.daemon.Subscribe("x:quotes:IBM")
	b.Move("IBM", 0)
	before := s.Until("live")
	b.Drop()
	after := s.Until("live")
	was, is := before[len(before)-2], after[len(after)-2]
	equal(t, "state after the drop", after[0].State, market.Stale)
	equal(t, "the quote", fmt.Sprint(is.Type, is.Time, is.Bid, is.Ask), fmt.Sprint("quote", was.Time, was.Bid, was.Ask))
}

func TestDatabentoReplayThatIsRefusedLeavesAGap(t *testing.T) {
	b := newGatewayBench(t, dbntest.Quirks{}, `"IBM"`, `"trades"`)
	s := b.daemon.Subscribe("x:trades:IBM")
	b.Move("IBM", 1)
	s.Until("live")
	b.outage(dbntest.Quirks{NoReplay: true}, 1)
	s.Until("gap(0)")
	b.AwaitSessions(1)
	b.Move("IBM", 1)
	equal(t, "trades after the gap", tradesUpTo(s, "3"), "3")
}

func TestDatabentoBookThatMayBeWrongIsStaleUntilANewSnapshot(t *testing.T) {
	for name, c := range map[string]struct {
		spoil  func(*gatewayBench)
		reason string
	}{
		"unknown order": {spoil: func(b *gatewayBench) { b.Inject("IBM", dbntest.Change{Action: 'C', Side: 'B', Order: 7}) }, reason: "order 7"},
		"flagged":       {spoil: func(b *gatewayBench) { b.Inject("IBM", dbntest.Change{Action: 'N', Flags: dbntest.MaybeWrong}) }, reason: "may be wrong"},
		"skipped":       {spoil: func(b *gatewayBench) { b.Skip("IBM", 1) }, reason: "skipped records"},
	} {
		t.Run(name, func(t *testing.T) {
			b := newGatewayBench(t, dbntest.Quirks{}, `"IBM"`, `"book"`)
			s := b.daemon.Subscribe("x:book:IBM")
			b.expectBook(s, "IBM")
			s.Expect("live")
			b.asked()
			c.spoil(b)
			if got := s.Expect("stale")[0].Reason; !strings.Contains(got, c.reason) {
				t.Errorf("the reason is %q, want one with %q", got, c.reason)
			}
			b.expectBook(s, "IBM")
			equal(t, "the requests", b.asked(), "mbo:IBM|snapshot=1")
		})
	}
}

func TestDatabentoHaltIsKnownFromTheStartAndEnds(t *testing.T) {
	t.Parallel()
	b := &gatewayBench{Gateway: dbntest.Start(t, 1, "IBM"), t: t}
	b.SetStatus("IBM", 8)
	b.SetStatus("IBM", 3) // quoting
	s := daemontest.Start(t, b.config(`"*"`, `"book"`)).Subscribe("x:book:IBM")
	s.Until("halted")
	b.SetStatus("IBM", 7)
	b.expectBook(s, "IBM")
	s.Expect("live")
}

func TestDatabentoServesTheRestOfWhatItRefusesInPart(t *testing.T) {
	b := newGatewayBench(t, dbntest.Quirks{NoStatuses: true}, `"IBM", "NONE"`, `"trades", "book"`)
	for _, stream := range []string{"x:trades:NONE", "x:book:NONE"} {
		b.daemon.Subscribe(stream).Until("rejected")
	}
	var asked string
	testkit.Eventually(t, "a second session has started", func() bool {
		asked += b.asked()
		return strings.Count(asked, "start_session") == 2
	})
	equal(t, "requests for statuses", strings.Count(asked, "status"), 1)
	b.daemon.Subscribe("x:book:IBM").Until("live")

	all := b.daemon.Subscribe("x:book:*")
	b.daemon.Save(b.config(`"IBM", "BRK B"`, `"trades", "book"`))
	b.daemon.Call("POST /v1/reload", nil)
	b.expectBook(all, "BRK B")
	if asked := b.asked(); strings.Contains(asked, "start") || !strings.HasPrefix(asked, "mbo:BRK B|snapshot=1") {
		t.Errorf("a symbol was added by %q, want a snapshot on the same connection", asked)
	}
}

func TestDatabentoKeyThatIsWrongRejectsTheFeedAndIsNotShown(t *testing.T) {
	t.Parallel()
	b := &gatewayBench{Gateway: dbntest.Start(t, 1, "IBM")}
	d := daemontest.Start(t, strings.Replace(b.config(`"IBM"`, `"trades"`), "0123", "9999", 1))
	read := d.Subscribe("x:trades:IBM").Until("rejected")
	equal(t, "the reason", read[len(read)-1].Reason, "the venue refused the credentials: Authentication failed.")
	equal(t, "the key is in the log", strings.Contains(d.Log(), "456789abc"), false)
}

func TestDatabentoReachesAnEdgeOfTheCluster(t *testing.T) {
	t.Parallel()
	b := &gatewayBench{Gateway: dbntest.Start(t, 1, "IBM"), t: t}
	node := fmt.Sprintf("[cluster]\nnats = 'nats://%s'\ndrain = '10ms'\nnode = ", natstest.Start(t, 1, "")[0].Address)
	daemontest.Start(t, node+"'owner'\n"+b.config(`"IBM"`, `"trades", "book"`))
	edge := daemontest.Start(t, node+"'edge'\n")
	b.expectBook(edge.Subscribe("*:book:*"), "IBM")
	s := edge.Subscribe("x:trades:IBM")
	b.Move("IBM", 1)
	s.Until("live")
	b.outage(dbntest.Quirks{}, 1)
	equal(t, "trades after a drop", tradesUpTo(s, "2"), "2+backfill")
}

func TestReplayServesAVenuesOwnFile(t *testing.T) {
	t.Parallel()
	path, trade := filepath.Join(t.TempDir(), "day"), dbntest.Change{Instrument: 7, Time: 1e18, Action: 'T', Price: 1, Size: 1}
	must(t, os.WriteFile(path, append(dbntest.Metadata(4, dbntest.Name{Symbol: "IBM", Instrument: 7}), trade.Levels()...), 0o600))
	d := daemontest.Start(t, fmt.Sprintf("[[feed]]\nname = 'x'\nvenue = 'databento'\nsymbols = ['IBM']\nreplay = %q\n"+
		"[[feed]]\nname = 'wrong'\nvenue = 'iex'\nsymbols = ['IBM']\nreplay = %[1]q\n", path))
	d.Subscribe("x:trades:IBM").Expect("waiting t live ended")
	if got := feedStatus(t, d, "x").Replay; got == nil || got.Size == 0 || got.Read != got.Size {
		t.Errorf("the replay's progress is %+v, want all of its file read", got)
	}
	d.Subscribe("wrong:trades:IBM").Until("stale")
	if got := feedStatus(t, d, "wrong").LastError; !strings.Contains(got, "looks like a DBN file") {
		t.Errorf("the error of a feed with the wrong venue is %q, want what the file looks like", got)
	}
}

func TestRejectedBinaryFrameIsShownInHex(t *testing.T) {
	b := newGatewayBench(t, dbntest.Quirks{}, `"IBM"`, `"trades", "book"`)
	s := b.daemon.Subscribe("x:book:IBM")
	s.Until("live")
	b.Inject("IBM", dbntest.Change{Action: 'T', Price: dbntest.NoPrice})
	var rejects []pipeline.Reject
	testkit.Eventually(t, "the trade is rejected", func() bool { return b.daemon.Call("GET /v1/rejects", &rejects) == 200 && len(rejects) > 0 })
	if got := rejects[0]; got.Encoding != "hex" || !strings.Contains(got.Frame, "ffffffffffffff7f") {
		t.Errorf("got %+v, want the record in hex", got)
	}
}
