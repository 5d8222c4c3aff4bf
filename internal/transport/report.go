package transport

import "time"

// A Report is what a transport that repairs its own losses has counted, over all of its connections.
type Report struct {
	Sockets []SocketReport `json:"sockets,omitempty"`
	// Requests asked for messages again, Lost counts the messages that never came, and Snapshots those used.
	Requests  uint64 `json:"requests"`
	Lost      uint64 `json:"lost"`
	Snapshots uint64 `json:"snapshots"`
}

// A SocketReport is that of one UDP line.
type SocketReport struct {
	URL     string `json:"url"`
	Packets uint64 `json:"packets"`
	// HeardAt is when it last had a packet, or else when it was first opened.
	HeardAt time.Time `json:"heard_at,omitzero"`
	// Drops counts the packets that this machine threw away, since the socket's Buffer was full.
	Buffer    int       `json:"buffer"`
	Drops     uint64    `json:"drops"`
	DroppedAt time.Time `json:"dropped_at,omitzero"`
}

// A Reporter has a Report, which any goroutine may ask for.
type Reporter interface{ Report() Report }
