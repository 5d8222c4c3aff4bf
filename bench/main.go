//go:build linux

// Bench puts the same WebSocket load on tickd and its peers, one after the other, and prints
// what subscribers saw. docs/performance.md gives the method.
package main

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
	"time"
)

// A scenario is a load. Trades rotate over the symbols, and each subscriber picks its own at random.
type scenario struct {
	subscribers int
	symbols     int
	picks       int // symbols per subscriber
	rate        int // trades a second; 0 sends as fast as they are delivered
	window      int // with rate 0: trades in flight

	// The rest are for tickd alone.
	alone   bool
	company *company
	tls     bool
	edge    bool // the subscribers are on an edge, behind an owner and NATS
}

var scenarios = map[string]scenario{
	"desk":  {subscribers: 30, symbols: 20, picks: 20, rate: 1000},
	"crowd": {subscribers: 5000, symbols: 100, picks: 5, rate: 2000},
	"flood": {subscribers: 500, symbols: 100, picks: 10, window: 2000},
	"pipe":  {subscribers: 1, symbols: 100, picks: 100, window: 2000},

	"browsers":   {subscribers: 30, symbols: 20, picks: 20, rate: 1000, alone: true, company: browsers},
	"resume":     {subscribers: 30, symbols: 20, picks: 20, rate: 1000, alone: true, company: resumers},
	"glutton":    {subscribers: 30, symbols: 20, picks: 20, rate: 1000, alone: true, company: glutton},
	"flood1500":  {subscribers: 1500, symbols: 100, picks: 10, window: 2000, alone: true},
	"flood15000": {subscribers: 15000, symbols: 100, picks: 10, window: 2000, alone: true},
	"pipe10000":  {subscribers: 1, symbols: 10000, picks: 10000, window: 2000, alone: true},
	"floodtls":   {subscribers: 500, symbols: 100, picks: 10, window: 2000, alone: true, tls: true},
	"desktls":    {subscribers: 30, symbols: 20, picks: 20, rate: 1000, alone: true, tls: true},
	"deskedge":   {subscribers: 30, symbols: 20, picks: 20, rate: 1000, alone: true, edge: true},
	"crowdedge":  {subscribers: 5000, symbols: 100, picks: 5, rate: 2000, alone: true, edge: true},
	"floodedge":  {subscribers: 500, symbols: 100, picks: 10, window: 2000, alone: true, edge: true},
	"pipeedge":   {subscribers: 1, symbols: 100, picks: 100, window: 2000, alone: true, edge: true},
}

type result struct {
	Scenario   string  `json:"scenario"`
	Server     string  `json:"server"`
	Deliveries float64 `json:"deliveries_per_s"`
	P50        float64 `json:"p50_ms"`
	P99        float64 `json:"p99_ms"`
	Worst      float64 `json:"worst_ms"`
	CPU        float64 `json:"cpu_percent"`
	Memory     float64 `json:"peak_rss_mb"`
	Others     float64 `json:"others_mb_per_s"` // what the company received
	Faults     int     `json:"faults"`          // deliveries lost, repeated or out of order
}

var (
	serverCPUs = flag.String("cpus", "0", "the CPUs that a server may use, as taskset lists them")
	chartPath  = flag.String("chart", "", "also draw the comparison with the peers in this SVG file")
)

func main() {
	names := flag.String("servers", "tickd,tickd-protobuf,nats,centrifugo,bun", "servers to run; NAME=PATH names a binary that is not on PATH")
	loads := flag.String("scenarios", "desk,crowd,flood,pipe,browsers,resume,glutton,flood1500,flood15000,floodtls,desktls,deskedge,crowdedge,floodedge,pipeedge", "loads to apply")
	length := flag.Duration("time", 4*time.Second, "measured time per run")
	runs := flag.Int("runs", 3, "runs per server, interleaved; medians are printed, faults are summed")
	asJSON := flag.Bool("json", false, "print JSON Lines")
	capture := flag.String("decode", "", "in place of the loads, time the decoding of this gzipped capture of Binance's BTC-USDT")
	flag.Parse()

	var err error
	if *capture != "" {
		err = compareDecoders(strings.Split(*names, ","), *capture, *runs)
	} else {
		err = run(strings.Split(*names, ","), strings.Split(*loads, ","), *length, *runs, *asJSON)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(names, loads []string, length time.Duration, runs int, asJSON bool) error {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', tabwriter.AlignRight)
	defer table.Flush()
	if !asJSON {
		fmt.Fprintln(table, "scenario\tserver\tdeliveries/s\tp50 ms\tp99 ms\tworst ms\tcpu %\tpeak MB\tothers MB/s\tfaults\t")
	}
	var faulty error
	var results []result
	for _, load := range loads {
		sc, ok := scenarios[load]
		if !ok {
			return fmt.Errorf("unknown scenario %q", load)
		}
		names := slices.DeleteFunc(slices.Clone(names), func(name string) bool {
			return sc.alone && (!strings.HasPrefix(name, "tickd") || strings.HasPrefix(name, "tickd-protobuf"))
		})
		samples := make([][]result, len(names))
		for range runs {
			for i, name := range names {
				fmt.Fprintf(os.Stderr, "%s: %s\n", load, name)
				r, err := measure(name, sc, length)
				if err != nil {
					return fmt.Errorf("%s under %s: %w", name, load, err)
				}
				samples[i] = append(samples[i], r)
			}
		}
		for i, name := range names {
			r := summarise(samples[i])
			r.Scenario = load
			r.Server, _, _ = strings.Cut(name, "=")
			results = append(results, r)
			if r.Faults > 0 && strings.HasPrefix(r.Server, "tickd") {
				faulty = fmt.Errorf("%s had %d faults under %s", r.Server, r.Faults, load)
			}
			if asJSON {
				if err := json.NewEncoder(os.Stdout).Encode(r); err != nil {
					return err
				}
				continue
			}
			fmt.Fprintf(table, "%s\t%s\t%.0f\t%.3f\t%.3f\t%.3f\t%.0f\t%.0f\t%.1f\t%d\t\n",
				r.Scenario, r.Server, r.Deliveries, r.P50, r.P99, r.Worst, r.CPU, r.Memory, r.Others, r.Faults)
		}
	}
	if *chartPath != "" {
		return errors.Join(faulty, os.WriteFile(*chartPath, chart(results), 0o600))
	}
	return faulty
}

func summarise(runs []result) result {
	median := func(of func(result) float64) float64 {
		var values []float64
		for _, r := range runs {
			values = append(values, of(r))
		}
		slices.Sort(values)
		return values[len(values)/2]
	}
	sum := result{
		Deliveries: median(func(r result) float64 { return r.Deliveries }),
		P50:        median(func(r result) float64 { return r.P50 }),
		P99:        median(func(r result) float64 { return r.P99 }),
		Worst:      median(func(r result) float64 { return r.Worst }),
		CPU:        median(func(r result) float64 { return r.CPU }),
		Memory:     median(func(r result) float64 { return r.Memory }),
		Others:     median(func(r result) float64 { return r.Others }),
	}
	for _, r := range runs {
		sum.Faults += r.Faults
	}
	return sum
}
