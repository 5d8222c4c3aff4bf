"""Lets test/clients steer a client, line by line. driver_test.go there describes the lines."""

import asyncio
import json
import sys

import tickd


def say(value):
    print(json.dumps(value, default=str), flush=True)


class Conversation:
    def __init__(self, client_type, options):
        self.tokens = options.get("tokens")
        token = self.next_token if client_type is tickd.Client else self.next_token_async
        self.client = client_type(
            options["urls"], options["streams"], token=token if self.tokens else options.get("token"),
            mode=options.get("mode", "all"), interval=options.get("interval_ms", 0) / 1000, depth=options.get("depth"),
            resume={name: (at["epoch"], at["seq"]) for name, at in options.get("resume", {}).items()},
            max_lag=options["max_lag_ms"] / 1000, timeout=options["timeout_ms"] / 1000, max_backoff=0.02,
            on_notice=self.take,
        )

    def next_token(self):
        if token := self.tokens.pop(0):
            return token
        raise RuntimeError("the vault is down")

    async def next_token_async(self):
        return self.next_token()

    def take(self, item):
        """It blocks any event loop, as a slow caller does."""
        say(item)
        while (line := input()) not in ("next", "stop"):
            stream = self.client.stream(line)
            say({"actionable": stream.actionable, "bid": max(stream.bids, default=None)})
        if line == "stop":
            self.client.close()

    def run(self):
        try:
            if isinstance(self.client, tickd.AsyncClient):
                asyncio.run(self.run_async())
            else:
                for _, item in self.client:
                    self.take(item)
        except tickd.Refused as refusal:
            self.take({"type": "error", "code": "refused", "message": str(refusal)})

    async def run_async(self):
        async for _, item in self.client:
            self.take(item)


for line in sys.stdin:
    Conversation(getattr(tickd, sys.argv[1]), json.loads(line)).run()
