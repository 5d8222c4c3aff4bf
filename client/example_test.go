package client_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/signal"

	"github.com/tickd/tickd/client"
)

// A strategy's loop, against the simulator that `tickd run` serves.
func Example() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()

	ticks, err := client.New(client.Options{URLs: []string{"127.0.0.1:8080"}, Streams: []string{"sim:book:*"}})
	if err != nil {
		log.Fatal(err)
	}
	defer ticks.Close()

	for {
		m, err := ticks.Next(ctx)
		switch {
		case err != nil:
			log.Print(err) // interrupted, or refused for good
			return
		case m.Type == "error":
			log.Print(m.Text) // the client carries on
		case m.Stream == "":
		case ticks.State(m.Stream).Actionable():
			bid, _ := ticks.Book(m.Stream).Bids.Best()
			ask, _ := ticks.Book(m.Stream).Asks.Best()
			fmt.Println(m.Stream, "quote inside", bid.Price, "and", ask.Price)
		case m.Type == "status" || m.Type == "reset":
			fmt.Println(m.Stream, "pull all orders:", m.Reason)
		}
	}
}
