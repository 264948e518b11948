"""The workloads that are measured in CPU time on one thread, beside their peers."""

import statistics
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from datetime import datetime
from functools import cache, partial
from itertools import product
from pathlib import Path

from peers import Peers, Unavailable, pinned
from programs import CORES, ROOT, TICKS, Build, figure, run
from table import PUBLISHED, Row, Target, rounded

TICK_COUNT = 6e6
ORDER_STATISTICS = {
    "median": "price > median(price, {})",
    "quantile": "price > quantile(price, {}, 0.9)",
    "ts_rank": "ts_rank(price, {}) > 0.9",
}
# The peers are slow, so several run at once, each still with a physical core to itself.
POOL = ThreadPoolExecutor(max(1, CORES // 4))


@dataclass
class Timing:
    seconds: float
    result: str


@dataclass
class Rival:
    name: str
    job: Callable[[int], Timing]
    times: float  # how much faster tapewarp should be
    published: str = ""
    is_slow: bool = False  # so that it gets only one turn


def attempt(job: Callable[[int], Timing], turn: int) -> Timing | Unavailable:
    try:
        return job(turn)
    except Unavailable as reason:
        return reason


def race(build: Build, workload: str, own: Callable[[int], Timing], rivals: list[Rival]) -> Iterator[Row]:
    """Contenders take turns, so that all meet the same noise. A job is given the number of its turn."""
    entries = [Rival("CPU, 1 thread", own, 0), *rivals]
    turns: list[list[Future[Timing | Unavailable]]] = [[] for _ in entries]
    for turn in range(build.runs):
        for entry, futures in zip(entries, turns, strict=True):
            if turn == 0 or not entry.is_slow:
                futures.append(POOL.submit(attempt, entry.job, turn))
    ours = 0.0
    for entry, futures in zip(entries, turns, strict=True):
        outcomes = [future.result() for future in futures]
        timings = [outcome for outcome in outcomes if isinstance(outcome, Timing)]
        if not timings:
            quoted = f"; {PUBLISHED}: {entry.published}" if entry.published else ""
            yield Row(
                workload, entry.name, target=Target(entry.times), note=f"skipped: {outcomes[0]}{quoted}"
            )
            continue
        seconds = statistics.median(timing.seconds for timing in timings)
        if entry is entries[0]:
            ours = seconds
            yield Row(workload, entry.name, seconds, "CPU s", note=timings[0].result)
        else:
            note = f"{rounded(seconds)} CPU s, {timings[0].result}" + ", one run" * entry.is_slow
            yield Row(workload, entry.name, seconds / ours, "times ours", Target(entry.times), note)


def ticks(build: Build, peers: Peers) -> Iterator[Row]:
    """The whole command on a tape, against the peers' indicator calls alone on grouped arrays."""
    tape, source = build.market(TICK_COUNT), build.market(TICK_COUNT, ending="csv")
    grouped = build.scratch / "grouped.npz"

    def own(_: int) -> Timing:
        replay = build.replay(tape, TICKS, "cpu", "--threads", 1)
        return Timing(replay.cpu_seconds, f"{len(replay.output.splitlines()) - 1} signals")

    def theirs(peer: str, turn: int) -> Timing:
        peers.install(peer)
        peers.group(source, grouped)
        output = peers.job(peer, grouped, *(["check"] if turn == 0 else [])).output
        return Timing(figure("^# s", output), output.strip().rpartition("\n")[2])

    old_talib, new_talib, wickra = *pinned("TA-Lib"), *pinned("wickra")
    rivals = [
        Rival(wickra, partial(theirs, wickra), 2, is_slow=True),
        Rival(new_talib, partial(theirs, new_talib), 2),
        Rival(old_talib, partial(theirs, old_talib), 5, "0.9 to 1.2 M ticks/s for 0.6.4"),
    ]
    yield from race(build, "`ticks`, one core", own, rivals)


def with_epochs(source: Path) -> Path:
    """The same rows, with times in nanoseconds."""
    path = source.with_name(f"epochs-{source.name}")
    seconds = cache(lambda text: int(datetime.fromisoformat(f"{text}Z").timestamp()))
    with source.open() as lines, path.open("w") as out:
        out.write(next(lines))
        out.writelines(f"{seconds(line[:19])}{line[20:29]}{line[30:]}" for line in lines)
    return path


def csv(build: Build, peers: Peers) -> Iterator[Row]:
    source = build.market(TICK_COUNT, ending="csv")
    yield from csv_to_bars(build, peers, source, "RFC 3339")
    yield from csv_to_bars(build, peers, with_epochs(source), "epochs")


def csv_to_bars(build: Build, peers: Peers, source: Path, times: str) -> Iterator[Row]:
    """Whole commands, from a CSV file of trades to one of one-minute bars."""
    [polars] = pinned("polars")

    def with_bars(seconds: float, path: Path) -> Timing:
        with path.open("rb") as lines:
            return Timing(seconds, f"{sum(1 for _ in lines) - 1:,} bars")

    def own(turn: int) -> Timing:
        out = build.scratch / f"bars-{turn}"
        replay = build.replay(source, ROOT / "bench/minutes.toml", "cpu", "--threads", 1, "--out", out)
        return with_bars(replay.cpu_seconds, out / "m1.csv")

    def theirs(turn: int) -> Timing:
        out = build.scratch / f"polars-{turn}.csv"
        return with_bars(peers.job(polars, source, out, times).cpu_seconds, out)

    yield from race(
        build, f"`csv`, {times}", own, [Rival(polars, theirs, 3, "1.2 to 1.7 M rows a CPU second for 1.44")]
    )


def order(build: Build, peers: Peers) -> Iterator[Row]:
    """The whole command on one symbol's tape, against pandas' rolling call alone."""
    tape, source = build.market(1e6, symbols=1), build.market(1e6, symbols=1, ending="csv")
    [pandas] = pinned("pandas")

    def own(config: Path, _: int) -> Timing:
        replay = build.replay(tape, config, "cpu", "--threads", 1)
        return Timing(replay.cpu_seconds, f"{len(replay.output.splitlines()) - 1} signals")

    def theirs(name: str, window: int, _: int) -> Timing:
        output = peers.job(pandas, source, name, window).output
        return Timing(figure("^# s", output), output.strip().rpartition("\n")[2])

    for (name, condition), window in product(ORDER_STATISTICS.items(), (100, 1000, 10_000, 100_000)):
        config = build.scratch / f"{name}-{window}.toml"
        config.write_text(f'frames.t = {{ every = "trade", signals.up = "{condition.format(window)}" }}')
        rival = Rival(pandas, partial(theirs, name, window), 2)
        yield from race(build, f"`order`, {name} of {window:,}", partial(own, config), [rival])


def desk(build: Build, peers: Peers) -> Iterator[Row]:
    """The whole command on a tape, against polars on data in memory. Five minutes fill every window."""
    tape, source = (build.market(TICK_COUNT, rate=20_000, ending=ending) for ending in ("tape", "csv"))
    [polars], [numba] = pinned("polars"), pinned("numba")

    def own(_: int) -> Timing:
        replay = build.replay(tape, ROOT / "bench/desk.toml", "cpu", "--threads", 1)
        counts = Counter(line.rpartition(",")[2] for line in replay.output.splitlines()[1:])
        return Timing(replay.cpu_seconds, ", ".join(f"{counts[name]} {name}" for name in sorted(counts)))

    def theirs(_: int) -> Timing:
        output = peers.python(
            [peers.install(polars), peers.install(numba)], "numpy", "desk_job.py", source
        ).output
        return Timing(figure("^# s", output), output.strip().rpartition("\n")[2])

    yield from race(build, "`desk`, one core", own, [Rival(f"{polars} with {numba}", theirs, 1)])


def decoders(build: Build, _: Peers) -> Iterator[Row]:
    itch = (
        POOL.submit(run, build.folder / "bench/bench_itch", build.scaled(1.5e6), build.runs).result().output
    )
    yield Row("`itch`, a file", "CPU, 1 thread", figure("^file +#", itch), "M messages/s", Target(20))
    yield Row("`itch`, MoldUDP64 packets", "CPU, 1 thread", figure("^packets +#", itch), "M messages/s")
    yield Row("`itch`", "itch-book", 17, "M messages/s", note=f"{PUBLISHED}, with a full book")
    dbn = POOL.submit(run, build.folder / "bench/bench_dbn", build.scaled(1e7), build.runs).result().output
    yield Row("DBN, a file", "CPU, 1 thread", figure("^file +#", dbn), "M trades/s")
