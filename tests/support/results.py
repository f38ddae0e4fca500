"""Reads a results file: through `export`, or through h5py alone."""

import csv
import io
import unittest
from collections.abc import Iterable, Mapping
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


def open_hdf5(path: Path, mode: str = "r") -> Any:  # noqa: ANN401 (h5py has no type information)
    try:
        import h5py
    except ImportError:
        raise unittest.SkipTest("this Python has no h5py") from None
    return h5py.File(path, mode)


def rename_nodes(path: Path, names: Mapping[int, bytes]) -> None:
    """Gives the nodes with these indices names that no launcher would."""
    with open_hdf5(path, "r+") as file:
        renamed = [names.get(index, name) for index, name in enumerate(file["nodes/name"][:])]
        del file["nodes/name"]
        file["nodes"].create_dataset("name", data=renamed, dtype=f"S{max(map(len, renamed))}")


def redate(path: Path, started: str) -> None:
    """Makes the file that of another run, which began at this time: 2025-03-01T08:00:00Z."""
    with open_hdf5(path, "r+") as file:
        table = file["provenance"]
        entries = {**dict(zip(table["key"][:], table["value"][:], strict=True)), b"started": started.encode()}
        for name, texts in (("key", list(entries)), ("value", list(entries.values()))):
            del table[name]
            table.create_dataset(name, data=texts, dtype=f"S{max(map(len, texts))}")
