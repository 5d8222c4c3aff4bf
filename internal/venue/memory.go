package venue

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"
)

const memoryVersion = 1

// A Memory holds what a decoder knows of each symbol that its feed serves, for a venue that sends a
// value in parts. It makes the decoder Selective and Stateful, so T's JSON is part of the recording format.
type Memory[T any] struct {
	selection Selection
	held      map[string]*T
}

// Serves reports whether the feed serves the symbol.
func (m *Memory[T]) Serves(symbol string) bool { return m.selection.Has(symbol) }

// Recall returns what is held of the symbol, or nil.
func (m *Memory[T]) Recall(symbol string) *T { return m.held[symbol] }

// Hold returns what is held of the symbol, from its zero value on. Nothing is kept of one that is not served.
func (m *Memory[T]) Hold(symbol string) *T {
	known := m.held[symbol]
	if known == nil {
		known = new(T)
		if m.held == nil {
			m.held = map[string]*T{}
		}
		if m.Serves(symbol) {
			m.held[strings.Clone(symbol)] = known
		}
	}
	return known
}

// Forget drops what is held of the symbol.
func (m *Memory[T]) Forget(symbol string) { delete(m.held, symbol) }

// ForgetAfter returns Decode's error, and drops everything if the frame may have held a part.
func (m *Memory[T]) ForgetAfter(err error) error {
	if err != nil && !errors.Is(err, ErrStray) {
		clear(m.held)
	}
	return err
}

// Select forgets the symbols that have left.
func (m *Memory[T]) Select(s Selection) {
	m.selection = s
	maps.DeleteFunc(m.held, func(symbol string, _ *T) bool { return !s.Has(symbol) })
}

// Save is a part of Stateful, as is Restore.
func (m *Memory[T]) Save() (version int, state []byte) {
	state, _ = json.Marshal(m.held) // numbers and strings always encode
	return memoryVersion, state
}

func (m *Memory[T]) Restore(version int, state []byte) error {
	if version != memoryVersion {
		return fmt.Errorf("the decoder's state has version %d, and this tickd reads %d", version, memoryVersion)
	}
	return json.Unmarshal(state, &m.held)
}
