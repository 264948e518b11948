"""Brings a column to the few Arrow types that the engine reads. The usual ones need no copy."""

import re
from collections.abc import Mapping, Set
from datetime import date, datetime, time, timedelta
from itertools import compress
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import types

WORD_FIELDS = {"symbol", "side", "kind", "condition"}
_TEXT = pa.large_string()


def to_arrow(column: Any) -> pa.ChunkedArray:
    if isinstance(column, pa.Array):
        return pa.chunked_array([column])
    if isinstance(column, pa.ChunkedArray):
        return column
    if isinstance(column, str | bytes):
        raise TypeError("it is one text, not a value for each row")
    if isinstance(column, Mapping | Set):
        raise TypeError(f"it is a {type(column).__name__}, not a list or an array with a value for each row")
    # Such as a polars Series. Those of pandas need the care below.
    if hasattr(column, "__arrow_c_stream__") and not type(column).__module__.startswith("pandas"):
        return pa.chunked_array(column)
    dtype = getattr(column, "dtype", "object")
    if (stamps := _view_stamps(column, dtype)) is not None:
        return to_arrow(stamps)
    is_plain = isinstance(dtype, np.dtype) and dtype.kind in "fiu"
    # Turning NaN into null costs a pass over the column, and the engine takes them alike.
    array = pa.array(column, from_pandas=not is_plain)
    if str(dtype) == "object" and types.is_temporal(array.type):
        array = _from_objects(column, array)
    return to_arrow(array)


def _view_stamps(column: Any, dtype: Any) -> pa.Array | None:
    """Timestamps of pandas without a NaT, for which pyarrow would look several times as long."""
    counts = getattr(getattr(column, "array", None), "asi8", None)
    if counts is None or dtype.kind != "M" or counts.min(initial=0) == np.iinfo(np.int64).min:
        return None
    return pa.array(counts).view(pa.array(column.array[:0]).type)


def _from_objects(column: Any, guess: pa.Array) -> pa.Array:
    """pyarrow goes by the first value's class and zone, and drops the nanoseconds of pandas' objects."""
    times = list(compress(column, guess.is_valid().to_pylist()))
    families = {
        next((base for base in (datetime, date, timedelta) if issubclass(kind, base)), kind)
        for kind in set(map(type, times))
    }
    if len(families) > 1:
        raise TypeError(f"it mixes {' and '.join(sorted(kind.__name__ for kind in families))} values")
    if families == {timedelta}:
        return pa.array(column, pa.duration("ns"), from_pandas=True)
    if families == {time} and any(each.tzinfo for each in times):
        raise TypeError("its times of day have a zone; give that as timezone")
    if families != {datetime}:
        return guess
    if len({each.tzinfo is None for each in times}) > 1:
        raise TypeError("some of its times have a zone and some have none")
    return pa.array(column, pa.timestamp("ns", guess.type.tz), from_pandas=True)


def is_ready(field: str, kind: pa.DataType) -> bool:
    """Whether this is the field's usual type, which needs no `convert`."""
    if field == "time":
        return bool(types.is_timestamp(kind))
    return bool(kind == (_TEXT if field in WORD_FIELDS or field == "date" else pa.float64()))


def convert(field: str, column: pa.Array) -> pa.Array:
    """Raises TypeError, or pyarrow's own errors."""
    if isinstance(column, pa.ExtensionArray):
        raise TypeError(f"its type {column.type} is not read")
    if types.is_run_end_encoded(column.type):
        import pyarrow.compute as pc

        column = pc.run_end_decode(column)
    if field in WORD_FIELDS:
        return _as_words(column)
    if types.is_dictionary(column.type):
        column = column.cast(pa.dictionary(pa.int32(), _TEXT)) if _is_text(column.type.value_type) else column
        column = column.dictionary_decode()
    if field == "time":
        return _as_times(column)
    return _as_dates(column) if field == "date" else _as_numbers(column)


def check_date_zone(dates: pa.DataType, times: pa.Array) -> None:
    """Raises TypeError if the converted `times` are times of day that would lose their dates' zone."""
    if not types.is_timestamp(dates) or dates.tz in (None, "UTC") or times.type != _TEXT:
        return
    if any(re.match(r"\s*\d\d?:", text) for text in times.drop_null()[:1].to_pylist()):
        raise TypeError(f"its dates have the zone {dates.tz}; take it off, and give it as timezone")


def is_ascending(times: pa.ChunkedArray) -> bool:
    is_epoch = types.is_int64(times.type)
    if times.null_count or not (is_epoch or types.is_timestamp(times.type)):
        return False
    chunks = [chunk.view(pa.int64()).to_numpy() for chunk in times.chunks if len(chunk)]
    ends = np.array([end for chunk in chunks for end in (chunk[0], chunk[-1])])
    # The size of an epoch tells its unit, so only those of one size compare as numbers.
    if is_epoch and {len(str(end)) if end > 0 else 0 for end in ends} not in ({10}, {13}, {16}, {19}):
        return False
    return all((counts[1:] >= counts[:-1]).all() for counts in (ends, *chunks))


def _is_text(kind: pa.DataType) -> bool:
    return kind in (pa.string(), _TEXT, pa.string_view(), pa.binary(), pa.large_binary(), pa.binary_view())


def _is_number(kind: pa.DataType) -> bool:
    return bool(types.is_integer(kind) or types.is_floating(kind))


def _as_words(column: pa.Array) -> pa.Array:
    kind = column.type
    # pyarrow 24 and older crash when they export a view that has an absent buffer.
    if kind == _TEXT or (kind == pa.string_view() and all(b is not None for b in column.buffers()[2:])):
        return column
    if _is_text(kind) or types.is_null(kind):
        return column.cast(_TEXT)
    if types.is_floating(kind):
        column = pa.array(column.to_numpy(zero_copy_only=False), from_pandas=True)
    if _is_number(kind):
        column = column.dictionary_encode()
    elif not types.is_dictionary(kind):
        raise TypeError(f"its type is {kind}, not text")
    return column.cast(pa.dictionary(pa.int32(), _TEXT))


def _as_times(column: pa.Array) -> pa.Array:
    kind = column.type
    if types.is_timestamp(kind) or types.is_float64(kind):
        return column
    if types.is_date(kind):
        return column.cast(pa.timestamp("s"))
    if types.is_integer(kind):
        return column.cast(pa.int64())
    if types.is_duration(kind):
        return column.cast(pa.duration("ns")).view(pa.time64("ns")).cast(_TEXT)
    if _is_text(kind) or types.is_time(kind) or types.is_decimal(kind) or types.is_null(kind):
        return column.cast(_TEXT)
    raise TypeError(f"its type is {kind}, which cannot hold a time")


def _as_dates(column: pa.Array) -> pa.Array:
    return (column.cast(pa.date32()) if types.is_timestamp(column.type) else column).cast(_TEXT)


def _as_numbers(column: pa.Array) -> pa.Array:
    kind = column.type
    if _is_number(kind) or types.is_null(kind):
        return column.cast(pa.float64(), safe=False)
    if _is_text(kind):
        return column.cast(_TEXT)
    if not types.is_decimal(kind):
        raise TypeError(f"its type is {kind}, not a number")
    # Arrow's own cast of a decimal does not give the nearest double.
    return column.cast(_TEXT).cast(pa.float64())
