"""Lets one writer at a time read, change and replace a file."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from nedelsky.errors import InputError
from nedelsky.output.files import check_writable

PATIENCE_SECONDS = 120


@contextmanager
def exclusive(path: Path) -> Iterator[None]:
    """Wait for other processes and threads to finish with `path`.

    SQLite's lock on an empty file beside it works on every system, and ends with the process that holds it.
    That file stays, since a writer may be waiting on it.
    """
    check_writable([path])
    target = path.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    lock = target.with_name(f".{target.name}.lock")
    if lock.exists():
        check_writable([lock])  # SQLite would open it for reading, and lock nobody out.
    try:
        with closing(sqlite3.connect(lock, timeout=PATIENCE_SECONDS, isolation_level=None)) as connection:
            connection.execute("BEGIN EXCLUSIVE")
            yield
    except sqlite3.Error as error:
        raise InputError(f"Cannot lock {path} through {lock.name}: {error}. Try again later.") from error
