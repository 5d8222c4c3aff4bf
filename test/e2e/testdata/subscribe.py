"""Prints every object that tickd sends, one a line, until the daemon closes the connection."""

import asyncio
import json
import sys

import websockets


async def follow(url: str) -> None:
    async with websockets.connect(url, max_size=None) as socket:
        async for message in socket:
            print("\n".join(json.dumps(item) for item in json.loads(message)), flush=True)


asyncio.run(follow(sys.argv[1]))
