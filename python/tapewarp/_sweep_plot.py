"""A sweep's heat map and equity curves."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from tapewarp._errors import UsageError

try:
    from matplotlib import colors, pyplot, ticker
    from matplotlib.axis import Axis
    from matplotlib.figure import Figure
    from matplotlib.patches import Rectangle
except ImportError as fault:
    raise ImportError("drawing needs matplotlib: pip install matplotlib") from fault

FIGURES = ("total_return", "sharpe", "max_drawdown", "turnover", "trades")
SIGNED = ("total_return", "sharpe")
PERCENT = ("total_return", "max_drawdown")


def heatmap(
    table: pa.Table, parameters: list[str], rank_by: str, x: str | None, y: str | None, figure: str
) -> Figure:
    _check_choice(figure, FIGURES, "figure")
    spare = [name for name in parameters if name not in (x, y)]
    spare.sort(key=lambda name: len(table[name].unique()) == 1)
    y = y or (spare.pop(0) if len(spare) > (x is None) else None)
    x = x or (spare.pop(0) if spare else None)
    for name in filter(None, (x, y)):
        _check_choice(name, parameters, "parameter")
    if x == y:
        raise UsageError(f"x and y are both {x!r}")
    (across, x_values), (up, y_values) = _places(table, x), _places(table, y)

    is_split = f"{figure}_before" in table.column_names
    ranking = np.argsort(-table[rank_by + "_before" * is_split].to_numpy(), kind="stable")
    # Every cell has a combination, and its first in the ranking is its best.
    _, firsts = np.unique((up * len(x_values) + across)[ranking], return_index=True)
    shown = ranking[firsts].reshape(len(y_values), len(x_values))
    titles = {"_before": " before the split", "_after": " after the split"} if is_split else {"": ""}
    panels = np.array([table[figure + suffix].to_numpy()[shown] for suffix in titles], dtype=float)

    is_signed = figure in SIGNED
    extent = float(np.abs(np.nan_to_num(panels)).max()) or 1.0
    style: dict[str, Any] = {
        "cmap": pyplot.get_cmap("RdBu" if is_signed else "Purples").with_extremes(bad="#bbbbbb"),
        "norm": colors.Normalize(-extent if is_signed else 0, extent),
    }
    size = (1.5 + 5 * len(titles), 4.6 if len(y_values) > 1 else 2)
    drawing, grid = pyplot.subplots(1, len(titles), squeeze=False, figsize=size, layout="constrained")
    for axes, title, panel in zip(grid[0], titles.values(), panels, strict=True):
        image = axes.imshow(panel, origin="lower", aspect="auto", interpolation="nearest", **style)
        corner = (across[ranking[0]] - 0.5, up[ranking[0]] - 0.5)
        axes.add_patch(Rectangle(corner, 1, 1, fill=False, edgecolor="#111111", linewidth=2, clip_on=False))
        axes.set_title(figure + title, loc="left", fontweight="bold")
        _label(axes.xaxis, x, x_values)
        _label(axes.yaxis, y, y_values)
    drawing.colorbar(image, ax=grid[0], format=ticker.PercentFormatter(1) if figure in PERCENT else None)
    return drawing


def equity_curves(equity: pa.Table, count: int, split: int | None) -> Figure:
    """The axis counts steps, so nights and weekends leave no holes."""
    if count < 1:
        raise UsageError("count must be 1 or more")
    times = equity["time"].cast(pa.int64()).to_numpy()
    drawing, axes = pyplot.subplots(figsize=(11, 4.6), layout="constrained")
    lines = [
        axes.plot(equity[name].to_numpy(), linewidth=1.1 if place else 2, zorder=20 - place)[0]
        for place, name in enumerate(equity.column_names[1 : 1 + count])
    ]
    axes.legend(lines, equity.column_names[1 : 1 + count], frameon=False)
    axes.axhline(0, color="#888888", linewidth=0.8)
    if split is not None and times[-1] > split:
        start = int(np.searchsorted(times, split, side="right")) - 1
        axes.axvspan(start, len(times) - 1, color="#f0f0f0", zorder=0)
        axes.text(start, 1.01, "after the split", transform=axes.get_xaxis_transform())
    axes.set_title("Return after costs", loc="left", fontweight="bold")
    axes.yaxis.set_major_formatter(ticker.PercentFormatter(1))
    axes.margins(x=0)
    days = (times[-1] - times[0]) / 86_400e9
    stamps = times.astype("datetime64[ns]").astype(f"datetime64[{'D' if days > 10 else 's'}]")
    _label(axes.xaxis, "UTC", [str(stamp).replace("T", "\n") for stamp in stamps], 8)
    return drawing


def _check_choice(name: str, known: Sequence[str], what: str) -> None:
    if name not in known:
        raise UsageError(f"there is no {what} {name!r}, only {', '.join(known)}")


def _places(table: pa.Table, parameter: str | None) -> tuple[NDArray[np.int64], list[Any]]:
    """Each row's place among the parameter's values, which keep the order of the grid."""
    if parameter is None:
        return np.zeros(table.num_rows, np.int64), [""]
    encoded = table[parameter].combine_chunks().dictionary_encode()
    return encoded.indices.to_numpy().astype(np.int64), encoded.dictionary.to_pylist()


def _label(axis: Axis, name: str | None, values: Sequence[object], most: int = 12) -> None:
    places = range(0, len(values), -(-len(values) // most))
    axis.set_ticks(places, [str(values[place]) for place in places])
    axis.set_label_text(name or "")
