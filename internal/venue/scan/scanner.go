// Package scan is how venue adapters read JSON: by case-sensitive keys in any order, with no
// reflection, no floats and no allocation for the compact JSON that venues send.
//
// A frame is checked and indexed in one pass before any of it is read, so a broken one yields no
// data. Strings are views of the frame, and stay good after the next one is parsed. A field that is
// null counts as absent. A required field that is absent or unreadable gives a zero value and
// leaves a fault, which [Value.Finish] turns into an invalid event.
//
// The parser is go-faster/jx. To visit every value of a recorded Binance frame it took 0.15 of the
// time of encoding/json, where valyala/fastjson took 0.16, buger/jsonparser 0.27 and tidwall/gjson,
// with validation, 0.34. Compact frames take a short cut past it.
package scan

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"
	"unsafe"

	"github.com/go-faster/jx"
)

const (
	maxNesting = 32
	// maxValues is about five times what a 16 MB snapshot holds.
	maxValues = 8 << 20
	// The index of a frame longer than largeFrame is sized in advance, and past keptValues it is not kept.
	largeFrame = 64 << 10
	keptValues = 1 << 15
)

var (
	errNesting  = fmt.Errorf("nested more than %d deep", maxNesting)
	errValues   = fmt.Errorf("frame holds more than %d values", maxValues)
	errEncoding = errors.New("frame is not UTF-8")
	errTrailing = errors.New("frame is not JSON: text follows the value")
)

// A token is one JSON value. What a container holds follows it in the index.
type token struct {
	key, text span
	// end is the position after the token and all that it holds.
	end  int32
	kind jx.Type
}

// A span is a part of the scanner's text.
type span struct{ from, to int32 }

// A Scanner reads one frame at a time. Its zero value is ready; it is not safe for concurrent use.
type Scanner struct {
	// text is the frame or, if that needed the full parser, its keys and values once unescaped.
	text   []byte
	tokens []token
	large  bool

	// fault is the first since the last Finish, and unplaced the first that had no stream.
	fault, unplaced error
	codes           codeLists
	// digits is room to work on a number.
	digits []byte
}

func (s *Scanner) at(part span) string { return view(s.text)[part.from:part.to] }

// Parse returns the frame's top value, which is good until Release or the next Parse. The frame
// must never change afterwards.
func (s *Scanner) Parse(frame []byte) (Value, error) {
	s.fault, s.unplaced = nil, nil
	if err := s.index(frame); err != nil {
		s.Release()
		return Value{s: s}, err
	}
	return Value{s: s}, nil
}

// Fault returns the first fault that reading the frame has left, if any.
func (s *Scanner) Fault() error { return s.fault }

// Release lets go of the frame, and of the memory that a large one needed.
func (s *Scanner) Release() {
	s.text, s.tokens = nil, s.tokens[:0]
	if s.large {
		s.tokens, s.large = nil, false
	}
}

func (s *Scanner) index(frame []byte) error {
	if !utf8.Valid(frame) {
		return errEncoding
	}
	if len(frame) > largeFrame {
		most := 1 + bytes.Count(frame, []byte(",")) + bytes.Count(frame, []byte("[")) + bytes.Count(frame, []byte("{"))
		if most > maxValues {
			return errValues
		}
		s.tokens, s.large = slices.Grow(s.tokens[:0], most), most > keptValues
	}
	var compact bool
	if s.tokens, compact = indexCompact(s.tokens[:0], frame); compact {
		s.text = frame
		return nil
	}
	return s.indexAny(frame)
}

func (s *Scanner) indexAny(frame []byte) error {
	s.text, s.tokens = make([]byte, 0, len(frame)), s.tokens[:0]
	json := jx.GetDecoder()
	defer jx.PutDecoder(json)
	json.ResetBytes(frame)
	if err := s.value(json, nil, 0); err != nil {
		return fmt.Errorf("frame is not JSON: %w", rootCause(err))
	}
	if json.Next() != jx.Invalid || !errors.Is(json.Skip(), io.EOF) {
		return errTrailing
	}
	return nil
}

func (s *Scanner) value(json *jx.Decoder, key []byte, depth int) (err error) {
	at, kind := len(s.tokens), json.Next()
	s.tokens = append(s.tokens, token{key: s.keep(key), kind: kind})
	var text []byte
	switch {
	case kind == jx.String:
		text, err = json.StrBytes()
	case kind != jx.Object && kind != jx.Array:
		text, err = json.Raw()
	case depth == maxNesting:
		err = errNesting
	case kind == jx.Object:
		err = json.ObjBytes(func(_ *jx.Decoder, key []byte) error { return s.value(json, key, depth+1) })
	default:
		err = json.Arr(func(*jx.Decoder) error { return s.value(json, nil, depth+1) })
	}
	s.tokens[at].text, s.tokens[at].end = s.keep(text), int32(len(s.tokens))
	return err
}

func (s *Scanner) keep(text []byte) span {
	s.text = append(s.text, text...)
	return span{int32(len(s.text) - len(text)), int32(len(s.text))}
}

// view is safe for a frame and for the scanner's text, which never change.
func view(text []byte) string {
	return unsafe.String(unsafe.SliceData(text), len(text))
}

// rootCause drops the wrapping that jx adds at each level of nesting.
func rootCause(err error) error {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err
}

// Mentions reports whether any of the words occurs in the frame. It lets a Protocol pass over
// market data without parsing it.
func Mentions(frame []byte, words ...string) bool {
	for _, word := range words {
		if strings.Contains(view(frame), word) {
			return true
		}
	}
	return false
}
