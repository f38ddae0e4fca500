"""Reads a results file: through `export`, or through h5py alone."""

import csv
import io
import unittest
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from support.launch import fabricvet, transcript

Row = dict[str, str]

COLLECTIVES = {
    "all_reduce",
    "all_gather",
    "reduce_scatter",
    "broadcast",
    "reduce",
    "alltoall",
    "gather",
    "scatter",
    "sendrecv",
}


def export(path: Path) -> list[Row]:
    result = fabricvet("export", path, "--format", "csv")
    if result.returncode != 0:
        raise AssertionError(transcript(result))
    return list(csv.DictReader(io.StringIO(result.stdout)))


def select(rows: Iterable[Row], **cells: object) -> list[Row]:
    return [row for row in rows if all(row[column] == str(value) for column, value in cells.items())]


def distinct(rows: Iterable[Row], *columns: str) -> set[tuple[str, ...]]:
    return {tuple(row[column] for column in columns) for row in rows}


def open_hdf5(path: Path) -> Any:  # noqa: ANN401 (h5py has no type information)
    try:
        import h5py
    except ImportError:
        raise unittest.SkipTest("this Python has no h5py") from None
    return h5py.File(path, "r")
