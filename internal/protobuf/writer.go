package protobuf

import (
	"sync"
	"weak"
)

// A Translator is what the connections of one server share. Its zero value is ready, and it holds no
// memory while it has no Writer.
type Translator struct {
	mu      sync.Mutex
	current weak.Pointer[cache]
}

func (t *Translator) cache() *cache {
	t.mu.Lock()
	defer t.mu.Unlock()
	c := t.current.Value()
	if c == nil || c.full.Load() {
		c = newCache()
		t.current = weak.Make(c)
	}
	return c
}

// A Writer makes one connection's messages, which must be sent in the order in which they were made. It
// is not safe for concurrent use.
type Writer struct {
	translator *Translator
	cache      *cache
	// defined has a bit for each of the cache's stream numbers that the connection has been told.
	defined []uint64
}

// NewWriter returns the Writer of a new connection.
func (t *Translator) NewWriter() *Writer { return &Writer{translator: t} }

func (w *Writer) renew() *cache {
	if w.cache == nil || w.cache.full.Load() {
		w.cache, w.defined = w.translator.cache(), nil
	}
	return w.cache
}

// AppendBatch appends a Batch of the parts. Each is a JSON object, or several of one stream joined by
// commas, and must never change afterwards.
func (w *Writer) AppendBatch(dst []byte, parts [][]byte) []byte {
	c := w.renew()
	for len(parts) > 0 {
		if dst, parts = w.appendKnown(dst, parts); len(parts) > 0 {
			e := encoders.Get().(*encoder)
			t := c.keep(parts[0], c.translate(e, dst[len(dst):], parts[0]))
			encoders.Put(e)
			if parts = parts[1:]; w.define(t.stream) {
				dst = appendNamed(dst, t.entries, c.name(t.stream))
			} else {
				dst = append(dst, t.entries...)
			}
		}
	}
	return dst
}

// appendKnown stops at the first part that has no translation yet.
func (w *Writer) appendKnown(dst []byte, parts [][]byte) (_ []byte, rest [][]byte) {
	c := w.cache
	c.mu.RLock()
	defer c.mu.RUnlock()
	for i, part := range parts {
		switch t, found := c.find(part); {
		case !found:
			return dst, parts[i:]
		case w.define(t.stream):
			dst = appendNamed(dst, t.entries, c.names[t.stream])
		default:
			dst = append(dst, t.entries...)
		}
	}
	return dst, nil
}

// define reports whether the connection has yet to be told the stream's name, and takes it as told.
func (w *Writer) define(stream uint32) bool {
	index, bit := int(stream/64), uint64(1)<<(stream%64)
	for len(w.defined) <= index {
		w.defined = append(w.defined, 0)
	}
	isNew := w.defined[index]&bit == 0
	w.defined[index] |= bit
	return isNew && stream != 0
}

// LargeBatch returns a Batch of one object, which all connections share and none may change. It may take long.
func (w *Writer) LargeBatch(object []byte) []byte { return w.renew().translateLarge(object) }
