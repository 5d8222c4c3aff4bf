package history

import (
	"encoding/binary"
	"slices"
	"sync"

	"github.com/klauspost/compress/zstd"
)

// A block is compressed entries. It is never changed, only replaced.
type block struct {
	first, last Position
	length      int
	packed      []byte
}

// A packer makes and reads blocks. It takes no memory until it is used.
type packer struct {
	encoder func() *zstd.Encoder
	decoder func() *zstd.Decoder
}

func newPacker() *packer {
	return &packer{ // these fail only on bad options
		sync.OnceValue(func() *zstd.Encoder {
			encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(64<<10))
			return encoder
		}),
		sync.OnceValue(func() *zstd.Decoder {
			decoder, _ := zstd.NewReader(nil)
			return decoder
		}),
	}
}

// entryHead is the size of an entry's time, seq and length in a block.
const entryHead = 8 + 8 + 4

func (p *packer) pack(entries []Entry) block {
	plain := make([]byte, 0, len(entries)*(2*entryHead+len(entries[0].Value)))
	for _, e := range entries {
		plain = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(plain, uint64(e.Time)), e.Seq)
		plain = append(binary.BigEndian.AppendUint32(plain, uint32(len(e.Value))), e.Value...)
	}
	return block{entries[0].Position, entries[len(entries)-1].Position, len(entries), slices.Clone(p.encoder().EncodeAll(plain, nil))}
}

func (p *packer) unpack(b block) []Entry {
	plain, err := p.decoder().DecodeAll(b.packed, nil)
	if err != nil {
		panic(err) // pack made it
	}
	entries := make([]Entry, b.length)
	for i := range entries {
		at := Position{int64(binary.BigEndian.Uint64(plain)), binary.BigEndian.Uint64(plain[8:])}
		size := entryHead + int(binary.BigEndian.Uint32(plain[16:]))
		entries[i], plain = Entry{at, plain[entryHead:size:size]}, plain[size:]
	}
	return entries
}
