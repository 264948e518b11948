"""Wrong columns, types, nulls and options get the documented result or a clear exception."""

import datetime
import os
import pickle
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from support import EVERY_TRADE, HEADER, PATIENCE, ROOT

import tapewarp as tw

pytestmark = pytest.mark.filterwarnings("error::tapewarp.TapewarpWarning")

TIMES = pd.to_datetime(["2024-03-01 14:30:00", "2024-03-01 14:30:01"])
ECHO = {"frames": {"tick": {"every": "trade", "values": {"price": "price", "size": "size"}}}}
SIDES = {"frames": {"tick": {"every": "trade", "values": {"side": "side"}}}}


def ticks(**changes):
    columns = {"time": TIMES, "symbol": ["A", "B"], "price": [1.0, 2.0], "size": [3.0, 4.0]} | changes
    return {name: column for name, column in columns.items() if column is not None}


def echoed(data, column, **options):
    return tw.run(data, SIDES if column == "side" else ECHO, **options)["tick"][column].to_pylist()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"time": None}, "among the columns 'symbol,price,size', there is no time column"),
        ({"price": None}, "there is no price column"),
        ({"symbol": None}, "there is no symbol column"),
        ({"size": None, "qty": [1, 2], "volume": [1, 2]}, "'qty' and 'volume' could both be the size"),
        ({"time": [TIMES[0], None]}, "ticks: row 1: the time is null"),
        ({"time": [TIMES[0], TIMES[1].tz_localize("UTC")]}, "some of its times have a zone"),
        ({"time": [1.7e9, np.nan]}, "row 1: the time is null"),
        ({"time": ["soon", "later"]}, "row 0: the time 'soon' is not a time"),
        ({"time": pa.array([0, 2**62], pa.timestamp("s"))}, "row 1: the time is outside the years"),
        ({"time": [1_700_000_000, -(2**63)]}, "row 1: .* is outside the years"),
        ({"time": np.float32([1.7e9, 1.7e9])}, "'time': its type is float, which cannot hold a time"),
        ({"time": [True, False]}, "'time': its type is bool"),
        ({"symbol": ["A", None]}, "row 1: the symbol is empty or null"),
        ({"symbol": ["A", "B" * 65]}, "row 1: the symbol is longer than the limit"),
        ({"symbol": [b"A", b"\xff"]}, "the column 'symbol'.*UTF8"),
        ({"symbol": ["A", 1]}, "the column 'symbol'"),
        ({"symbol": "AB"}, "the column 'symbol': it is one text"),
        ({"price": ["1", "cheap"]}, "row 1: the price 'cheap' is not a number"),
        ({"price": ["1,234", "2"]}, "row 0: the price '1,234' is ambiguous"),
        ({"price": {0: 1.5, 1: 2.5}}, "the column 'price': it is a dict"),
        ({"price": {1.5, 2.5}}, "the column 'price': it is a set"),
        ({"time": [TIMES[0].date(), TIMES[1]]}, "'time': it mixes date and datetime"),
        ({"time": [TIMES[0], 1_700_000_000]}, "'time': it mixes datetime and int"),
        ({"time": [datetime.time(9, tzinfo=datetime.UTC)] * 2}, "its times of day have a zone"),
        ({"price": [[1], [2]]}, "'price': its type is list<item: int64>, not a number"),
        ({"price": [1j, 2j]}, "the column 'price'"),
        ({"price": [1.0]}, "expected length 2 but got length 1"),
        ({"size": [1, -1]}, "row 1: the size is negative"),
        ({"side": ["buy", "up"]}, "row 1: the side 'up' is not buy, sell or empty"),
        ({"side": [True, False]}, "'side': its type is bool"),
        ({"kind": ["trade", "quote"]}, "row 1: the kind 'quote' needs a bid or ask column"),
        (
            {"symbol": pa.DictionaryArray.from_arrays(pa.array([0, 9], "int32"), ["A"], safe=False)},
            "outside its dictionary",
        ),
    ],
)
def test_bad_data_is_refused_by_name(changes, message):
    with pytest.raises(tw.Error, match=message) as caught:
        tw.run(ticks(**changes), ECHO)
    assert not isinstance(caught.value, tw.UsageError)


def samples():
    yield from (pa.array([1, 1]).cast(kind) for kind in ("int8", "uint64", "float16", "float32", "bool"))
    yield from (pa.array([1, 1], kind) for kind in ("date64", "time32[s]", "duration[ms]", "timestamp[ms]"))
    yield from (pa.array(["1", "1"]).cast(kind) for kind in ("binary", "string_view", pa.binary(1)))
    yield pa.array(["1", "1"]).cast(pa.decimal128(9, 2))
    yield pa.array([[1], []])
    yield pa.array([{"a": 1}, None])
    yield pa.nulls(2)
    yield pa.array([b"0" * 16] * 2, pa.uuid())
    yield pa.RunEndEncodedArray.from_arrays([2], [1])
    yield pa.UnionArray.from_sparse(pa.array([0, 0], "int8"), [pa.array([1, 1])])


@pytest.mark.parametrize(
    "name", ["time", "date", "symbol", "kind", "price", "size", "side", "bid", "condition"]
)
def test_any_arrow_type_in_any_column_gives_rows_or_an_error(name):
    outcomes = set()
    for sample in (*samples(), pa.array(["", ""]), pa.array(TIMES)):
        forms = [sample]
        if not pa.types.is_nested(sample.type) and not pa.types.is_run_end_encoded(sample.type):
            forms += [
                pa.DictionaryArray.from_arrays([1, None], sample),
                pa.concat_arrays([sample, pa.nulls(1, sample.type)])[1:],
            ]
        for column in forms:
            try:
                with warnings.catch_warnings(action="ignore"):
                    outcomes.add(tw.run(ticks(**{name: column}), ECHO, threads=1)["tick"].num_rows)
            except tw.Error as error:
                outcomes.add(str(error).partition(":")[0])
    assert {2, "ticks"} <= outcomes <= {0, 1, 2, "ticks"}


def test_nulls_have_their_documented_meaning():
    assert echoed(ticks(size=[None, np.nan]), "size") == [None, None]
    assert echoed(ticks(side=["S", None], symbol=["A", "A"]), "side") == [-1, 0]
    assert echoed(ticks(symbol=[None, "B"]), "symbol", symbol="X") == ["X", "B"]
    for changes in ({"price": [None, 2]}, {"price": [np.inf, 2]}, {"size": [0, 1]}):
        with pytest.warns(tw.TapewarpWarning, match="skipped 1 row") as caught:
            assert echoed(ticks(**changes), "price") == [2]
        assert caught[0].filename == __file__
    with pytest.warns(tw.TapewarpWarning, match="no size column") as caught:
        assert echoed(ticks(size=None), "size") == [None, None]
    assert len(caught) == 1


@pytest.mark.parametrize("unit", ["s", "us", "ns"])
@pytest.mark.parametrize(("zone", "hour"), [(None, 14), ("UTC", 14), ("America/New_York", 19)])
def test_timestamps_of_pandas_in_any_unit_and_zone(unit, zone, hour):
    times = TIMES.as_unit(unit).tz_localize(zone)
    expected = [datetime.datetime(2024, 3, 1, hour, 30, second, tzinfo=datetime.UTC) for second in (0, 1)]
    for column in (times, pd.Series(times), pd.Series(times.repeat(2)).iloc[::2]):
        assert echoed(ticks(time=column), "time") == expected
    with pytest.raises(tw.Error, match="row 1: the time is null"):
        tw.run(ticks(time=pd.Series(times).where([True, False])), ECHO)


def test_skip_bad_counts_rows_and_goes_on():
    with pytest.warns(tw.TapewarpWarning, match="row 0: the time is null"):
        result = tw.run(ticks(time=[None, TIMES[1]]), ECHO, skip_bad=True)
    assert (result["tick"]["price"].to_pylist(), result.summary.malformed) == ([2], 1)


@pytest.mark.parametrize("extra", [{}, {"kind": "trade"}, {"bid": 1.0}], ids=str)
def test_threads_that_share_a_large_table_read_what_one_does(extra):
    count = 200_000
    rows = np.arange(count)
    frame = pd.DataFrame(
        {"time": 1_700_000_000_000 + rows, "symbol": rows % 7, "price": rows + 0.5, "size": 1}
    )
    frame = frame.assign(**extra)
    frame.loc[[5, 40_000, 130_000], "size"] = 0
    frame.loc[[20_000, 70_000], "price"] = np.nan, np.inf
    frame.loc[150_000:150_002, "size"] = -1
    frame.loc[180_000, "time"] = 9_000_000_000_000
    kept = frame[(frame["size"] > 0) & np.isfinite(frame.price) & (rows != 180_000)]
    with pytest.raises(tw.Error, match="row 150000: the size is negative"):
        tw.run(frame, ECHO, threads=4)
    with pytest.warns(tw.TapewarpWarning):
        result = tw.run(frame, ECHO, threads=4, skip_bad=True, batch=100_000)
    assert (result.summary.skipped, result.summary.malformed) == (5 if "bid" not in extra else 4, 4)
    got = result["tick"].to_pandas()
    np.testing.assert_array_equal(got.price, kept.price)
    np.testing.assert_array_equal(got.symbol.astype(int), kept.symbol)
    np.testing.assert_array_equal(got.time.astype("int64"), kept.time * 10**6)


def test_no_rows_give_empty_tables():
    result = tw.run(pd.DataFrame(ticks())[:0], ECHO)
    assert result["tick"].column_names == ["time", "symbol", "price", "size"]
    assert result["tick"].num_rows == result["signals"].num_rows == 0


@pytest.mark.parametrize(
    "changes",
    [
        {"time": TIMES.tz_localize("UTC").as_unit("s")},
        {"time": TIMES - pd.Timedelta("5h")},
        {"time": list((TIMES - pd.Timedelta("5h")).to_numpy())},
        {"time": pl.Series(TIMES).dt.replace_time_zone("UTC").dt.convert_time_zone("Asia/Tokyo")},
        {"time": ["03/01/2024 09:30:00", "2024-03-01T14:30:01Z"], "date": ["02/13/2024"] * 2},
        {"time": [1709303400, 1709303401000]},
        {"time": [1709303400.0, 1709303401.0]},
        {"time": [20240301093000, 20240301093001]},
        {"time": [datetime.time(9, 30), datetime.time(9, 30, 1)], "date": TIMES.normalize()},
        {"time": pd.to_timedelta(["9h30m", "9h30m1s"]), "date": [20240301] * 2},
    ],
)
def test_times_without_a_zone_are_in_timezone(changes):
    assert echoed(ticks(**changes), "time", timezone="America/New_York") == list(TIMES.tz_localize("UTC"))


@pytest.mark.parametrize("times", [list(TIMES.time), TIMES - TIMES.normalize(), ["14:30:00", "14:30:01"]])
def test_times_of_day_do_not_lose_their_dates_zone(times):
    dates = TIMES.normalize().tz_localize("Asia/Tokyo")
    with pytest.raises(tw.Error, match="the column 'date': its dates have the zone Asia/Tokyo"):
        tw.run(ticks(time=times, date=dates), ECHO)
    assert echoed(ticks(date=dates), "time") == list(TIMES.tz_localize("UTC"))


@pytest.mark.parametrize("names", ["open high low", "o h l", "Open_Price High_Price Low_Price"])
def test_a_price_beside_open_high_and_low_is_warned_of(names):
    bars = ticks(**dict(zip(names.split(), [[5, 6], [7, 8], [0.5, 0.5]], strict=True)))
    with pytest.warns(tw.TapewarpWarning, match="close=NAME reads bars"):
        assert echoed(bars, "price") == [1, 2]


SLOW = """
import numpy as np, sys, tapewarp as tw
count = 4_000_000
ticks = {"time": 1_700_000_000 + np.arange(count), "price": np.random.default_rng(0).random(count) + 1}
config = {"frames": {"tick": {"every": "trade", "signals": {"s": "median(price, 1000) > 3"}}}}
config["frames"]["second"] = {"every": "1s"}
config["sweep"] = {"frame": "second", "position": "median(close, n)", "grid": {"n": [1000]}}
def interrupt(done, share):
    if done:
        raise KeyboardInterrupt
ticks["size"] = ticks["price"]
try:
    getattr(tw, sys.argv[1])(ticks, config, symbol="A", backend="cpu", progress=interrupt)
except KeyboardInterrupt:
    print("interrupted")
"""


@pytest.mark.parametrize("job", ["run", "sweep"])
def test_an_interrupt_does_not_wait_for_minutes_of_queued_work(job):
    done = subprocess.run(
        [sys.executable, "-c", SLOW, job], capture_output=True, timeout=PATIENCE, check=False
    )
    assert done.stdout == b"interrupted\n", done.stderr


def test_a_local_time_that_occurs_twice_is_refused():
    with pytest.raises(tw.Error, match="row 1: the time 2024-11-03T01:30:00.* occurs twice"):
        echoed(ticks(time=[TIMES[0], pd.Timestamp("2024-11-03 01:30")]), "time", timezone="America/New_York")


def test_epochs_of_mixed_units_are_sorted_as_times():
    assert echoed(ticks(time=[1709303401, 1709303400000]), "symbol") == ["B", "A"]


@pytest.mark.parametrize("row", [1, 1 << 20, (1 << 21) + 5])
def test_one_row_out_of_order_in_a_long_table_is_sorted(row):
    count = (1 << 21) + 6
    order = np.arange(count)
    order[[row - 1, row]] = row, row - 1
    symbols = pa.DictionaryArray.from_arrays(np.zeros(count, "i1"), ["A"])
    table = {
        "time": 1709303400 * 10**9 + order,
        "symbol": symbols,
        "price": order + 1.0,
        "size": np.ones(count),
    }
    assert (tw.run(table, ECHO)["tick"]["price"].to_numpy() == np.arange(count) + 1).all()


@pytest.mark.parametrize(
    "times", [[34_200.5, 34_201.0], [93_000_123, 93_001_123], ["45352", "45353"]], ids=str
)
def test_a_number_that_may_be_no_epoch_is_warned_of(times):
    with pytest.warns(
        tw.TapewarpWarning, match=f"ticks: the time '{times[0]}' is read as an epoch"
    ) as caught:
        tw.run(ticks(time=times), ECHO)
    assert len(caught) == 1


def test_ties_in_a_table_with_the_newest_row_first_are_warned_of():
    falling = pd.DataFrame({"time": TIMES[[1, 1, 0]], "symbol": "A", "price": [3, 2, 1], "size": 1})
    with pytest.warns(tw.TapewarpWarning, match="ticks: the newest row comes first"):
        assert echoed(falling, "price") == [1, 3, 2]
    assert echoed(falling[::-1], "price") == [1, 2, 3]


def test_texts_are_read_as_in_csv():
    assert echoed(ticks(symbol=["A   ", " A"]), "symbol") == ["A", "A"]
    assert echoed(ticks(size=["1,234", " 1,234.5"]), "size") == [1234, 1234.5]
    assert echoed(ticks(size=["1,234", ""]), "size", decimal_mark="comma") == [1.234, None]
    with pytest.warns(tw.TapewarpWarning, match="row 0: the price 'cheap'"):
        assert echoed(ticks(price=["cheap", "2"]), "price", skip_bad=True) == [2]


def test_a_time_of_day_keeps_its_nanoseconds():
    day_times = [pd.Timedelta("14h30m1ns"), pd.Timedelta("14h30m1s1ns")]
    expected = TIMES.tz_localize("UTC") + pd.Timedelta("1ns")
    assert echoed(ticks(time=day_times), "time", date=TIMES[0].normalize()) == list(expected)


def test_long_and_short_symbols_stay_apart():
    names = [prefix * length for length in range(1, 33) for prefix in ("A", "é")] * 2
    columns = {"time": [1_700_000_000] * 128, "price": [1] * 128, "size": [1] * 128}
    for kind in (pa.string(), pa.string_view()):
        got = tw.run(columns | {"symbol": pa.array(names, kind)}, ECHO)["tick"]["symbol"].to_pylist()
        assert got == names


@pytest.mark.parametrize(
    ("text", "config", "options", "kind"),
    [
        (HEADER + "1700000000,A,x,1\n", EVERY_TRADE, {}, tw.Error),
        (None, EVERY_TRADE, {}, tw.Error),
        (HEADER, EVERY_TRADE.replace("> 0", "> emma(price, 3)"), {}, tw.UsageError),
        (HEADER, EVERY_TRADE, {"threads": 0}, tw.UsageError),
        (HEADER, EVERY_TRADE, {"backend": "gpu"}, tw.UsageError),
        (HEADER, EVERY_TRADE, {"timezone": "Mars"}, tw.UsageError),
    ],
)
def test_errors_have_the_programs_message(tapewarp, text, config, options, kind):
    path = tapewarp.write("t.csv", text) if text else tapewarp.folder / "absent.csv"
    flags = (f"--{name}={value}" for name, value in options.items())
    printed = tapewarp.replay(path, *flags, config=config, status=2 if kind is tw.UsageError else 1).stderr
    with pytest.raises(kind) as caught:
        tw.run(path, tapewarp.folder / "config.toml", **options)
    assert type(pickle.loads(pickle.dumps(caught.value))) is kind
    assert printed.endswith(f"tapewarp: error: {caught.value}\n")


def test_wrong_calls_are_explained(tmp_path):
    (tmp_path / "cut.parquet").write_bytes(b"PAR1 and no more")
    for arguments, options, kind, message in [
        ((ticks(), ECHO), {"timezon": "UTC"}, TypeError, "did you mean 'timezone'"),
        ((ticks(), ECHO), {"symbols": []}, tw.UsageError, "symbols is empty"),
        ((ticks(), ECHO), {"start": "soon"}, tw.UsageError, "'soon' is not a time"),
        ((ticks(), None), {}, TypeError, "a path, TOML text or a dict"),
        ((ticks(), {"grace": None}), {}, tw.UsageError, "grace is None"),
        ((ticks(), {"frames": {"m1": {"evry": "1m"}}}), {}, tw.UsageError, "did you mean 'every'"),
        ((np.zeros(3), ECHO), {}, TypeError, "not ndarray"),
        (([], ECHO), {}, tw.UsageError, "no input"),
        (([ticks(), ROOT / "tests/replay/version1.tape"], ECHO), {}, tw.UsageError, "cannot be in one run"),
        ((tmp_path / "cut.parquet", ECHO), {}, tw.Error, "cut.parquet: .*Parquet"),
    ]:
        with pytest.raises(kind, match=message):
            tw.run(*arguments, **options)
    with pytest.raises(KeyError, match="no table 'm1', only tick, signals"):
        tw.run(ticks(), ECHO)["m1"]


def test_a_failure_of_the_callers_own_code_ends_the_run():
    def batches():
        yield pa.record_batch(ticks())
        raise ZeroDivisionError("the feed broke")

    with pytest.raises(tw.Error, match="the feed broke"):
        tw.run(pa.RecordBatchReader.from_batches(pa.record_batch(ticks()).schema, batches()), ECHO)
    with pytest.raises(ZeroDivisionError):
        tw.run(ticks(), ECHO, progress=lambda *_: 1 / 0)


DAEMON_THREADS = """
import sys, threading, time
import numpy as np
import tapewarp as tw

rows = np.arange(50_000)
ticks = {"time": 1_700_000_000 + rows, "symbol": rows % 5, "price": rows + 1, "size": rows + 1}
engine, messages = tw.Engine(sys.argv[1]), tw.subscribe(sys.argv[2])
busy = threading.Barrier(4)

def repeat(call):
    call()
    busy.wait()
    while True:
        call()

def listen():
    try:
        messages.receive(0.02)
    except TimeoutError:
        pass

for call in (lambda: tw.run(ticks, sys.argv[1]), lambda: engine.push(ticks), listen):
    threading.Thread(target=repeat, args=[call], daemon=True).start()
busy.wait()
time.sleep(0.1)
"""


def test_python_exits_cleanly_while_daemon_threads_are_busy(endpoint):
    command = [sys.executable, "-W", "ignore", "-c", DAEMON_THREADS, EVERY_TRADE, endpoint]
    environment = os.environ | {"PYTHONPATH": str(Path(tw.__file__).parents[1])}
    ended = subprocess.run(command, env=environment, capture_output=True, timeout=PATIENCE)
    assert (ended.returncode, ended.stderr) == (0, b"")
