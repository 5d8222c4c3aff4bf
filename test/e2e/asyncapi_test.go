package e2e

import (
	"encoding/json"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"

	"github.com/tickd/tickd/internal/testkit/daemontest"
	"github.com/tickd/tickd/internal/testkit/venuetest"
)

// A specification is docs/asyncapi.yaml, closed to fields that it does not name. The document
// itself leaves objects open, so that clients made from it survive new fields.
type specification struct {
	request, batch, instruments, history *jsonschema.Schema
}

func repositoryFile(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile("../../" + path)
	must(t, err)
	return string(text)
}

func loadSpecification(t *testing.T) specification {
	t.Helper()
	var document any
	must(t, yaml.Unmarshal([]byte(repositoryFile(t, "docs/asyncapi.yaml")), &document))
	closeObjects(document)
	compiler := jsonschema.NewCompiler()
	compiler.DefaultDraft(jsonschema.Draft7)
	must(t, compiler.AddResource("asyncapi.json", document))
	request, err := compiler.Compile("asyncapi.json#/components/schemas/request")
	must(t, err)
	batch, err := compiler.Compile("asyncapi.json#/components/schemas/batch")
	must(t, err)
	instruments, err := compiler.Compile("asyncapi.json#/components/schemas/instruments")
	must(t, err)
	history, err := compiler.Compile("asyncapi.json#/components/schemas/history")
	must(t, err)
	return specification{request, batch, instruments, history}
}

func closeObjects(node any) {
	fields, _ := node.(map[string]any)
	for _, value := range fields {
		closeObjects(value)
	}
	if fields["properties"] != nil {
		fields["additionalProperties"] = false
	}
}

func conforms(schema *jsonschema.Schema, text string) error {
	value, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
	if err != nil {
		return err
	}
	return schema.Validate(value)
}

// An inspector holds all that passes on its connections against the specification.
type inspector struct {
	specification
	t *testing.T
	// seen has the fields, and the types as type=NAME.
	seen map[string]bool
}

func (i inspector) send(s *daemontest.Subscriber, request string) {
	i.t.Helper()
	must(i.t, conforms(i.request, request))
	s.Send(request)
}

// until reads up to a message that has the text.
func (i inspector) until(s *daemontest.Subscriber, text string) {
	i.t.Helper()
	must(i.t, s.Socket.SetReadDeadline(time.Now().Add(daemontest.Patience)))
	for message := []byte(nil); !strings.Contains(string(message), text); {
		var err error
		if _, message, err = s.Socket.ReadMessage(); err != nil {
			i.t.Fatalf("no message with %s: %v", text, err)
		}
		if err := conforms(i.batch, string(message)); err != nil {
			i.t.Fatalf("%s\nis not as docs/asyncapi.yaml says: %v", message, err)
		}
		var objects []map[string]any
		must(i.t, json.Unmarshal(message, &objects))
		for _, object := range objects {
			i.seen["type="+object["type"].(string)] = true
			for field := range object {
				i.seen[field] = true
			}
		}
	}
}

func TestRealOutputHasEveryTypeAndFieldOfTheAsyncAPIDocumentAndNoOther(t *testing.T) {
	t.Parallel()
	i := inspector{loadSpecification(t), t, map[string]bool{}}
	crypto, stocks := binance(t), alpaca.start(t, alpaca.serves)
	replay := writeRecording(t, t.TempDir(), "replay", time.Now(), time.Millisecond, busyMarket(1)) + "speed = 'max'\n"
	d := daemontest.Start(t, replay+feedOn(crypto, "c", `channels = ["trades", "quotes"]`, `candles = ["1m"]`)+
		alpaca.feed(stocks, 1, `channels = ["trades", "quotes"]`, `candles = ["1m"]`)+bestOf("['c']")+
		"[[feed]]\nname = 'sim'\nvenue = 'sim'\nsymbols = ['BTC-USD']\nchannels = ['trades', 'quotes', 'book']\n"+
		"[[feed]]\nname = 'perps'\nvenue = 'sim'\nsymbols = ['BTC-USD']\nchannels = ['mark', 'funding', 'open_interest', 'liquidations']\nsim.rate = 20\n")
	idle, s := d.Dial(""), d.Dial("streams=c:*:*,x:*:*,best:*:*")
	i.until(s, `"subscribed"`)

	accept(crypto).Send(trades(1)[0], venuetest.BinanceQuote("BTCUSDT", 1, "100.50", "1", "100.40", "2"),
		venuetest.BinanceTrade("BTCUSDT", 5, "200.10", "0.0010"))
	i.until(s, `"jump"`)
	subscribed(stocks).Send(alpaca.tradeOf(0, 1), alpaca.tradeOf(0, 2),
		`[{"T":"q","S":"S0","bx":"N","bp":99.5,"bs":7,"ax":"T","ap":100.5,"as":2}]`,
		`[{"T":"q","S":"S0","bx":" ","bp":0,"bs":0,"ax":"T","ap":100.5,"as":3}]`,
		`[{"T":"x","S":"S0","i":1,"x":"N","p":100,"s":1,"a":"C"}]`,
		`[{"T":"c","S":"S0","x":"N","oi":2,"op":100,"os":1,"oc":[" "],"ci":3,"cp":100.01,"cs":12,"cc":["I"]}]`,
		`[{"T":"x","S":"S0","i":99,"x":"N","p":100,"s":1,"a":"C"}]`, // of a trade that no candle holds
		`[{"T":"s","S":"S0","sc":"H","sm":"Trading Halt","rc":"T1","rm":"News Pending"}]`)
	i.until(s, `"halted"`)

	i.send(s, `{"op":"subscribe","id":1,"streams":["sim:*:*"]}`)
	i.until(s, `Z","bids"`) // a book that is no snapshot
	i.send(s, `{"op":"unsubscribe","id":{"any":"value"},"streams":["sim:*:*"]}`)
	i.until(s, `"unsubscribed"`)
	i.send(s, `{"op":"subscribe","id":"two","streams":["sim:trade:BTC-USD"]}`)
	i.until(s, `"unknown_stream"`)
	s.Send(`not JSON`)
	i.until(s, `"bad_request"`)

	perps := d.Dial("streams=perps:*:*")
	for !i.seen["type=mark"] || !i.seen["type=funding"] || !i.seen["type=open_interest"] || !i.seen["type=liquidation"] {
		i.until(perps, `"received"`)
	}

	late := d.Dial("")
	i.send(late, `{"op":"subscribe","streams":["c:*:*"],"resume":{"c:trades:BTC-USDT":{"epoch":"0","seq":1}}}`)
	i.until(late, `"reset"`)
	i.send(late, `{"op":"subscribe","streams":["sim:book:*"],"mode":"latest","interval_ms":10,"depth":2}`)
	i.until(late, `"bids"`)
	i.until(d.Dial("streams=sin:*:*&dept=2"), `"warning"`)
	i.until(idle, `"heartbeat"`)
	i.send(idle, `{"op":"ping","id":7}`)
	i.until(idle, `"heartbeat","id":7`)
	i.until(d.Dial("streams=SIM:trades:btc/usd"), `"aliases":["SIM:trades:btc/usd"],"canonical":["sim:trades:BTC-USD"]`)
	i.until(d.Dial("streams=replay:*:*"), `"paced":true`)

	documented := map[string]bool{}
	for _, choice := range i.batch.Items.(*jsonschema.Schema).OneOf {
		documented["type="+(*choice.Ref.Properties["type"].Const).(string)] = true
		for field := range choice.Ref.Properties {
			documented[field] = true
		}
	}
	sorted := func(set map[string]bool) string { return strings.Join(slices.Sorted(maps.Keys(set)), " ") }
	equal(t, "the types and fields seen", sorted(i.seen), sorted(documented))
}

func TestExamplesInTheDocsFitTheAsyncAPIDocument(t *testing.T) {
	t.Parallel()
	spec, text := loadSpecification(t), repositoryFile(t, "docs/protocol.md")
	for field, check := range map[string]func(string) error{
		"op":   func(example string) error { return conforms(spec.request, example) },
		"type": func(example string) error { return conforms(spec.batch, "["+example+"]") },
	} {
		examples := regexp.MustCompile(`(?m)^\{"`+field+`":.*\}$`).FindAllString(text, -1)
		equal(t, "there are examples with "+field, len(examples) > 0, true)
		for _, example := range examples {
			if err := check(example); err != nil {
				t.Errorf("%s: %v", example, err)
			}
			if check(`{"undocumented":1,`+example[1:]) == nil {
				t.Errorf("%s passes with an undocumented field", example)
			}
		}
	}
}
