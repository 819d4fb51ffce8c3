"""Atomic writes, of one file or of a whole set."""

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from nedelsky.errors import InputError
from nedelsky.output.formats import Content, dump


def check_writable(paths: Iterable[Path], *, inputs: Sequence[Path | str | None] = ()) -> None:
    """Fail now, creating nothing, if writing `paths` later would fail or would overwrite an input."""
    for path in paths:
        if is_among(path, inputs):
            raise InputError(f"Cannot write {path}: it is an input of this run. Choose another destination.")
        if path.exists() and not path.is_file():
            raise InputError(f"Cannot write {path}: it is a {'folder' if path.is_dir() else 'special file'}.")
        # Renaming over a file ignores its permissions, so they are honoured here.
        if path.exists() and not os.access(path, os.W_OK):
            raise InputError(f"Cannot write {path}: it is read-only.")
        folder = next(parent for parent in path.absolute().parents if parent.exists())
        if not folder.is_dir():
            raise InputError(f"Cannot write {path}: {folder} is not a folder.")
        # Only trying tells: permission bits say nothing of read-only mounts or network shares.
        # Not with `tempfile`, which on Windows takes a refusal for a clash of names, and tries again.
        with _blaming(folder):
            _hidden_folder(folder, "trial").rmdir()


def is_among(path: Path, others: Iterable[Path | str | None]) -> bool:
    """Whether `path` is one of the existing files in `others`, by any name or link."""
    # Unlike Path.exists, os.path takes a name too long for the file system, as a long key is.
    files = filter(os.path.exists, filter(None, others))
    return path.exists() and any(map(path.samefile, files))


def write_file(path: str | os.PathLike[str], content: Content) -> None:
    """Write one file atomically: a reader finds the earlier content or the new, never a part."""
    check_writable([Path(path)])
    target = Path(path).resolve()
    with _blaming(path), _drafts(target.parent, {target.name: content}) as drafts:
        (drafts / target.name).replace(target)


def write_folder(folder: Path, files: Mapping[str, Content], *, stale: Iterable[str] = ()) -> None:
    """Write `files` and delete the `stale` ones, all or nothing. The rest of the folder is not touched.

    Earlier files all leave before any new one arrives, so even a killed process never mixes two runs.
    The last of `files` leaves first and arrives last: where it is present, the set is whole.
    """
    check_writable(folder / name for name in files)
    leaving = [name for name in reversed({**dict.fromkeys(stale), **files}) if os.path.lexists(folder / name)]
    with _blaming(folder), _drafts(folder, files) as drafts:
        earlier = _hidden_folder(folder, "earlier")
        moves = [(folder / name, earlier / name) for name in leaving]
        moves += [(drafts / name, folder / name) for name in files]
        try:
            for source, target in moves:
                source.replace(target)
        except BaseException:
            for source, target in reversed(moves):
                if not os.path.lexists(source):
                    target.replace(source)
            # Not a `finally`: should undoing fail too, this folder holds the only copy of the earlier files.
            earlier.rmdir()
            raise
        shutil.rmtree(earlier)


@contextmanager
def _drafts(folder: Path, files: Mapping[str, Content]) -> Iterator[Path]:
    """Write `files` in a temporary folder inside `folder`, from which a rename cannot cross file systems."""
    drafts = _hidden_folder(folder, "drafts")
    try:
        for name, content in files.items():
            _write(drafts / name, content)
            if (folder / name).exists():
                # Someone who made their candidates' scores private expects a rerun to keep them so.
                shutil.copymode(folder / name, drafts / name)
        yield drafts
    finally:
        shutil.rmtree(drafts, ignore_errors=True)


def _hidden_folder(parent: Path, purpose: str) -> Path:
    # On Windows, files made in one of `tempfile`'s folders stay private after they are moved out.
    folder = parent / f".nedelsky-{purpose}-{secrets.token_hex(4)}"
    folder.mkdir(parents=True)
    return folder


def _write(path: Path, content: Content) -> None:
    if callable(content):
        content(path)
        return
    with path.open("wb") as file:
        dump(content, path.suffix.lower(), file)
        # Otherwise a power cut can leave the rename on disk without the content.
        file.flush()
        os.fsync(file.fileno())


@contextmanager
def _blaming(path: str | os.PathLike[str]) -> Iterator[None]:
    """Make system errors name the path that the user chose, rather than a temporary one or none."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), os.fspath(path)) from error
