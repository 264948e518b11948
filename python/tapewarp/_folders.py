"""What a folder of Parquet stands for."""

import os
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

from tapewarp._errors import Error, UsageError, warn

_ENDINGS = (".parquet", ".parq", ".pq")
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


def is_parquet(path: str) -> bool:
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        return False
    with open(path, "rb") as file:
        return file.read(4) == b"PAR1"


def parquet_files(folder: str) -> list[str]:
    """Those in a folder and below it. There are none if the folder is for the command to read."""
    files = sorted(_files(folder))
    if _has_tapes(folder) or not any(file.lower().endswith(_ENDINGS) for file in files):
        return []
    chosen, others = list[str](), list[str]()
    for file in files:
        is_data = file.lower().endswith(_ENDINGS) or (is_parquet(file) and not file.endswith(".part"))
        (chosen if is_data else others).append(file)
    if others:
        more = f" and {len(others) - 1:,} more" if len(others) > 1 else ""
        warn(f"{folder} stands for its Parquet files alone: passed over {others[0]}{more}")
    return chosen


def partitions(file: str, folder: str) -> dict[str, str | None]:
    """The columns that `NAME=VALUE` folders hold in place of the file. They stay texts, as 000001 must."""
    levels = (level.partition("=") for level in Path(file).relative_to(folder).parts[:-1])
    return {
        unquote(name): None if value == _NULL_PARTITION else unquote(value)
        for name, equals, value in levels
        if equals
    }


def refuse_output_within(folder: str, out: str | os.PathLike[str]) -> None:
    if Path(out).resolve().is_relative_to(Path(folder).resolve()) and not _has_tapes(folder):
        raise UsageError(
            f"{os.fspath(out)} lies in the input {folder}, so the results would be read as ticks from then "
            "on. Choose another output"
        )


def _has_tapes(folder: str) -> bool:
    return any(".tape" in path.suffixes[-2:] and path.suffix != ".part" for path in Path(folder).iterdir())


def _files(folder: str) -> Iterator[str]:
    """But for hidden ones, and the markers and unfinished work of Spark and Dask."""

    def refuse(fault: OSError) -> None:
        raise Error(f"cannot list {fault.filename}: {fault.strerror}") from fault

    seen = set()
    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        if (real := os.path.realpath(parent)) in seen:
            folders.clear()
            continue
        seen.add(real)
        if "_delta_log" in folders:
            raise Error(f"{parent} is a Delta Lake table, whose files may hold deleted rows; pass its data")
        folders[:] = sorted(name for name in folders if not name.startswith(".") and name != "_temporary")
        for name in names:
            if not name.startswith(".") and (not name.startswith("_") or name.lower().endswith(_ENDINGS)):
                yield os.path.join(parent, name)
