"""Calls of TA-Lib's functions, as formulas and as TA-Lib's own answers."""

import math
from dataclasses import dataclass, field
from fractions import Fraction

import numpy as np
import pandas as pd
import talib
from support import read_csv
from talib import abstract

PRICES = ["open", "high", "low", "close"]
BAR = [*PRICES, "volume"]
RENAMED = {"MIN": "ts_min", "MAX": "ts_max", "SUM": "ts_sum"}
PATTERNS = talib.get_function_groups()["Pattern Recognition"]

# Formulas that mean the same to tapewarp and to pandas.
NEAR_ZERO = "(close - open) / (high - low + 0.01)"
SERIES = dict.fromkeys(["ACOS", "ASIN", "COSH", "EXP", "SINH", "TANH"], (NEAR_ZERO,)) | {
    "MAVP": ("close", "20 + 25 * " + NEAR_ZERO)
}


@dataclass
class Call:
    name: str
    arguments: tuple = ()
    series: tuple = ()
    function: object = field(init=False, repr=False)

    def __post_init__(self):
        self.function = abstract.Function(self.name)
        self.parameters = dict(self.function.parameters) | dict(
            zip(self.function.parameters, self.arguments, strict=False)
        )
        self.function.parameters = self.parameters
        self.warm_up = self.function.lookback
        self.outputs = self.function.output_names
        inputs = list(self.function.input_names.values())
        self.from_frame = [name for names in inputs if isinstance(names, list) for name in names]
        self.series = (
            self.series or SERIES.get(self.name) or tuple(name for name in inputs if isinstance(name, str))
        )

    @property
    def formulas(self):
        """One for each output."""
        written = [*(() if self.name == "OBV" else self.series), *map(str, self.arguments)]
        call = f"{RENAMED.get(self.name, self.name.lower())}({', '.join(written)})"
        return [call] if len(self.outputs) == 1 else [f"{call}.{output}" for output in self.outputs]

    def expected(self, bars):
        """One array for each formula, undefined during the warm-up. `bars` holds an array for each input."""
        inputs = [eval(text, {}, bars) for text in (*self.series, *self.from_frame)]
        outputs = np.array(getattr(talib, self.name)(*inputs, **self.parameters), float, ndmin=2)
        outputs[:, : self.warm_up] = np.nan
        return np.where(np.isfinite(outputs), outputs, np.nan)


def exact_mama(prices):
    """Ehlers's MAMA with TA-Lib's start, and with exact arithmetic on the prices."""
    exact = [Fraction(price) for price in prices]
    smooth, detrended, inphase, quadrature = ([0] * 12 for _ in range(4))
    period = real = imaginary = along = across = phase = average = 0
    averages = [math.nan] * 12

    def turned(series):
        return (0.0962 * (series[-1] - series[-7]) + 0.5769 * (series[-3] - series[-5])) * (
            0.075 * period + 0.54
        )

    for step in range(12, len(prices)):
        smooth.append(sum((4 - age) * exact[step - age] for age in range(4)) / 10)
        detrended.append(turned(smooth))
        inphase.append(detrended[-4])
        quadrature.append(turned(detrended))
        before = complex(real, imaginary)
        real += 0.2 * (inphase[-1] - turned(quadrature) - real)
        imaginary += 0.2 * (quadrature[-1] + turned(inphase) - imaginary)
        turn = before * complex(real, -imaginary)
        along, across = 0.8 * along + 0.2 * turn.real, 0.8 * across + 0.2 * turn.imag
        measured = math.tau / math.atan(across / along) if along and across else period
        period += 0.2 * (np.clip(np.clip(measured, 0.67 * period, 1.5 * period), 6, 50) - period)
        last_phase, phase = phase, math.degrees(math.atan(quadrature[-1] / inphase[-1])) if inphase[-1] else 0
        average += max(0.5 / max(last_phase - phase, 1), 0.05) * (prices[step] - average)
        averages.append(average)
    return np.r_[[np.nan] * 32, averages[32:]]


def seeded_bars(seed, price, count=700):
    """A walk with trends and cycles, in which no bar is flat and no price comes twice.

    The bits are the same on every processor, which those of NumPy's exp and sin are not.
    """
    random = np.random.default_rng(seed)
    trend, cycle = np.sin(np.arange(count) / [[25], [3]]).round(4)
    close = price * np.cumprod(1 + random.normal(0.004 * trend, 0.01)) * (1 + 0.02 * cycle)
    start = np.r_[price, close[:-1]] * random.normal(1, 0.004, count)
    upper, lower = 1 + random.exponential(0.005, (2, count))
    return {
        "open": start,
        "high": np.maximum(start, close) * upper,
        "low": np.minimum(start, close) / lower,
        "close": close,
        "volume": 4.0 * random.integers(1, 5000, count),
    }


def ticks_of(symbols):
    """Tick CSV with four trades for each one-minute bar of {symbol: {input: array}}."""
    tables = [
        pd.DataFrame(
            {
                "time": 1_700_000_040 + 15 * np.arange(4 * len(bars["close"])),
                "symbol": symbol,
                "price": np.column_stack([bars[name] for name in PRICES]).ravel(),
                "size": np.repeat(bars["volume"] / 4, 4),
            }
        )
        for symbol, bars in symbols.items()
    ]
    return pd.concat(tables).sort_values("time", kind="stable").to_csv(index=False)


def configuration(formulas, every="1m"):
    lines = [f'{name} = "{name}"' for name in BAR] + [f'v{i} = "{text}"' for i, text in enumerate(formulas)]
    return f'[frames.bar]\nevery = "{every}"\n[frames.bar.values]\n' + "\n".join(lines)


def compute(tapewarp, ticks, formulas, *flags, every="1m"):
    """{symbol: {input or formula: array}} from one replay of the file `ticks`."""
    formulas = list(dict.fromkeys(formulas))
    files = tapewarp.files(ticks, "--backend", "cpu", *flags, config=configuration(formulas, every))
    table = read_csv(files["bar.csv"])
    return {
        symbol: dict(
            zip([*BAR, *formulas], np.ascontiguousarray(rows.iloc[:, 2:].to_numpy(float).T), strict=True)
        )
        for symbol, rows in table.groupby("symbol")
    }


def assert_close(actual, expected, label):
    """To 1e-8, relative or absolute, and undefined in the same places."""
    close = np.abs(actual - expected) <= 1e-8 * np.maximum(1, np.abs(expected))
    wrong = np.flatnonzero(~(close | np.isnan(actual) & np.isnan(expected)))
    assert not wrong.size, (
        f"{label}: {wrong.size} of {actual.size} differ, from step {wrong[0]}: "
        f"{actual[wrong[0]]} for {expected[wrong[0]]}"
    )
