"""Times `tapewarp.run` on the same ticks from a tape and from DataFrames, and checks that the results agree.

Usage: dataframe.py PROGRAM [TICKS [BACKEND]]. It fails if a sorted DataFrame takes 1.5 times the tape's time.
"""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow as pa
from pyarrow import csv

import tapewarp

GOAL = 1.5
RUNS = 15
COLUMNS = ["time", "symbol", "price", "size", "side"]


def inputs(program: str, ticks: str, tape: Path) -> dict[str, Any]:
    subprocess.run([program, "synth", "--symbols", "10000", "--ticks", ticks, "-o", tape], check=True)
    with subprocess.Popen([program, "ticks", tape], stdout=subprocess.PIPE) as text:
        options = csv.ConvertOptions(include_columns=COLUMNS, column_types={"size": pa.float64()})
        table = csv.read_csv(text.stdout, convert_options=options)
    frame = table.to_pandas()
    return {
        "tape": tape,
        "pandas": frame,
        "pandas, categories": frame.astype({"symbol": "category", "side": "category"}),
        "polars": pl.DataFrame(table),
    }


def main(program: str, ticks: str = "1e7", backend: Any = "auto") -> int:
    worst = 0.0
    with tempfile.TemporaryDirectory() as folder:
        sources = inputs(program, ticks, Path(folder, "market.tape"))
        for config in ("ticks.toml", "bars.toml"):
            seconds: dict[str, list[float]] = {name: [] for name in sources}
            results = {}
            # In turns, so that a busy spell of the machine falls on all alike.
            for name in list(sources) * RUNS:
                start = time.perf_counter()
                results[name] = tapewarp.run(
                    sources[name], Path(__file__).with_name(config), backend=backend, progress=False
                )
                seconds[name].append(time.perf_counter() - start)
            print(f"{config}: {results['tape']}")
            for name, own in seconds.items():
                if results[name] != results["tape"]:
                    sys.exit(f"the results from {name} differ from the tape's")
                ratios = [mine / tape for mine, tape in zip(own, seconds["tape"], strict=True)]
                low, middle, high = statistics.quantiles(ratios)
                worst = max(worst, middle)
                print(
                    f"  {name:20}{statistics.median(own):7.3f} s, {middle:.2f} times the tape;"
                    f" half of the turns from {low:.2f} to {high:.2f}"
                )
    return int(worst > GOAL)


if __name__ == "__main__":
    if not 2 <= len(sys.argv) <= 4:
        sys.exit(__doc__)
    sys.exit(main(*sys.argv[1:]))
