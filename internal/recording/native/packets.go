package native

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"github.com/gopacket/gopacket/pcapgo"
)

const (
	pcapngMagic = 0x0A0D0D0A
	// maxPacket is libpcap's own limit.
	maxPacket = 256 << 10
)

// pcapMagics are for stamps in microseconds and nanoseconds, in each byte order.
var pcapMagics = []uint32{0xA1B2C3D4, 0xD4C3B2A1, 0xA1B23C4D, 0x4D3CB2A1}

func isCapture(head []byte) bool {
	if len(head) < 4 {
		return false
	}
	magic := binary.BigEndian.Uint32(head)
	return magic == pcapngMagic || slices.Contains(pcapMagics, magic)
}

var firstLayers = map[layers.LinkType]gopacket.LayerType{
	layers.LinkTypeEthernet: layers.LayerTypeEthernet, layers.LinkTypeLinuxSLL: layers.LayerTypeLinuxSLL,
	layers.LinkTypeLinuxSLL2: layers.LayerTypeLinuxSLL2, layers.LinkTypeNull: layers.LayerTypeLoopback,
	layers.LinkTypeRaw: layers.LayerTypeIPv4, layers.LinkTypeIPv4: layers.LayerTypeIPv4,
}

// packets gives the UDP payloads of a pcap or pcapng file.
type packets struct {
	source  gopacket.ZeroCopyPacketDataSource
	parser  *gopacket.DecodingLayerParser
	udp     layers.UDP
	decoded []gopacket.LayerType
	// again has been looked at, and is to be given once more.
	again   []byte
	againAt int64
}

func newPackets(content *bufio.Reader) (*packets, error) {
	p := new(packets)
	link, err := p.open(content)
	if errors.Is(err, io.EOF) {
		return nil, io.ErrUnexpectedEOF
	} else if err != nil {
		return nil, err
	}
	first, known := firstLayers[link]
	if !known {
		return nil, fmt.Errorf("it is a packet capture of link type %d; tickd reads Ethernet, raw IP, loopback and Linux's cooked captures", link)
	}
	p.parser = gopacket.NewDecodingLayerParser(first, new(layers.Ethernet), new(layers.Dot1Q), new(layers.LinuxSLL),
		new(layers.LinuxSLL2), new(layers.Loopback), new(layers.IPv4), new(layers.IPv6), &p.udp)
	p.parser.IgnoreUnsupported = true
	return p, nil
}

func (p *packets) open(content *bufio.Reader) (layers.LinkType, error) {
	if head, _ := content.Peek(4); binary.BigEndian.Uint32(head) == pcapngMagic {
		reader, err := pcapgo.NewNgReader(content, pcapgo.DefaultNgReaderOptions)
		if err != nil {
			return 0, err
		}
		p.source = reader
		return reader.LinkType(), nil
	}
	reader, err := pcapgo.NewReader(content)
	if err != nil {
		return 0, err
	}
	reader.SetSnaplen(maxPacket) // the file's own would size a buffer
	p.source = reader
	return reader.LinkType(), nil
}

// Next passes over what is not a whole UDP packet. If that was the venue's, its numbers show the loss.
func (p *packets) Next() ([]byte, int64, error) {
	if payload := p.again; payload != nil {
		p.again = nil
		return payload, p.againAt, nil
	}
	for {
		data, info, err := p.source.ZeroCopyReadPacketData()
		if errors.Is(err, io.EOF) && info.CaptureLength > 0 {
			return nil, 0, io.ErrUnexpectedEOF
		} else if err != nil {
			return nil, 0, err
		}
		err = p.parser.DecodeLayers(data, &p.decoded)
		if err == nil && !p.parser.Truncated && slices.Contains(p.decoded, layers.LayerTypeUDP) && len(p.udp.Payload) > 0 {
			return bytes.Clone(p.udp.Payload), info.Timestamp.UnixNano(), nil
		}
	}
}
