package budget

import (
	"net/http"
	"strconv"
	"time"
)

const (
	// How long a host is left alone after a 429, and after a 418, that does not say.
	throttledHold = time.Minute
	bannedHold    = 5 * time.Minute
	// longestHold is the longest ban that a venue documents.
	longestHold = 72 * time.Hour
)

// Obey stops all dials and REST calls to the host for as long as a reply asks, and returns how
// long that is: 0 if it asks for nothing. Connections that are open carry on.
func (s *Share) Obey(reply *http.Response) time.Duration {
	hold := holdOf(reply)
	s.host.mu.Lock()
	defer s.host.mu.Unlock()
	if until := time.Now().Add(hold); until.After(s.host.heldUntil) {
		s.host.heldUntil = until
	}
	return hold
}

// Held returns how much longer the host has asked to be left alone.
func (s *Share) Held() time.Duration {
	s.host.mu.Lock()
	defer s.host.mu.Unlock()
	return max(0, time.Until(s.host.heldUntil))
}

func holdOf(reply *http.Response) time.Duration {
	var unsaid time.Duration
	switch reply.StatusCode {
	case http.StatusTooManyRequests:
		unsaid = throttledHold
	case http.StatusTeapot:
		unsaid = bannedHold
	case http.StatusServiceUnavailable:
	default:
		return 0
	}
	retryAfter := reply.Header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(retryAfter, 10, 64); err == nil {
		return time.Duration(min(seconds, uint64(longestHold/time.Second))) * time.Second
	}
	if date, err := http.ParseTime(retryAfter); err == nil {
		return min(max(0, time.Until(date)), longestHold)
	}
	return unsaid
}
