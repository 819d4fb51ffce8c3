"""Read a Parquet file, or a folder of them."""

from pathlib import Path

import polars as pl

from nedelsky.errors import InputError
from nedelsky.readers.frames import read_frame
from nedelsky.readers.table import Table
from nedelsky.text import natural

SUFFIXES = (".parquet", ".pq")


def is_parquet(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES or path.is_dir()


def partitions(path: Path) -> list[Path]:
    """The files, in the order of their rows."""
    if not path.is_dir():
        return [path]
    files = [file for file in path.rglob("[!._]*") if file.suffix.lower() in SUFFIXES and file.is_file()]
    if not files:
        raise InputError(f"{path} is a folder with no Parquet files in it. Name the file to read.")
    return sorted(files, key=lambda file: natural(file.as_posix()))


def read_parquet(path: Path, only: Path | None = None) -> Table:
    """The whole table, or `only` one file. A folder such as `country=NL` gives its files that column."""
    try:
        frame = pl.scan_parquet(only or partitions(path), glob=False, hive_partitioning=path.is_dir())
        return read_frame(frame, only.relative_to(path.parent).as_posix() if only else path.name)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        reason = str(error).splitlines()[0]
        raise InputError(f"{only or path} cannot be read as one Parquet table: {reason}") from error
