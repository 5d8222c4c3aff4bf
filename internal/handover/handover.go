// Package handover is what a cluster asks of a validator while a feed moves between nodes, and what the
// owner's validator leaves to its successor's.
//
// Times are Unix nanoseconds. Local ones are on the clock of the node that wrote them.
package handover

import (
	"github.com/tickd/tickd/internal/candle"
	"github.com/tickd/tickd/internal/recording/checkpoint"
	"github.com/tickd/tickd/market"
)

// An Action is what a Step asks for.
type Action uint8

// The owner takes the first four actions, and its successor the rest.
const (
	// Watch begins to note the newest objects of each stream.
	Watch Action = iota
	// Unwatch ends that, since the feed stays.
	Unwatch
	// Cover is done if all that the venue sent before Since has been read, and no repair is under way.
	Cover
	// Yield gives the State. Subscribers are told nothing more.
	Yield
	// Shadow holds back all that subscribers would be told.
	Shadow
	// Compare gives Since, and is done if the validator could go on with Streams.
	Compare
	// Continue goes on from State. Its batch gives every stream's status.
	Continue
)

// A Step travels through the pipeline as a frame, and so has its place among the data. The validator writes
// its answer into it, which may be read once the pipe has been flushed.
type Step struct {
	Action Action
	// Since is a local time by which the successor had made all its subscriptions, or 0 if it has none.
	Since   int64
	Streams []market.Stream
	State   *State
	Done    bool
}

// A State is where an owner has left a feed's subscribers. Its JSON is part of the format between nodes.
type State struct {
	// Now is the local time at which it stopped.
	Now     int64            `json:"now"`
	Origin  string           `json:"origin"`
	Halt    *checkpoint.Halt `json:"halt,omitempty"`
	Streams []Stream         `json:"streams"`
	Candles []candle.State   `json:"candles,omitempty"`
}

// A Stream is one stream's part of a State.
type Stream struct {
	Channel market.Channel `json:"channel"`
	Symbol  string         `json:"symbol"`
	// State and Reason are as subscribers have them. Condition is the state, a halt and lateness aside.
	State     market.State     `json:"state"`
	Reason    string           `json:"reason,omitzero"`
	Condition market.State     `json:"condition"`
	Halt      *checkpoint.Halt `json:"halt,omitempty"`
	// Delivered is the local time of its last value, and Time the venue's latest stamp.
	Delivered int64 `json:"delivered,omitzero"`
	Time      int64 `json:"time,omitzero"`
	// Covered means that the owner had all of it until after the successor had subscribed, and Idle that it
	// has never had any.
	Covered bool `json:"covered,omitzero"`
	Idle    bool `json:"idle,omitzero"`
	// Changed means that it has had an object since the watch began. Tail has the fingerprints of a log's
	// last few, oldest first.
	Changed bool     `json:"changed,omitzero"`
	Tail    []uint64 `json:"tail,omitempty"`

	// Serial and Price are of the last trade.
	Serial *checkpoint.Serial `json:"serial,omitempty"`
	Price  market.Decimal     `json:"price,omitzero"`
	// Key and Terms are the hashes by which REST's copy of that trade is known, where ids do not count up.
	Key   uint64 `json:"key,omitzero"`
	Terms uint32 `json:"terms,omitzero"`
	// Seq is the venue's number for a last value or a book, where that is the same on every connection.
	Seq   *uint64           `json:"seq,omitempty"`
	Value *checkpoint.Quote `json:"value,omitempty"`
}
