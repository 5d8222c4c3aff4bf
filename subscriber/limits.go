package subscriber

import "time"

// What a client may send. There is no limit per address, since a proxy has many clients.
const (
	maxRequest   = 4 << 20 // bytes; 10,000 names with resume positions take about a third
	maxNesting   = 8
	maxIDLength  = 256
	requestRate  = 100 // messages, pings and pongs a second
	requestBurst = 1000
)

// A connection is read on while its requests wait, up to maxPending bytes of them. Each counts as
// pendingOverhead more than its length.
const (
	maxPending      = maxRequest + 64<<10
	pendingOverhead = 1 << 10
)

// Answers over plain HTTP: how many may be under way, and how long each may take to be read.
const (
	maxFetches   = 256
	fetchTimeout = 30 * time.Second
)

// maxMessage is the most bytes in a message of several objects, and in one fragment.
const maxMessage = 64 << 10

const (
	handshakeTimeout = 10 * time.Second
	heartbeatAfter   = 5 * time.Second
	pingEvery        = 10 * time.Second
	silenceLimit     = 30 * time.Second
	stallAfter       = time.Second // a tick that is this late shows that we were not running
	retryAfter       = "5"         // seconds
)
