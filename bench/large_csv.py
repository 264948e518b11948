"""Replays CSV that is sorted by symbol under a memory cap: one file of ten times the cap, and many files.

    python3 bench/large_csv.py [--cap MIB] [--tapewarp PROGRAM]

It needs about 17 times the cap under TMPDIR. The kernel enforces the cap, as RLIMIT_DATA, which also counts
pages that are never touched.
"""

import argparse
import csv
import os
import random
import resource
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path

HEADER = b"time,symbol,price,size\n"
ROWS_OF_A_SYMBOL = 5000
CONFIG = '[frames.h1]\nevery = "1h"\nvalues.volume = "volume"\n'


class Market:
    """Each symbol trades all day, at one of several sets of times."""

    def __init__(self) -> None:
        draw = random.Random(1)
        self.days: list[tuple[bytes, int]] = []
        for _ in range(37):
            times = sorted(draw.randrange(23_400 * 10**9) for _ in range(ROWS_OF_A_SYMBOL))
            sizes = [draw.randrange(1, 1000) for _ in times]
            rows = (
                f"{1_736_173_800 * 10**9 + time},######,{draw.uniform(100, 101):.2f},{size}\n"
                for time, size in zip(times, sizes, strict=True)
            )
            self.days.append(("".join(rows).encode(), sum(sizes)))
        self.bytes = self.volume = self.rows = 0

    def symbols(self, least_bytes: int) -> Iterator[tuple[str, bytes]]:
        self.bytes = self.volume = self.rows = 0
        while self.bytes < least_bytes:
            number = self.rows // ROWS_OF_A_SYMBOL
            text, volume = self.days[number % len(self.days)]
            self.bytes += len(text)
            self.volume += volume
            self.rows += ROWS_OF_A_SYMBOL
            name = f"S{number:05}"
            yield name, text.replace(b"######", name.encode())


def replay(path: Path, market: Market, arguments: argparse.Namespace) -> None:
    cap = arguments.cap << 20

    def limit() -> None:
        resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))
        resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))

    config = path.parent / "hours.toml"
    config.write_text(CONFIG)
    command = [arguments.tapewarp, "replay", str(path), "-c", str(config), "--out", str(path.parent / "out")]
    command += ["--backend", "cpu", "--threads", "1"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, preexec_fn=limit, text=True) as process:
        said = process.stderr.read() if process.stderr else ""
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(f"the replay of {path.name} failed:\n{said}")
    with (path.parent / "out/h1.csv").open() as bars:
        volume = sum(float(bar["volume"]) for bar in csv.DictReader(bars))
    if volume != market.volume:
        sys.exit(f"the bars of {path.name} have a volume of {volume}, not {market.volume}")
    nanoseconds = (usage.ru_utime + usage.ru_stime) / market.rows * 1e9
    print(
        f"{path.name:12}{market.rows // ROWS_OF_A_SYMBOL:8}{market.bytes / 2**20:8.0f}"
        f"{market.rows / 1e6:8.1f}{usage.ru_utime:8.2f}{usage.ru_stime:8.2f}{nanoseconds:8.0f}"
        f"{usage.ru_maxrss / 1024:10.0f}",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--cap", type=int, default=128, metavar="MIB")
    parser.add_argument("--tapewarp", default=str(Path(__file__).parents[1] / "build/tapewarp"))
    arguments = parser.parse_args()
    cap = arguments.cap << 20
    market = Market()
    print(f"cap {arguments.cap} MiB\ninput        symbols     MiB  M rows  user s   sys s  ns/row  peak MiB")
    for times in (1, 3, 10):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "market.csv")
            with path.open("wb") as file:
                file.write(HEADER)
                file.writelines(text for _, text in market.symbols(times * cap))
            replay(path, market, arguments)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "folder")
        path.mkdir()
        with zipfile.ZipFile(path.with_name("market.zip"), "w") as archive:
            for name, text in market.symbols(3 * cap):
                (path / f"{name}.csv").write_bytes(HEADER + text)
                archive.writestr(f"{name}.csv", HEADER + text)
        replay(path, market, arguments)
        replay(path.with_name("market.zip"), market, arguments)


if __name__ == "__main__":
    main()
