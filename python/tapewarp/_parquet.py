import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Self

import pyarrow as pa
import pyarrow.parquet as pq

from tapewarp import _core
from tapewarp._errors import Error, UsageError
from tapewarp._result import Result, Summary


class ParquetFolder:
    """Writes the engine's batches as they come. As with `--out`, files are `.part` until all are complete."""

    def __init__(self, folder: str | os.PathLike[str], inputs: Iterable[str]) -> None:
        self._folder = Path(folder).absolute()
        self._inputs = [path for path in inputs if os.path.exists(path)]
        self._writers: dict[Path, pq.ParquetWriter] = {}

    def __enter__(self) -> Self:
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
        except OSError as fault:
            raise Error(f"cannot create the folder '{self._folder}': {fault.strerror}") from fault
        return self

    def __exit__(self, *_: object) -> None:
        for writer in self._writers.values():
            writer.close()

    def receive(self, name: str, batch: _core.Batch) -> None:
        rows = pa.record_batch(batch)
        path = self._folder / f"{name}.parquet"
        try:
            if path not in self._writers:
                self._refuse_to_overwrite(path)
                texts = [field.name for field in rows.schema if field.type == pa.string()]
                self._writers[path] = pq.ParquetWriter(_part(path), rows.schema, use_dictionary=texts)
            if rows.num_rows:
                self._writers[path].write_batch(rows)
        except OSError as fault:
            raise Error(f"cannot write {_part(path)}: {fault}") from fault

    def result(self, summary: dict[str, Any]) -> Result:
        try:
            self.__exit__()
            for path in self._writers:
                _part(path).replace(path)
        except OSError as fault:
            raise Error(f"cannot complete the files in {self._folder}: {fault}") from fault
        return Result({path.stem: path for path in self._writers}, Summary(**summary))

    def _refuse_to_overwrite(self, path: Path) -> None:
        for written in filter(Path.exists, (path, _part(path))):
            for read in filter(written.samefile, self._inputs):
                raise UsageError(f"writing {written} would overwrite the input {read}. Choose another output")


def _part(path: Path) -> Path:
    return path.with_name(path.name + ".part")
