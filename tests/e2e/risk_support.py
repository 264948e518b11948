"""Markets with gaps, their covariances by NumPy, and a daemon that keeps them."""

import json

import numpy as np
import pandas as pd
import zmq
from daemon_support import STDIN, T0, Daemon, record
from support import PATIENCE

HALF_LIFE = 8
FRAME = f'[frames.m1]\nevery = "1m"\n[frames.m1.covariance]\nhalf_life = {HALF_LIFE}\n'
MEASURES = """
[frames.m1.values]
volatility = "portfolio_volatility('book')"
at_risk = "value_at_risk('book')"
shortfall = "expected_shortfall('book', 0.975)"
"""


def book(frame=FRAME, **keys):
    lines = "".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items())
    return f'{frame}[frames.m1.portfolios.book]\nweights = "weights.csv"\n{lines}{MEASURES}'


def patchy_closes(symbols, minutes, scale=0.01):
    """Correlated prices. Symbol i joins at minute i % 11, and each misses a fifth of its bars."""
    random = np.random.default_rng(symbols)
    moves = random.normal(0, scale, (minutes, symbols)) + random.normal(0, scale, (minutes, 1))
    closes = pd.DataFrame(100 * np.exp(moves.cumsum(0)), columns=[f"S{i:02}" for i in range(symbols)])
    is_early = np.arange(minutes)[:, None] < np.arange(symbols) % 11
    return closes.round(4).mask(is_early | (random.random(closes.shape) < 0.2))


def as_trades(closes):
    """Within a minute, the symbols trade against the order of their names."""
    rows = closes.iloc[:, ::-1].stack().dropna()
    return "".join(f"{T0 + 60 * minute},{symbol},{price},1\n" for (minute, symbol), price in rows.items())


def log_returns(closes):
    return np.log(closes / closes.ffill().shift())


def covariance_of(returns, half_life=HALF_LIFE):
    """From the whole history at once, where the program goes step by step."""
    returns = returns.dropna(how="all")
    weights = 0.5 ** (np.arange(len(returns))[::-1] / half_life)
    scaled = returns.fillna(0) / np.sqrt(weights @ returns.notna().cummax().to_numpy())
    return scaled.mul(weights, axis=0).T @ scaled


class Live:
    """A recording daemon, and a stock socket on its recovery endpoint."""

    def __init__(self, tapewarp, context, endpoint, config):
        self.head = f'{STDIN}{record()}[publish]\nendpoint = "{endpoint}"\nrecovery = "{endpoint}2"\n'
        self.daemon = Daemon(tapewarp, self.head + config)
        self.socket = context.socket(zmq.REQ)
        self.socket.rcvtimeo = PATIENCE * 1000
        self.socket.connect(endpoint + "2")

    def ask(self, request="covariance", **fields):
        self.socket.send_json({"request": request, **fields})
        head, *values = self.socket.recv_multipart()
        reply = json.loads(head)
        if values:
            symbols = reply["symbols"]
            square = np.frombuffer(values[0], "<f8").reshape(len(symbols), len(symbols))
            reply["matrix"] = pd.DataFrame(square, symbols, symbols)
        return reply

    def play(self, closes):
        """A trade in the next minute, of a symbol that never has a return, closes the last bars."""
        end = T0 + 60 * (closes.index[-1] + 1)
        self.daemon.send(as_trades(closes) + f"{end + 1},LAST{end},1,1\n")
        time = pd.Timestamp(end, unit="s").strftime("%Y-%m-%dT%H:%M:%S.000000000Z")
        self.daemon.wait_for(lambda: self.ask()["time"] == time, "the last step")


def assert_same_matrix(actual, expected):
    pd.testing.assert_frame_equal(actual, expected, rtol=1e-11, atol=1e-18, check_column_type=False)
