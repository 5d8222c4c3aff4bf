package main

import (
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/tickd/tickd/internal/venue/itch/simulator"
)

const (
	simulatedStep = 10 * time.Millisecond
	// simulatedNight lies between two days.
	simulatedNight = 5 * time.Second
	// simulatedDay is in messages, all of which are kept for re-requests.
	simulatedDay = 1_000_000
)

type simulateFlags struct {
	seed       uint64
	port, rate int
	loss       float64
}

func simulateCommand() *cobra.Command {
	var flags simulateFlags
	command := &cobra.Command{
		Use:   "simulate",
		Short: "Play a simulated Nasdaq, for a feed with venue = \"itch\"",
		Long: `Play made-up days of TotalView-ITCH on loopback: MoldUDP64 on two lines that lose
packets, a re-request server, GLIMPSE and SoupBinTCP. It prints the feed to add
to the config, and runs until it is stopped. A day lasts a million messages.`,
		Example: `  tickd simulate
  tickd simulate --loss 0.5 --rate 5000`,
		Args: cobra.NoArgs,
		RunE: action(func(cmd *cobra.Command, _ []string) error { return flags.run(cmd) }),
	}
	command.Flags().Uint64Var(&flags.seed, "seed", 1, "decides the market")
	command.Flags().IntVar(&flags.port, "port", 26400, "the first of five ports")
	command.Flags().IntVar(&flags.rate, "rate", 200, "messages a second")
	command.Flags().Float64Var(&flags.loss, "loss", 0.2, "the share of each line's packets that are lost; of the answers, half that")
	return command
}

func (f simulateFlags) run(cmd *cobra.Command) error {
	switch {
	case f.port < 1 || f.port > 65531:
		return misuse(errors.New("--port must be from 1 to 65531"))
	case f.rate < 1 || f.rate > simulatedDay:
		return misuse(fmt.Errorf("--rate must be from 1 to %d", simulatedDay))
	case !(f.loss >= 0 && f.loss <= 1):
		return misuse(errors.New("--loss must be from 0 to 1, as in 0.2 for a fifth"))
	}
	address := func(n int) string { return "127.0.0.1:" + strconv.Itoa(f.port+n) }
	exchange, err := simulator.Start(simulator.Options{
		Seed: f.seed, Tickers: []string{"ALFA", "BRAVO", "DELTA"}, Depth: 200, Beat: time.Second,
		Lines: []string{address(0), address(1)}, Retransmit: address(2), Glimpse: address(3), Soup: address(4),
	})
	if err != nil {
		return err
	}
	defer exchange.Close()
	exchange.SetFaults(simulator.Faults{Loss: [2]float64{f.loss, f.loss}, AnswerLoss: f.loss / 2})
	fmt.Fprintf(cmd.OutOrStdout(), `[[feed]]
name = "nasdaq-sim"
venue = "itch"
symbols = ["ALFA", "BRAVO", "DELTA"]
channels = ["trades", "quotes", "book"]
url = ["udp://%s", "udp://%s"] # or "tcp://%s", without retransmit_url
retransmit_url = "udp://%s"
snapshot_url = "tcp://%s"
`, address(0), address(1), address(4), address(2), address(3))

	for opened, played := time.Now(), 0; ; {
		select {
		case <-time.After(simulatedStep):
		case <-cmd.Context().Done():
			return nil
		}
		if due := min(int(time.Since(opened).Seconds()*float64(f.rate)), simulatedDay); due > played {
			exchange.Play(due - played)
			played = due
		}
		if played == simulatedDay {
			exchange.EndDay()
			opened, played = time.Now().Add(simulatedNight), 0
		}
	}
}
