#!/usr/bin/env bash
# Runs NATS, two feed nodes and two edges on loopback, until it is interrupted.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."
nats_server=$("${GO:-go}" tool -n nats-server)
folder=$(mktemp -d)
nodes=()

# The nodes stop first, since they need NATS to give their leases up.
stop() {
	kill "${nodes[@]}" 2>/dev/null || true
	wait "${nodes[@]}" 2>/dev/null || true
	kill "$nats" 2>/dev/null || true
	wait
	rm -rf "$folder"
}

set -m # so that Ctrl-C reaches only this script
"$nats_server" --jetstream --store_dir "$folder" --addr 127.0.0.1 --port 4222 --log "$folder/nats.log" &
nats=$!

start() {
	NODE=$1 LISTEN=127.0.0.1:$3 ADMIN_LISTEN=127.0.0.1:$(($3 + 1)) \
		bin/tickd run --config "deploy/cluster/$2.toml" 2>"$folder/$1.log" &
	nodes+=($!)
	printf '%-7s process %-7s ws://127.0.0.1:%s/v1/stream  dashboard http://127.0.0.1:%s\n' "$1" $! "$3" $(($3 + 1))
}
start edge-1 edge 8080
start edge-2 edge 8090
start feed-a feeds 8100
start feed-b feeds 8110
set +m
trap stop EXIT
trap exit INT TERM

sleep 1
if [[ $(jobs -r | wc -l) -ne 5 ]]; then
	echo "a process has ended; is one of these ports, or 4222, in use?" >&2
	tail -n 2 "$folder"/*.log >&2
	exit 1
fi
cat <<END

The logs are in $folder. In another terminal:

  bin/tickd tail sim:trades:BTC-USD    # follows edge-1
  bin/tickd status                     # shows which node owns the feed

Then kill that node, with or without -9, and watch the other take over. Ctrl-C stops everything.
END
wait 2>/dev/null
