"""The workloads that have the whole machine, on each back end."""

import re
import statistics
import subprocess
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from peers import Peers, Unavailable, pinned
from programs import ROOT, TICKS, Build, Failure, Run, figure, replay_seconds
from table import PUBLISHED, Row, Target, at_most, backend_name, rounded

BARS = ROOT / "bench/bars.toml"


def rows_of(workload: str, values: dict[str, float], unit: str, target: Target | None) -> Iterator[Row]:
    """`values` are by back end, and the target is the GPU's."""
    if "cuda" not in values and target:
        yield Row(workload, "CUDA", target=target, note="no GPU")
    for backend, value in values.items():
        yield Row(workload, backend_name(backend), value, unit, target if backend == "cuda" else None)


def figures(pattern: str, lines: dict[str, str]) -> dict[str, float]:
    return {backend: figure(pattern, line) for backend, line in lines.items()}


def ticks(build: Build, skew: float, goal: float) -> Iterator[Row]:
    sizes = {"ticks": build.scaled(1e8), "lead": build.scaled(6e6)}
    rates = figures("# M ticks/s", build.bench("ticks", TICKS, skew=skew, runs=build.runs, **sizes))
    yield from rows_of(f"`ticks`, s = {skew}, ring to signals", rates, "M ticks/s", Target(goal))


def to_subscriber(build: Build, tape: Path, config: Path, backend: str) -> tuple[Run, bytes]:
    """The replay, and what its subscriber printed, less the random id of the run."""
    endpoint, heard = f"ipc://{build.scratch}/signals", build.scratch / "heard"
    listen = [str(build.tapewarp), "sub", endpoint, "signal/"]
    with (
        heard.open("wb") as out,
        subprocess.Popen(listen, stdout=out, stderr=subprocess.DEVNULL) as subscriber,
    ):
        try:
            replay = build.replay(tape, config, backend, "--publish", endpoint, "--wait", 1)
        except BaseException:
            subscriber.kill()
            raise
    if subscriber.returncode != 0:
        raise Failure(f"the subscriber ended with status {subscriber.returncode}")
    return replay, re.sub(rb'"run":"\w+",', b"", heard.read_bytes())


def through_tape(build: Build, tape: Path, config: Path) -> tuple[dict[str, float], dict[str, float]]:
    """Millions of ticks a second and the peak memory, by back end."""
    rates, peaks, messages = {}, {}, set()
    for backend in build.backends:
        replays = []
        for _ in range(build.runs):
            replay, heard = to_subscriber(build, tape, config, backend)
            replays.append(replay)
            messages.add(hash(heard))
        rates[backend] = build.scaled(1e8) / 1e6 / statistics.median(map(replay_seconds, replays))
        peaks[backend] = max(replay.peak_mib for replay in replays)
    if len(messages) > 1:
        raise Failure("the subscriber heard different signals in two runs")
    return rates, peaks


def tape(build: Build) -> Iterator[Row]:
    rates, peaks = through_tape(build, build.market(1e8), TICKS)
    yield from rows_of("`ticks`, tape to subscriber", rates, "M ticks/s", Target(150))
    for backend, peak in peaks.items():
        yield Row("`ticks`, host memory", backend_name(backend), peak, "MiB", at_most(1024))


def debs(build: Build) -> Iterator[Row]:
    name, market = "`debs`, tape to subscriber", build.market(1e8, symbols=5504, rate=2000)
    rates, _ = through_tape(build, market, ROOT / "examples/debs2022.toml")
    market.unlink()
    yield from rows_of(name, rates, "M events/s", Target(100))
    yield Row(name, "the contest's best", 3.6, "M events/s", note=f"{PUBLISHED}, through gRPC")


def step_rows(name: str, lines: dict[str, str], target: Target | None) -> Iterator[Row]:
    notes = {
        backend_name(kind): f"p50; p99 {rounded(p99)}" for kind, p99 in figures("p99 # us", lines).items()
    }
    if "cpu" in lines:
        notes[backend_name("cpu")] += f"; threads that compute: {figure('cpu .# thread', lines['cpu']):.0f}"
    for row in rows_of(name, figures("p50 # us", lines), "µs", target):
        yield replace(row, note=notes.get(row.program, row.note))


def bars(build: Build) -> Iterator[Row]:
    for symbols, steps, target, tacuda in ((4096, 1000, 80, 161), (65_536, 200, 300, 764)):
        name = f"`bars`, a step of {symbols:,} symbols"
        sizes = {"symbols": symbols, "steps": build.scaled(steps), "lead": build.scaled(steps / 4)}
        yield from step_rows(name, build.bench("steps", BARS, spin=1, **sizes), at_most(target))
        ready_made = build.bench("steps", BARS, spin=1, trades=0, **sizes)
        yield from step_rows(f"{name}, from ready-made bars", ready_made, at_most(target))
        spread = build.bench("steps", BARS, spin=1, trades=4, batches=4, **sizes)
        yield from step_rows(f"{name}, from four batches of a trade each", spread, None)
        yield Row(name, "tacuda", tacuda, "µs", note=PUBLISHED)


def latency(build: Build) -> Iterator[Row]:
    for backend, rate, targets in (
        ("cuda", 1e6, (at_most(150), at_most(300))),
        ("cpu", 1e5, (at_most(10), None)),
    ):
        name = f"`latency` at {rate:,.0f} ticks/s"
        if backend not in build.backends:
            yield Row(name, "CUDA", target=targets[0], note="no GPU")
            continue
        line = build.bench("latency", TICKS, rate=rate, seconds=3 * build.scale, spin=1)[backend]
        for share, target in zip(("p50", "p99"), targets, strict=True):
            yield Row(
                name,
                backend_name(backend),
                figure(f"{share} # us", line),
                "µs",
                target,
                f"{share}, publisher",
            )
        if "subscriber" in line:
            yield Row(name, backend_name(backend), figure("p50 # us for", line), "µs", note="p50, subscriber")
    yield Row("`latency`", "DolphinDB Swordfish", 40, "µs", note=f"{PUBLISHED}, for 100 factors")


def covariance(build: Build, peers: Peers) -> Iterator[Row]:
    lines = build.bench("risk", ROOT / "bench/covariance.toml", symbols=5000, steps=build.scaled(200), spin=1)
    name = "`covariance`, 5,000 symbols, a step less its bars"
    yield from rows_of(name, figures("# us more", lines), "µs", at_most(150))
    lines = build.bench("risk", ROOT / "bench/risk.toml", symbols=500, steps=build.scaled(20))
    name = "`covariance`, a step with 100,000 scenarios of 500 assets"
    yield from rows_of(name, figures("p50 # us", lines), "µs", at_most(10_000))
    [scipy] = pinned("scipy")
    try:
        output = peers.python([peers.install(scipy)], "numpy", "../risk_numpy.py").output
    except Unavailable as reason:
        yield Row("`covariance`", "NumPy", note=f"skipped: {reason}")
        return
    for job in ("one update", "100000 scenarios"):
        yield Row(f"`covariance`, {job}", f"NumPy, {scipy}", 1000 * figure(f"# ms for {job}", output), "µs")
