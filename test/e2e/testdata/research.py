"""Runs the recipes of the page that is named, in a folder that its commands have filled, and checks their results."""

import re
import sys
from decimal import Decimal, getcontext
from pathlib import Path

import duckdb
import pandas as pd

# These are as research_test.go records them.
IDS = [str(2**53 + n) for n in (1, 2, 3, 4, 8)]
PRICES = [Decimal(text) for text in ("100.1", "100.300000000001", "100.2", "100.4", "100")]
SIZES = [Decimal(text) for text in ("0.1", "0.2", "123456789.123456789012345", "3", "1")]
START = pd.Timestamp("2026-01-05T14:30:00Z")
RECEIVED = [START + n * pd.Timedelta(30_000_000_001, "ns") for n in (1, 2, 3, 4, 6)]


def check(what, got, want):
    if got != want:
        sys.exit(f"{what} = {got!r}, want {want!r}")


def recipes(language):
    return re.findall(f"```{language}\n(.*?)```", Path(sys.argv[1]).read_text(encoding="utf-8"), re.DOTALL)


def check_duckdb():
    totals, troubles, joined = (duckdb.sql(recipe).fetchall() for recipe in recipes("sql"))
    check("the totals", totals, [("x", "BTC-USDT", sum(p * s for p, s in zip(PRICES, SIZES)), sum(SIZES))])
    check("the troubles", [(row[1], *row[3:5]) for row in troubles], [("book", "stale", None), ("trades", "gap", 3)])
    check("the time of the gap", troubles[1][-1], RECEIVED[4].floor("us"))
    tops = [(100, 101)] * 4 + [(None, None)]
    check("trades and books", joined, [(id, price, *top) for id, price, top in zip(IDS, PRICES, tops)])

    types = dict(row[:2] for row in duckdb.sql("DESCRIBE 'tables/trades.parquet'").fetchall())
    check("the types", [types[name] for name in ("id", "price", "size", "received", "flags")],
          ["VARCHAR", "DECIMAL(31,12)", "DECIMAL(34,15)", "TIMESTAMP WITH TIME ZONE", "VARCHAR[]"])
    both = "read_parquet(['early/trades.parquet', 'tables/trades.parquet'], union_by_name = true)"
    check("the largest size of two exports", duckdb.sql(f"SELECT max(size) FROM {both}").fetchall(), [(max(SIZES),)])
    check("an empty table", duckdb.sql("FROM 'tables/quotes.parquet'").fetchall(), [])


def check_pandas():
    made = {}
    for recipe in recipes("python"):
        exec(recipe, made)
    objects = made["objects"]
    tables = {"Parquet": made["trades"], "CSV": made["from_csv"], "JSON": objects[objects.type == "trade"]}
    for name, trades in tables.items():
        exact = Decimal if name == "JSON" else lambda value: value
        check(f"ids in {name}", list(trades.id), IDS)
        check(f"prices in {name}", [exact(price) for price in trades.price], PRICES)
        check(f"sizes in {name}", [exact(size) for size in trades["size"]], SIZES)
        check(f"times in {name}", list(trades.received), RECEIVED)
        check(f"the type of times in {name}", str(trades.received.dtype), "datetime64[ns, UTC]")
    check("objects with no time", int(objects.received.isna().sum()), 0)
    check("the complete closes", made["closes"].iloc[:, 0].to_dict(), {START + pd.Timedelta(minutes=1): PRICES[2]})


getcontext().prec = 38
check_duckdb()
check_pandas()
