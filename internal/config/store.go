package config

import (
	"time"

	"github.com/tickd/tickd/internal/access"
	"github.com/tickd/tickd/internal/channel"
	"github.com/tickd/tickd/market"
)

var defaultStored = []text{{value: "*:candles-*:*"}, {value: "*:funding:*"}}

// Store says what history is kept on a disk. Its zero value is no store.
type Store struct {
	Path string
	Keep time.Duration
	// Streams may take in books, which are never kept.
	Streams access.Scope
}

func readStore(file *table, c *Config) {
	t := file.section("store")
	store := Store{Path: t.path("path"), Keep: readStoreKeep(t), Streams: access.Scope{}}
	patterns := t.someTexts("streams", `["*:candles-*:*", "binance:trades:*"]`)
	if !t.has("streams") {
		patterns = defaultStored
	}
	for _, s := range patterns {
		t.addToScope(store.Streams, s)
		if typed, _ := market.ParseStream(s.value); isBook(typed.Channel) {
			t.invalid(s.line, `streams holds %s, but the store takes no books; to keep those, add record = "captures" to the feed`, s)
		}
	}
	if !t.has("path") {
		store.Path, _ = t.absolute("data") // the file's own folder has been found
	}
	if file.has("store") {
		c.Store = store
	}
}

func isBook(name market.Channel) bool {
	c := channel.Named(name)
	return c != nil && c.Keeps == channel.Book
}

func readStoreKeep(t *table) time.Duration {
	s, ok := t.quantity("keep", "d")
	if !ok {
		return 30 * day
	}
	age, err := ParseDuration(s.value)
	if err != nil || age < time.Second || age > maxKeepAge {
		t.invalid(s.line, `keep is %s; write an age from "1s" to "%dd", as in "30d"`, s, maxKeepAge/day)
	}
	return age
}
