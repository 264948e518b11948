"""A workload for each kind of formula, from the pinned ring to signals on the host."""

from collections.abc import Iterator
from pathlib import Path

from programs import CORES, ROOT, Build, Failure, figure
from table import Row, Target, at_most, backend_name, rounded
from workloads import figures, rows_of

RATE = 100_000
SYMBOLS = 10_000
# Of the windows of durations.toml.
SECONDS_HELD = (5, 300, 60, 300, 10, 300)


def config_of(name: str) -> Path:
    return ROOT / f"bench/{name}.toml"


def measure(build: Build, name: str, ticks: float, lead: float, **settings: object) -> dict[str, str]:
    sizes = {"ticks": build.scaled(ticks), "lead": build.scaled(lead), "symbols": build.scaled(SYMBOLS)}
    return build.bench(
        "ticks", config_of(name), rate=build.scaled(RATE), runs=build.runs, **sizes, **settings
    )


def rate_rows(name: str, lines: dict[str, str], goal: float) -> Iterator[Row]:
    return rows_of(f"`{name}`, ring to signals", figures("# M ticks/s", lines), "M ticks/s", Target(goal))


def plain(build: Build, name: str, ticks: float, goal: float) -> Iterator[Row]:
    yield from rate_rows(name, measure(build, name, ticks, 6e6), goal)


def durations(build: Build) -> Iterator[Row]:
    """The lead fills the longest window."""
    lines = measure(build, "durations", 3e7, max(SECONDS_HELD) * RATE, memory=1)
    yield from rate_rows("durations", lines, 400)
    steps = sum(SECONDS_HELD) * build.scaled(RATE)
    for backend, taken in figures("# bytes", lines).items():
        of_step = (taken - 2048 * build.scaled(SYMBOLS)) / steps
        note = f"past 2 KiB a symbol; {rounded(taken / 2**20)} MiB with all buffers, for {steps:,} steps"
        yield Row("`durations`, memory", backend_name(backend), of_step, "bytes a step", at_most(64), note)


def desk(build: Build) -> Iterator[Row]:
    lines = measure(build, "desk", 3e7, 6e6)
    yield from rate_rows("desk", lines, 200)
    title, target = "`desk`, latency at 1,000,000 ticks/s", at_most(300)
    if "cuda" not in lines:
        yield Row(title, "CUDA", target=target, note="no GPU")
        return
    rates = figures("# M ticks/s", lines)
    yield Row(
        "`desk`, ring to signals", "CUDA", rates["cuda"] / rates["cpu"], f"times {CORES} cores", Target(5)
    )
    sizes = {"seconds": 3 * build.scale, "symbols": build.scaled(SYMBOLS)}
    line = build.bench("latency", config_of("desk"), backend="cuda", rate=1e6, spin=1, **sizes)["cuda"]
    if "max_steps" in line:
        raise Failure("a symbol passes max_steps or max_keys, and its values are undefined")
    note = f"p99, publisher; p50 {rounded(figure('p50 # us', line))}"
    yield Row(title, "CUDA", figure("p99 # us", line), "µs", target, note)
