"""plot.py FILE BATCHES CURVES draws throughput against batch size, with a line for each back end and skew."""

import json
import sys
from importlib import import_module

COLOURS = ("#1b7837", "#2166ac")
STYLES = (":", "-", "--")


def draw(path: str, batches: list[int], curves: dict[str, dict[str, list[float]]]) -> None:
    figure = import_module("matplotlib.figure").Figure(figsize=(7.5, 4), dpi=100, layout="constrained")
    axes = figure.subplots()
    for (backend, by_skew), colour in zip(curves.items(), COLOURS[-len(curves) :], strict=True):
        for (skew, rates), style in zip(by_skew.items(), STYLES, strict=True):
            axes.loglog(batches, rates, style, color=colour, marker=".", label=f"{backend}, s = {skew}")
    axes.set(
        title="64 indicators on every trade of 10,000 symbols", xlabel="ticks in a batch", ylabel="M ticks/s"
    )
    axes.set_xticks(batches, [f"{batch:,}" for batch in batches])
    axes.yaxis.set_major_locator(import_module("matplotlib.ticker").LogLocator(subs=(1, 2, 5)))
    axes.yaxis.set_major_formatter("{x:g}")
    axes.minorticks_off()
    axes.grid(alpha=0.3)
    axes.legend(frameon=False)
    figure.savefig(path)


if __name__ == "__main__":
    draw(sys.argv[1], json.loads(sys.argv[2]), json.loads(sys.argv[3]))
