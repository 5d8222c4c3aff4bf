package compat

import (
	"context"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tickd/tickd/internal/testkit"
	"github.com/tickd/tickd/internal/testkit/daemontest"
	"github.com/tickd/tickd/internal/testkit/nodetest"
)

// Each script takes the client's path and the daemon's address. It prints the spread and the number
// of the bids at each of 20 changes to a book that may be acted on.
const (
	javaScriptFollower = `
import { WebSocket } from "ws";
const { Client } = await import(process.argv[1]);
let left = 20;
const ticks = new Client({ url: process.argv[2], streams: ["x:*:*"], WebSocket, onMessage({ type, stream }) {
  if (type === "error") throw new Error("the client lost its place");
  if (type !== "book" || !ticks.actionable(stream)) return;
  const { bids } = ticks.book(stream);
  console.log(bids[0][0] - bids.at(-1)[0], bids.length);
  if (--left === 0) process.exit();
}});`
	pythonFollower = `
import asyncio, sys
sys.path.insert(0, sys.argv[1])
import tickd
async def main(left):
    async for stream, item in tickd.follow(f"ws://{sys.argv[2]}/v1/stream", ["x:*:*"]):
        if item["type"] == "book" and stream.actionable:
            print(max(stream.bids) - min(stream.bids), len(stream.bids))
            if (left := left - 1) == 0:
                return
asyncio.run(main(20))`
)

func TestReleasesClientsFollowTodaysDaemon(t *testing.T) {
	eachRelease(t, func(t *testing.T, release version) {
		d := today.start(t, startVenue(t).feed())
		expectBooks := func(t *testing.T, program string, args ...string) {
			ctx, cancel := context.WithTimeout(t.Context(), testkit.Patience)
			defer cancel()
			command := exec.CommandContext(ctx, program, append(args, d.Public)...)
			command.Stderr = t.Output()
			if got, err := command.Output(); err != nil || string(got) != strings.Repeat("2 3\n", 20) {
				t.Errorf("the client printed %q, %v; want 20 books of three bids in a row", got, err)
			}
		}
		t.Run("JavaScript", func(t *testing.T) {
			nodetest.Require(t)
			expectBooks(t, "node", "--input-type=module", "-e", javaScriptFollower, filepath.Join(release.source, "clients/js/tickd.js"))
		})
		t.Run("Python", func(t *testing.T) {
			expectBooks(t, daemontest.Python(t), "-c", pythonFollower, filepath.Join(release.source, "clients/python"))
		})
	})
}
