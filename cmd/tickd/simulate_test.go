package main

import (
	"bufio"
	"context"
	"io"
	"strings"
	"testing"

	"github.com/tickd/tickd/internal/testkit/daemontest"
)

func TestSimulatedNasdaqIsServedByTheFeedThatItPrints(t *testing.T) {
	_, port, _ := strings.Cut(daemontest.FreeAddress(t), ":")
	for range 4 { // it takes the next ports too
		daemontest.FreeAddress(t)
	}
	ctx, stop := context.WithCancel(t.Context())
	printed, stdout := io.Pipe()
	code := make(chan int)
	go func() {
		defer stdout.Close()
		code <- run(ctx, []string{"simulate", "--port", port, "--rate", "1000"}, stdout, stdout)
	}()
	defer func() {
		if stop(); <-code != exitOK {
			t.Error("simulate did not exit with 0")
		}
	}()
	var feed strings.Builder
	for lines := bufio.NewScanner(printed); !strings.Contains(feed.String(), "snapshot_url") && lines.Scan(); {
		if feed.WriteString(lines.Text() + "\n"); strings.HasPrefix(lines.Text(), "tickd:") {
			t.Fatal(lines.Text())
		}
	}
	daemontest.Start(t, feed.String()).Subscribe("nasdaq-sim:book:ALFA").Until("update")
}
