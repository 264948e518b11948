"""Runs each workload through the engine that users run, and prints its figures beside the targets and peers.

It needs about 10 GB of memory, and 10 GB under TMPDIR. The peers of
bench/requirements.txt are installed under BUILD/peers on first use, and KunQuant then compiles for a while.
The status is 1 if a workload fails or two back ends disagree. A missed target is only marked.
"""

import argparse
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import alphas
import commands
import formulas
import growth
import one_core
import workloads
from peers import Peers
from programs import CORES, ROOT, Build, Failure, run
from table import Row, print_header

WORKLOADS: dict[str, Callable[[Build, Peers], Iterator[Row]]] = {
    "ticks": lambda build, _: workloads.ticks(build, 0.72, 800),
    "skewed": lambda build, _: workloads.ticks(build, 1, 120),
    "desk": lambda build, _: formulas.desk(build),
    "durations": lambda build, _: formulas.durations(build),
    "loops": lambda build, _: formulas.plain(build, "loops", 3e7, 200),
    "keyed": lambda build, _: formulas.plain(build, "keyed", 3e7, 300),
    "others": lambda build, _: formulas.plain(build, "others", 1e8, 500),
    "csv-in": lambda build, _: commands.csv_in(build),
    "values-out": lambda build, _: commands.values_out(build),
    "frames": commands.frames,
    "small": lambda build, _: commands.small(build),
    "tape": lambda build, _: workloads.tape(build),
    "bars": lambda build, _: workloads.bars(build),
    "alphas": alphas.step,
    "alphas-batch": lambda build, _: alphas.batch(build),
    "latency": lambda build, _: workloads.latency(build),
    "covariance": workloads.covariance,
    "debs": lambda build, _: workloads.debs(build),
    "decoders": one_core.decoders,
}
# These come first, and run side by side.
ONE_CORE = {
    "one-core": one_core.ticks,
    "csv": one_core.csv,
    "order": one_core.order,
    "desk-peer": one_core.desk,
}
PARTS = [*ONE_CORE, *WORKLOADS, "tenfold", "plot"]


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("bench/run.sh", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"only these, of: {', '.join(PARTS)}")
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="the build folder")
    parser.add_argument("--plot", type=Path, help="a PNG or SVG file (default BUILD/throughput.png)")
    parser.add_argument(
        "--wheels", type=Path, help="install peers only from this folder, and skip those it lacks"
    )
    parser.add_argument("--runs", type=int, default=3, help="for each median (default 3)")
    parser.add_argument(
        "--scale", type=float, default=1, help="shrink the jobs for a trial, with no verdicts"
    )
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"no part is called {unknown.pop()}. There are: {', '.join(PARTS)}")
    if options.runs < 1 or not 0 < options.scale <= 1:
        parser.error("--runs is at least 1, and --scale is above 0 and at most 1")
    if not (options.build / "bench/bench_ticks").exists():
        parser.error(f"{options.build} has no benchmarks: run scripts/build.sh all")
    return options


def hardware(build: Build) -> str:
    names = [line for line in run("lscpu").output.splitlines() if line.startswith("Model name")]
    text = f"{names[0].partition(':')[2].strip()}, {CORES} cores"
    if "cuda" in build.backends and shutil.which("nvidia-smi"):
        text += "; " + run("nvidia-smi", "--query-gpu=name", "--format=csv,noheader").output.splitlines()[0]
    return text


def collect(rows: Iterator[Row]) -> list[Row]:
    return list(rows)


def report(build: Build, peers: Peers, parts: list[str], plot: Path) -> bool:
    """Returns whether every part gave its figures."""
    print(
        f"{hardware(build)}. Medians of {build.runs} runs, or of the steps in one.",
        *[f"A trial at scale {build.scale}."] * (build.scale < 1),
    )
    if {*ONE_CORE, *WORKLOADS} & {*parts}:
        print_header("workload", "program", "result", "target", "verdict", "note")
    complete, seconds = True, {}
    begun = {
        part: ThreadPoolExecutor(1).submit(collect, ONE_CORE[part](build, peers))
        for part in parts
        if part in ONE_CORE
    }
    for part in parts:
        start = time.monotonic()
        try:
            if part == "tenfold":
                growth.print_tenfold(build)
                growth.print_tenfold_steps(build)
            elif part == "plot":
                growth.print_shapes(build, peers, plot)
            else:
                for row in begun[part].result() if part in begun else WORKLOADS[part](build, peers):
                    row.print(judged=build.scale == 1)
        except (Failure, OSError) as failure:
            Row(part, "", note=f"**failed**: {failure}").print(judged=False)
            complete = False
        seconds[part] = time.monotonic() - start
    print("\nSeconds taken:", ", ".join(f"{part} {taken:.0f}" for part, taken in seconds.items()))
    return complete


def main() -> int:
    options = parse_options()
    folder = options.build.resolve()
    parts = [part for part in PARTS if part in (options.parts or PARTS)]
    with tempfile.TemporaryDirectory() as scratch:
        build = Build(folder, Path(scratch), options.scale, options.runs)
        peers = Peers(folder / "peers", options.wheels)
        return 0 if report(build, peers, parts, options.plot or folder / "throughput.png") else 1


if __name__ == "__main__":
    sys.exit(main())
