"""The user's files. Each is stored under a name of our own, and the browser's name is only ever shown."""

import re
import secrets
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from werkzeug.datastructures import FileStorage

LONGEST_NAME = 200


class Upload(NamedTuple):
    """Where a file is, and what the user calls it."""

    path: Path
    name: str


def stored(folder: Path, file: FileStorage) -> Upload:
    # A Windows path has both kinds of separator.
    name = "".join(filter(str.isprintable, PureWindowsPath(file.filename or "").name))[-LONGEST_NAME:]
    # The suffix says which reader to use.
    suffix = re.search(r"\.[a-z]{2,7}$", name.lower())
    file.save(path := _new_path(folder, suffix[0] if suffix else ".txt"))
    return Upload(path, name or "upload")


def written(folder: Path, name: str, text: str) -> Upload:
    (path := _new_path(folder, ".csv")).write_text(text, encoding="utf-8")
    return Upload(path, name)


def _new_path(folder: Path, suffix: str) -> Path:
    return folder / f"upload-{secrets.token_hex(6)}{suffix}"
