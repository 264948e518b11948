"""The 101 alphas, beside KunQuant."""

import statistics
from collections.abc import Iterator

from peers import Peers, Unavailable, pinned
from programs import CORES, ROOT, Build, figure
from table import PUBLISHED, Row, Target, at_most, rounded
from workloads import figures, rows_of, step_rows

ALPHAS = ROOT / "examples/alphas.toml"
SYMBOLS, LEAD, STEPS = 5000, 260, 40


def step(build: Build, peers: Peers) -> Iterator[Row]:
    name = f"`alphas`, a step of {SYMBOLS:,} symbols"
    lead, steps = build.scaled(LEAD), build.scaled(STEPS)
    sizes = {"symbols": SYMBOLS, "lead": lead, "steps": steps, "trades": 4}
    lines = build.bench("steps", ALPHAS, spin=1, **sizes)
    yield from step_rows(name, lines, at_most(1000))

    [kunquant] = pinned("KunQuant")
    try:
        output = peers.job(kunquant, peers.folder, SYMBOLS, lead, steps, *{1, CORES}).output
    except Unavailable as reason:
        yield Row(name, kunquant, target=Target(5), note=f"skipped: {reason}")
        return
    theirs = {threads: figure(f"^{threads} threads: # us", output) for threads in (1, CORES)}
    note = f"p50; it has {figure('# alphas', output):.0f} of the alphas"
    for threads, micros in theirs.items():
        yield Row(name, f"{kunquant}, {threads} thread{'s' * (threads > 1)}", micros, "µs", note=note)
    if "cuda" in lines:
        best = min(theirs.values())
        times = best / figure("p50 # us", lines["cuda"])
        yield Row(name, kunquant, times, "times CUDA's", Target(5), f"at its best, {rounded(best)} µs")


def batch(build: Build) -> Iterator[Row]:
    name = "`alphas`, 1,024 symbols x 2,600 bars"
    sizes = {"symbols": 1024, "trades": 4, "lead": build.scaled(LEAD), "bars": build.scaled(2600)}
    runs = [figures("# ms for", build.bench("steps", ALPHAS, **sizes)) for _ in range(build.runs)]
    medians = {backend: statistics.median(run[backend] for run in runs) for backend in build.backends}
    yield from rows_of(name, medians, "ms", at_most(170))
    yield Row(name, "KunQuant on CUDA", 2600, "ms", note=f"{PUBLISHED}; 172 in float")
