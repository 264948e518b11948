"""Trains an LSTM on windows of features. It needs `pip install torch`. Usage: lstm.py TICKS"""

import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import torch

import tapewarp

CONFIG = Path(__file__).with_name("features.toml")
WINDOW = 16  # bars
AHEAD = 5


class Windows:
    """Every run of WINDOW defined bars of one symbol, with its last bar's label. Only a batch is copied."""

    def __init__(self, bars: pa.Table, names: list[str]) -> None:
        rows = tapewarp.add_labels(bars, AHEAD).sort_by([("symbol", "ascending"), ("time", "ascending")])
        self.features = torch.tensor(np.column_stack([rows[name] for name in names]), dtype=torch.float32)
        self.labels = torch.tensor(rows[f"label_{AHEAD}"].to_numpy() * 1e4, dtype=torch.float32)[WINDOW - 1 :]
        if not len(self.labels):
            sys.exit("there are too few bars")
        self.windows = self.features.unfold(0, WINDOW, 1).transpose(1, 2)
        symbols = torch.tensor(rows["symbol"].combine_chunks().dictionary_encode().indices.to_numpy())
        is_defined = self.features.isfinite().all(1).unfold(0, WINDOW, 1).all(1) & self.labels.isfinite()
        self.usable = (is_defined & (symbols[: 1 - WINDOW] == symbols[WINDOW - 1 :])).nonzero()[:, 0]


def main(ticks: str) -> None:
    torch.manual_seed(1)
    bars = tapewarp.run(ticks, CONFIG)["m1"]
    names = [name for name in bars.column_names if name not in ("time", "symbol", "close")]
    # Split by time, and label afterwards, so that no training label looks into the test.
    times = bars["time"].to_numpy()
    is_early = times <= times[len(times) * 3 // 4]
    training, test = Windows(bars.filter(is_early), names), Windows(bars.filter(~is_early), names)
    if not len(training.usable) or not len(test.usable):
        sys.exit(
            f"no symbol has {WINDOW + AHEAD} bars in a row with all features, before and after the split"
        )
    known = training.features[training.features.isfinite().all(1)]
    mean, spread = known.mean(0), known.std(0).clamp(min=1e-9)

    lstm, head = torch.nn.LSTM(len(names), 32, batch_first=True), torch.nn.Linear(32, 1)
    optimiser = torch.optim.Adam([*lstm.parameters(), *head.parameters()], lr=1e-3)

    def squared_errors(data: Windows, batch: torch.Tensor) -> torch.Tensor:
        states, _ = lstm((data.windows[batch] - mean) / spread)
        errors: torch.Tensor = head(states[:, -1])[:, 0] - data.labels[batch]
        return errors.square()

    print(f"{len(training.usable):,} windows to train on, and {len(test.usable):,} later ones to test on")
    print(f"predicting 0 is off by {test.labels[test.usable].square().mean().sqrt():.2f} bp")
    for epoch in range(1, 4):
        for batch in training.usable[torch.randperm(len(training.usable))].split(256):
            optimiser.zero_grad()
            squared_errors(training, batch).mean().backward()
            optimiser.step()
        with torch.no_grad():
            errors = torch.cat([squared_errors(test, batch) for batch in test.usable.split(4096)])
        print(f"after epoch {epoch}, the model is off by {errors.mean().sqrt():.2f} bp")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
