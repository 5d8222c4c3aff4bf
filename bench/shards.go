//go:build linux

package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"
)

// perConnection is how many symbols tickd asks of one connection to Binance.
const perConnection = 1024

// connectSources gives each symbol the socket on which its trades are to be sent.
func (l *load) connectSources(p ports) error {
	l.sourceOf = make([]*socket, l.symbols)
	places := map[string]int{}
	for i, name := range l.names {
		places[strings.ToLower(strings.ReplaceAll(name, "-", ""))+"@trade"] = i
	}
	for range (l.symbols-1)/perConnection + 1 {
		s, err := l.srv.connect(p)
		if err != nil {
			return fmt.Errorf("connecting the source: %w", err)
		}
		l.sources = append(l.sources, s)
		if err := l.watch(s); err != nil {
			return err
		}
	}
	if len(l.sources) == 1 {
		for i := range l.sourceOf {
			l.sourceOf[i] = l.sources[0]
		}
		return nil
	}
	for _, s := range l.sources {
		answer := s.message
		s.message = func(whole []byte) {
			var request struct{ Params []string }
			_ = json.Unmarshal(whole, &request) // anything else names no symbol
			for _, topic := range request.Params {
				if i, unclaimed := places[topic]; unclaimed {
					l.sourceOf[i] = s
					delete(places, topic)
				}
			}
			answer(whole)
		}
	}
	for began := time.Now(); len(places) > 0; {
		if time.Since(began) > 20*time.Second {
			return errors.New("the server did not subscribe to every symbol")
		}
		if err := l.poll(); err != nil {
			return err
		}
	}
	return nil
}

// publish sends the batch, whose first trade is of that symbol.
func (l *load) publish(symbol int) {
	if len(l.sources) == 1 {
		l.srv.publish(l.sources[0], l.batch)
		return
	}
	for i := range l.batch {
		l.srv.publish(l.sourceOf[(symbol+i)%l.symbols], l.batch[i:i+1])
	}
}
