"""Times `tapewarp.run` from a polars DataFrame to Arrow tables. commands.py gives it the packages."""

import statistics
import sys
import time
from typing import Any

import polars as pl

import tapewarp


def main(text: str, tape: str, config: str, runs: str, *backends: Any) -> None:
    """`text` and `tape` have the same trades. The later back ends are timed once, as a check."""
    types: dict[str, Any] = {"time": pl.Datetime("ns", "UTC"), "price": pl.Float64, "size": pl.Float64}
    frame = pl.read_csv(text, columns=["time", "symbol", "price", "size"], schema_overrides=types).rechunk()
    expected = tapewarp.run(tape, config, backend="cpu", progress=False)
    for backend in backends:
        rates = []
        turns = 1 + int(runs) if backend == backends[0] else 2
        for turn in range(turns):
            start = time.perf_counter()
            result = tapewarp.run(frame, config, backend=backend, progress=False)
            rates.append(len(frame) / (time.perf_counter() - start) / 1e6)
            if turn == turns - 1 and result != expected:
                sys.exit(f"the results on {backend} differ from the tape's")
            del result
        print(f"{backend}: {statistics.median(rates[1:]):.3f} M rows/s, and in the first call {rates[0]:.3f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
