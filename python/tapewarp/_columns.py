"""Makes Arrow arrays of the columns of DataFrames and dicts. The usual ones need no copy."""

from collections.abc import Mapping, Set
from concurrent.futures import ThreadPoolExecutor
from datetime import date, datetime, time, timedelta
from itertools import compress
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import types

_SLICE_ROWS = 1 << 20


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


def exportable(column: pa.Array) -> pa.Array:
    """pyarrow 24 and older crash when they export a view that has an absent buffer."""
    kind = column.type
    if types.is_dictionary(kind):
        words = column.dictionary
        safe = exportable(words)
        return column if safe is words else pa.DictionaryArray.from_arrays(column.indices, safe)
    if (types.is_string_view(kind) or types.is_binary_view(kind)) and any(
        b is None for b in column.buffers()[2:]
    ):
        return column.cast(pa.large_binary())
    return column


def is_ascending(times: pa.ChunkedArray) -> bool:
    is_epoch = types.is_int64(times.type)
    if times.null_count or not (is_epoch or types.is_timestamp(times.type)):
        return False
    chunks = [chunk.view(pa.int64()).to_numpy() for chunk in times.chunks if len(chunk)]
    ends = np.array([end for chunk in chunks for end in (chunk[0], chunk[-1])])
    # The size of an epoch tells its unit, so only those of one size compare as numbers.
    if is_epoch and {len(str(end)) if end > 0 else 0 for end in ends} not in ({10}, {13}, {16}, {19}):
        return False
    if len(times) <= 2 * _SLICE_ROWS:
        return all(map(_rises, (ends, *chunks)))
    # One core reads memory no faster than the engine computes.
    slices = [
        chunk[at : at + _SLICE_ROWS + 1] for chunk in chunks for at in range(0, len(chunk), _SLICE_ROWS)
    ]
    with ThreadPoolExecutor(8) as threads:
        shares = threads.map(lambda first: all(map(_rises, slices[first::8])), range(8))
        return _rises(ends) and all(shares)


def _rises(counts: np.ndarray[Any, Any]) -> bool:
    return bool((counts[1:] >= counts[:-1]).all())
