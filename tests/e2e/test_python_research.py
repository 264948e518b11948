"""Labels, plots, and the examples that use the Python package and the C++ library."""

import re
import subprocess
import sys

import matplotlib
import numpy as np
import pandas as pd
import pytest
from python_support import read_frame
from support import MIXED, PATIENCE, ROOT, finish, read_csv

import tapewarp as tw

matplotlib.use("agg")
MODELS = ROOT / "examples/models"


@pytest.fixture(scope="module")
def result(market):
    return tw.run(market, MIXED)


@pytest.fixture(autouse=True)
def close_figures():
    yield
    from matplotlib import pyplot

    pyplot.close("all")


def output_of(*command, folder):
    return subprocess.run(
        command, cwd=folder, stdout=subprocess.PIPE, check=True, timeout=PATIENCE, text=True
    ).stdout


def test_labels_are_forward_returns_within_a_symbol(result):
    bars = result["bar"].to_pandas()
    shuffled = bars.sample(frac=1, random_state=1)
    labelled = tw.add_labels(shuffled, [1, 3, 10**6]).to_pandas().sort_index()
    for steps in (1, 3):
        expected = bars.groupby("symbol").close.shift(-steps) / bars.close - 1
        np.testing.assert_array_equal(labelled[f"label_{steps}"], expected)
    assert labelled.label_1000000.isna().all()
    assert tw.add_labels(result["bar"], 1)["label_1"].null_count == 40
    assert tw.add_labels(result["bar"], np.uint8([1, 3])) == tw.add_labels(result["bar"], [1, 3])
    assert tw.add_labels(result["bar"][:0], 1).num_rows == 0


def test_wrong_labels_are_refused(result):
    with pytest.raises(tw.UsageError, match='Add close = "close"'):
        tw.add_labels(result["tick"], 1)
    for steps in (0, -1, [], 1.5, "5m"):
        with pytest.raises(tw.UsageError, match="whole numbers above 0"):
            tw.add_labels(result["bar"], steps)


def test_plot_draws_the_bars_values_and_signals(result, market):
    trades = read_frame(market).query("symbol == 'AAAA'")
    bars = trades.resample("10s", on="time", label="right").price.ohlc()[3:15]
    main, *panels = result.plot("AAAA", steps=12, end=bars.index[-1]).axes
    wicks, bodies, *marks = main.collections
    assert [list(wick[:, 1]) for wick in wicks.get_segments()] == bars[["low", "high"]].values.tolist()
    assert [list(body.vertices[1:3, 1]) for body in bodies.get_paths()] == bars[
        ["open", "close"]
    ].values.tolist()

    fired = result["signals"].to_pandas().query("symbol == 'AAAA'")
    steps = (fired.time.dt.ceil("10s") - bars.index[0]) // pd.Timedelta("10s")
    expected = steps[steps.between(0, 11)].groupby(fired.signal).unique()
    assert len(expected) > 0
    assert [text.get_text() for text in main.get_legend().get_texts()] == ["fast", "slow", *expected.index]
    assert [list(mark.get_offsets()[:, 0]) for mark in marks] == [list(at) for at in expected]
    assert [panel.get_ylabel() for panel in panels] == ["range", "heat", "link", "curve"]
    fast = result["bar"].to_pandas().query("symbol == 'AAAA'").fast[3:15]
    np.testing.assert_array_equal(main.lines[0].get_ydata(), fast)


def test_plot_takes_other_frames_and_odd_symbols(result, market, tmp_path):
    figure = result.plot("AAAA", frame="tick", timezone="America/New_York")
    assert figure.axes[-1].get_xlabel() == "2025-01-06, America/New_York"
    assert len(tw.run(market, MIXED, out=tmp_path).plot("AAAA", values=["close", "heat"]).axes) == 2
    lone = {"time": [1_700_000_000], "symbol": ["$A_^$"], "price": [1], "size": [1]}
    tw.run(lone, MIXED).plot("$A_^$").savefig(tmp_path / "lone.png", dpi=20)
    for options in ({"values": ["fats"]}, {"steps": 0}, {"end": "2020-01-01"}, {"timezone": "Mars"}):
        with pytest.raises(tw.UsageError):
            result.plot("AAAA", **options)
    with pytest.raises(tw.UsageError, match="did you mean 'AAAA'"):
        result.plot("aaaa")


def test_the_python_start_in_the_readme_works(tapewarp):
    (start,) = re.findall(r"^```python\n(.*?)^```", (ROOT / "README.md").read_text(), re.M | re.S)
    tapewarp("synth", "--symbols", 100, "--ticks", 36_000, "--rate", 10, "-o", "market.csv")
    (tapewarp.folder / "examples").symlink_to(ROOT / "examples")
    assert "golden" in output_of(sys.executable, "-c", start, folder=tapewarp.folder)
    assert len(start.splitlines()) == 5
    assert len(list(tapewarp.folder.glob("*.png"))) == 1


def test_the_model_scores_live_tables_as_it_scores_the_exported_features(tapewarp, endpoint, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")  # its threads spin, which is slow on a busy machine
    import xgboost

    tapewarp("synth", "--symbols", 20, "--ticks", 36_000, "--rate", 10, "-o", "market.tape")
    example = (sys.executable, MODELS / "boosted_trees.py")
    assert "trained on" in output_of(*example, "train", "market.tape", "model.json", folder=tapewarp.folder)
    replay = tapewarp.start(
        "replay", "market.tape", "-c", MODELS / "features.toml", "--publish", endpoint, "--wait", 1
    )
    lines = output_of(*example, "score", endpoint, "model.json", folder=tapewarp.folder).splitlines()
    finish(replay)

    bars = tw.run(tapewarp.folder / "market.tape", MODELS / "features.toml")["m1"].to_pandas()
    bars["score"] = xgboost.Booster(model_file=tapewarp.folder / "model.json").inplace_predict(
        bars.iloc[:, 3:]
    )
    best = bars.loc[bars.groupby("time").score.idxmax()]
    assert [line.split()[1:3] for line in lines] == [
        [row.symbol, f"{row.score:+.4f}"] for row in best.itertuples()
    ]


def test_the_cpp_example_prints_the_programs_signals(tapewarp):
    config = ROOT / "examples/crossover.toml"
    feed = output_of("awk", "-f", ROOT / "tests/embed/own_feed.awk", folder=tapewarp.folder)
    signals = read_csv(tapewarp("replay", "-", "-c", config, input=feed).stdout)
    printed = output_of(tapewarp.path.parent / "examples/own_feed", config, folder=tapewarp.folder)
    assert len(signals) > 10
    expected = [[row.time[:19], row.symbol, row.signal] for row in signals.itertuples()]
    assert [line.split()[:3] for line in printed.splitlines()] == expected
