"""Follows the memory of the daemon, and then of a replay of its recording, through a year of option symbols.

Each day brings 100,000 new symbols, and a quarter of those of three days ago trade again. It needs only the
standard library, and exits with 1 if a tick is lost or the memory of the last quarter is more than a tenth
above that of the second.
"""

import argparse
import re
import subprocess
import sys
import tempfile
import time
import urllib.request
from datetime import date, timedelta
from pathlib import Path

PATIENCE = 300  # seconds
FIRST_DAY = date(2023, 1, 1)
CONFIG = """
expire_after = "7d"
max_jump = "1d"

[frames.tick]
every = "trade"
values = { mean = "ema(price, 20)", paid = "ts_sum(notional, 5m) / ts_sum(size, 5m)" }
signals.dear = "price > 9.98"

[frames.d1]
every = "1d"
values = { place = "rank(volume)", range = "atr(14)" }

[feeds.options]
type = "stdin"

[record]
dir = "tapes"

[publish]
endpoint = "ipc://publish"

[metrics]
port = 0
"""


def day_template(symbols: int) -> bytes:
    """Rows in which `T` stands for the date, and `N` and `O` for the days on which a symbol was listed."""
    listings = [(day, strike) for strike in range(symbols) for day in ("NO" if strike % 4 == 0 else "N")]
    rows = []
    for row, (day, strike) in enumerate(listings):
        hour, rest = divmod(row * 86_400_000 // len(listings), 3_600_000)
        clock = f"{hour:02}:{rest // 60_000:02}:{rest % 60_000 / 1000:06.3f}"
        rows.append(f"T {clock},SPXW  {day}C{strike:08},{1 + row * 7919 % 900 / 100:.2f},{1 + row % 9}\n")
    return "".join(rows).encode()


def day_rows(template: bytes, number: int) -> bytes:
    day = FIRST_DAY + timedelta(number)
    for letter, text in (("T", f"{day}"), ("N", f"{day:%y%m%d}"), ("O", f"{day - timedelta(3):%y%m%d}")):
        template = template.replace(letter.encode(), text.encode())
    return template


def resident(process: subprocess.Popen[bytes]) -> float:
    """In MiB, or 0 once it has ended."""
    found = re.search(r"VmRSS:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text())
    return int(found[1]) / 1024 if found else 0


def metric(url: str, name: str) -> int:
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=PATIENCE) as reply:
        found = re.search(rf"^tapewarp_{name} (\S+)", reply.read().decode(), re.MULTILINE)
    return int(float(found[1])) if found else 0


def run_daemon(command: list[str], folder: Path, days: int, symbols: int) -> tuple[list[float], int]:
    """The memory after each day, and the count of ticks."""
    template, log, memory, sent = day_template(symbols), folder / "log", [], 0
    with (
        log.open("wb") as file,
        subprocess.Popen(command, cwd=folder, stdin=subprocess.PIPE, stdout=file, stderr=file) as daemon,
    ):
        assert daemon.stdin is not None
        while not (found := re.search(r"metrics on (\S+)", log.read_text())):
            if daemon.poll() is not None:
                sys.exit(log.read_text())
            time.sleep(0.01)
        url = found[1] + "/metrics"
        daemon.stdin.write(b"time,symbol,price,size\n")
        for day in range(days):
            daemon.stdin.write(day_rows(template, day))
            daemon.stdin.flush()
            sent += template.count(b"\n")
            deadline = time.monotonic() + PATIENCE
            while metric(url, "ticks_total") < sent:
                if time.monotonic() > deadline:
                    sys.exit(f"ticks were lost:\n{log.read_text()}")
                time.sleep(0.01)
            memory.append(resident(daemon))
            if (day + 1) % 30 == 0 or day + 1 == days:
                held = metric(url, "symbols")
                print(f"daemon, day {day + 1:3}: {max(memory[-30:]):6.0f} MiB, {held:,} symbols", flush=True)
    if daemon.returncode != 0:
        sys.exit(log.read_text())
    return memory, sent


def run_replay(command: list[str], folder: Path, ticks: int) -> list[float]:
    """The memory at even intervals of its run."""
    log, memory = folder / "log", []
    with (
        log.open("wb") as file,
        subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=file) as replay,
    ):
        while replay.poll() is None:
            memory.append(resident(replay))
            time.sleep(0.02)
    if replay.returncode != 0 or f"{ticks:,} ticks" not in log.read_text():
        sys.exit(log.read_text())
    for twelfth in range(12):
        print(f"replay, {twelfth + 1:2}/12: {peak(memory, twelfth, 12):6.0f} MiB")
    print(log.read_text().splitlines()[-1])
    return memory


def peak(memory: list[float], part: int, parts: int) -> float:
    return max(memory[part * len(memory) // parts : (part + 1) * len(memory) // parts + 1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="such as build/tapewarp")
    parser.add_argument("--days", type=int, default=365)
    parser.add_argument("--symbols", type=int, default=100_000, help="new ones each day")
    parser.add_argument("--backend", default="cpu")
    options = parser.parse_args()
    program, common = str(options.program.resolve()), ["-c", "year.toml", "--backend", options.backend]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "year.toml").write_text(CONFIG)
        began = time.monotonic()
        live, ticks = run_daemon([program, "run", *common], folder, options.days, options.symbols)
        print(f"{ticks:,} ticks in {time.monotonic() - began:.0f} s")
        replayed = run_replay([program, "replay", "tapes", *common], folder, ticks)
    for what, memory in (("daemon", live), ("replay", replayed)):
        if peak(memory, 3, 4) > 1.1 * peak(memory, 1, 4):
            sys.exit(f"the memory of the {what} has grown")


if __name__ == "__main__":
    main()
