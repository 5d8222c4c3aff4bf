//go:build linux

package main

import (
	"bytes"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
)

// Every subscriber counts its trades; that is all one CPU can afford. About this many also check the
// order and take the time.
const probes = 50

// tally has the socket's trades counted.
func (l *load) tally(s *socket, subscriber int) {
	var note func(number int, now time.Duration)
	if subscriber%max(1, l.subscribers/probes) == 0 {
		note = l.probe()
	}
	switch {
	case l.srv.protobuf:
		s.message = func(batch []byte) { l.count(subscriber, l.readProtobuf(batch, note)) }
	case note != nil:
		s.deliver = l.jsonProbe(subscriber, note)
	default:
		s.deliver = func(data []byte) { l.countJSON(subscriber, data) }
	}
}

func (l *load) count(subscriber, trades int) {
	l.received[subscriber] += trades
	l.got += trades
}

// probe returns what checks and times one subscriber's trades.
func (l *load) probe() func(number int, now time.Duration) {
	last := make([]int, l.symbols)
	return func(number int, now time.Duration) {
		symbol := (number - 1) % l.symbols
		if l.checking && number != last[symbol]+l.symbols {
			l.disorder++
		}
		last[symbol] = number
		if len(l.latencies) < cap(l.latencies) {
			l.latencies = append(l.latencies, now-l.sentAt[number%len(l.sentAt)])
		}
	}
}

// countJSON goes by the one letter z in a trade, that of "size".
func (l *load) countJSON(subscriber int, data []byte) {
	l.count(subscriber, bytes.Count(data, []byte{'z'}))
}

func (l *load) jsonProbe(subscriber int, note func(int, time.Duration)) func([]byte) {
	const field = `ze":"`
	var carry []byte
	return func(data []byte) {
		l.countJSON(subscriber, data)
		now := time.Since(l.origin)
		if len(carry) > 0 {
			data = append(carry, data...)
		}
		for {
			at := bytes.IndexByte(data, 'z')
			if at < 0 {
				carry = carry[:0]
				return
			}
			data = data[at:]
			end := bytes.IndexByte(data[min(len(field), len(data)):], '"')
			if end < 0 {
				carry = append(carry[:0], data...)
				return
			}
			if bytes.HasPrefix(data, []byte(field)) {
				number := 0
				for _, digit := range data[len(field) : len(field)+end] {
					number = number*10 + int(digit-'0')
				}
				note(number, now)
			}
			data = data[1:]
		}
	}
}

// readProtobuf returns how many trades a Batch has, and notes each if note is not nil.
func (l *load) readProtobuf(batch []byte, note func(int, time.Duration)) (trades int) {
	const typeTrade, sizeField, digitsField = "\x08\x01", 8, 1
	now := time.Since(l.origin)
	for len(batch) > 0 {
		object, size := protowire.ConsumeBytes(batch[1:])
		if batch = batch[1+size:]; string(object[:len(typeTrade)]) != typeTrade {
			continue
		}
		if trades++; note != nil {
			decimal, _ := protowire.ConsumeBytes(valueOf(object, sizeField))
			digits, _ := protowire.ConsumeVarint(valueOf(decimal, digitsField))
			note(int(protowire.DecodeZigZag(digits)), now)
		}
	}
	return trades
}

// valueOf returns a message from the value of one field on.
func valueOf(message []byte, field protowire.Number) []byte {
	for {
		number, kind, size := protowire.ConsumeTag(message)
		if message = message[size:]; number == field {
			return message
		}
		message = message[protowire.ConsumeFieldValue(number, kind, message):]
	}
}
