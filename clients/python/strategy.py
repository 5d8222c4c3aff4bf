"""A strategy's loop: it quotes around the middle of each book, but only while tickd vouches for the book.

It prints what it would do, and places no orders. A token is read from TICKD_TOKEN.
"""

import argparse
import asyncio
import os
import sys
from decimal import Decimal

import tickd

EDGE = Decimal("0.001")  # on each side, as a share of the middle


def middle(stream: tickd.Stream) -> Decimal | None:
    """Returns the price to quote around, or None if there should be no quotes."""
    if stream.actionable and stream.bids and stream.asks:
        return (max(stream.bids) + min(stream.asks)) / 2
    return None


async def run(url: str, books: list[str]) -> None:
    quoted: dict[str, Decimal | None] = {}
    async for stream, _ in tickd.follow(url, books, os.environ.get("TICKD_TOKEN")):
        price = middle(stream)
        if price == quoted.get(stream.name):
            continue
        quoted[stream.name] = price
        if price is None:
            print(f"{stream.name} pull quotes: {stream.state} {stream.reason!r}", flush=True)
        else:
            bid, ask = price * (1 - EDGE), price * (1 + EDGE)
            print(f"{stream.name} quote {bid.normalize():f} / {ask.normalize():f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--url", default="ws://127.0.0.1:8080/v1/stream", help="default: %(default)s")
    parser.add_argument("books", nargs="*", default=["sim:book:*"], help="book streams; default: sim:book:*")
    arguments = parser.parse_args()
    try:
        asyncio.run(run(arguments.url, arguments.books))
    except tickd.Refused as refusal:
        sys.exit(f"refused: {refusal}")
    except KeyboardInterrupt:
        pass


if __name__ == "__main__":
    main()
