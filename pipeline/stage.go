package pipeline

import "context"

// A stage is one loop from a queue to the next.
type stage struct {
	name    string
	in, out *queue
	work    func(*batch)
	// salvage takes out of a batch what made work panic, and leaves word of the loss.
	salvage func(*batch)
}

// serve handles batches until ctx ends, and finishes the one in hand.
func (s *stage) serve(ctx context.Context) {
	for ctx.Err() == nil {
		if s.out != nil && s.out.isFull() {
			select {
			case <-s.out.taken:
			case <-ctx.Done():
			}
		} else if b := s.in.poll(); b != nil {
			s.handle(b)
		} else {
			select {
			case <-s.in.added:
			case <-ctx.Done():
			}
		}
	}
}

// handle lets a panic through to the supervisor, but first puts what is left of the batch back for
// the stage's next run.
func (s *stage) handle(b *batch) {
	finished := false
	defer func() {
		if !finished {
			s.salvage(b)
			b.inbox.crashed(s.name)
			s.in.putBack(b)
		}
	}()
	s.work(b)
	finished = true

	b.next = 0
	if s.out != nil {
		s.out.add(b)
	} else {
		b.release()
	}
}
