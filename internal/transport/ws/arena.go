package ws

import (
	"errors"
	"io"

	"github.com/tickd/tickd/internal/transport"
)

// arenaSize is that of a block, and so the most that one small frame keeps alive.
const arenaSize = 64 << 10

// An arena packs messages into blocks that are never reused, so that events may point into them.
type arena struct {
	free []byte
	// progress is called while a large message arrives.
	progress func()
}

func (a *arena) readAll(r io.Reader) ([]byte, error) {
	buffer, n, large := a.free, 0, false
	for {
		if n == len(buffer) {
			large = n >= arenaSize/2
			grown := make([]byte, min(max(arenaSize, 2*n), transport.MessageLimit+1))
			copy(grown, buffer)
			buffer = grown
		}
		read, err := r.Read(buffer[n:])
		n += read
		switch {
		case n > transport.MessageLimit:
			return nil, transport.ErrTooLarge
		case errors.Is(err, io.EOF):
			if !large {
				a.free = buffer[n:]
			}
			return buffer[:n:n], nil
		case err != nil:
			return nil, err
		case large:
			a.progress()
		}
	}
}
