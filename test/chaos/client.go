package chaos

import (
	"encoding/json"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gorilla/websocket"
)

// A Mode is a mode of subscription.
type Mode string

// The modes.
const (
	All    Mode = "all"
	Latest Mode = "latest"
)

const (
	latestDepth  = 5
	closeTooSlow = 4008
	// These are keys of Seen.
	fetchedTrades = "trades that were fetched"
	staleStatuses = "statuses that were stale"
)

// A client subscribes to every stream of the world's venues and checks each object against the truth. It shares no code
// with tickd. When its connection ends it takes the next address, and in mode all it resumes.
type client struct {
	world     *World
	name      string
	mode      Mode
	addresses []string
	protobuf  bool

	// These are for the goroutine that reads. At lastMessage, the watch stood at waitedBefore.
	watch        stopwatch
	lastMessage  time.Time
	waitedBefore time.Duration

	mu sync.Mutex
	// socket is nil between connections.
	socket *websocket.Conn
	// idleUntil is when it next reads or dials.
	idleUntil time.Time
	views     map[string]*view
	bests     map[string]*bestView
}

// An object is what the checks need of anything that tickd sends.
type object struct {
	Type     string      `json:"type"`
	Stream   string      `json:"stream,omitzero"`
	Epoch    string      `json:"epoch,omitzero"`
	Seq      int64       `json:"seq,omitzero"`
	State    string      `json:"state,omitzero"`
	Reason   string      `json:"reason,omitzero"`
	Message  string      `json:"message,omitzero"`
	Missed   int64       `json:"missed,omitzero"`
	Snapshot bool        `json:"snapshot,omitzero"`
	Flags    []string    `json:"flags,omitzero"`
	Time     time.Time   `json:"time,omitzero"`
	ID       string      `json:"id,omitzero"`
	Price    string      `json:"price,omitzero"`
	Index    string      `json:"index,omitzero"`
	Size     string      `json:"size,omitzero"`
	Side     string      `json:"side,omitzero"`
	Bid      string      `json:"bid,omitzero"`
	BidSize  string      `json:"bid_size,omitzero"`
	Ask      string      `json:"ask,omitzero"`
	AskSize  string      `json:"ask_size,omitzero"`
	Bids     [][2]string `json:"bids,omitzero"`
	Asks     [][2]string `json:"asks,omitzero"`

	BidExchange string `json:"bid_exchange,omitzero"`
	AskExchange string `json:"ask_exchange,omitzero"`
	Sources     int    `json:"sources,omitzero"`

	Start    time.Time `json:"start,omitzero"`
	Open     string    `json:"open,omitzero"`
	High     string    `json:"high,omitzero"`
	Low      string    `json:"low,omitzero"`
	Close    string    `json:"close,omitzero"`
	Volume   string    `json:"volume,omitzero"`
	Trades   int64     `json:"trades,omitzero"`
	Final    bool      `json:"final,omitzero"`
	Complete bool      `json:"complete,omitzero"`

	read time.Time
}

func (o object) String() string {
	text, _ := json.Marshal(o) // all of its fields have a JSON form
	return fmt.Sprintf("%s %.260s", o.read.UTC().Format(clock), text)
}

func (c *client) dial(network, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(c.world.ctx, network, address)
	if tcp, ok := conn.(*net.TCPConn); ok {
		_ = tcp.SetReadBuffer(64 << 10) // so that a pause soon reaches tickd
	}
	return timedConn{conn, c.world.ctx, &c.watch}, err
}

func (c *client) run() {
	dialer, path := websocket.Dialer{NetDial: c.dial}, "/v1/stream"
	if c.protobuf {
		path += "?encoding=protobuf"
	}
	for turn := 0; c.rest(10 * time.Millisecond); turn++ {
		socket, _, err := dialer.DialContext(c.world.ctx, "ws://"+c.addresses[turn%len(c.addresses)]+path, nil)
		if err != nil {
			continue // Recover fails if this goes on
		}
		if websocket.IsCloseError(c.follow(socket), closeTooSlow) {
			c.world.saw("closes for slowness", 1)
		}
	}
}

// rest waits for as long as the client is to be idle, and reports whether it is to go on.
func (c *client) rest(least time.Duration) bool {
	c.mu.Lock()
	pause := max(least, time.Until(c.idleUntil))
	c.mu.Unlock()
	if pause > 0 {
		select {
		case <-time.After(pause):
		case <-c.world.ctx.Done():
		}
	}
	return c.world.ctx.Err() == nil
}

func (c *client) follow(socket *websocket.Conn) error {
	defer c.world.closing(socket)()
	defer c.disconnected()
	if err := socket.WriteJSON(c.connected(socket)); err != nil {
		return err
	}
	names := streamNames{}
	for c.rest(0) {
		kind, message, err := socket.ReadMessage()
		if err != nil {
			return err
		}
		var objects []object
		if kind == websocket.BinaryMessage { // an older release sends JSON, whatever it is asked
			objects, err = names.readBatch(message)
			c.world.sawProtobuf.Store(true)
		} else {
			err = json.Unmarshal(message, &objects)
		}
		if err != nil {
			c.world.fail(fmt.Errorf("%s: cannot read %.200q: %w", c.name, message, err))
		} else if err := c.take(objects); err != nil {
			c.world.fail(fmt.Errorf("%s: %w", c.name, err))
		}
	}
	return nil
}

// connected returns the request to make.
func (c *client) connected(socket *websocket.Conn) map[string]any {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.socket, c.lastMessage = socket, time.Now()
	var patterns []string
	for _, v := range c.world.venues {
		for symbol := range v.listings {
			patterns = append(patterns, v.Name+":*:"+v.Dialect.spell(symbol))
		}
	}
	for name := range c.bests {
		patterns = append(patterns, name)
	}
	request, positions := map[string]any{"op": "subscribe", "streams": patterns, "mode": c.mode}, map[string]any{}
	for name, v := range c.views {
		v.history.add(&object{Type: "(connected)", read: time.Now()})
		if c.mode == All && v.epoch != "" {
			positions[name] = map[string]any{"epoch": v.epoch, "seq": v.seq}
		} else {
			v.holding = holding{}
		}
	}
	if c.mode == All {
		request["resume"] = positions
		c.world.saw("resumes asked for", len(positions))
	} else {
		request["interval_ms"], request["depth"] = 50, latestDepth
	}
	return request
}

func (c *client) disconnected() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.socket = nil
	for _, v := range c.views {
		v.state = ""
	}
	for _, b := range c.bests {
		b.state, b.quote = "", object{}
	}
}

func (c *client) take(objects []object) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	for i := range objects {
		o := &objects[i]
		o.read = time.Now()
		v := c.views[o.Stream]
		if o.Type == "subscribed" || o.Type == "heartbeat" {
			continue
		} else if b := c.bests[o.Stream]; b != nil {
			if err := b.take(o); err != nil {
				return err
			}
			c.world.saw(consolidatedObjects, 1)
			continue
		} else if v == nil {
			return fmt.Errorf("unexpected object %v", o)
		}
		if c.world.saw(o.Type, 1); o.State == "stale" {
			c.world.saw(staleStatuses, 1)
		}
		if o.State == "stale" || o.Type == "reset" || o.Type == "gap" {
			c.world.warning.Store(o)
		}
		v.history.add(o)
		if err := v.take(o); err != nil {
			return v.explain(err)
		}
	}
	return c.checkAges()
}

// inspect returns nil if every view passes the check, and otherwise a function that explains why not.
func (c *client) inspect(check func(*view) error) func() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, v := range c.views {
		if err := check(v); err != nil {
			return func() error {
				c.mu.Lock()
				defer c.mu.Unlock()
				return fmt.Errorf("%s: %w", c.name, v.explain(err))
			}
		}
	}
	return nil
}

// explain adds what led up to a breach.
func (v *view) explain(breach error) error {
	var notes recent[string]
	v.venue.locked(func() { notes = slices.Concat(v.venue.notes, v.venue.traffic) })
	slices.Sort(notes)
	return fmt.Errorf("%s: %w\nthe stream's last objects:\n%v\nlately at its venue:\n%v", v.name(), breach, v.history, notes)
}

const clock = "15:04:05.000"

// A recent holds the last few of something.
type recent[T any] []T

func (r *recent[T]) add(item T) {
	const kept = 24
	if len(*r) == 2*kept { // so that most additions move nothing
		*r = slices.Delete(*r, 0, kept)
	}
	*r = append(*r, item)
}

func (r recent[T]) String() string {
	lines := make([]string, len(r))
	for i, item := range r {
		lines[i] = fmt.Sprint("  ", item)
	}
	return strings.Join(lines, "\n")
}
