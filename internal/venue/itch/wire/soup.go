package wire

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// The types of SoupBinTCP packet.
const (
	SoupAccepted        = 'A'
	SoupRejected        = 'J'
	SoupMessage         = 'S'
	SoupHeartbeat       = 'H'
	SoupText            = '+'
	SoupEnd             = 'Z'
	SoupClientHeartbeat = 'R'
	SoupLogout          = 'O'
)

// The widths of a login's fields.
const (
	UserWidth     = 6
	PasswordWidth = 10
)

// SoupBuffer is a size for the reader of ReadSoup that holds any packet.
const SoupBuffer = 128 << 10

// SoupPacket returns a packet, with its length.
func SoupPacket(kind byte, body string) []byte {
	return AppendMessage(nil, append([]byte{kind}, body...))
}

// SoupLogin returns a login. The zero Session is the current one, and the number 0 the newest message.
func SoupLogin(user, password string, session Session, next uint64) []byte {
	name := strings.TrimRight(string(session[:]), "\x00")
	return SoupPacket('L', fmt.Sprintf("%-*s%-*s%10s%20d", UserWidth, user, PasswordWidth, password, name, next))
}

// ReadSoup returns the next packet's type and body, which holds only until the next read.
func ReadSoup(r *bufio.Reader) (kind byte, body []byte, err error) {
	prefix, err := r.Peek(2)
	if err != nil {
		return 0, nil, err
	}
	length := int(binary.BigEndian.Uint16(prefix))
	if length == 0 {
		return 0, nil, errors.New("a SoupBinTCP packet has no type")
	}
	packet, err := r.Peek(2 + length)
	if err != nil {
		return 0, nil, err
	}
	_, err = r.Discard(len(packet))
	return packet[2], packet[3:], err
}

// HasSoup reports whether ReadSoup would not have to wait.
func HasSoup(r *bufio.Reader) bool {
	buffered, _ := r.Peek(r.Buffered()) // cannot fail
	_, _, ok := Next(buffered)
	return ok
}

// ParseAccepted reads the answer to a login.
func ParseAccepted(body []byte) (session Session, next uint64, err error) {
	if len(body) < len(session) {
		return session, 0, errors.New("the answer to the login is too short")
	}
	next, err = ParseNumber(body[len(session):])
	return Session(body), next, err
}

// ParseNumber reads a sequence number that is written as text.
func ParseNumber(text []byte) (uint64, error) {
	number, err := strconv.ParseUint(strings.TrimSpace(string(text)), 10, 64)
	if err != nil || number == 0 || number >= maxSequence {
		return 0, fmt.Errorf("%.30q is not a sequence number", text)
	}
	return number, nil
}
