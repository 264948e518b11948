"""Compares the Python package's tables with the program's files."""

import csv
import io

import numpy as np
import pandas as pd
import pyarrow as pa

UNDEFINED = 0x7FF8000000000000


def assert_same_bits(result, files):
    """`result` has the rows of `files`, given as {name: bytes}, and no others."""
    assert sorted(f"{name}.csv" for name in result) == sorted(files)
    for name, table in result.items():
        table.validate(full=True)
        header, *rows = csv.reader(io.StringIO(files[f"{name}.csv"].decode()))
        assert table.column_names == header
        assert table.num_rows == len(rows)
        for column, cells in zip(table.columns, zip(*rows, strict=True), strict=False):
            if column.type == pa.float64():
                assert column.is_null().to_pylist() == [cell == "" for cell in cells]
                bits = [np.float64(cell).view(np.uint64) if cell else UNDEFINED for cell in cells]
                np.testing.assert_array_equal(column.to_numpy().view(np.uint64), np.array(bits, np.uint64))
            elif column.type == pa.string():
                assert column.to_pylist() == list(cells)
            else:
                assert column.type == pa.timestamp("ns", "UTC")
                times = np.array([cell.removesuffix("Z") for cell in cells], "datetime64[ns]")
                np.testing.assert_array_equal(column.to_numpy(), times)


def joined(results):
    return {name: pa.concat_tables(result[name] for result in results) for name in results[0]}


def read_frame(path):
    frame = pd.read_csv(path, dtype=str, keep_default_na=False, na_values=[""])
    numbers = frame.columns.difference(["time", "symbol", "kind", "side", "condition"])
    return frame.assign(
        time=pd.to_datetime(frame.time), **{name: frame[name].astype(object).map(float) for name in numbers}
    )
