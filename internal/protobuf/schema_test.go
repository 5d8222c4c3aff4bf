package protobuf

import (
	"context"
	"encoding/json"
	"fmt"
	"math/big"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/bufbuild/protocompile"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/tickd/tickd/internal/channel"
	"github.com/tickd/tickd/market"
)

var published = sync.OnceValue(func() protoreflect.FileDescriptor {
	compiler := protocompile.Compiler{Resolver: &protocompile.SourceResolver{ImportPaths: []string{"../../docs"}}}
	files, err := compiler.Compile(context.Background(), "tickd.proto")
	if err != nil {
		panic(err)
	}
	return files[0]
})

// A google reads a connection with Google's library, going only by tickd.proto and protocol.md.
type google struct {
	t     testing.TB
	names map[uint64]string
}

func newGoogle(t testing.TB) *google { return &google{t, map[uint64]string{}} }

// read returns the objects as encoding/json would give them, but without empty lists.
func (g *google) read(message []byte) (objects []map[string]any) {
	g.t.Helper()
	batch := dynamicpb.NewMessage(published().Messages().ByName("Batch"))
	if err := proto.Unmarshal(message, batch); err != nil {
		g.t.Fatal(err)
	}
	list := batch.Get(batch.Descriptor().Fields().ByName("objects")).List()
	for i := range list.Len() {
		objects = append(objects, g.object(list.Get(i).Message()))
	}
	return objects
}

func (g *google) object(m protoreflect.Message) map[string]any {
	if len(m.GetUnknown()) > 0 {
		g.t.Errorf("tickd.proto lacks the fields %x", m.GetUnknown())
	}
	object := map[string]any{}
	m.Range(func(f protoreflect.FieldDescriptor, v protoreflect.Value) bool {
		if !f.IsList() {
			object[string(f.Name())] = plain(f, v)
			return true
		}
		var items []any
		for i := range v.List().Len() {
			items = append(items, plain(f, v.List().Get(i)))
		}
		object[string(f.Name())] = items
		return true
	})
	if number, has := object["stream_number"].(float64); has {
		if name, defines := object["stream"].(string); defines {
			g.names[uint64(number)] = name
		}
		object["stream"] = g.names[uint64(number)]
		delete(object, "stream_number")
	}
	if id, has := object["request_id"].(string); has {
		object["id"] = parse(g.t, `{"id":`+id+`}`)["id"]
		delete(object, "request_id")
	}
	return object
}

func plain(f protoreflect.FieldDescriptor, v protoreflect.Value) any {
	switch f.Kind() {
	case protoreflect.EnumKind:
		_, name, _ := strings.Cut(string(f.Enum().Values().ByNumber(v.Enum()).Name()), "_")
		return strings.ToLower(name)
	case protoreflect.Uint32Kind, protoreflect.Uint64Kind:
		return float64(v.Uint())
	case protoreflect.Sfixed64Kind:
		return time.Unix(0, v.Int()).UTC().Format(time.RFC3339Nano)
	case protoreflect.MessageKind:
		part := func(name protoreflect.Name) protoreflect.Value {
			return v.Message().Get(f.Message().Fields().ByName(name))
		}
		if f.Message().Name() == "Level" {
			price := f.Message().Fields().ByName("price")
			return []any{plain(price, part("price")), plain(price, part("size"))}
		}
		digits := part("long_digits").String()
		if digits == "" {
			digits = fmt.Sprint(part("digits").Int())
		}
		exact, _ := new(big.Rat).SetString(fmt.Sprintf("%se-%d", digits, part("scale").Uint()))
		return exact.FloatString(int(part("scale").Uint()))
	}
	return v.Interface()
}

func parse(t testing.TB, text string) (object map[string]any) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &object); err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return object
}

func withoutEmptyLists(object map[string]any) map[string]any {
	for key, value := range object {
		if list, isList := value.([]any); isList && len(list) == 0 {
			delete(object, key)
		}
	}
	return object
}

const head = `"stream":"us:trades:IBM","seq":42,"time":"2026-01-05T14:30:00.123Z","received":"2026-01-05T14:30:00.125300412Z"`

const cryptoTrade = `{"type":"trade","stream":"binance:trades:BTC-USDT","seq":1234567,"time":"2026-01-05T14:30:00.123Z",` +
	`"received":"2026-01-05T14:30:00.125300412Z","id":"7000000001","price":"70000.51","size":"0.01234","side":"sell"}`

var samples = []string{
	cryptoTrade,
	`{"type":"trade",` + head + `,"flags":["jump","late"],"exchange":"N","price":"251.37","size":"0","conditions":["@"," ",""],"snapshot":true}`,
	`{"type":"trade","stream":"sim:trades:币安\"},{","simulated":true,"seq":1,"price":"9223372036854775808","size":"0.0000000000000000001","side":"buy"}`,
	`{"type":"cancel",` + head + `,"id":"5"}`,
	`{"type":"correction",` + head + `,"replaces":"5","id":"6","price":"9223372036854775807","size":"1234567890123456789.1234567890123456789"}`,
	`{"type":"quote",` + head + `,"bid":"1.5","bid_size":"2","bid_exchange":"N","ask":"1.6","ask_size":"3","ask_exchange":"P","sources":2}`,
	`{"type":"quote",` + head + `}`,
	`{"type":"book",` + head + `,"snapshot":true,"bids":[["2.5","1"],["2","0"]],"asks":[["3","1234567890123456789.1234567890123456789"]]}`,
	`{"type":"book",` + head + `,"bids":[],"asks":[["3","0"]]}`,
	`{"type":"book",` + head + `,"snapshot":true,"bids":[],"asks":[]}`,
	`{"type":"mark",` + head + `,"price":"70001.1","index":"70019.25"}`,
	`{"type":"funding",` + head + `,"rate":"-0.000012","next":"2026-01-05T16:00:00Z","interval_s":28800}`,
	`{"type":"funding",` + head + `,"rate":"-1234567890123456789.1234567890123456789"}`,
	`{"type":"open_interest",` + head + `,"size":"81234.5"}`,
	`{"type":"liquidation",` + head + `,"side":"sell","price":"69800","size":"0.4"}`,
	`{"type":"candle",` + head + `,"start":"2026-01-05T14:30:00Z","open":"1","high":"3","low":"0.5","close":"2","volume":"0","trades":0,"final":false,"complete":true}`,
	`{"type":"gap",` + head + `,"reason":"trade ids skipped","missed":3}`,
	`{"type":"gap",` + head + `,"reason":"a trade was amended","start":"2026-01-05T00:00:00Z","end":"2026-01-05T14:30:00Z"}`,
	`{"type":"gap",` + head + `,"from":"2026-01-05T14:29:00Z","to":"2026-01-05T14:30:00.5Z"}`,
	`{"type":"status","stream":"us:trades:IBM","epoch":"5f3a9c01","seq":0,"state":"stale","reason":"a\n\u003cb\u003e","since":"2026-01-05T14:30:01.5Z"}`,
	`{"type":"reset","stream":"us:book:IBM","reason":"the stream is in another epoch"}`,
	`{"type":"subscribed","id":"first","mode":"all","streams":["a:trades:B","a:trades:C"],"message":"a hint"}`,
	`{"type":"unsubscribed","id":{"any":[{"a":1},{"b":2}]},"streams":[]}`,
	`{"type":"error","id":3,"code":"unknown_stream","streams":["a:trade:B"],"message":"no stream a:trade:B"}`,
	`{"type":"warning","message":"no effect"}`,
	`{"type":"heartbeat","time":"2026-01-05T14:30:00Z"}`,
	`{"type":"heartbeat","id":"ping","time":"2026-01-05T14:30:00Z"}`,
	`{"type":"status","stream":"us:trades:IBM","epoch":"5f3a9c01","seq":1,"state":"live","paced":true}`,
	`{"type":"subscribed","mode":"all","streams":["a:trades:B"],"aliases":["A:trades:b"],"canonical":["a:trades:B"]}`,
}

func batchOf(w *Writer, objects ...string) []byte {
	var parts [][]byte
	for _, object := range objects {
		parts = append(parts, []byte(object))
	}
	return w.AppendBatch(nil, parts)
}

func TestGooglesLibraryReadsTheObjectsOfTheJSON(t *testing.T) {
	objects := newGoogle(t).read(batchOf(new(Translator).NewWriter(), samples...))
	if len(objects) != len(samples) {
		t.Fatalf("got %d objects, want %d", len(objects), len(samples))
	}
	for i, got := range objects {
		if want := withoutEmptyLists(parse(t, samples[i])); !reflect.DeepEqual(got, want) {
			t.Errorf("got  %v\nwant %v", got, want)
		}
	}
}

func TestSamplesCoverTheSchemaAndTheSchemaCoversTheProtocol(t *testing.T) {
	sampled := map[string]bool{}
	for _, text := range samples {
		object := parse(t, text)
		sampled["type "+object["type"].(string)] = true
		for key := range object {
			sampled[key] = true
		}
	}
	var wanted []string
	for _, kind := range types {
		wanted = append(wanted, "type "+kind)
	}
	for key := range numbers {
		wanted = append(wanted, key)
	}
	for _, c := range channel.Table {
		wanted = append(wanted, "type "+c.Type)
		for _, f := range c.Fields {
			wanted = append(wanted, f.Name)
		}
	}
	for f := range reflect.TypeFor[market.Message]().Fields() {
		key, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		wanted = append(wanted, key)
	}
	for _, name := range wanted {
		if !sampled[name] {
			t.Errorf("no sample has %s; give it one, and a number in tickd.proto and schema.go", name)
		}
	}
}

func TestReaderGivesTheMessagesAndTheJSONBack(t *testing.T) {
	objects, err := new(Reader).Read(batchOf(new(Translator).NewWriter(), samples...))
	if err != nil || len(objects) != len(samples) {
		t.Fatalf("got %d objects and %v, want %d", len(objects), err, len(samples))
	}
	for i, object := range objects {
		var got, want market.Message
		gotErr, wantErr := object.Decode(&got), json.Unmarshal([]byte(samples[i]), &want)
		if gotText, wantText := marshal(t, got), marshal(t, want); (gotErr == nil) != (wantErr == nil) || gotText != wantText {
			t.Errorf("got  %s, %v\nwant %s, %v", gotText, gotErr, wantText, wantErr)
		}
		if got := string(object.JSON()); !reflect.DeepEqual(parse(t, got), parse(t, samples[i])) {
			t.Errorf("got  %s\nwant %s", got, samples[i])
		}
	}
	if got := string(objects[0].JSON()); got != cryptoTrade {
		t.Errorf("got  %s\nwant %s", got, cryptoTrade)
	}
}

func marshal(t *testing.T, m market.Message) string {
	text, err := json.Marshal(m)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestWhatTheSchemaLacksComesAsJSONBesideItsPosition(t *testing.T) {
	for _, text := range []string{
		`{"type":"basis","stream":"a:basis:B","seq":3,"rate":"1"}`,
		`{"type":"trade","stream":"a:basis:B","novel":{"a":[1]},"seq":3}`,
		`{"type":"trade","stream":"a:basis:B","price":7,"size":"1e3","side":"both","time":"0001-01-01T00:00:00Z","seq":3}`,
		`{"type":"book","stream":"a:basis:B","seq":3,"bids":[["1","2","3"]]}`,
	} {
		got := newGoogle(t).read(batchOf(new(Translator).NewWriter(), text))[0]
		if got["json"] != text || got["stream"] != "a:basis:B" || got["seq"] != 3.0 {
			t.Errorf("%s gave %v", text, got)
		}
	}
}

// Whatever JSON has in an object, it is either translated as encoding/json reads it, or passed on whole.
func FuzzTranslationAgreesWithEncodingJSON(f *testing.F) {
	for _, sample := range samples {
		f.Add(sample)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var want market.Message
		if json.Unmarshal([]byte(text), &want) != nil {
			return
		}
		written := marshal(t, want) // as tickd writes: each key once, in its own case, and no white space
		objects, err := new(Reader).Read(batchOf(new(Translator).NewWriter(), written))
		if err != nil || len(objects) != 1 {
			t.Fatalf("%s gave %d objects and %v", written, len(objects), err)
		}
		got := string(objects[0].JSON())
		isInUTC := strings.Count(written, `Z"`) == strings.Count(got, `Z"`)
		if isInUTC && !reflect.DeepEqual(withoutEmptyLists(parse(t, got)), withoutEmptyLists(parse(t, written))) {
			t.Errorf("got  %s\nwant %s", got, written)
		}
	})
}

func FuzzReaderSurvivesAnyMessage(f *testing.F) {
	for _, sample := range samples {
		f.Add(batchOf(new(Translator).NewWriter(), sample))
	}
	f.Fuzz(func(t *testing.T, batch []byte) {
		objects, err := new(Reader).Read(batch)
		for i := 0; err == nil && i < len(objects); i++ {
			if objects[i].Decode(new(market.Message)) == nil && objects[i].Whole() == nil && len(objects[i].JSON()) < len("{}") {
				t.Errorf("object %d has no JSON", i)
			}
		}
	})
}
