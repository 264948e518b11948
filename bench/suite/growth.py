"""How speed and memory follow the size and shape of a job."""

import json
import re
import statistics
from collections.abc import Iterable
from pathlib import Path

from alphas import ALPHAS, LEAD, STEPS
from peers import Peers, Unavailable
from programs import TICKS, Build, figure, replay_seconds
from table import backend_name, print_cells, print_header, rounded
from workloads import BARS

SKEWS = (0, 0.72, 1)
TICKS_BY_BATCH = {1024: 1e6, 16_384: 4e6, 131_072: 1e7, 1_048_576: 2e7}


def with_periods(periods: Iterable[int], path: Path) -> Path:
    """ticks.toml for other periods, with its threshold in proportion."""
    scores = [f"score({n})" for n in periods]
    text = TICKS.read_text()
    threshold = figure("> #", text) * len(scores) / len(re.findall(r"score\(\d", text))
    path.write_text(re.sub(r"score\(\d.*> \d+", f"{' + '.join(scores)} > {threshold}", text, flags=re.DOTALL))
    return path


def print_tenfold(build: Build) -> None:
    market = build.market(1e7)
    jobs = {
        "`ticks` on 10^7 ticks": (market, TICKS),
        "ten times the ticks": (build.market(1e8), TICKS),
        "ten times the symbols": (build.market(1e7, symbols=100_000), TICKS),
        "ten times the formulas": (market, with_periods(range(2, 162), build.scratch / "many.toml")),
        "windows ten times as long": (market, with_periods(range(80, 1281, 80), build.scratch / "long.toml")),
    }
    print_header(
        "job", *(f"{backend_name(kind)}: {unit}" for kind in build.backends for unit in ("s", "MiB"))
    )
    for name, (tape, config) in jobs.items():
        cells = []
        for backend in build.backends:
            replays = [build.replay(tape, config, backend) for _ in range(build.runs)]
            seconds = statistics.median(map(replay_seconds, replays))
            cells += [rounded(seconds), rounded(max(replay.peak_mib for replay in replays))]
        print_cells(name, *cells)


def print_tenfold_steps(build: Build) -> None:
    """On the GPU if there is one. A CPU would take minutes to fill the windows of so many symbols."""
    backend = build.backends[0]
    few = 5000 if backend == "cuda" else 500
    print_header(f"a step on {backend_name(backend)}", f"{few:,} symbols: µs", f"{10 * few:,} symbols: µs")
    sizes = {"backend": backend, "spin": 1, "lead": build.scaled(LEAD), "steps": build.scaled(STEPS)}
    for name, config, trades in (("`bars`", BARS, 1), ("`alphas`", ALPHAS, 4)):
        lines = (build.bench("steps", config, symbols=n, trades=trades, **sizes) for n in (few, 10 * few))
        print_cells(name, *(rounded(figure("p50 # us", line[backend])) for line in lines))


def print_shapes(build: Build, peers: Peers, plot: Path) -> None:
    """Throughput against skew and batch size."""
    names = [backend_name(backend) for backend in build.backends]
    print_header("M ticks/s by batch", *(f"{name}: s = {skew}" for name in names for skew in SKEWS))
    curves: dict[str, dict[float, list[float]]] = {name: {skew: [] for skew in SKEWS} for name in names}
    for batch, ticks in TICKS_BY_BATCH.items():
        sizes = {"ticks": build.scaled(ticks), "lead": build.scaled(min(ticks, 6e6)), "batch": batch}
        for skew in SKEWS:
            for backend, line in build.bench("ticks", TICKS, skew=skew, runs=build.runs, **sizes).items():
                curves[backend_name(backend)][skew].append(figure("# M ticks/s", line))
        print_cells(
            f"{batch:,}", *(rounded(rates[-1]) for curve in curves.values() for rates in curve.values())
        )
    try:
        peers.python([], "matplotlib", "plot.py", plot, json.dumps(list(TICKS_BY_BATCH)), json.dumps(curves))
        print(f"\nThe plot is {plot}")
    except Unavailable as reason:
        print(f"\nNo plot: {reason}")
