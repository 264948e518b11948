"""Whole commands on all cores, by the wall clock, with their files in the page cache."""

import gzip
import shutil
import statistics
import zlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from peers import Peers, Unavailable, pinned
from programs import CORES, ROOT, TICKS, Build, Failure, Run, figure
from table import Row, Target, at_most, backend_name, rounded

TRADES = 3e7
PIECE_BYTES = 1 << 22
VALUES = ROOT / "bench/values.toml"
RECORDING = ROOT.parent / "shared/data/csv/us_20131007.csv.gz"
EXAMPLES = ["bars", "breadth", "crossover", "scanner", "trade_imbalance", "trailing_stop", "vwap_bands"]


def take_checksum(folder: Path) -> tuple[int, ...]:
    """Removes the files, so that the next run is not timed at that."""

    def of_piece(path: Path, start: int) -> int:
        with path.open("rb") as file:
            file.seek(start)
            return zlib.crc32(file.read(PIECE_BYTES))

    pieces = [
        (path, at) for path in sorted(folder.iterdir()) for at in range(0, path.stat().st_size, PIECE_BYTES)
    ]
    with ThreadPoolExecutor(CORES) as threads:
        checksum = tuple(threads.map(lambda piece: of_piece(*piece), pieces))
    shutil.rmtree(folder)
    return checksum


class Replays:
    """Runs of one command, by back end. They must all write the same bytes."""

    def __init__(self, build: Build, market: Path, config: Path, *flags: object) -> None:
        self.out = build.scratch / "out"
        self.replay = partial(build.replay, market, config)
        self.flags = ("--out", self.out, *flags)
        self.runs: dict[str, list[Run]] = {}
        self.checksums: set[tuple[int, ...]] = set()

    def add(self, *backends: str) -> None:
        for backend in backends:
            self.runs.setdefault(backend, []).append(self.replay(backend, *self.flags))
            self.checksums.add(take_checksum(self.out))
        if len(self.checksums) > 1:
            raise Failure("two runs wrote different files")

    def seconds(self, backend: str) -> float:
        return statistics.median(run.wall_seconds for run in self.runs[backend])

    def choice(self) -> str:
        return "cuda" if "back end cuda" in self.runs["auto"][0].notes else "cpu"


def rate_rows(build: Build, title: str, replays: Replays, unit: str, target: Target) -> Iterator[Row]:
    """The target is for the command as users give it. The other back end runs once, as a check."""
    replays.add(*["auto"] * build.runs)
    replays.add(*(backend for backend in build.backends if backend != replays.choice()))
    for backend, runs in replays.runs.items():
        rate = figure("# ticks?, ", runs[0].notes) / 1e6 / replays.seconds(backend)
        note = f"{rounded(replays.seconds(backend))} s"
        if backend == "auto":
            yield Row(title, f"auto: {backend_name(replays.choice())}", rate, unit, target, note)
        else:
            yield Row(title, backend_name(backend), rate, unit, note=f"{note}, one run")


def csv_in(build: Build) -> Iterator[Row]:
    replays = Replays(build, build.market(TRADES, ending="csv"), TICKS)
    yield from rate_rows(build, "`csv-in`, CSV through `ticks`", replays, "M ticks/s", Target(60))


def values_out(build: Build) -> Iterator[Row]:
    for name, goal in (("CSV", 20), ("Parquet", 40)):
        replays = Replays(build, build.market(TRADES), VALUES, "--out-format", name.lower())
        yield from rate_rows(build, f"`values-out`, tape to {name}", replays, "M rows/s", Target(goal))


def frames(build: Build, peers: Peers) -> Iterator[Row]:
    title, target = "`frames`, polars to Arrow", Target(100)
    try:
        if not (build.folder / "python/tapewarp").is_dir():
            raise Unavailable("this build has no Python package")
        homes = [build.folder / "python", *map(peers.install, pinned("polars"))]
        homes += [peers.fetch(name, name) for name in ("numpy", "pyarrow") if not find_spec(name)]
    except Unavailable as reason:
        yield Row(title, "", target=target, note=f"skipped: {reason}")
        return
    words = [build.market(TRADES, ending="csv"), build.market(TRADES), VALUES, build.runs, *build.backends]
    try:
        output = peers.python(homes, "numpy", "frames_job.py", *words).output
    except Unavailable as failure:
        raise Failure(str(failure)) from failure
    for backend in build.backends:
        rate, first = (figure(f"^{backend}: {words}", output) for words in ("# M", ".*first call #"))
        note = f"{rounded(first)} in the first call, which is not counted"
        yield Row(
            title,
            backend_name(backend),
            rate,
            "M rows/s",
            target if backend == build.backends[0] else None,
            note,
        )


def small(build: Build) -> Iterator[Row]:
    market, note = RECORDING, ""
    if not market.exists():
        market, note = build.scratch / "small.csv.gz", "; a made-up day, for lack of the recording"
        market.write_bytes(gzip.compress(build.market(2e5, 5, 10, "csv").read_bytes(), 6))
    for example in EXAMPLES:
        replays = Replays(build, market, ROOT / f"examples/{example}.toml")
        # These runs are short and so noisy. A card's is mostly its start, which varies little.
        replays.add(*["auto", "cpu"] * (2 * build.runs - 1), *build.backends[:-1])
        seconds = {name: replays.seconds(name) for name in replays.runs}
        times = ", ".join(f"{name} {rounded(1000 * taken)} ms" for name, taken in seconds.items())
        ratio = seconds.pop("auto") / min(seconds.values())
        yield Row(f"`small`, {example}", "auto", ratio, "times the better", at_most(1.2), times + note)
