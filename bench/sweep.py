"""Times `tapewarp sweep`, from the start of the program to its exit, beside Numba on all cores.

Both score 1,000 pairs of averages on the same random walks, and their results must agree. Numba starts with
the closes in memory and its code compiled. Needs numba, numpy and pyarrow.
"""

import argparse
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numba
import numpy as np
import pyarrow as pa
import pyarrow.csv
from numpy.typing import NDArray

Doubles = NDArray[np.float64]

FAST = list(range(2, 27))
SLOW = list(range(30, 230, 5))
COST_BPS = 1.5
STEPS_PER_YEAR = 525_960
CONFIG = f"""
[frames.m1]
every = "1m"

[sweep]
position = "ema(close, fast) > ema(close, slow) ? 1 : -1"
cost_bps = {COST_BPS}
steps_per_year = {STEPS_PER_YEAR}
grid = {{ fast = {FAST}, slow = {SLOW} }}
"""


@numba.njit(parallel=True, fastmath=True)  # type: ignore[untyped-decorator]
def step_sums(closes: Doubles, lengths: NDArray[np.int64], fast_count: int) -> Doubles:
    """Gross return, turnover and trades by step and combination. Combinations share their averages."""
    steps, symbols = closes.shape
    slow_count = len(lengths) - fast_count
    sums = np.zeros((3, steps, fast_count * slow_count))
    tile = 256
    averages = np.zeros((tile + 1, len(lengths), symbols))
    for start in range(0, steps, tile):
        count = min(tile, steps - start)
        for k in numba.prange(len(lengths)):
            averages[0, k] = averages[tile, k]
            for i in range(count):
                weight = 1 / (start + i + 1) if start + i < lengths[k] else 2 / (lengths[k] + 1)
                old, new, close = averages[i, k], averages[i + 1, k], closes[start + i]
                for s in range(symbols):
                    new[s] = old[s] + weight * (close[s] - old[s])
        for i in numba.prange(count):
            step = start + i
            moves = closes[step] / closes[max(step - 1, 0)] - 1
            for combination in range(fast_count * slow_count):
                a, b = combination // slow_count, fast_count + combination % slow_count
                warm = max(lengths[a], lengths[b]) - 1
                size = 1.0 if step >= warm else 0.0
                size_before = 1.0 if step > warm else 0.0
                fast_before, slow_before = averages[i, a], averages[i, b]
                fast, slow = averages[i + 1, a], averages[i + 1, b]
                gross = traded = trades = 0.0
                for s in range(symbols):
                    before = size_before if fast_before[s] > slow_before[s] else -size_before
                    now = size if fast[s] > slow[s] else -size
                    gross += before * moves[s]
                    traded += abs(now - before)
                    trades += 1.0 if now != before else 0.0
                sums[0, step, combination] = gross
                sums[1, step, combination] = traded
                sums[2, step, combination] = trades
    return sums


def numba_sweep(closes: Doubles) -> dict[str, Doubles]:
    gross, traded, trades = step_sums(closes, np.array(FAST + SLOW), len(FAST))
    net = (gross - COST_BPS / 1e4 * traded) / closes.shape[1]
    equity = net.cumsum(axis=0)
    return {
        "total_return": equity[-1],
        "sharpe": net.mean(axis=0) / net.std(axis=0, ddof=1) * STEPS_PER_YEAR**0.5,
        "max_drawdown": (np.maximum.accumulate(np.maximum(equity, 0)) - equity).max(axis=0),
        "turnover": traded.sum(axis=0) / closes.shape[1],
        "trades": trades.sum(axis=0),
    }


def write_bars(closes: Doubles, path: Path) -> None:
    steps, symbols = closes.shape
    opens = np.vstack([closes[:1], closes[:-1]])
    bars = {
        "time": np.repeat(1_700_000_040 + 60 * np.arange(steps), symbols),
        "symbol": pa.array([f"S{i}" for i in range(symbols)]).take(np.tile(np.arange(symbols), steps)),
        "open": opens.ravel(),
        "high": np.maximum(opens, closes).ravel(),
        "low": np.minimum(opens, closes).ravel(),
        "close": closes.ravel(),
        "volume": np.full(closes.size, 100),
    }
    pyarrow.csv.write_csv(pa.table(bars), path)


def show_times(name: str, work: Callable[[], object], runs: int) -> None:
    seconds = []
    for _ in range(runs):
        start = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - start)
    print(f"{name:32} median {np.median(seconds):6.2f} s, from {min(seconds):.2f} to {max(seconds):.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", default="build/tapewarp")
    parser.add_argument("--backends", nargs="+", default=["cuda", "cpu"])
    parser.add_argument("--symbols", type=int, default=1000)
    parser.add_argument("--bars", type=int, default=10_000)
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    print(f"{len(FAST) * len(SLOW)} combinations, {options.symbols} symbols, {options.bars} bars")

    moves = np.random.default_rng(1).normal(0, 1e-3, (options.bars, options.symbols))
    closes = np.round(100 * np.exp(moves.cumsum(axis=0)), 4)
    expected = numba_sweep(closes)
    show_times(f"Numba, {numba.get_num_threads()} threads", lambda: numba_sweep(closes), options.runs)

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)

        def tapewarp(*words: str | Path) -> None:
            done = subprocess.run([options.program, *words], stderr=subprocess.PIPE, text=True)
            if done.returncode != 0:
                raise SystemExit(done.stderr)

        def time_sweep(bars: str, backend: str) -> bytes:
            words: list[str | Path] = [
                "sweep",
                folder / bars,
                "-c",
                folder / "sweep.toml",
                "--out",
                folder / "out",
            ]
            show_times(
                f"{backend}, from {bars}", lambda: tapewarp(*words, "--backend", backend), options.runs
            )
            return (folder / "out/sweep.csv").read_bytes()

        (folder / "sweep.toml").write_text(CONFIG)
        write_bars(closes, folder / "bars.csv")
        tapewarp("ticks", folder / "bars.csv", "-o", folder / "bars.tape")
        results = {time_sweep("bars.tape", backend) for backend in options.backends}
        results.add(time_sweep("bars.csv", options.backends[0]))

    if len(results) > 1:
        raise SystemExit("the back ends or inputs gave different bytes")
    table = pyarrow.csv.read_csv(pa.BufferReader(results.pop()))
    for column, values in expected.items():
        # Numba rounds its averages differently, so one in billions of close calls may go the other way.
        np.testing.assert_allclose(table[column], values, rtol=1e-4, atol=1e-5, err_msg=column)
    print("the same bytes each way, and Numba's figures agree")


if __name__ == "__main__":
    main()
