//go:build linux

package main

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"net"
	"strconv"
	"strings"
)

// A server says how to start one system, subscribe to it and feed it.
type server struct {
	binary    string
	config    func(p ports, symbols []string) (name, text string)
	args      func(configPath string) []string
	path      string
	protobuf  bool
	subscribe func(s *socket, symbols []string)
	connect   func(p ports) (*socket, error)
	publish   func(s *socket, trades []trade)
}

type ports struct {
	public, other string
	upstream      *net.TCPListener // where tickd finds its exchange
}

// A trade's number travels as its size, so that a subscriber can tell which one it holds.
type trade struct {
	symbol string
	number int
	seq    int
	millis int64
}

// binance is what tickd receives, and has to parse, validate and encode.
func (t trade) binance(b []byte) []byte {
	b = append(b, `{"stream":"`...)
	base, _, _ := strings.Cut(t.symbol, "-")
	b = append(append(b, 's'), base[1:]...)
	b = strconv.AppendInt(append(b, `usdt@trade","data":{"e":"trade","E":`...), t.millis, 10)
	b = append(append(b, `,"s":"`...), base...)
	b = strconv.AppendInt(append(b, `USDT","t":`...), int64(4_000_000_000+t.seq), 10)
	b = strconv.AppendInt(append(b, `,"p":"97000.12000000","q":"`...), int64(t.number), 10)
	b = strconv.AppendInt(append(b, `.00000000","T":`...), t.millis, 10)
	return append(b, `,"m":false,"M":true}}`...)
}

// normalised is what the peers receive, and only pass on: tickd's own output for the same trade.
func (t trade) normalised(b []byte) []byte {
	b = append(append(b, `{"type":"trade","stream":"bench:trades:`...), t.symbol...)
	b = strconv.AppendInt(append(b, `","seq":`...), int64(t.seq), 10)
	b = append(b, `,"time":"2026-01-05T14:30:00.123Z","received":"2026-01-05T14:30:00.123456789Z"`...)
	b = strconv.AppendInt(append(b, `,"id":"`...), int64(4_000_000_000+t.seq), 10)
	b = strconv.AppendInt(append(b, `","price":"97000.12","size":"`...), int64(t.number), 10)
	return append(b, `","side":"buy"}`...)
}

func jsonOf(v any) []byte {
	b, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return b
}

func portOf(addr string) string { return addr[strings.LastIndex(addr, ":")+1:] }

//go:embed bun.js
var bunScript string

var scratch []byte

func init() {
	binary := servers["tickd"]
	binary.path, binary.protobuf = binary.path+"?encoding=protobuf", true
	servers["tickd-protobuf"] = binary

	charting := servers["tickd"]
	charting.config = func(p ports, symbols []string) (string, string) {
		name, text := servers["tickd"].config(p, symbols)
		return name, text + "candles = [\"1m\"]\n"
	}
	servers["tickd-candles"] = charting
}

var servers = map[string]server{
	"tickd": {
		binary: "tickd",
		config: func(p ports, symbols []string) (string, string) {
			return "config.toml", fmt.Sprintf("[server]\nlisten = %q\n\n[admin]\nlisten = %q\n\n"+
				"[[feed]]\nname = \"bench\"\nvenue = \"binance\"\nurl = \"ws://%s/stream\"\nrest_url = \"http://%s\"\n"+
				"symbols = %s\nchannels = [\"trades\"]\nbudget.requests = \"1000/s\"\n",
				p.public, p.other, p.upstream.Addr(), p.upstream.Addr(), jsonOf(symbols))
		},
		args: func(config string) []string { return []string{"run", "--config", config} },
		path: "/v1/stream",
		subscribe: func(s *socket, symbols []string) {
			var streams []string
			for _, symbol := range symbols {
				streams = append(streams, "bench:trades:"+symbol)
			}
			if len(symbols) > perConnection { // too many for one request, so it takes them all
				streams = []string{"bench:trades:*"}
			}
			s.queue(opText, jsonOf(map[string]any{"op": "subscribe", "streams": streams}))
		},
		connect: func(p ports) (*socket, error) {
			s, err := acceptWebSocket(p.upstream)
			if err != nil {
				return nil, err
			}
			s.message = func(whole []byte) {
				var request struct{ ID json.RawMessage }
				if json.Unmarshal(whole, &request) == nil && request.ID != nil {
					s.queue(opText, fmt.Appendf(nil, `{"result":null,"id":%s}`, request.ID))
				}
			}
			return s, nil
		},
		publish: func(s *socket, trades []trade) {
			for _, t := range trades {
				scratch = t.binance(scratch[:0])
				s.queue(opText, scratch)
			}
		},
	},
	"nats": {
		binary: "nats-server",
		config: func(p ports, _ []string) (string, string) {
			return "nats.conf", fmt.Sprintf("listen: %q\nwebsocket { listen: %q, no_tls: true }\n", p.other, p.public)
		},
		args: func(config string) []string { return []string{"-c", config} },
		path: "/",
		subscribe: func(s *socket, symbols []string) {
			text := "CONNECT {\"verbose\":false}\r\n"
			for i, symbol := range symbols {
				text += fmt.Sprintf("SUB %s %d\r\n", symbol, i)
			}
			s.queue(opBinary, []byte(text))
		},
		connect: func(p ports) (*socket, error) {
			s, err := dialRaw(p.other)
			if err == nil {
				s.unsent = []byte("CONNECT {\"verbose\":false}\r\n")
			}
			return s, err
		},
		publish: func(s *socket, trades []trade) {
			for _, t := range trades {
				scratch = t.normalised(scratch[:0])
				s.unsent = append(append(append(s.unsent, "PUB "...), t.symbol...), ' ')
				s.unsent = append(strconv.AppendInt(s.unsent, int64(len(scratch)), 10), "\r\n"...)
				s.unsent = append(append(s.unsent, scratch...), "\r\n"...)
			}
		},
	},
	"centrifugo": {
		binary: "centrifugo",
		config: func(p ports, _ []string) (string, string) {
			return "centrifugo.json", fmt.Sprintf(`{"http_server":{"address":"127.0.0.1","port":%s},"log":{"level":"error"},
"usage_stats":{"disabled":true},"http_api":{"insecure":true},
"websocket":{"use_write_buffer_pool":true,"read_buffer_size":512},
"client":{"insecure":true,"ping_interval":"10m","queue_max_size":67108864}}`, portOf(p.public))
		},
		args: func(config string) []string { return []string{"-c", config} },
		path: "/connection/websocket",
		subscribe: func(s *socket, symbols []string) {
			text := `{"id":1,"connect":{}}`
			for i, symbol := range symbols {
				text += fmt.Sprintf("\n{\"id\":%d,\"subscribe\":{\"channel\":%q}}", i+2, symbol)
			}
			s.queue(opText, []byte(text))
		},
		connect: func(p ports) (*socket, error) { return dialRaw(p.public) },
		publish: func(s *socket, trades []trade) {
			scratch = append(scratch[:0], `{"commands":[`...)
			for _, t := range trades {
				scratch = append(append(append(scratch, `{"publish":{"channel":"`...), t.symbol...), `","data":`...)
				scratch = append(t.normalised(scratch), "}},"...)
			}
			scratch = append(scratch[:len(scratch)-1], "]}"...)
			s.unsent = fmt.Appendf(s.unsent, "POST /api/batch HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n%s", len(scratch), scratch)
		},
	},
	"bun": {
		binary: "bun",
		config: func(p ports, _ []string) (string, string) {
			return "bun.js", strings.Replace(bunScript, "PORT", portOf(p.public), 1)
		},
		args:      func(config string) []string { return []string{"run", config} },
		path:      "/",
		subscribe: func(s *socket, symbols []string) { s.queue(opText, jsonOf(symbols)) },
		connect:   func(p ports) (*socket, error) { return dialWebSocket(p.public, "/", nil) },
		publish: func(s *socket, trades []trade) {
			for _, t := range trades {
				scratch = t.normalised(append(append(scratch[:0], t.symbol...), ' '))
				s.queue(opText, scratch)
			}
		},
	},
}
