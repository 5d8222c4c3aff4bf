package supervise_test

import (
	"context"
	"testing"
	"testing/synctest"

	"github.com/tickd/tickd/supervise"
)

func TestLingeringChildRunsUntilItIsDone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		children := supervise.NewDynamic(supervise.DynamicOptions{OnEvent: func(supervise.Event) {}})
		go func() { _ = children.Serve(t.Context()) }()
		linger := func() (child context.Context, done func()) {
			synctest.Wait()
			if err := children.Start(supervise.Func(func(ctx context.Context) error {
				child, done = ctx, supervise.Linger(ctx)
				return nil
			})); err != nil {
				t.Fatal(err)
			}
			synctest.Wait()
			return child, done
		}
		expect := func(when string, child context.Context, active int, cancelled bool) {
			t.Helper()
			if synctest.Wait(); children.Active() != active || (child.Err() != nil) != cancelled {
				t.Errorf("%s: %d are active, and the context says %v", when, children.Active(), child.Err())
			}
		}

		child, done := linger()
		supervise.Go(child, func(context.Context) error { return nil })
		expect("after Serve", child, 1, false)
		done()
		done()
		expect("after done", child, 0, true)

		child, done = linger()
		supervise.Go(child, func(context.Context) error { panic("a bug") })
		expect("after a panic", child, 1, true)
		done()
		expect("after a panic and done", child, 0, true)
	})
}
