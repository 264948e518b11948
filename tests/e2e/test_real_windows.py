"""Windows by duration on real recordings, with default settings. pandas is the judge."""

import numpy as np
import pandas as pd
import pytest
from support import read_csv

VWAP = '[frames.f]\nevery = "trade"\nvalues.vwap5 = "ts_sum(price * size, 5m) / ts_sum(size, 5m)"\n'


@pytest.mark.parametrize(
    ("name", "symbol"),
    [("csv/us_20131007.csv.gz", "SPY"), ("ws/binance_usdm_btcusdt_20240808.gz", "BTCUSDT")],
)
def test_a_five_minute_vwap_is_pandas_on_every_row(tapewarp, recordings, name, symbol):
    ticks = tapewarp("ticks", recordings / name, "--symbols", symbol).table()
    trades = ticks[ticks.kind == "trade"]
    trades = trades.set_index(pd.to_datetime(trades.time).cummax())
    window = pd.DataFrame({"notional": trades.price * trades["size"], "volume": trades["size"]}).rolling(
        "5min"
    )
    assert window.count().volume.max() > 8000
    want = window.sum().notional / window.sum().volume

    got = read_csv(tapewarp.files(recordings / name, "--symbols", symbol, config=VWAP)["f.csv"]).vwap5
    np.testing.assert_allclose(got, want, rtol=1e-11, equal_nan=False)
