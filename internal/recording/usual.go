package recording

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"strconv"

	"github.com/tidwall/gjson"
)

// blockSize is that of the blocks which messages are packed into, and so the most that one keeps alive.
const blockSize = 64 << 10

// A usualReader reads the lines that nearly all of a capture has, in one pass: a time, perhaps a conn, and
// a message with no escapes but of quotes and backslashes. It judges nothing: any other line is left to
// parseLine, and a fuzz target holds the two against each other.
type usualReader struct{ free []byte }

func (u *usualReader) read(text []byte) (l line, ok bool) {
	rest, ok := bytes.CutPrefix(text, []byte(`{"time":"`))
	when, rest, _ := bytes.Cut(rest, []byte(`"`))
	if !ok || len(text) > blockSize/4 {
		return l, false
	}
	if digits, has := bytes.CutPrefix(rest, []byte(`,"conn":`)); has {
		end := max(bytes.IndexByte(digits, ','), 0)
		conn, err := strconv.ParseUint(string(digits[:end]), 10, 32)
		if err != nil || digits[0] == '0' {
			return l, false
		}
		l.Conn, rest = uint32(conn), digits[end:]
	}
	rest, opens := bytes.CutPrefix(rest, []byte(`,"data":"`))
	rest, closes := bytes.CutSuffix(rest, []byte(`"}`))
	var err error
	if l.Time, err = parseTime(gjson.Result{Str: string(when)}); err != nil || !opens || !closes {
		return l, false
	}
	if len(u.free) < len(rest) || u.free == nil {
		u.free = make([]byte, blockSize)
	}
	n, ok := unescape(u.free, rest)
	if ok {
		l.Data, u.free = u.free[:n:n], u.free[n:]
	}
	return l, ok
}

// unescape copies the inside of a JSON string to dst, which is no shorter, and returns its length.
func unescape(dst, text []byte) (n int, ok bool) {
	for i := 0; i < len(text); i, n = i+1, n+1 {
		for i+8 < len(text) {
			word := binary.LittleEndian.Uint64(text[i:])
			binary.LittleEndian.PutUint64(dst[n:], word)
			plain := plainBytes(word)
			if i, n = i+plain, n+plain; plain < 8 {
				break
			}
		}
		c := text[i]
		if c == '\\' && i+1 < len(text) && (text[i+1] == '"' || text[i+1] == '\\') {
			i++
		} else if c < ' ' || c == '"' || c == '\\' {
			return 0, false
		}
		dst[n] = text[i]
	}
	return n, true
}

// plainBytes counts the word's bytes before the first that is a quote, a backslash or below a space.
func plainBytes(word uint64) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	// Each subtraction sets the high bit of such a byte. So may a byte beyond ASCII, which is masked out.
	quotes := (word ^ '"'*ones) - ones
	backslashes := (word ^ '\\'*ones) - ones
	controls := word - ' '*ones
	return bits.TrailingZeros64((quotes|backslashes|controls)&^word&highs) / 8
}
