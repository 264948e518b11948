"""Every function of TA-Lib against TA-Lib itself, on seeded and on real bars."""

import tomllib

import numpy as np
import pandas as pd
import pytest
import talib
from support import ROOT, assert_same_files
from talib_reference import PRICES, Call, assert_close, compute, exact_mama, seeded_bars, ticks_of

NAMES = talib.get_functions()
EVERY_FUNCTION = ROOT / "tests/data/every_function.toml"
AVERAGE_TYPES = sorted(getattr(talib.MA_Type, name) for name in dir(talib.MA_Type) if name.isupper())
WINDOW_TYPES = {getattr(talib.MA_Type, name) for name in ("SMA", "WMA", "TRIMA", "HMA", "ALMA", "DISABLED")}

# Beside those that `calls_of` makes from the defaults.
UNUSUAL = {
    "ALMA": [(2, 0.5, 0), (120, 2.5, 1)],
    "BBANDS": [(45, -1, 0, 1), (45, 1, 3, 7)],
    "CKSP": [(3, 0, 1)],
    "FRAMA": [(6,), (50,)],
    "KC": [(5, 30, 1.5)],
    "MACDEXT": [(20, 3, 9, 1, 4, 6), (5, 8, 20, 2, 1, 1)],
    "MAMA": [(0.99, 0.01), (0.1, 0.6)],
    "MAVP": [(1, 64), (7, 7, 1)],
    "PERCENTILE": [(50, 0), (50, 100), (23, 95), (30, 10)],
    "SAR": [(0.5, 0.1), (0, 0)],
    "SAREXT": [(10, 0, 0.01, 0.03, 0.1, 0.05, 0.04, 0.3), (-500, 0.001, 0.3, 0.5, 0.2, 0.02, 0.01, 0.05)],
    "SQZMOM": [(50, 1, 6, 3, 1, 1)],
    "SWAK_BP": [(5, 0.5), (2000, 0.05)],
    "T3": [(3, 0), (3, 1)],
    "ZIGZAG": [(0, 1), (0.05, 1), (0.1, 6)],
}

# What TA-Lib gives for 0/0 or x/0, where tapewarp gives undefined.
STAND_INS = {
    **dict.fromkeys(
        ["BETA", "BOP", "CCI", "CMOU", "CORREL", "CTI", "MFI", "SI", "VHF", "VORTEX", "WILLR"], 0
    ),
    "ER": 1,
    "IBS": 0.5,
    "IMI": 50,
    "PERCENTB": 0.5,
}


def with_types(parameters, average_type):
    return tuple(average_type if name.endswith("matype") else value for name, value in parameters.items())


def calls_of(name):
    """The defaults; short, long and reversed periods; and each type of average. Only what TA-Lib accepts."""
    usual = Call(name)
    periods = [key for key in usual.parameters if "period" in key or "bars" in key]
    scaled = {
        key: value * 0.75 if isinstance(value, float) else value for key, value in usual.parameters.items()
    }
    odd = scaled | dict(zip(periods, [23, 7, 12, 4, 17, 9, 5, 6, 11], strict=False))
    choices = [scaled | dict.fromkeys(periods, n) for n in (1, 2, 5)]
    choices += [odd, scaled | {key: 3 * scaled[key] + 4 for key in periods}]
    arguments = [tuple(choice.values()) for choice in choices] + UNUSUAL.get(name, [])
    if any(key.endswith("matype") for key in scaled):
        arguments += [with_types(base, kind) for base in (usual.parameters, odd) for kind in AVERAGE_TYPES]
    calls = [Call(name, each) for each in dict.fromkeys(arguments) if each]
    return [usual, *(call for call in calls if call.warm_up >= 0)]


CALLS = {name: calls_of(name) for name in NAMES}
FORMULAS = [formula for calls in CALLS.values() for call in calls for formula in call.formulas]


@pytest.fixture(scope="module")
def seeded_ticks(shared_tapewarp):
    return shared_tapewarp.write("seeded.csv", ticks_of({"A": seeded_bars(1, 100), "B": seeded_bars(2, 0.5)}))


@pytest.fixture(scope="module")
def seeded(shared_tapewarp, seeded_ticks):
    return compute(shared_tapewarp, seeded_ticks, FORMULAS)


@pytest.fixture(scope="module")
def real(shared_tapewarp, real_day):
    hours = ["--from", "2013-10-07T13:30:00Z", "--to", "2013-10-07T20:00:00Z"]
    return compute(shared_tapewarp, real_day, FORMULAS, *hours)


@pytest.fixture(scope="module")
def thin(shared_tapewarp, real_day):
    """With the hours before and after the session, which are full of flat bars."""
    return compute(shared_tapewarp, real_day, [text for name in NAMES for text in CALLS[name][0].formulas])


def average_types(call):
    return {value for key, value in call.parameters.items() if key.endswith("matype")}


def recently(happened, steps):
    return pd.Series(happened).rolling(steps + 1, min_periods=1).max().to_numpy() > 0


def flat_windows(call, bars):
    """Where a ratio inside an oscillator is 0/0, for which TA-Lib goes on with 0."""
    lengths = list(call.parameters.values())
    if call.name == "STOCHRSI":
        strength = pd.Series(talib.RSI(bars["close"], lengths[0])).rolling(lengths[1])
        return strength.max() - strength.min() < 1e-9
    if call.name in ("STOCH", "STOCHF", "KDJ"):
        return (
            pd.Series(bars["high"]).rolling(lengths[0]).max()
            == pd.Series(bars["low"]).rolling(lengths[0]).min()
        )
    if call.name == "ULTOSC":
        return (
            pd.Series(talib.TRANGE(bars["high"], bars["low"], bars["close"])).rolling(min(lengths)).max() == 0
        )
    return np.zeros(len(bars["close"]), bool)


def hangs_on_rounding(call):
    """Where prices repeat, these divide by what is only rounding error, or take its sign."""
    kinds = average_types(call)
    return (
        call.name in ("MAMA", "SQZMOM")
        or talib.MA_Type.MAMA in kinds
        or (call.name.startswith("STOCH") and kinds & {talib.MA_Type.KAMA, talib.MA_Type.VIDYA})
        or (call.name == "WAVETREND" and call.parameters["channelperiod"] == 2)
    )


def unsteady_steps(call, bars):
    """Where TA-Lib's own answer changes with the last bits of the prices."""
    random = np.random.default_rng(0)
    expected = call.expected(bars)
    unsteady = np.zeros(expected.shape, bool)
    for _ in range(8):
        factors = 1 + 2.0**-52 * random.integers(-2, 3, len(bars["close"]))
        other = call.expected(bars | {name: bars[name] * factors for name in PRICES})
        unsteady |= np.abs(other - expected) > 1e-9 * np.maximum(1, np.abs(expected))
    return unsteady.any(axis=0)


def assert_as_talib(call, symbols):
    """Equal, but for the differences that docs/ta-lib.md lists. Returns the share of steps compared."""
    shares = []
    for symbol, bars in symbols.items():
        flat = flat_windows(call, bars)
        compared = ~unsteady_steps(call, bars) if hangs_on_rounding(call) else np.ones(len(flat), bool)
        if average_types(call) - WINDOW_TYPES:
            compared &= ~recently(flat, len(flat))
        for formula, expected in zip(call.formulas, call.expected(bars), strict=True):
            actual = bars[formula]
            may_be_undefined = recently(flat, call.warm_up) | (expected == STAND_INS.get(call.name))
            expected[np.isnan(actual) & may_be_undefined] = np.nan
            assert_close(actual, np.where(compared, expected, actual), f"{formula} of {symbol}")
            shares.append(np.mean((compared & ~np.isnan(actual))[call.warm_up :]))
    return np.mean(shares)


def assert_as_exact_stochrsi(call, symbols):
    """Where K rests at 0 or 100, MAMA takes the sign of 0, and TA-Lib that of its running sums' drift."""
    for symbol, bars in symbols.items():
        k = talib.STOCHRSI(bars["close"], *call.arguments[:2], 1)[0]
        d = k.copy()
        d[~np.isnan(k)] = exact_mama(k[~np.isnan(k)])
        for formula, expected in zip(call.formulas, (call.expected(bars)[0], d), strict=True):
            assert_close(bars[formula], expected, f"{formula} of {symbol}")


@pytest.mark.parametrize("name", NAMES)
def test_a_function_gives_talibs_values_on_seeded_bars(seeded, name):
    for call in CALLS[name]:
        if name == "STOCHRSI" and talib.MA_Type.MAMA in average_types(call):
            assert_as_exact_stochrsi(call, seeded)
            continue
        share = assert_as_talib(call, seeded)
        if name in ("BETA", "CORREL") and call.arguments == (1,):
            assert share == 0  # one step has no variance
        else:
            assert share > 0.5 if hangs_on_rounding(call) else share == 1, call


@pytest.mark.parametrize("name", NAMES)
def test_a_function_gives_talibs_values_on_real_bars(real, thin, name):
    assert np.mean([assert_as_talib(call, real) for call in CALLS[name]]) > 0.5
    assert assert_as_talib(CALLS[name][0], thin) > 0.5


def test_check_shows_talibs_lookback_as_the_warm_up(tapewarp):
    expected = {text: CALLS[name][0].warm_up for name in NAMES for text in CALLS[name][0].formulas}
    frames = [f'[frames.f{i}]\nevery = "1m"\nvalues.v = "{text}"\n' for i, text in enumerate(expected)]
    report = tapewarp("check", "-c", tapewarp.write("c.toml", "".join(frames))).stdout.decode()
    shown = [int(line.split()[4]) for line in report.splitlines()[1 : len(expected) + 1]]
    assert dict(zip(expected, shown, strict=True)) == expected


def test_the_configuration_with_every_function_has_them_all():
    values = tomllib.loads(EVERY_FUNCTION.read_text())["frames"]["bar"]["values"]
    assert [text for name in NAMES for text in CALLS[name][0].formulas if text not in values.values()] == []


def test_every_function_gives_the_same_bits_in_any_batch(tapewarp, seeded_ticks):
    config = EVERY_FUNCTION.read_text()
    whole = tapewarp.files(seeded_ticks, "--backend", "cpu", "--threads", 1, config=config)
    pieces = tapewarp.files(seeded_ticks, "--backend", "cpu", "--threads", 2, "--batch", 37, config=config)
    assert whole["bar.csv"].count(b"\n") > 1000
    assert_same_files(pieces, whole)
