"""Keyword arguments. They go to the command's own flags, and so mean the same and fail the same."""

import datetime
import difflib
import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Literal, TypeAlias, TypedDict

import numpy as np

from tapewarp._errors import UsageError

Time: TypeAlias = str | int | datetime.date | np.datetime64
Duration: TypeAlias = str | datetime.timedelta


class EngineOptions(TypedDict, total=False):
    backend: Literal["auto", "cpu", "cuda"] | None
    device: int | None
    threads: int | None
    batch: int | None
    columns: Mapping[str, str | None] | str | None
    symbol: str | None
    date: str | datetime.date | None
    timezone: str | datetime.tzinfo | None
    date_order: Literal["dmy", "mdy", "ymd"] | None
    decimal_mark: Literal["point", "comma"] | None
    bar_time: Literal["start", "end"] | None
    skip_bad: bool
    grace: Duration | None
    max_jump: Duration | None


class RunOptions(EngineOptions, total=False):
    start: Time | None
    end: Time | None
    symbols: str | Iterable[str] | None
    format: str | None
    encoding: str | None
    dialects: str | os.PathLike[str] | None
    file_name: str | None
    newest_first: bool


_FLAGS = {"start": "from", "end": "to"}


def words(options: Mapping[str, Any], known: Any, files: Iterable[str]) -> list[bytes]:
    """The command line for `options`, whose names must be those of the TypedDict `known`."""
    line: list[str] = []
    for name, value in options.items():
        if name not in known.__annotations__:
            nearest = difflib.get_close_matches(name, known.__annotations__, 1)
            hint = f"; did you mean {nearest[0]!r}?" if nearest else ""
            raise TypeError(f"there is no option {name!r}{hint}")
        flag = "--" + _FLAGS.get(name, name).replace("_", "-")
        if isinstance(value, bool | np.bool_) and known.__annotations__[name] is bool:
            line += [flag] if value else []
        elif value is not None:
            texts = list(_texts(name, value))
            if not texts or not all(texts):
                raise UsageError(f"{name} is empty")
            line += [f"{flag}={text}" for text in texts]
    return with_files([os.fsencode(word) for word in (*line, "--")], files)


def with_files(line: list[bytes], files: Iterable[str]) -> list[bytes]:
    return line + [os.fsencode(file) for file in files]


def time_text(time: Time) -> str:
    return time.isoformat() if isinstance(time, datetime.date) else str(time)


def duration_text(duration: datetime.timedelta) -> str:
    return f"{duration // datetime.timedelta(microseconds=1)}us"


def _texts(name: str, value: Any) -> Iterator[str]:
    if name == "symbols" and isinstance(value, Iterable) and not isinstance(value, str):
        yield ",".join(str(symbol).replace(",", "\\,") for symbol in value)
    elif name == "date" and isinstance(value, datetime.datetime) and value.time() == datetime.time():
        yield value.date().isoformat()
    elif isinstance(value, Mapping):
        pairs = (f"{field}={'' if column is None else column}" for field, column in value.items())
        yield ",".join('"' + pair.replace('"', '""') + '"' for pair in pairs)
    elif isinstance(value, datetime.timedelta):
        yield duration_text(value)
    else:
        yield time_text(value)
