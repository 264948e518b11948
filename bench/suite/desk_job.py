"""The work of desk.toml in polars on one thread. Numba has the trailing stop, which polars cannot express."""

import os
import sys
import time
from typing import Any

os.environ["POLARS_MAX_THREADS"] = "1"

import numba
import numpy as np
import polars as pl

Array = np.ndarray[Any, Any]
col = pl.col


@numba.njit  # type: ignore[untyped-decorator]
def earlier_stops(prices: Array, is_first: Array) -> Array:
    stops = np.empty(len(prices))
    stop = 0.0
    for row, price in enumerate(prices):
        stops[row] = stop = 0.0 if is_first[row] else stop
        stop = price * 0.995 if price < stop else max(stop, price * 0.995)
    return stops


def fired(condition: pl.Expr) -> pl.Expr:
    """For rows in order of symbol."""
    holds = condition.fill_null(False)
    return holds & (col("is_first") | ~holds.shift(fill_value=False))


def with_first_rows(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.with_columns(is_first=col("symbol").ne_missing(col("symbol").shift()))


def bars_of(trades: pl.DataFrame, every: str, average: pl.Expr) -> pl.DataFrame:
    """Each has the time at which it ends."""
    close = col("close")
    strength = close / col("average")
    return (
        trades.group_by_dynamic("time", every=every, label="right", group_by="symbol")
        .agg(close=col("price").last(), volume=col("size").sum())
        .with_columns(average=average.over("symbol"))
        .with_columns(
            place=(strength.rank() / strength.count()).over("time"),
            breadth=(close > col("average")).mean().over("time"),
        )
        .pipe(with_first_rows)
    )


def signals_of(trades: pl.DataFrame) -> dict[str, pl.DataFrame]:
    price, size, close = col("price"), col("size"), col("close")
    market = trades.filter(col("symbol") == "AAAA").select("time", market=price.pct_change(100))
    trades = trades.join_asof(market, on="time").sort("symbol", maintain_order=True).pipe(with_first_rows)

    seeded = pl.when(pl.int_range(pl.len()) < 20).then(close.rolling_mean(20)).otherwise(close)
    seconds = bars_of(trades, "1s", seeded.ewm_mean(span=20, adjust=False))
    minutes = bars_of(trades, "1m", close.rolling_mean(3))
    last_second = seconds.select("time", "symbol", "average", "place")
    last_minute = minutes.select("time", "symbol", "volume", minute_place="place")
    trades = (
        trades.with_columns(
            vwap=((price * size).cum_sum() / size.cum_sum()).over("symbol"),
            flow=(col("side") * size).rolling_sum_by("time", "30s").over("symbol"),
            traded=size.rolling_sum_by("time", "30s").over("symbol"),
            stop=earlier_stops(trades["price"].to_numpy(), trades["is_first"].to_numpy()),
            excess=price.pct_change(100).over("symbol") - col("market"),
            forming=size.cum_sum().over("symbol", col("time").dt.truncate("1m")),
        )
        .join_asof(last_second, on="time", by="symbol", check_sortedness=False)
        .join_asof(last_minute, on="time", by="symbol", check_sortedness=False)
    )
    stopped = (price < col("stop")) & (price < col("vwap")) & (col("flow") / col("traded") < -0.3)
    is_busy = (col("forming") / col("volume") > 2) & (col("excess") > 0.002)
    is_strong = (price > col("average")) & (col("place") > 0.9) & (col("minute_place") > 0.5)
    leads = (col("place") > 0.999) & (col("breadth") > 0.4)
    conditions = {
        "breakout": (trades, is_busy & is_strong),
        "leader": (minutes, leads),
        "sprinter": (seconds, leads),
        "stopped": (trades, stopped),
    }
    return {
        name: rows.filter(fired(holds)).select("time", "symbol") for name, (rows, holds) in conditions.items()
    }


def main(source: str) -> None:
    types: dict[str, Any] = {"time": pl.Datetime("ns", "UTC"), "size": pl.Float64}
    trades = pl.read_csv(source, columns=["time", "symbol", "price", "size", "side"], schema_overrides=types)
    trades = trades.with_columns(
        col("symbol").cast(pl.Enum(trades["symbol"].unique())),
        col("side").replace_strict({"buy": 1.0, "sell": -1.0}, default=0.0),
    )
    # As in tapewarp, a side is undefined before the symbol's first trade that has one.
    has_sides = (col("side") != 0).cum_max().over("symbol")
    trades = trades.with_columns(pl.when(has_sides).then("side").otherwise(np.nan)).rechunk()
    signals_of(trades.head(10_000))  # so that Numba has compiled
    start = time.process_time()
    signals = signals_of(trades)
    print(f"{time.process_time() - start:.6f} s")
    print(", ".join(f"{len(rows)} {name}" for name, rows in signals.items()))


if __name__ == "__main__":
    main(sys.argv[1])
