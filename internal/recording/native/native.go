// Package native reads the files in which venues publish their data: their own formats, and packet captures.
package native

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/internal/venue/catalog"
)

const (
	headSize = 4 << 10
	// maxStrayPackets is how much other traffic may come before a venue's first packet.
	maxStrayPackets = 100_000
)

// A File is one that has been recognised.
type File struct {
	Venue *venue.Venue
	// Format is as in "a DBN file".
	Format string
	venue.FrameReader
}

// Open looks at the start of a decompressed file. If that is no venue's, it returns nil and has read nothing.
func Open(path string, content *bufio.Reader) (*File, error) {
	head, _ := content.Peek(headSize) // whoever reads on meets any error
	name := filepath.Base(path)
	if isCapture(head) {
		return openCapture(name, content)
	}
	for _, v := range catalog.WithFiles() {
		if f := &v.Files; f.IsStream != nil && f.IsStream(head) {
			return &File{v, f.StreamName, f.ReadStream(name, content)}, nil
		}
	}
	return nil, nil
}

func openCapture(name string, content *bufio.Reader) (*File, error) {
	packets, err := newPackets(content)
	if err != nil {
		return nil, err
	}
	venues := catalog.WithFiles()
	for range maxStrayPackets {
		payload, at, err := packets.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		for _, v := range venues {
			if f := &v.Files; f.IsPacket != nil && f.IsPacket(payload) {
				packets.again, packets.againAt = payload, at
				return &File{v, f.PacketsName, f.ReadPackets(name, packets)}, nil
			}
		}
	}
	return nil, errors.New("it is a packet capture, but does not begin with UDP packets of a feed that tickd knows")
}

// A MismatchError says that a file is not of the venue that was named.
type MismatchError struct {
	File *File
	// Named is nil if none was.
	Named *venue.Venue
}

func (e *MismatchError) Error() string {
	text := fmt.Sprintf("it looks like %s, which is for the venue %s", e.File.Format, e.File.Venue.Name)
	if e.Named != nil {
		text += " and not " + e.Named.Name
	}
	return text
}
