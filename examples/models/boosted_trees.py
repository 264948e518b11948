"""Trains XGBoost on recorded ticks, and scores the same features live. It needs `pip install xgboost`.

    python boosted_trees.py train market.tape model.json
    python boosted_trees.py score tcp://127.0.0.1:5556 model.json

The second listens to a daemon or a replay that has the frames of features.toml.
"""

import sys
from pathlib import Path

import numpy as np
import xgboost

import tapewarp

CONFIG = Path(__file__).with_name("features.toml")
AHEAD = 5  # bars


def train(ticks: str, model_path: str) -> None:
    bars = tapewarp.run(ticks, CONFIG)["m1"]
    names = [name for name in bars.column_names if name not in ("time", "symbol", "close")]
    # Split by time, and label afterwards, so that no training label looks into the test.
    times = bars["time"].to_numpy()
    is_early = times <= times[len(times) * 3 // 4]

    def matrix(wanted: np.ndarray) -> xgboost.DMatrix:
        rows = tapewarp.add_labels(bars.filter(wanted), AHEAD)
        rows = rows.filter(rows[f"label_{AHEAD}"].is_valid())
        basis_points = rows[f"label_{AHEAD}"].to_numpy() * 1e4
        return xgboost.DMatrix(np.column_stack([rows[n] for n in names]), basis_points, feature_names=names)

    training, test = matrix(is_early), matrix(~is_early)
    model = xgboost.train({"max_depth": 4, "eta": 0.1}, training, num_boost_round=50)
    model.save_model(model_path)
    correlation = np.corrcoef(model.predict(test), test.get_label())[0, 1]
    print(
        f"trained on {training.num_row():,} bars; correlation on {test.num_row():,} later: {correlation:.3f}"
    )


def score(endpoint: str, model_path: str) -> None:
    model = xgboost.Booster(model_file=model_path)
    for step in tapewarp.subscribe(endpoint, table="m1"):
        features = np.column_stack([step.values[name] for name in model.feature_names or []])
        scores = model.inplace_predict(features)
        best = scores.argmax()
        print(f"{step.time} {step.symbols[best]} {scores[best]:+.4f} bp", flush=True)


if __name__ == "__main__":
    if len(sys.argv) != 4 or sys.argv[1] not in ("train", "score"):
        sys.exit(__doc__)
    {"train": train, "score": score}[sys.argv[1]](*sys.argv[2:])
