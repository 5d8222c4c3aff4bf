package supervise_test

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tickd/tickd/supervise"
)

// A worker depends on a store, so under rest_for_one it restarts with it.
func Example() {
	ctx, shutDown := context.WithCancel(context.Background())
	defer shutDown()

	service := func(name string) supervise.Func {
		return func(ctx context.Context) error {
			fmt.Println(name, "starts")
			supervise.Ready(ctx)
			<-ctx.Done()
			fmt.Println(name, "stops:", context.Cause(ctx))
			return nil
		}
	}
	workerStarted := make(chan struct{}, 2)
	tree := supervise.New(
		supervise.Options{
			Strategy:    supervise.RestForOne,
			MaxRestarts: 3,
			Window:      time.Minute,
			OnEvent: func(e supervise.Event) {
				if e.Path == "worker" && e.Kind == supervise.EventStarted {
					workerStarted <- struct{}{}
				}
			},
		},
		supervise.Child{Name: "store", Service: service("store"), AwaitReady: true},
		supervise.Child{Name: "worker", Service: service("worker"), AwaitReady: true},
	)
	served := make(chan error)
	go func() { served <- tree.Serve(ctx) }()

	<-workerStarted
	crashed := tree.Crash("store")
	<-workerStarted
	shutDown()
	fmt.Println("error:", errors.Join(crashed, <-served))

	// Output:
	// store starts
	// worker starts
	// store stops: crashed on request
	// worker stops: a sibling failed
	// store starts
	// worker starts
	// worker stops: shutting down
	// store stops: shutting down
	// error: <nil>
}
