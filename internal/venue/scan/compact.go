package scan

import (
	"encoding/binary"
	"math/bits"
	"strings"

	"github.com/go-faster/jx"
)

// indexCompact indexes JSON as venues send it: with no white space or escape. It judges
// nothing: whatever it does not take, valid or not, is left to the full parser.
// A fuzz target holds the two against each other.
func indexCompact(tokens []token, frame []byte) (_ []token, ok bool) {
	var open [maxNesting]int32 // the containers around i
	var closer byte            // of the innermost
	for i, depth := 0, 0; ; {
		t := token{end: int32(len(tokens) + 1)}
		if closer == '}' {
			end := closingQuote(frame, i+1)
			if end < 0 || frame[i] != '"' || byteAt(frame, end+1) != ':' {
				return tokens, false
			}
			t.key, i = span{int32(i + 1), int32(end)}, end+2
		}

		switch first := byteAt(frame, i); first {
		case '"':
			end := closingQuote(frame, i+1)
			if end < 0 {
				return tokens, false
			}
			t.kind, t.text, i = jx.String, span{int32(i + 1), int32(end)}, end+1
			tokens = append(tokens, t)
		case '{', '[':
			if depth == maxNesting {
				return tokens, false
			}
			if t.kind, closer = jx.Array, ']'; first == '{' {
				t.kind, closer = jx.Object, '}'
			}
			open[depth], depth = int32(len(tokens)), depth+1
			tokens = append(tokens, t)
			if i++; byteAt(frame, i) != closer {
				continue
			}
		default:
			kind, end := bare(frame, i)
			if end < 0 {
				return tokens, false
			}
			t.kind, t.text, i = kind, span{int32(i), int32(end)}, end
			tokens = append(tokens, t)
		}

		for ; depth > 0 && byteAt(frame, i) == closer; i++ {
			depth--
			tokens[open[depth]].end = int32(len(tokens))
			if closer = ']'; depth > 0 && tokens[open[depth-1]].kind == jx.Object {
				closer = '}'
			}
		}
		if depth == 0 || byteAt(frame, i) != ',' {
			return tokens, depth == 0 && i == len(frame)
		}
		i++
	}
}

func byteAt(frame []byte, i int) byte {
	if uint(i) < uint(len(frame)) {
		return frame[i]
	}
	return 0
}

// closingQuote returns the end of the string whose content starts at i, or -1 if an escape or a
// control character comes first. It looks at eight bytes at a time.
func closingQuote(frame []byte, i int) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for ; i+8 <= len(frame); i += 8 {
		word := binary.LittleEndian.Uint64(frame[i:])
		// Subtracting sets the high bit of the first byte that is a quote, a backslash or below a space.
		if odd := ((word ^ '"'*ones) - ones | ((word ^ '\\'*ones) - ones) | (word - ' '*ones)) &^ word & highs; odd != 0 {
			first := bits.TrailingZeros64(odd) &^ 7
			if byte(word>>(first&63)) != '"' {
				return -1
			}
			return i + first>>3
		}
	}
	for ; i < len(frame); i++ {
		if c := frame[i]; c == '"' {
			return i
		} else if c < ' ' || c == '\\' {
			break
		}
	}
	return -1
}

// bare returns the kind and the end of the number or word at i, or -1.
func bare(frame []byte, i int) (kind jx.Type, end int) {
	switch rest := view(frame[min(i, len(frame)):]); byteAt(frame, i) {
	case 't':
		return jx.Bool, after(rest, "true", i)
	case 'f':
		return jx.Bool, after(rest, "false", i)
	case 'n':
		return jx.Null, after(rest, "null", i)
	case '-':
		i++
	}
	end = afterDigits(frame, i)
	if end > i+1 && frame[i] == '0' {
		return jx.Number, -1
	}
	if byteAt(frame, end) == '.' {
		end = afterDigits(frame, end+1)
	}
	if byteAt(frame, end)|0x20 == 'e' { // in either case
		if sign := byteAt(frame, end+1); sign == '+' || sign == '-' {
			end++
		}
		end = afterDigits(frame, end+1)
	}
	return jx.Number, end
}

func after(rest, word string, i int) int {
	if strings.HasPrefix(rest, word) {
		return i + len(word)
	}
	return -1
}

// afterDigits returns the end of the one or more digits at i, or -1.
func afterDigits(frame []byte, i int) int {
	end := i
	for byteAt(frame, end)-'0' < 10 {
		end++
	}
	if end == i {
		return -1
	}
	return end
}
