//go:build !linux

package subscriber

import "context"

// A poller watches nothing on this system, so each session keeps a goroutine.
type poller struct{}

func newPoller() *poller { return new(poller) }

func (*poller) watch(*session) bool { return false }

func (*poller) serve(context.Context, func(uint64)) error { return nil }
