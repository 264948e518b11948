"""`tapewarp sweep` against NumPy, and against itself however it is computed."""

import os
import signal
import tomllib

import numpy as np
import pandas as pd
import pytest
import sweep_reference as reference
from support import HEADER, assert_same_files, finish, read_csv

CROSSOVER = "ema(close, fast) > ema(close, slow) ? 1 : -1"
GRID = {"fast": [3, 7, 11], "slow": [19, 37]}


def config(position=CROSSOVER, grid=GRID, settings="", every="1s", frame="", top=""):
    lines = (
        grid if isinstance(grid, str) else "\n".join(f"{name} = {values}" for name, values in grid.items())
    )
    return f"""{top}
[frames.bar]
every = "{every}"
{frame}
[sweep]
frame = "bar"
position = '{position}'
{settings}
[sweep.grid]
{lines}
"""


def run_sweep(tapewarp, text, *arguments, out="out", **options):
    return tapewarp("sweep", *arguments, "-c", tapewarp.write("sweep.toml", text), "--out", out, **options)


def sweep_files(tapewarp, text, *arguments, **options):
    run_sweep(tapewarp, text, *arguments, **options)
    return {path.name: path.read_bytes() for path in (tapewarp.folder / "out").iterdir()}


def sweep_table(tapewarp, text, *arguments):
    return read_csv(sweep_files(tapewarp, text, *arguments)["sweep.csv"])


def read_trades(path):
    return read_csv(path).assign(time=lambda trades: pd.to_datetime(trades.time))


@pytest.fixture(scope="module")
def bars(market):
    """Many symbols miss many of these."""
    return reference.bars_of(read_trades(market), "1s")


def fade(bars, n, size):
    return -size * (bars.close / bars.close.groupby(bars.symbol).shift(n) - 1)


FADE = "-size * (close / delay(close, n) - 1)"
FADE_GRID = {"n": [1, 2, 5], "size": [-50, 0.5, 100]}


@pytest.mark.parametrize("delay", [0, 1])
def test_real_bars_equal_numpy(tapewarp, real_day, delay):
    settings = f"cost_bps = 1.5\ndelay = {delay}\nsplit = 2013-10-07T17:00:00Z"
    actual = sweep_table(tapewarp, config(settings=settings, every="1m"), real_day)
    bars = reference.bars_of(read_trades(real_day), "1min")
    split = pd.Timestamp("2013-10-07T17:00Z")
    reference.assert_equal(
        actual, reference.sweep(bars, reference.crossover, GRID, split, cost_bps=1.5, delay=delay)
    )


def test_a_return_worked_by_hand(tapewarp):
    closes = {"A": [100, 110, 99, 99], "B": [None, 50, None, 40]}
    rows = [f"{60 * i},{s},{c},1\n" for s, own in closes.items() for i, c in enumerate(own, 28_000_000) if c]
    text = config("close > 99 or close < 51 ? size : undefined", {"size": [2]}, "cost_bps = 100", "1m")
    row = sweep_table(tapewarp, text, tapewarp.write("few.csv", HEADER + "".join(rows))).iloc[0]
    # A: buys, gains 10%, then loses 10% and leaves. B: buys, and loses 20%.
    steps = np.array([-0.02, 0.2 - 0.02, -0.2 - 0.02, -0.4]) / 2
    assert row.total_return == pytest.approx(steps.sum())
    assert row.max_drawdown == pytest.approx(0.31)
    assert row.sharpe == pytest.approx(steps.mean() / steps.std(ddof=1) * (365.25 * 1440) ** 0.5)
    assert (row.turnover, row.trades) == (3, 3)


@pytest.mark.parametrize("delay", [0, 3])
def test_positions_of_any_size(tapewarp, market, bars, delay):
    settings = f"cost_bps = 2\ndelay = {delay}\nsteps_per_year = 252\nsplit = '2025-01-06 14:32'"
    split = pd.Timestamp("2025-01-06T14:32Z")
    reference.assert_equal(
        sweep_table(tapewarp, config(FADE, FADE_GRID, settings), market),
        reference.sweep(bars, fade, FADE_GRID, split, 252, cost_bps=2, delay=delay),
    )


def ranked(bars, k):
    return bars.close.groupby(bars.time).rank(pct=True) - k


def market_wide(bars, k):
    return bars.close.groupby(bars.time).transform("max") / 100 - k


@reference.by_symbol
def creeping(close, k):
    out = np.zeros(len(close) + 1)
    for t, price in enumerate(close):
        out[t + 1] = k * out[t] + price / 1000
    return out[1:]


KINDS = {
    "across symbols": ("rank(close) - k", "", ranked),
    "market-wide": ("cs_max(close) / 100 - k", "", market_wide),
    "a market-wide value": ("top / 100 - k", "values.top = 'cs_max(close)'", market_wide),
    "constant": ("k", "", lambda bars, k: k),
    "constant beside the market": ("k", "values.top = 'cs_max(close)'", lambda bars, k: k),
    "its own past": ("k * prev(position, 0) + close / 1000", "", creeping),
    "a parameter hides a value": ("k * one", "values = { k = 'close', one = '1' }", lambda bars, k: k),
    "a value named position": ("k * position", "values.position = '2'", lambda bars, k: 2 * k),
}


@pytest.mark.parametrize(("position", "frame", "rule"), KINDS.values(), ids=KINDS)
def test_each_kind_of_position(tapewarp, market, bars, position, frame, rule):
    grid = {"k": [-0.25, 0.5, 0.75]}
    reference.assert_equal(
        sweep_table(tapewarp, config(position, grid, "cost_bps = 1\ndelay = 1", frame=frame), market),
        reference.sweep(bars, rule, grid, cost_bps=1, delay=1),
    )


@pytest.mark.parametrize("trades", [1, 5])
def test_frames_that_step_on_trades(tapewarp, market, trades):
    ticks = read_trades(market)
    bars = ticks[ticks.groupby("symbol").cumcount() % trades == trades - 1].rename(columns={"price": "close"})
    text = config(FADE, FADE_GRID, every="trade" if trades == 1 else f"{trades} trades")
    reference.assert_equal(sweep_table(tapewarp, text, market), reference.sweep(bars, fade, FADE_GRID))


def test_only_the_frames_symbols_share_the_portfolio(tapewarp, market, bars):
    text = config(FADE, FADE_GRID, frame='symbols = ["AAAJ", "AAAK"]\nvalues.top = "cs_max(close)"')
    own = bars[bars.symbol.isin(["AAAJ", "AAAK"])]
    reference.assert_equal(sweep_table(tapewarp, text, market), reference.sweep(own, fade, FADE_GRID))


def test_the_curves_are_the_best_combinations(tapewarp, market):
    grid = {"n": [1, 2, 3, 4], "size": [-5, 1, 20]}
    files = sweep_files(tapewarp, config(FADE, grid, "rank_by = 'total_return'", "50ms"), market)
    curves = read_trades(files["equity.csv"]).set_index("time")
    best = read_csv(files["sweep.csv"]).nlargest(10, "total_return")
    assert list(curves) == [f"n={row.n} size={row.size}" for row in best.itertuples()]
    bars = reference.bars_of(read_trades(market), "50ms")
    for name, row in zip(curves, best.itertuples(), strict=True):
        equity = reference.step_sums(bars, fade(bars, row.n, row.size)).net.cumsum()
        assert 512 <= len(curves) <= 1024 < len(equity) / 2
        assert curves.index[-1] == equity.index[-1]
        np.testing.assert_allclose(curves[name], equity[curves.index], atol=1e-13)


def test_ranges_and_durations(tapewarp, market):
    grid = """k = { from = -0.3, to = 0.35, step = 0.1 }
              span = { from = "30s", to = "1m", step = "15s" }
              n = { from = 4, to = 5 }
              lone = 7"""
    lines = sweep_files(tapewarp, config("k * sma(close, span) / n / lone", grid), market)["sweep.csv"]
    assert [line.split(",")[:4] for line in lines.decode().splitlines()[1:]] == [
        [k, span, n, "7"]
        for k in ["-0.3", "-0.2", "-0.1", "0", "0.1", "0.2", "0.3"]
        for span in ["30s", "45s", "1m"]
        for n in "45"
    ]


SAME_BITS = {
    "bars": config(FADE, {"n": [1, 2, 5], "size": [-50, 0.3, 0.7, 1, 3, 9, 100]}, "cost_bps = 1.5"),
    "filled": config(settings="delay = 1\nsplit = '2025-01-06 14:32'", every="100ms", frame="empty = 'fill'"),
    "market": config("rank(close) * cs_mean(zscore(close, n))", {"n": [3, 4, 9]}, "cost_bps = 1", "200ms"),
    # More steps times combinations than the GPU sums at once.
    "trades": config(FADE, {"n": [1, 2, 5], "size": "{ from = 1, to = 150 }"}, "cost_bps = 1", "trade"),
}


@pytest.mark.parametrize("backend", ["cpu", "cuda"])
@pytest.mark.parametrize("text", SAME_BITS.values(), ids=SAME_BITS)
def test_the_same_bytes_however_it_is_computed(tapewarp, market, no_gpu_reason, text, backend):
    if backend == "cuda" and no_gpu_reason and not os.environ.get("TAPEWARP_REQUIRE_GPU"):
        pytest.skip(no_gpu_reason)
    expected = sweep_files(tapewarp, text, market, "--backend", "cpu", "--threads", 1)
    for batch in (7, 1000, 100_000):
        flags = ("--backend", backend, "--batch", batch, "--threads", 3)
        assert_same_files(sweep_files(tapewarp, text, market, *flags), expected)


def test_a_large_grid_takes_passes_that_change_nothing(tapewarp, market):
    few = ("--symbols", "AAAA,AAAB,NONE")
    result = run_sweep(tapewarp, config("k", "k = { from = 1, to = 10_001 }", every="10s"), market, *few)
    assert "combinations 10,001 to 10,001" in result.stderr
    assert result.stderr.count("NONE") == 1
    whole = (tapewarp.folder / "out/sweep.csv").read_bytes().splitlines()
    part = sweep_files(tapewarp, config("k", {"k": [10_000, 10_001]}, every="10s"), market, *few)
    assert len(whole) == 10_002
    assert whole[-2:] == part["sweep.csv"].splitlines()[1:]


def test_stdin_serves_one_pass_only(tapewarp, market):
    expected = sweep_files(tapewarp, config(), market)
    assert_same_files(sweep_files(tapewarp, config(), "-", input=market.read_bytes()), expected)
    result = run_sweep(tapewarp, config("k", "k = { from = 1, to = 10_001 }"), "-", status=2)
    assert "stdin can be read only once" in result.stderr


def test_the_best_is_chosen_before_the_split_and_runs_live(tapewarp, market):
    tapewarp.write("facts.csv", "symbol,weight\nAAAA,2\nAAAB,0.5\nAAAC,1\n")
    text = config(
        "weight * lean(n) * (size ^ 2 - 2) * prev(position, 1) ^ 0 * (time_of_day < 14:31 ? 1 : -1)",
        {"n": [1, 2, 3, 5, 8], "size": [-2, -1]},
        "split = 2025-01-06T14:31:00Z\ncost_bps = 0.01",
        frame="[frames.bar.values]\nz = 'close'\nclose = 'close'\n[frames.bar.signals.up]\nwhen = 'z > 0'",
        top="attributes = 'facts.csv'\n[functions]\n'lean(n)' = 'close / delay(close, n) - 1'",
    )
    table = sweep_table(tapewarp, text, market)
    best = table.loc[table.sharpe_before.idxmax()]
    assert best.name != table.sharpe.idxmax()
    written = tomllib.loads((tapewarp.folder / "out/best.toml").read_text())
    assert "sweep" not in written
    assert f"lean({best.n:g}) * (({best['size']:g}) ^ 2" in written["frames"]["bar"]["values"]["position"]

    tapewarp("replay", market, "-c", "out/best.toml", "--out", "again")
    rows = read_trades(tapewarp.folder / "again/bar.csv")
    assert list(rows) == ["time", "symbol", "z", "close", "position"]
    assert reference.step_sums(rows, rows.position, 0.01).net.sum() == pytest.approx(best.total_return)
    tapewarp("run", "-c", "out/best.toml", "--out", "live", input=market.read_bytes())
    live = (tapewarp.folder / "live/bar.csv").read_bytes()
    assert live.count(b"\n") > len(rows) / 2
    assert (tapewarp.folder / "again/bar.csv").read_bytes().startswith(live)


WIDE = "{ from = 1, to = 2000 }"
REFUSED = [
    (config(grid=""), "the grid is empty"),
    (config().split("[sweep.grid]")[0], "the grid is empty"),
    (config(grid={"fast": [3], "slow": []}), "the grid is empty: 'slow' has no values"),
    (config(grid={"fast": [3], "slow": "{ from = 9, to = 5 }"}), "the range of 'slow' is empty"),
    (config(grid={"fast": WIDE, "slow": WIDE}), "2000 of 'fast' times 2000 of 'slow' make 4000000"),
    (config(grid={"fast": "{ from = 1, to = 1e12 }"}), "the range of 'fast' has 1000000000000 values"),
    (config(grid={"fast": "{ from = 1, to = 1e300 }"}), "the range of 'fast' needs more than 15 digits"),
    (config(grid={"fast": "{ from = 1, to = 5, step = 0 }"}), "the range of 'fast' needs a 'step' above 0"),
    (config(grid={"fast": "{ from = '1s', to = '5s' }"}), "all as durations"),
    (config(grid={"fast": "{ from = 1, stop = 5 }"}), "unknown key 'stop'"),
    (config(grid={"fast": [3], "slwo": [9]}), "unknown parameter 'slwo'"),
    (config(grid={"fast": [3]}), "unknown name 'slow'"),
    (config(grid={"fast": [3, 3.0], "slow": [9]}), "'fast' lists 3 twice"),
    (config(grid={"fast": "[3, nan]", "slow": [9]}), "'fast' must be a finite number"),
    (config(grid={"fast": ["3"], "slow": [9]}), "'fast' takes numbers without quotes"),
    (config(grid={"fast": [3, 4, 2.5], "slow": [9, 10]}), "in the combination fast=2.5 slow=9"),
    (config("ema(close, 10500 - n)", "n = { from = 1, to = 10_500 }"), "n=10500"),
    (config("position + k", {"k": [1]}), "prev(position, 0)"),
    (config("prev(bar.position, 0) + k", {"k": [1, 2]}), "unknown name 'position'"),
    (config("trades", {"trades": [1]}), "a parameter cannot be named 'trades'"),
    (config(settings="cost = 1"), "unknown key 'cost'"),
    (config(settings="delay = 0.5"), "'delay' is a whole number"),
    (config(settings="split = 'soon'"), "'split'"),
    (config().replace('frame = "bar"', 'frame = "baz"'), "did you mean 'bar'?"),
]


@pytest.mark.parametrize(("text", "message"), REFUSED, ids=[message for _, message in REFUSED])
def test_refused_before_any_work(tapewarp, text, message):
    assert message in run_sweep(tapewarp, text, "absent.csv", status=2).stderr
    assert not (tapewarp.folder / "out").exists()
    assert message in tapewarp("check", "-c", "sweep.toml", status=2).stderr


def test_what_cannot_be_ranked_says_so(tapewarp, market):
    assert "has no [sweep]" in run_sweep(tapewarp, "[frames.a]\nevery = '1s'", market, status=2).stderr
    assert "no step" in run_sweep(tapewarp, config(), tapewarp.write("none.csv", HEADER), status=1).stderr
    assert (
        "nothing to rank"
        in run_sweep(tapewarp, config(settings="split = 2020-01-01"), market, status=1).stderr
    )
    assert "no step is after" in run_sweep(tapewarp, config(settings="split = 2030-01-01"), market).stderr
    assert "no combination can be ranked" in run_sweep(tapewarp, config(every="1m"), market).stderr
    idle = config(
        grid={"fast": [3], "slow": [19, 5000]}, settings="rank_by = 'total_return'\ncost_bps = 1000"
    )
    assert "fast=3 slow=5000, makes no trade" in run_sweep(tapewarp, idle, market).stderr


@pytest.mark.parametrize(
    ("days", "settings", "warns"), [(13, "", True), (14, "", False), (13, "steps_per_year = 252", False)]
)
def test_an_input_too_short_to_show_a_years_steps_says_so(tapewarp, days, settings, warns):
    trades = "".join(f"{1_700_000_000 + 86_400 * day},A,{100 + day % 3},1\n" for day in range(days + 1))
    text = config("n", {"n": [1]}, settings, every="1d")
    assert ("Set steps_per_year" in run_sweep(tapewarp, text, "-", input=HEADER + trades).stderr) == warns


def test_no_input_is_overwritten(tapewarp, market):
    own = tapewarp.write("sweep.csv", market.read_bytes())
    assert "would overwrite" in run_sweep(tapewarp, config(), own, out=".", status=2).stderr
    assert own.read_bytes() == market.read_bytes()


def test_an_interrupted_sweep_keeps_the_earlier_results(tapewarp, market):
    earlier = sweep_files(tapewarp, config(), market)
    process = tapewarp.start("sweep", "-", "-c", "sweep.toml", "--out", "out")
    process.stdin.write(market.read_bytes())
    process.stdin.flush()
    assert b"back end" in process.stderr.readline()
    process.send_signal(signal.SIGINT)
    assert "interrupted" in finish(process, status=1).stderr
    assert {path.name: path.read_bytes() for path in (tapewarp.folder / "out").iterdir()} == earlier


def test_a_state_too_large_for_memory_takes_more_passes(tapewarp, market):
    # Each has a ring of 8 MiB for each of 40 symbols, of which next to nothing is touched.
    count = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE") // (40 << 23) + 2
    grid = {"k": list(range(2, 2 + count))}
    expected = sweep_files(tapewarp, config("k", grid, every="1m"), market)["sweep.csv"]
    text = config("coalesce(delay(close * k, 1e6), k)", grid, every="1m")
    assert "a pass for combinations" in run_sweep(tapewarp, text, market, "--backend", "cpu").stderr
    assert (tapewarp.folder / "out/sweep.csv").read_bytes() == expected


def test_ready_made_bars_and_a_split_on_the_sessions_clock(tapewarp, bars):
    rows = bars.assign(time=bars.time - pd.Timedelta("1s"), open=bars.close, high=1e6, low=0.01, volume=1)
    session = "[session]\npreset = 'us_equities'"
    text = config(FADE, FADE_GRID, "split = 2025-01-06T09:32:00", top=session)
    reference.assert_equal(
        sweep_table(tapewarp, text, tapewarp.write("bars.csv", rows.to_csv(index=False))),
        reference.sweep(bars, fade, FADE_GRID, pd.Timestamp("2025-01-06T14:32Z")),
    )


@pytest.mark.parametrize("every", ["1d", "1 trades", "trade"])
def test_the_split_dates_own_bar_comes_after_it(tapewarp, every):
    days = [f"2025-01-0{day},A,{c},{c},{c},{c},1\n" for day, c in enumerate([100, 100, 125, 250, 250], 1)]
    path = tapewarp.write("days.csv", "time,symbol,open,high,low,close,volume\n" + "".join(days))
    table = sweep_table(tapewarp, config("n", {"n": [1]}, "split = 2025-01-04", every), path)
    assert (table.total_return_before[0], table.total_return_after[0]) == (0.25, 1)
