"""The covariance matrix from Python: of a run, of an Engine and of a daemon."""

import io
import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from risk_support import (
    FRAME,
    Live,
    as_trades,
    assert_same_matrix,
    book,
    covariance_of,
    log_returns,
    patchy_closes,
)
from support import HEADER

import tapewarp as tw

CLOSES = patchy_closes(25, 40)
TICKS = pd.read_csv(io.StringIO(HEADER + as_trades(CLOSES)), converters={"price": float})


def test_a_run_gives_numpys_matrix_also_after_pickling():
    result = tw.run(TICKS, FRAME)
    expected = covariance_of(log_returns(CLOSES))
    matrix = result.covariance()
    assert_same_matrix(matrix.to_pandas(), expected)
    assert (matrix.frame, matrix.time) == ("m1", np.datetime64(int(TICKS.time.max()) + 60, "s"))
    some = expected.loc[["S09", "S02"], ["S09", "S02"]]
    deviations = np.sqrt(np.diag(some))
    correlation = pickle.loads(pickle.dumps(result)).correlation("m1", symbols=some.index)
    assert_same_matrix(correlation.to_pandas(), some / np.outer(deviations, deviations))


def test_an_engine_and_a_daemon_have_the_bits_of_a_run(tapewarp, context, endpoint):
    engine = tw.Engine(FRAME)
    live = Live(tapewarp, context, endpoint, FRAME)
    for empty in (engine.covariance(), tw.covariance(endpoint + "2")):
        assert empty.values.shape == (0, 0)
        assert np.isnat(empty.time)
    engine.push(TICKS[:300])
    engine.push(TICKS[300:])
    engine.finish()
    live.play(CLOSES)
    for kind in ("covariance", "correlation"):
        expected = getattr(tw.run(TICKS, FRAME), kind)()
        for matrix in (getattr(engine, kind)(), getattr(tw, kind)(endpoint + "2")):
            assert (matrix.time, matrix.symbols) == (expected.time, expected.symbols)
            assert matrix.values.tobytes() == expected.values.tobytes()
    assert tw.covariance(endpoint + "2", symbols="S03").symbols == ["S03"]


def test_what_is_not_there_is_named():
    with pytest.raises(tw.UsageError, match="no frame has a matrix"):
        tw.run(TICKS, '[frames.m1]\nevery = "1m"').covariance()
    result = tw.run(TICKS, FRAME + FRAME.replace("m1", "m5").replace("1m", "5m"))
    with pytest.raises(tw.UsageError, match="say which frame: m1 or m5"):
        result.covariance()
    with pytest.raises(tw.UsageError, match="'T' is not in the matrix of the frame 'm1'"):
        result.covariance("m1", symbols=["T"])


def test_unknown_weights_are_refused_and_a_stream_is_read_once(tapewarp):
    config = tapewarp.write("c.toml", book(scenarios=100))
    tapewarp.write("weights.csv", "symbol,weight\nS01,1\nX,1\nY,1\n")
    with pytest.raises(tw.UsageError, match="'X' has no tick in the input, like 1 other held symbol"):
        tw.run(TICKS, config)
    tapewarp.write("weights.csv", "symbol,weight\nS01,1\n")
    rows = tw.run(pa.table(TICKS).to_reader(), config)["m1"]
    assert rows["at_risk"][-1].as_py() > 0
    assert rows.equals(tw.run(TICKS, config)["m1"])


def test_an_engine_names_the_holdings_that_it_waits_for(tapewarp):
    tapewarp.write("weights.csv", "symbol,weight\nS00,1\n" + "".join(f"X{i:02},1\n" for i in range(12)))
    engine = tw.Engine(tapewarp.write("c.toml", book(scenarios=100)))
    with pytest.warns(tw.TapewarpWarning, match="returns: 'X00' has 0, .* 'X09' has 0, and 2 more"):
        engine.push(TICKS)
