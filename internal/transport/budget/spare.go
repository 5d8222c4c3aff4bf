package budget

import (
	"context"
	"errors"
	"time"
)

// claimsChange is how soon the claims on a host are looked at again.
const claimsChange = 50 * time.Millisecond

// ErrSpent means that the budget will not allow a request before its deadline.
var ErrSpent = errors.New("the host's REST budget is spent")

// Claim sets REST weight aside from WaitSpare, until the returned function is called, once.
func (s *Share) Claim(weight int) (release func()) {
	add := func(weight int) {
		s.host.mu.Lock()
		defer s.host.mu.Unlock()
		s.host.claimed += weight
	}
	add(weight)
	return func() { add(-weight) }
}

// WaitSpare spends REST weight as soon as that leaves room for all claims, and for reserve more.
func (s *Share) WaitSpare(ctx context.Context, weight, reserve int) error {
	for ctx.Err() == nil {
		if deadline, ok := ctx.Deadline(); ok && s.Delay(REST, weight+reserve) > max(time.Until(deadline), 0) {
			return ErrSpent
		}
		delay := s.host.takeSpare(weight, reserve)
		if delay == 0 {
			return nil
		}
		select {
		case <-time.After(min(delay, claimsChange)):
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

func (h *host) takeSpare(weight, reserve int) time.Duration {
	h.mu.Lock()
	defer h.mu.Unlock()
	now := time.Now()
	delay := h.delay(now, REST, weight+reserve+h.claimed)
	for share := range h.shares {
		if rate := share.rates[REST]; h.claimed > 0 && rate.Count > 0 && weight+h.claimed > rate.Count {
			delay = max(delay, rate.Per) // a window would let it into an empty span
		}
	}
	if delay == 0 {
		h.windows[REST].Spend(now, weight)
	}
	return delay
}
