"""Memory, durations, keys and market-wide values, against pandas and plain loops."""

import io
import math
from decimal import ROUND_HALF_UP, Decimal

import numpy as np
import pandas as pd
import pytest

START = 1_700_006_400  # a midnight


@pytest.fixture(scope="module")
def trades():
    """Three days of four symbols at uneven times, some simultaneous. D often misses an hour."""
    random = np.random.default_rng(7)
    count = 1500
    return pd.DataFrame(
        {
            "time": START + 60 * np.sort(random.integers(0, 3 * 1440, count)),
            "symbol": random.choice(list("ABCD"), count, p=[0.4, 0.3, 0.26, 0.04]),
            "price": (100 + random.normal(size=count) * 2).round(1),
            "size": random.integers(1, 9, count),
            "side": random.choice(["buy", "sell"], count),
        }
    )


@pytest.fixture(scope="module")
def bars(trades):
    hours = trades.assign(time=trades.time // 3600 * 3600 + 3600).groupby(["time", "symbol"])
    return hours.agg(open=("price", "first"), close=("price", "last"), volume=("size", "sum")).reset_index()


@pytest.fixture
def replay(tapewarp, trades):
    def tables(config, table=trades):
        files = tapewarp.files(tapewarp.write("trades.csv", table.to_csv(index=False)), config=config)
        found = {name[:-4]: pd.read_csv(io.BytesIO(text)) for name, text in files.items()}
        for rows in found.values():
            rows["time"] = [int(pd.Timestamp(time).timestamp()) for time in rows.time]
        return found

    return tables


def frame(every, values, name="f"):
    lines = "".join(f"v{i} = '''{formula}'''\n" for i, formula in enumerate(values))
    return f'[frames.{name}]\nevery = "{every}"\n[frames.{name}.values]\n{lines}'


def assert_close(actual, expected, what=""):
    np.testing.assert_allclose(actual, np.asarray(expected, float), rtol=1e-9, atol=1e-9, err_msg=what)


def check_each_symbol(replay, source, every, cases, more=""):
    """`cases` maps a formula to a function of one symbol's rows."""
    found = replay(frame(every, cases) + more)["f"]
    for symbol, rows in source.groupby("symbol"):
        for i, (formula, reference) in enumerate(cases.items()):
            assert_close(
                found[found.symbol == symbol][f"v{i}"], reference(rows.reset_index(drop=True)), formula
            )


def scan(rows, state, step):
    results = []
    for row in rows.itertuples():
        state = step(state, row)
        results.append(state)
    return results


def test_loops(replay, trades):
    def trail(width):
        return lambda t: scan(t, 0, lambda s, r: r.price - width if r.price < s else max(s, r.price - width))

    def pair(t):
        return scan(t, (0, 1), lambda s, r: (s[1] / 2 + r.price, s[1] / 2 + r.price - s[0] / 4))

    cases = {
        "prev(v0, 0) + size": lambda t: t["size"].cumsum(),
        "prev(v2, 1) / 2 + price": lambda t: [a for a, _ in pair(t)],
        "v1 - prev(v1, 0) / 4": lambda t: [b for _, b in pair(t)],
        "trail(3)": trail(3),
        "trail(5)": trail(5),
        "price > 103 ? 1 : price < 97 ? 0 : prev(v5)": lambda t: scan(
            t, math.nan, lambda s, r: 1 if r.price > 103 else 0 if r.price < 97 else s
        ),
        "prev(size > 6 ? price : undefined, -1)": lambda t: (
            t.price.where(t["size"] > 6).ffill().shift().fillna(-1)
        ),
        "prev(prev(price))": lambda t: t.price.shift(2),
        "prev(v8 * 0.5, 0) + size": lambda t: scan(t, 0, lambda s, r: s / 2 + r.size),
        "size + coalesce(prev(sma(v9, 2)), 0) / 2": lambda t: [
            s[0] for s in scan(t, (math.nan,) * 2, lambda s, r: (r.size + np.nan_to_num(sum(s)) / 4, s[0]))
        ],
    }
    functions = (
        '[functions]\n"trail(k)" = "price < prev(trail, 0) ? price - k : max(prev(trail, 0), price - k)"'
    )
    check_each_symbol(replay, trades, "trade", cases, functions)


def test_last_and_running_totals(replay, trades):
    def big(t):
        return t["size"] == 8

    def doubtful(t):
        """`size == 8`, but undefined for a size of 1."""
        return t["size"] != 1

    cases = {
        "last(price, size == 8)": lambda t: t.price.where(big(t)).ffill(),
        "bars_since(size == 8)": lambda t: t.index - t.index.to_series().where(big(t)).ffill(),
        "seconds_since(size == 8)": lambda t: t.time - t.time.where(big(t)).ffill(),
        "cumsum(size)": lambda t: t["size"].cumsum(),
        "cumsum(size, new_session)": lambda t: t["size"].groupby(t.time // 86400).cumsum(),
        "cummax(price, size == 8)": lambda t: t.price.groupby(big(t).cumsum()).cummax(),
        "cummin(price, size == 8)": lambda t: t.price.groupby(big(t).cumsum()).cummin(),
        "last(price, 7 / (size - 1) == 1)": lambda t: t.price.where(big(t)).ffill().where(doubtful(t)),
        "cumsum(price, 7 / (size - 1) == 1)": lambda t: (
            t.price.where(doubtful(t)).groupby(big(t).cumsum()).cumsum()
        ),
        "time_of_day": lambda t: t.time % 86400,
        "time_of_day < 10:30 and elapsed >= 1h30m": lambda t: (t.time % 86400).between(5400, 37_799),
    }
    check_each_symbol(replay, trades, "trade", cases)


WINDOWS = {
    "ts_sum(size, N)": lambda w: w["size"].sum(),
    "sma(price, N)": lambda w: w.price.mean(),
    "ts_min(price, N)": lambda w: w.price.min(),
    "std(price, N)": lambda w: w.price.std(),
    "median(price, N)": lambda w: w.price.median(),
    "quantile(price, N, 0.3)": lambda w: w.price.quantile(0.3),
    "product(price / 100, N)": lambda w: (w.price / 100).prod(),
    "covariance(price, size, N)": lambda w: np.cov(w.price, w["size"])[0, 1] if len(w) > 1 else math.nan,
    "ts_rank(size, N)": lambda w: w["size"].rank(pct=True).iloc[-1],
    "ts_argmax(size, N)": lambda w: w["size"].argmax() + 1,
    "ts_argmin(size, N)": lambda w: w["size"].argmin() + 1,
    "decay_linear(price, N)": lambda w: np.average(w.price, weights=np.arange(len(w)) + 1),
}


@pytest.mark.parametrize("length", ["7", "2 * 15m"])
def test_windows_by_count_and_by_duration(replay, trades, length):
    def over_windows(reduce):
        if length == "7":
            return lambda t: [reduce(t[i - 6 : i + 1]) if i >= 6 else math.nan for i in t.index]
        return lambda t: [reduce(t[(t.time > t.time[i] - 1800) & (t.index <= i)]) for i in t.index]

    cases = {formula.replace("N", length): over_windows(reduce) for formula, reduce in WINDOWS.items()}
    few = trades[:200]
    check_each_symbol(lambda config: replay(config, few), few, "trade", cases)


def test_averages_and_delays_in_time(replay, trades):
    def weights(t):
        ages = t.time.to_numpy()[:, None] - t.time.to_numpy()
        return np.tril(0.5 ** (np.maximum(ages, 0) / 600))

    cases = {
        "decayed_sum(size, 10m)": lambda t: weights(t) @ t["size"],
        "decayed_mean(price, 10m)": lambda t: weights(t) @ t.price / weights(t).sum(axis=1),
        "decayed_sum(size > 4 ? size : undefined, 10m)": lambda t: np.where(
            t["size"] > 4, weights(t) @ t["size"].where(t["size"] > 4, 0), math.nan
        ),
        "delay(price, 1h)": lambda t: t.price.reindex(t.time.searchsorted(t.time - 3600, "right") - 1),
        'ema(price, 9, "first")': lambda t: t.price.ewm(span=9, adjust=False).mean(),
        "ema(price, 9, 0)": lambda t: scan(t, 0, lambda s, r: 0.8 * s + 0.2 * r.price),
    }
    check_each_symbol(replay, trades, "trade", cases)


def test_a_window_by_duration_has_room_for_every_bar(replay):
    minutes = pd.DataFrame({"time": START + 60 * np.arange(3 * 1440), "symbol": "A", "price": 1, "size": 1})
    for period in (5, 7, 500):
        found = replay(
            frame(f"{period}m", ["ts_sum(1, 35m)", "ts_sum(1, 1500m)", "per(time_of_day, cumsum(1))"]),
            minutes,
        )["f"]
        for column, seconds in (("v0", 35 * 60), ("v1", 1500 * 60)):
            assert_close(
                found[column], found.index + 1 - found.time.searchsorted(found.time - seconds, "right")
            )
        assert_close(found.v2, (found.time - START - 1) // 86400 + 1)


def test_a_memory_for_each_key(replay, trades):
    def mean_of_three(x):
        return x.rolling(3).mean()

    cases = {
        "delta(price)": lambda t: t.price.diff(),
        "per(side, sma(v0, 3))": lambda t: t.price.diff().groupby(t.side).transform(mean_of_three),
        "per(side, sma(delta(price), 3))": lambda t: (
            t.price.groupby(t.side).diff().groupby(t.side).transform(mean_of_three)
        ),
        "per(size, prev(v3, 0) + 1)": lambda t: t.groupby("size").cumcount() + 1,
        "per(side, per(size, cummax(price)))": lambda t: t.groupby(["side", "size"]).price.cummax(),
        "per(side, cumsum(size, new_session))": lambda t: t.groupby(["side", t.time // 86400])[
            "size"
        ].cumsum(),
        "per(side, delay(price, 0) + ts_sum(size, 1) + last(size, true))": lambda t: t.price + 2 * t["size"],
        "per(side, ts_sum(size, 2h))": lambda t: [
            t["size"][(t.side == t.side[i]) & (t.time > t.time[i] - 7200) & (t.index <= i)].sum()
            for i in t.index
        ],
        "per(size > 4 ? size : undefined, delay(price))": lambda t: (
            t.groupby("size").price.shift().where(t["size"] > 4)
        ),
    }
    check_each_symbol(replay, trades, "trade", cases)


def test_rounding_is_that_of_decimal_prices(replay):
    cents = range(1, 3000)
    table = pd.DataFrame({"time": START, "symbol": "A", "price": [c / 100 for c in cents], "size": 1})
    found = replay(
        frame("trade", ["round(price * 1.1, 2)", "round(-price * 0.9, 2)", "round(price * 1e15)"]), table
    )["f"]
    for column, factor in (("v0", "1.1"), ("v1", "-0.9")):
        exact = [(Decimal(c) / 100 * Decimal(factor)).quantize(Decimal("0.01"), ROUND_HALF_UP) for c in cents]
        assert list(found[column]) == [float(x) for x in exact]
    assert list(found.v2) == [float(Decimal(p * 1e15).quantize(1, ROUND_HALF_UP)) for p in table.price]


def test_groups(replay, bars):
    grouped = bars.close.groupby([bars.time, bars.volume > 30])
    cases = {
        "rank": grouped.rank(pct=True),
        "cs_zscore": (bars.close - grouped.transform("mean")) / grouped.transform("std", ddof=0),
        "neutralize": bars.close - grouped.transform("mean"),
    } | {
        f"cs_{name}": grouped.transform(name)
        for name in ("count", "sum", "mean", "std", "min", "max", "median")
    }
    found = replay(frame("1h", [f"{name}(close, volume > 30)" for name in cases]))["f"]
    assert list(found.symbol) == list(bars.symbol)
    for i, (name, expected) in enumerate(cases.items()):
        assert_close(found[f"v{i}"], expected, name)


MARKET = """
[frames.h]
every = "1h"
[frames.h.values]
breadth = "cs_mean(close > open)"
mood = "ema(breadth, 3, 'first')"
line = "prev(line, 0) + cs_sum(sign(close - open))"
today = "cumsum(cs_sum(volume), new_session)"
edge = "close * mood + line"
spread = "close - of('D', close)"
mean_edge = "cs_mean(close * mood)"
[frames.h.signals]
rally = { when = "mood > 0.6", on = "every" }
late = { when = "time_of_day == 23:00", on = "every" }
leader = { when = "mood > 0.6 and rank(close) == 1", on = "every" }

[frames.tick]
every = "trade"
values.mood = "h.mood"

[frames.slow]
every = "4h"
values = { n = 2, mood = "sma(h.mood, n)" }
"""


def test_market_wide_values_come_out_once_and_are_the_same_for_every_reader(replay, trades, bars):
    found = replay(MARKET)
    breadth = (bars.close > bars.open).groupby(bars.time).mean()
    mood = breadth.ewm(span=3, adjust=False).mean()
    line = np.sign(bars.close - bars.open).groupby(bars.time).sum().cumsum()
    volume = bars.groupby("time").volume.sum()
    expected = {
        "breadth": breadth,
        "mood": mood,
        "line": line,
        "today": volume.groupby((volume.index - 1) // 86400).cumsum(),
        "mean_edge": bars.groupby("time").close.mean() * mood,
    }
    market, symbols = found["h"].query("symbol == '*'"), found["h"].query("symbol != '*'")
    assert list(market.time) == list(breadth.index)
    for name, values in expected.items():
        assert_close(market[name], values, name)
    assert symbols[list(expected)].isna().all(axis=None)
    assert market[["edge", "spread"]].isna().all(axis=None)

    assert (bars.symbol == "D").sum() < 0.7 * len(market)
    assert_close(symbols.edge, bars.close * bars.time.map(mood) + bars.time.map(line))
    d = bars.query("symbol == 'D'").set_index("time").close.reindex(breadth.index).ffill()
    assert_close(symbols.spread, bars.close - bars.time.map(d))
    assert_close(found["tick"].mood, mood.asof(trades.time))
    assert set(found["slow"].symbol) == {"*"}
    assert_close(found["slow"].mood, mood[found["slow"].time].rolling(2).mean())

    def firings(name):
        return found["signals"].query("signal == @name")[["time", "symbol"]].to_numpy().tolist()

    leads = (bars.time.map(mood) > 0.6) & (bars.groupby("time").close.rank(pct=True) == 1)
    assert firings("rally") == [[time, "*"] for time in mood.index[mood > 0.6]] != []
    assert firings("leader") == bars[leads][["time", "symbol"]].to_numpy().tolist() != []
    assert firings("late") == bars[bars.time % 86400 == 82_800][["time", "symbol"]].to_numpy().tolist() != []


def test_check_shows_the_caps(tapewarp):
    config = frame("1m", ["sma(close, 1h)", "per(close > open, ema(close))"]) + frame(
        "trade", ["sma(price, 1s)"], "t"
    )
    printed = tapewarp("check", "-c", tapewarp.write("caps.toml", config)).stdout.decode()
    assert "f: a window by duration holds up to 60 steps" in printed
    assert "f: per() keeps up to 2 keys" in printed
    assert "t: a window by duration holds up to 16,000,000 steps" in printed


def test_functions_lists_and_describes(tapewarp):
    assert b"\n  ts_sum(x, n = 30) " in tapewarp("functions").stdout
    assert tapewarp("functions", "CumSum").stdout.startswith(b"cumsum(x, reset = 0)\n")
    assert "did you mean 'cumsum'?" in tapewarp("functions", "cumsun", status=2).stderr
