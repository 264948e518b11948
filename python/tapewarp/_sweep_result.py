import os
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.csv

from tapewarp import _core
from tapewarp._result import Summary

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class SweepResult:
    """What `tapewarp sweep` writes."""

    table: pa.Table
    """sweep.csv: a row for each combination."""
    equity: pa.Table
    """equity.csv: `time`, and a curve for each of the ten best combinations, the best first."""
    best: dict[str, Any]
    """The parameters of the best combination."""
    config: str
    """best.toml, which `run` and `Engine` take as it is."""
    summary: Summary

    def __init__(self, grid: _core.Sweep, files: list[bytes], best: int, summary: Summary) -> None:
        self.table = _read(files[0], grid.parameter_count)
        self.equity = _read(files[1], 1)
        self.config = files[2].decode(errors="surrogateescape")
        self.best = self.table.select(range(grid.parameter_count)).slice(best, 1).to_pylist()[0]
        self.summary = summary
        self._files = files
        self._rank_by = grid.rank_by
        self._split = grid.split

    def __repr__(self) -> str:
        return f"<SweepResult {self.table.num_rows:,} combinations; best {self.equity.column_names[1]}>"

    def write(self, folder: str | os.PathLike[str]) -> None:
        """Writes the command's three files there, byte for byte."""
        _core.write_sweep_files(self._files, os.fsencode(folder))

    def heatmap(self, x: str | None = None, y: str | None = None, *, figure: str | None = None) -> "Figure":
        """Draws a figure over two parameters, by default the ranking one over the first two.

        A cell shows the best combination that has its two values. With a split, the same combinations are
        drawn before and after it. It needs matplotlib.
        """
        from tapewarp._sweep_plot import heatmap

        return heatmap(self.table, list(self.best), self._rank_by, x, y, figure or self._rank_by)

    def plot_equity(self, count: int = 5) -> "Figure":
        """Draws the curves of the best `count` combinations, at most ten. It needs matplotlib."""
        from tapewarp._sweep_plot import equity_curves

        return equity_curves(self.equity, count, self._split)


def _read(text: bytes, keys: int) -> pa.Table:
    """The columns after the first `keys` are numbers, also where all are empty or whole."""
    header = text[: text.index(b"\n")].decode().split(",")
    types = {
        name: pa.int64() if name.partition("_")[0] == "trades" and "=" not in name else pa.float64()
        for name in header[keys:]
    }
    options = pyarrow.csv.ConvertOptions(column_types=types)
    return pyarrow.csv.read_csv(pa.BufferReader(text), convert_options=options)
