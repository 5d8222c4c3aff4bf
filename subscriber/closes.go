package subscriber

import (
	"fmt"
	"time"

	"github.com/gorilla/websocket"
)

// A closeReason is why the server ends a connection, and how long it waits for the peer.
type closeReason struct {
	code int
	text string
	// flush is how long what is queued may take to go out before the close frame does.
	flush time.Duration
	// linger is how long, in all, the peer has to read the close frame and answer it.
	linger time.Duration
}

// Every close that the server starts.
var (
	shuttingDown     = closeReason{websocket.CloseGoingAway, "shutting down", 1500 * time.Millisecond, 2 * time.Second}
	stoppedAnswering = closeReason{websocket.ClosePolicyViolation, fmt.Sprintf("no answer to pings for %s", silenceLimit), 0, time.Second}
	tooLarge         = closeReason{websocket.CloseMessageTooBig, fmt.Sprintf("request too large: the limit is %d MiB", maxRequest>>20), time.Second, 5 * time.Second}
	internalError    = closeReason{websocket.CloseInternalServerErr, "internal error", 0, time.Second}
	tokenExpired     = closeReason{4001, "the token has expired", 0, 5 * time.Second}
	tokenRevoked     = closeReason{4001, "access was revoked: the tokens have changed", 0, 5 * time.Second}
	tooSlow          = closeReason{4008, "too slow: more than max_backlog behind", 0, time.Minute}
	tooManyRequests  = closeReason{4029, fmt.Sprintf("too many requests: the limit is %d a second, after a burst of %d", requestRate, requestBurst), time.Second, 5 * time.Second}
)
