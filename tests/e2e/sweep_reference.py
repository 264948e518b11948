"""A sweep's figures from their definitions, in NumPy."""

import itertools

import numpy as np
import pandas as pd

YEAR = pd.Timedelta(days=365.25)


def bars_of(trades, every):
    """A row for each symbol and period with a trade, stamped with the period's end."""
    trades = trades.sort_values("time", kind="stable")
    ends = trades.time.dt.floor(every) + pd.Timedelta(every)
    return trades.groupby(["symbol", ends]).price.last().rename("close").reset_index()


def ema(close, n):
    out = np.full(len(close), np.nan)
    for t in range(n - 1, len(close)):
        out[t] = close[:n].mean() if t == n - 1 else out[t - 1] + 2 / (n + 1) * (close[t] - out[t - 1])
    return out


def delayed(values, n):
    return pd.Series(values).shift(n).to_numpy()


def by_symbol(rule):
    """Turns a rule over one symbol's closes into one over a table of bars."""
    return lambda bars, **values: bars.groupby("symbol").close.transform(
        lambda c: rule(c.to_numpy(), **values)
    )


@by_symbol
def crossover(close, fast, slow):
    gap = ema(close, fast) - ema(close, slow)
    return np.where(np.isnan(gap), np.nan, np.where(gap > 0, 1, -1))


def step_sums(bars, position, cost_bps=0, delay=0):
    """By time: the portfolio's return and turnover, and its count of trades."""
    symbols = bars.symbol
    position = pd.Series(position, bars.index).groupby(symbols).shift(delay).fillna(0)
    before = position.groupby(symbols).shift().fillna(0)
    move = (bars.close / bars.close.groupby(symbols).shift() - 1).fillna(0)
    traded = (position - before).abs()
    rows = {"net": before * move - cost_bps / 1e4 * traded, "traded": traded, "trades": traded > 0}
    sums = pd.DataFrame(rows).groupby(bars.time).sum()
    return sums.assign(net=sums.net / symbols.nunique(), traded=sums.traded / symbols.nunique())


def figures(sums, steps_per_year, suffix=""):
    net = sums.net.to_numpy()
    equity = np.concatenate([[0], net.cumsum()])
    return {
        "total_return" + suffix: net.sum(),
        "sharpe" + suffix: net.mean() / net.std(ddof=1) * np.sqrt(steps_per_year) if net.any() else np.nan,
        "max_drawdown" + suffix: (np.maximum.accumulate(equity) - equity).max(),
        "turnover" + suffix: sums.traded.sum(),
        "trades" + suffix: sums.trades.sum(),
    }


def sweep(bars, rule, grid, split=None, steps_per_year=None, **trading):
    """The rows of sweep.csv. `rule(bars, **parameters)` gives a position for each bar."""
    rows = []
    for values in itertools.product(*grid.values()):
        parameters = dict(zip(grid, values, strict=True))
        sums = step_sums(bars, rule(bars, **parameters), **trading)
        pace = steps_per_year or (len(sums) - 1) * (YEAR / (sums.index[-1] - sums.index[0]))
        row = parameters | figures(sums, pace)
        if split is not None:
            row |= figures(sums[sums.index <= split], pace, "_before")
            row |= figures(sums[sums.index > split], pace, "_after")
        rows.append(row)
    return pd.DataFrame(rows)


def assert_equal(actual, expected):
    assert list(actual) == list(expected)
    assert expected.total_return.nunique() > 1
    for column in expected:
        np.testing.assert_allclose(actual[column], expected[column], rtol=1e-9, atol=1e-13, err_msg=column)
