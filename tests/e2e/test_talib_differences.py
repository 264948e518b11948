"""What tapewarp's TA-Lib functions do where TA-Lib does otherwise, or has no answer."""

import numpy as np
import pytest
import talib
from talib_reference import (
    PRICES,
    Call,
    assert_close,
    compute,
    configuration,
    exact_mama,
    seeded_bars,
    ticks_of,
)

NAMES = talib.get_functions()
OF_ONE_SERIES = [call for call in map(Call, NAMES) if call.series == ("close",) and call.name != "OBV"]
GAP = "(volume == 2 ? undefined : close)"


def run(tapewarp, bars, formulas):
    return compute(tapewarp, tapewarp.write("ticks.csv", ticks_of({"A": bars})), formulas)["A"]


def bars_at(close):
    return dict.fromkeys(PRICES, close) | {"volume": np.full(len(close), 4.0)}


def formulas_of(names, *arguments):
    return [text for name in names.upper().split() for text in Call(name, arguments).formulas]


def test_a_flat_price_gives_exact_averages_and_undefined_ratios(tapewarp):
    averages = [f"ma(close, 7, {kind})" for kind in range(16) if kind != talib.MA_Type.MAMA]
    averages += formulas_of("vwma mcgd frama tsf mavp ht_trendline swak_gauss swak_butter bbands sar")
    zeros = formulas_of("macd trix avgdev linearreg_slope swak_2php swak_bp ad adosc asi cmf emv kvo")
    zeros += [*formulas_of("wavetrend pso fisher stc"), "vwap() - typprice()", "kc().lower - typprice()"]
    ratios = formulas_of("""bop ibs si beta cci chop choptr cmou correl cti er imi kdj kurtosis mfi percentb
        stoch stochf stochrsi ultosc vhf vortex willr ht_dcphase ht_sine ht_trendmode
        adx adxr cmo crsi cvi dosc dx massi minus_di plus_di rsi rvi rvir smi tsi""")
    values = run(tapewarp, bars_at(np.full(150, 0.1)), averages + zeros + ratios)
    assert {text: values[text][-1] for text in averages} == dict.fromkeys(averages, 0.1)
    assert {text: values[text][-1] for text in zeros} == dict.fromkeys(zeros, 0)
    assert [text for text in ratios if not np.isnan(values[text]).all()] == []


def test_no_volume_leaves_ratios_to_it_undefined(tapewarp):
    ratios = formulas_of("cmf marketfi mfi pvo rvol vwap vwma")
    zeros = formulas_of("ad adosc efi emv kvo obv pvt")
    values = run(tapewarp, seeded_bars(8, 100, 80) | {"volume": np.full(80, np.nan)}, ratios + zeros)
    assert [text for text in ratios if not np.isnan(values[text]).all()] == []
    assert {text: values[text][-1] for text in zeros} == dict.fromkeys(zeros, 0)


def test_a_long_flat_run_leaves_wilders_ratios_as_they_were(tapewarp):
    close = seeded_bars(3, 100, 50)["close"]
    formulas = ["cmo(close, 2)", "plus_di(2)", "dx(2)", "rvi(close, 2, 2)"]
    values = run(tapewarp, bars_at(np.r_[close, np.full(1500, close[-1])]), formulas)
    for text in formulas:
        assert 0 < abs(values[text][49]) < 100
        assert values[text][-1] == values[text][49], text


@pytest.fixture(scope="module")
def gapped(shared_tapewarp):
    """Each function of a series that starts late and then is undefined for two steps."""
    bars = seeded_bars(5, 1, 500)
    bars["volume"][[0, 1, 2, 200, 201]] = 2
    calls = [Call(call.name, series=(GAP,)) for call in OF_ONE_SERIES]
    return run(shared_tapewarp, bars, [text for call in calls for text in call.formulas])


def test_every_function_starts_with_its_series_and_recovers_from_a_gap(gapped):
    start = {name: gapped[name][3:200] for name in (*PRICES, "volume")}
    for call in OF_ONE_SERIES:
        first_step = 3 if call.name.endswith("INDEX") else 0
        for text, expected in zip(Call(call.name, series=(GAP,)).formulas, call.expected(start), strict=True):
            assert_close(gapped[text][:200], np.r_[[np.nan] * 3, expected + first_step], text)
            assert not np.isnan(gapped[text][320:]).any(), text


RECURRENCES = """CMO CUMSUM DEMA EMA MACD MACDFIX MCGD RMA RSI SWAK_2PHP SWAK_BP SWAK_BUTTER SWAK_GAUSS
    SWAK_HP T3 TEMA TRIX TSI"""


@pytest.mark.parametrize("name", RECURRENCES.split())
def test_a_recurrence_goes_on_as_if_the_gap_were_not_there(gapped, name):
    present = gapped["volume"] != 2
    outputs = Call(name).expected({"close": gapped["close"][present]})
    for text, expected in zip(Call(name, series=(GAP,)).formulas, outputs, strict=True):
        assert_close(gapped[text][present], expected, text)
        assert np.isnan(gapped[text][~present]).all(), text


def test_mama_follows_exact_arithmetic_where_prices_repeat(tapewarp):
    free = seeded_bars(6, 100)["close"]
    assert_close(exact_mama(free), talib.MAMA(free)[0], "the reference")
    close = (1380 + np.cumsum(np.random.default_rng(6).choice([-1, 0, 0, 0, 1], 1000))) / 100
    assert np.nanmax(np.abs(exact_mama(close) - talib.MAMA(close)[0])) > 1e-4
    formula = "mama(close).mama"
    assert_close(run(tapewarp, bars_at(close), [formula])[formula], exact_mama(close), formula)


def test_hyperbolic_and_inverse_functions_hold_at_their_extremes(tapewarp):
    x = np.array([1e-300, 1e-17, 1e-9, 0.3, 1 - 1e-15, 1, 1.5, 30, 700])
    functions = {"sinh": np.sinh, "cosh": np.cosh, "tanh": np.tanh, "asin": np.arcsin, "acos": np.arccos}
    values = run(tapewarp, bars_at(x), [f"{name}({sign}close)" for name in functions for sign in ("", "-")])
    with np.errstate(invalid="ignore"):
        for name, function in functions.items():
            np.testing.assert_allclose(values[f"{name}(close)"], function(x), rtol=1e-14)
            np.testing.assert_allclose(values[f"{name}(-close)"], function(-x), rtol=1e-14)


SHORT_FIELDS = {
    **{
        call: {side: side + "band" for side in ("upper", "middle", "lower")}
        for call in ("bbands(close)", "accbands()", "donchian()", "kc()")
    },
    **{
        f"{name}(close)": {"signal": "macdsignal", "hist": "macdhist"}
        for name in ("macd", "macdext", "macdfix")
    },
    **{call: {"signal": call[:3] + "signal"} for call in ("kst(close)", "kstext(close)", "smi()", "kvo()")},
    **{call: {"k": "fastk", "d": "fastd"} for call in ("stochf()", "stochrsi(close)")},
    "stoch()": {"k": "slowk", "d": "slowd"},
    "aroon()": {"up": "aroonup", "down": "aroondown"},
    "ha()": {name: "ha" + name for name in PRICES},
}

SPANS = """wma vwma mom roc rocp rocr rocr100 midpoint avgdev midprice willr adr qstick imi cmf mfi cci beta
    minmax donchian accbands vortex"""


def test_short_fields_and_durations_mean_what_talibs_spellings_do(tapewarp):
    pairs = [
        (f"{call}.{a}", f"{call}.{b}") for call, fields in SHORT_FIELDS.items() for a, b in fields.items()
    ]
    pairs += [(text.replace("9)", "9m)"), text) for text in formulas_of(SPANS, 9)]
    values = run(tapewarp, seeded_bars(7, 100, 100), [text for pair in pairs for text in pair])
    for ours, theirs in pairs:
        assert not np.isnan(values[theirs][60:]).any()
        assert_close(values[ours][60:], values[theirs][60:], ours)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("ma(close, 5, 16)", "must be at most 15, not 16"),
        ("frama(15)", "must be a whole number of steps, not 7.5 (inside 'frama')"),
        ("mavp(close, trades, 9, 5)", "'most_minus_least'"),
        ("sqzmom(20, 2, 20, 1, 2, 3).squeeze", "'wide_minus_normal'"),
        ("alma(close, 1001)", "is 1001"),
    ],
)
def test_arguments_that_make_no_sense_are_refused(tapewarp, formula, message):
    assert (
        message
        in tapewarp("check", "-c", tapewarp.write("c.toml", configuration([formula])), status=2).stderr
    )
