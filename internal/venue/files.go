package venue

import "bufio"

// Files says how to read the files in which a venue publishes its data. A venue sets the pair for a
// format of its own, the pair for packet captures, or both. A reader is given the file's base name.
type Files struct {
	// StreamName is as in "a DBN file". IsStream is shown up to 4 KiB from the start, decompressed.
	StreamName string
	IsStream   func(head []byte) bool
	ReadStream func(name string, stream *bufio.Reader) FrameReader

	// PacketsName is as in "a capture of IEX's packets". A packet is a UDP payload. ReadPackets is given
	// them all from the first that IsPacket takes, other traffic included.
	PacketsName string
	IsPacket    func(payload []byte) bool
	ReadPackets func(name string, packets FrameReader) FrameReader
}

// IsSet reports whether the venue has files.
func (f *Files) IsSet() bool { return f.IsStream != nil || f.IsPacket != nil }

// A FrameReader gives the frames of a file, as its venue's Decoder takes them.
type FrameReader interface {
	// Next returns bytes that are never reused, and when they were received, in Unix nanoseconds. After
	// the last frame it returns io.EOF or, if the file ends within one, io.ErrUnexpectedEOF.
	Next() (frame []byte, time int64, err error)
}

// A Warner is a FrameReader that may have something to say of its file as a whole, or else "".
type Warner interface{ Warning() string }
