"""What each peer does in a workload. peers.py runs a job in a process that has only that peer."""

import os
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

# Imported by name, since each environment has only one peer, and polars' time should not include NumPy.
Array = Any
Indicators = Callable[[Array, int], tuple[Array, ...]]


def group_prices(path: str, out: str) -> None:
    np = import_module("numpy")
    columns = [("symbol", "S8"), ("price", "f8")]
    trades = np.loadtxt(path, dtype=columns, delimiter=",", skiprows=1, usecols=(1, 3))
    symbols = np.ascontiguousarray(trades["symbol"]).view("u8")
    order = np.argsort(symbols, kind="stable")
    np.savez(out, prices=trades["price"][order], cuts=np.flatnonzero(np.diff(symbols[order])) + 1)


def time_ticks(path: str, indicators: Indicators, score: Callable[..., Array], check: str) -> None:
    """Times only the calls of `indicators`. A `check` then counts the signal of ticks.toml."""
    np = import_module("numpy")
    seconds, signals = 0.0, 0
    grouped = np.load(path)
    for price in np.split(grouped["prices"], grouped["cuts"]):
        start = time.process_time()
        columns = [indicators(price, n) for n in range(8, 129, 8)]
        seconds += time.process_time() - start
        if not check:
            continue
        with np.errstate(all="ignore"):
            total = sum(score(price, *map(np.asarray, four)) for four in columns)
        above = np.isfinite(total) & (total > 111)
        signals += np.count_nonzero(above[1:] & ~above[:-1])
    print(f"{seconds:.6f} s\n{signals} signals")


def talib_ticks(path: str, check: str = "") -> None:
    talib = import_module("talib")

    def indicators(x: Array, n: int) -> tuple[Array, ...]:
        return talib.EMA(x, n), talib.RSI(x, n), talib.SMA(x, n), talib.STDDEV(x, n), talib.WILLR(x, x, x, n)

    time_ticks(
        path,
        indicators,
        lambda x, ema, rsi, sma, std, willr: ema / x + (rsi + willr) / 100 + (x - sma) / std,
        check,
    )


def wickra_ticks(path: str, check: str = "") -> None:
    wickra = import_module("wickra")

    def indicators(x: Array, n: int) -> tuple[Array, ...]:
        ema, rsi, zscore = (kind(n).batch_fast(x) for kind in (wickra.EMA, wickra.RSI, wickra.ZScore))
        return ema, rsi, zscore, wickra.WilliamsR(n).batch(x, x, x)

    time_ticks(
        path, indicators, lambda x, ema, rsi, zscore, willr: ema / x + (rsi + willr) / 100 + zscore, check
    )


def polars_bars(source: str, out: str, times: str) -> None:
    os.environ["POLARS_MAX_THREADS"] = "1"
    pl = import_module("polars")
    price = pl.col("price")
    stamp = pl.Datetime("ns", "UTC")
    types = {"time": pl.Int64 if times == "epochs" else stamp, "price": pl.Float64, "size": pl.Float64}
    (
        pl.scan_csv(source, schema_overrides=types)
        .group_by(pl.col("time").cast(stamp).dt.truncate("1m"), "symbol")
        .agg(o=price.first(), h=price.max(), l=price.min(), c=price.last(), v=pl.col("size").sum())
        .sort("time", "symbol")
        .sink_csv(out)
    )


def pandas_order(source: str, name: str, window: str) -> None:
    price = import_module("pandas").read_csv(source, usecols=["price"], float_precision="round_trip")["price"]
    rolling = price.rolling(int(window))
    calls = {
        "median": rolling.median,
        "quantile": lambda: rolling.quantile(0.9),
        "ts_rank": lambda: rolling.rank(pct=True),
    }
    start = time.process_time()
    statistic = calls[name]()
    seconds = time.process_time() - start
    above = statistic > 0.9 if name == "ts_rank" else price > statistic
    print(f"{seconds:.6f} s\n{(above & ~above.shift(fill_value=False)).sum()} signals")


BAR_FIELDS = ("open", "close", "high", "low", "volume", "amount")


def kunquant_library(folder: Path, alphas: Any) -> Any:
    """Compiled once, with the options that KunQuant's manual gives for streams, for the widest vectors."""
    op, cfake = import_module("KunQuant.Op"), import_module("KunQuant.jit.cfake")
    library = folder / "kunquant_alphas/kunquant_alphas.so"
    if not library.exists():
        builder = op.Builder()
        with builder:
            bars = alphas.AllData(**{name: op.Input(name) for name in BAR_FIELDS})
            for alpha in alphas.all_alpha:
                op.Output(alpha(bars), alpha.__name__)
        function = import_module("KunQuant.Stage").Function(builder.ops)
        config = import_module("KunQuant.Driver").KunCompilerConfig(
            partition_factor=8,
            dtype="double",
            blocking_len=8 if "avx512dq" in Path("/proc/cpuinfo").read_text() else None,
            split_source=8,
            input_layout="STREAM",
            output_layout="STREAM",
            options={"opt_reduce": False, "fast_log": True},
        )
        modules = [("alphas", function, config)]
        cfake.compileit(
            modules, library.stem, cfake.CppCompilerConfig(), tempdir=str(folder), keep_files=True
        )
    return import_module("KunQuant.runner.KunRunner").Library.load(str(library))


def kunquant_step_seconds(stream: Any, symbols: int, steps: int) -> Iterator[float]:
    """From bars that are ready. tapewarp's step also builds them, and hands over the values."""
    np = import_module("numpy")
    handles = [stream.queryBufferHandle(name) for name in BAR_FIELDS]
    random = np.random.default_rng(1)
    close = np.full(symbols, 100.0)
    for _ in range(steps):
        prices = close + random.integers(-10, 11, (4, symbols)).cumsum(axis=0) / 100
        sizes = random.integers(1, 1001, prices.shape).astype(float)
        close = prices[-1]
        bars = (prices[0], close, prices.max(0), prices.min(0), sizes.sum(0), (prices * sizes).sum(0))
        start = time.perf_counter()
        for handle, column in zip(handles, bars, strict=True):
            stream.pushData(handle, column)
        stream.run()
        yield time.perf_counter() - start


def kunquant_alphas(folder: str, symbols: str, lead: str, steps: str, *thread_counts: str) -> None:
    runner, alphas = import_module("KunQuant.runner.KunRunner"), import_module("KunQuant.predefined.Alpha101")
    library = kunquant_library(Path(folder), alphas)
    for count in map(int, thread_counts):
        executor = (
            runner.createMultiThreadExecutor(count) if count > 1 else runner.createSingleThreadExecutor()
        )
        stream = runner.StreamContext(executor, library.getModule("alphas"), int(symbols))
        # One thread would take long to fill the windows, and a step costs KunQuant the same before that.
        untimed = int(lead) if count > 1 else int(lead) // 10
        seconds = list(kunquant_step_seconds(stream, int(symbols), untimed + int(steps)))
        print(f"{count} threads: {statistics.median(seconds[untimed:]) * 1e6:.0f} us")
    print(len(alphas.all_alpha), "alphas")


JOBS: dict[str, Callable[..., None]] = {
    "group": group_prices,
    "TA-Lib": talib_ticks,
    "wickra": wickra_ticks,
    "polars": polars_bars,
    "pandas": pandas_order,
    "KunQuant": kunquant_alphas,
}

if __name__ == "__main__":
    JOBS[sys.argv[1]](*sys.argv[2:])
