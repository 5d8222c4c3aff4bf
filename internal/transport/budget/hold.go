package budget

import (
	"cmp"
	"net/http"
	"strconv"
	"time"
)

const (
	// How long a host is left alone after a 429 or a block, and after a 418, that does not say.
	throttledHold = time.Minute
	bannedHold    = 5 * time.Minute
	// longestHold is the longest ban that a venue documents.
	longestHold = 72 * time.Hour
)

// Obey stops all dials and REST calls to the host for as long as a reply asks, and returns how
// long that is: 0 if it asks for nothing. Connections that are open carry on. The host's other
// feeds are shown the reason.
func (s *Share) Obey(reply *http.Response, reason string) time.Duration {
	hold := s.holdOf(reply)
	s.host.mu.Lock()
	defer s.host.mu.Unlock()
	if until := time.Now().Add(hold); until.After(s.host.heldUntil) {
		s.host.heldUntil, s.host.heldFor = until, reason
	}
	return hold
}

// Held returns how much longer the host has asked to be left alone and, unless that is 0, why.
func (s *Share) Held() (left time.Duration, reason string) {
	s.host.mu.Lock()
	defer s.host.mu.Unlock()
	if left = time.Until(s.host.heldUntil); left <= 0 {
		return 0, ""
	}
	return left, s.host.heldFor
}

// SpaceDials keeps all dials to the host that far apart, counting from now. 0 ends that.
func (s *Share) SpaceDials(every time.Duration) {
	s.host.mu.Lock()
	defer s.host.mu.Unlock()
	s.host.dialEvery, s.host.nextDial = every, time.Now().Add(every)
}

func (s *Share) holdOf(reply *http.Response) time.Duration {
	var unsaid time.Duration
	switch reply.StatusCode {
	case http.StatusTooManyRequests, http.StatusUnavailableForLegalReasons:
		unsaid = throttledHold
	case http.StatusForbidden:
		unsaid = cmp.Or(s.blockedFor, throttledHold)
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
