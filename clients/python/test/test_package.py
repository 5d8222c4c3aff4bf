"""What only the Python package has. test/clients runs this, and starts the daemon at TICKD."""

import asyncio
import contextlib
import copy
import dataclasses
import importlib.util
import itertools
import json
import os
import pickle
import threading
import time
import unittest
from datetime import UTC, date, datetime
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, HTTPServer
from unittest import mock

import tickd

URL, TOKEN, DEAD_URL = os.environ["TICKD"], os.environ["TICKD_TOKEN"], os.environ["DEAD_URL"]
TRADES = "sim:trades:BTC-USD"
needs_pandas = unittest.skipUnless(importlib.util.find_spec("pandas"), "install pandas")


def eventually(holds):
    deadline = time.monotonic() + 30
    while not (value := holds()):
        assert time.monotonic() < deadline, "it is still not so after 30 s"
        time.sleep(0.02)
    return value


def history(*arguments, **options):
    return tickd.history(*arguments, **{"url": URL, "token": TOKEN} | options)


@contextlib.contextmanager
def serving(pages):
    """Serves the pages in turn, each with a link to the next that lacks the proxy's prefix."""
    paths = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            paths.append(self.path)
            self.send_response(200)
            if len(paths) < len(pages):
                self.send_header("Link", f'</v1/history?cursor={len(paths)}>; rel="next"')
            self.end_headers()
            self.wfile.write(json.dumps(pages[len(paths) - 1]).encode())

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"127.0.0.1:{server.server_port}/ticks", paths
        finally:
            server.shutdown()


class Streams(unittest.TestCase):
    def test_every_channel_has_decimals(self):
        figures = {
            "trades": "price", "quotes": "bid", "mark": "index", "funding": "rate", "open_interest": "size",
            "liquidations": "price", "candles-1s": "close",
        }
        with tickd.Client(URL, "sim:*:BTC-USD", token=TOKEN) as ticks:
            streams = {}
            while len(streams) <= len(figures):
                stream, _ = ticks.get(timeout=30)
                if stream.last or stream.bids:
                    streams[stream.name.split(":")[1]] = stream
        for channel, figure in figures.items():
            self.assertIsInstance(streams[channel].last[figure], Decimal, channel)
        self.assertIsInstance(max(streams["book"].bids), Decimal)
        self.assertFalse(any(stream.actionable for stream in streams.values()), "the client is closed")

    def test_nothing_is_actionable_after_the_machine_has_slept(self):
        with tickd.Client(URL, TRADES, token=TOKEN) as ticks:
            while not (stream := ticks.get(timeout=30)[0]).actionable:
                pass
            # Pings from after the wake would end the doubt, so the clock goes on leaping.
            with mock.patch("time.time", side_effect=itertools.count(time.time() + 3600, 3600)):
                self.assertFalse(stream.actionable)

    def test_a_wait_ends_with_its_timeout_or_with_close(self):
        ticks = tickd.Client(URL, "none:*:*", token=TOKEN, on_notice=lambda _: None)
        self.assertIsNone(ticks.get(timeout=0.05))
        threading.Timer(0.05, ticks.close).start()
        self.assertEqual(list(ticks), [])

    def test_a_loop_that_is_left_leaves_no_thread(self):
        for _ in tickd.Client(URL, TRADES, token=TOKEN):
            break
        eventually(lambda: all(thread.name != "tickd" for thread in threading.enumerate()))

    def test_to_cancel_a_read_loses_nothing(self):
        async def read():
            seqs = []
            async with tickd.AsyncClient(URL, TRADES, token=lambda: TOKEN) as ticks:
                while len(seqs) < 10:
                    with contextlib.suppress(TimeoutError):
                        async with asyncio.timeout(0.002):
                            _, item = await anext(ticks)
                            seqs += [item["seq"]] * (item["type"] == "trade")
            return seqs

        seqs = asyncio.run(read())
        self.assertEqual(seqs, list(range(seqs[0], seqs[0] + 10)))

    def test_wrong_arguments_say_what_would_work_and_hide_the_token(self):
        for want, arguments in {
            "feed:channel:symbol": {"streams": "BTC-USD"},
            "no stream is named": {"streams": []},
            "write host:port": {"url": "ftp://a?token=hunter2"},
            "is not an address": {"url": "a:port?token=hunter2"},
            "holds a subscription": {"url": "a?token=hunter2&streams=a:b:c"},
            'needs mode "latest"': {"depth": 5},
            "0.1 seconds or more": {"max_lag": 0},
            "control character": {"token": "hunter2\nx"},
        }.items():
            with self.subTest(want), self.assertRaisesRegex(ValueError, f"^(?!.*hunter2).*{want}"):
                tickd.Client(**{"url": URL, "streams": TRADES} | arguments)


class ReleasedInterface(unittest.TestCase):
    def first(self, url, names):
        async def read():
            async with contextlib.aclosing(tickd.follow(url, names, TOKEN)) as updates:
                async for stream, _ in updates:
                    if stream.actionable and stream.last:
                        return pickle.loads(pickle.dumps(stream)), copy.deepcopy(stream)

        return asyncio.run(read())

    def test_a_followed_stream_can_be_copied(self):
        for url in (URL, f"ws://{URL}/v1/stream"):
            pickled, copied = self.first(url, [TRADES])
            self.assertEqual(pickled, copied)
            self.assertTrue(copied.actionable)

    def test_follow_is_refused_for_any_mistake(self):
        for want, (url, names) in {
            "did you mean": (URL, [TRADES, "sim:trade:BTC-USD"]),
            "feed:channel:symbol": (URL, ["BTC-USD"]),
            "HTTP 404": (f"ws://{URL}/other", [TRADES]),
        }.items():
            with self.subTest(want), self.assertRaisesRegex(tickd.Refused, want):
                self.first(url, names)

    def test_follow_heeds_the_modules_times(self):
        async def read():
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(30):
                    return await anext(tickd.follow(URL, ["none:*:*"], TOKEN))

        def stop_at_silence(_, message):
            if "silent for 0.05 s" in message or "it is silent" in message:
                raise InterruptedError

        with mock.patch.object(tickd, "SILENCE_LIMIT", 0.05), mock.patch.object(tickd.log, "warning", stop_at_silence):
            self.assertRaises(InterruptedError, asyncio.run, read())

    def test_a_stream_works_by_itself(self):
        stream = tickd.Stream("a:trades:B", "stale", "why", "e", 1)
        stream.apply({"type": "status", "epoch": "e", "seq": 2, "state": "quiet"})
        self.assertTrue(stream.actionable)
        self.assertEqual(dataclasses.astuple(stream), ("a:trades:B", "quiet", "", "e", 2, None, {}, {}))


class Tables(unittest.TestCase):
    def test_history_follows_its_pages_in_both_directions(self):
        candles = "past:candles-1s:BTC-USDT"
        with tickd.Client(URL, candles, token=TOKEN) as ticks:
            next(stream for stream, _ in ticks if stream.state == "ended")
        whole = history(candles)
        self.assertEqual([candle["close"] for candle in whole], [Decimal(100)] * 20)
        with mock.patch("tickd._fetch.LARGEST_PAGE", 3):
            self.assertEqual(history("PAST:candles-1s:btc/usdt", date(2026, 1, 5)), whole)
            self.assertEqual(history(candles, datetime(2026, 1, 5, 14, 30, 2), "2026-01-05 14:30:12"), whole[2:12])
            self.assertEqual(history(candles, datetime(2026, 1, 5, 14, 30, 2, tzinfo=UTC), limit=7), whole[2:9])
            self.assertEqual(history(candles, end=whole[12]["start"], limit=7), whole[5:12])

    def test_a_gap_on_two_pages_comes_once_and_a_proxys_prefix_is_kept(self):
        one, gap, two = {"type": "trade", "seq": 1}, {"type": "gap", "from": "x"}, {"type": "trade", "seq": 2}
        with serving([[one, gap], [gap, two]]) as (url, paths):
            self.assertEqual(history(TRADES, "2020-01-01", url=url), [one, gap, two])
        self.assertEqual(paths[1], "/ticks/v1/history?cursor=1")

    def test_the_next_url_is_tried_but_a_refusal_is_final(self):
        async def token():
            return TOKEN

        listed = asyncio.run(tickd.instruments_async("sim", url=[DEAD_URL, URL], token=token))
        self.assertIsInstance(next(row for row in listed if row["symbol"] == "BTC-USD")["tick_size"], Decimal)
        self.assertRaisesRegex(ConnectionError, DEAD_URL, tickd.instruments, url=DEAD_URL)
        self.assertRaisesRegex(tickd.Refused, "HTTP 401", history, TRADES, token=lambda: "wrong")
        with self.assertRaisesRegex(tickd.Refused, f"did you mean {TRADES}"):
            asyncio.run(tickd.history_async("sim:trade:BTC-USD", url=URL, token=token))

    @needs_pandas
    def test_a_dataframe_is_exact_and_keeps_gaps(self):
        table = tickd.Table([
            {"type": "trade", "seq": 7, "received": "2026-03-02T09:15:00.252100733Z", "price": Decimal("0.1")},
            {"type": "gap", "received": "2026-03-02T09:15:01Z", "from": "2026-03-02T09:15:01Z"},
        ])
        frame = table.to_pandas()
        self.assertEqual(frame["received"][0].isoformat(), "2026-03-02T09:15:00.252100733+00:00")
        self.assertEqual(frame["from"].isna().tolist(), [True, False])
        self.assertEqual((frame["price"][0], str(frame["seq"][0])), (Decimal("0.1"), "7"))
        self.assertEqual(table.to_pandas(floats=True)["price"].sum(), 0.1)
        self.assertTrue(tickd.Table().to_pandas().empty)

    def test_without_pandas_the_error_says_what_to_install(self):
        with mock.patch.dict("sys.modules", pandas=None):
            self.assertRaisesRegex(ModuleNotFoundError, "pip install pandas", tickd.Table().to_pandas)


if __name__ == "__main__":
    unittest.main()
