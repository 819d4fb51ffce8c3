"""Atomic writes, and the checks before them."""

import errno
import os
import stat
from pathlib import Path

import pytest

from nedelsky.errors import InputError
from nedelsky.output import check_writable, write_file, write_folder

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX modes, links and pipes")
EARLIER = {
    "items.csv": "old items",
    "groups.csv": "old groups",
    "summary.json": "old summary",
    "mine.txt": "mine",
}
NEW = {"items.csv": "new items", "scores.csv": "new scores", "summary.json": "new summary"}
N_MOVES = 6  # Three earlier files leave and three new ones arrive.


def contents(folder):
    return {path.name: path.is_file() and path.read_text() for path in folder.iterdir()}


def disk_full(*_):
    raise OSError(errno.ENOSPC, "No space left on device")


@pytest.fixture
def folder(tmp_path):
    for name, text in EARLIER.items():
        (tmp_path / name).write_text(text)
    return tmp_path


def test_a_file_is_written_as_utf8_in_a_new_folder(tmp_path):
    write_file(str(tmp_path / "a" / "b" / "model.json"), "é\n")
    assert [path.read_bytes() for path in (tmp_path / "a" / "b").iterdir()] == [b"\xc3\xa9\n"]


def test_a_failed_write_keeps_the_earlier_file_and_names_it(folder, monkeypatch):
    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(OSError, match="No space") as failure:
        write_file(folder / "items.csv", "new items")
    assert failure.value.filename == str(folder / "items.csv")
    assert contents(folder) == EARLIER


def test_a_folder_loses_stale_results_and_keeps_other_files(folder):
    write_folder(folder, NEW, stale=["items.csv", "groups.csv", "long gone.csv"])
    assert contents(folder) == NEW | {"mine.txt": "mine"}


def test_a_full_disk_leaves_earlier_results_whole(folder, monkeypatch):
    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(OSError, match="No space"):
        write_folder(folder, NEW, stale=["groups.csv"])
    assert contents(folder) == EARLIER


@pytest.mark.parametrize("failure", [KeyboardInterrupt, OSError])
@pytest.mark.parametrize("moved", [False, True])
@pytest.mark.parametrize("step", range(N_MOVES))
def test_a_failure_at_any_move_leaves_earlier_results_whole(folder, monkeypatch, step, moved, failure):
    replace, steps = Path.replace, iter(range(2 * N_MOVES))

    def failing_once(source, target):
        failing = next(steps) == step
        if moved or not failing:
            replace(source, target)
        if failing:
            raise failure

    monkeypatch.setattr(Path, "replace", failing_once)
    with pytest.raises(failure):
        write_folder(folder, NEW, stale=["groups.csv"])
    assert contents(folder) == EARLIER


def test_a_kill_at_any_move_would_not_mix_runs_or_leave_a_false_summary(folder, monkeypatch):
    replace, states = Path.replace, []

    def watched(source, target):
        replace(source, target)
        states.append({name: text for name, text in contents(folder).items() if text and name != "mine.txt"})

    monkeypatch.setattr(Path, "replace", watched)
    write_folder(folder, NEW, stale=["groups.csv"])
    assert len(states) == N_MOVES
    assert all(state.items() <= EARLIER.items() or state.items() <= NEW.items() for state in states)
    assert [state for state in states if "summary.json" in state] == [NEW]


@posix_only
def test_new_files_follow_the_umask_and_replaced_ones_keep_their_mode(folder):
    (folder / "items.csv").chmod(0o600)
    write_folder(folder, NEW)
    assert stat.S_IMODE((folder / "items.csv").stat().st_mode) == 0o600
    assert (folder / "scores.csv").stat().st_mode == (folder / "mine.txt").stat().st_mode


@posix_only
def test_a_file_is_written_through_a_link(folder):
    (folder / "link").symlink_to("items.csv")
    write_file(folder / "link", "new items")
    assert (folder / "items.csv").read_text() == "new items"


@posix_only
def test_a_special_file_is_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(InputError, match="special file"):
        write_file(tmp_path / "pipe", "text")


@posix_only
def test_an_input_is_recognised_under_another_name(folder):
    (folder / "link").symlink_to("items.csv")
    with pytest.raises(InputError, match="is an input"):
        check_writable([folder / "items.csv"], inputs=[folder / "absent.csv", folder / "link"])


@pytest.mark.parametrize(
    ("name", "reason"), [(".", "it is a folder"), ("mine.txt/a/b.csv", "is not a folder")]
)
def test_impossible_destinations_are_refused(folder, name, reason):
    with pytest.raises(InputError, match=reason):
        check_writable([folder / name])


def test_checking_creates_nothing(folder):
    check_writable([folder / "new" / "scores.csv", folder / "items.csv"])
    assert contents(folder) == EARLIER


def test_a_folder_that_refuses_is_tried_once_and_named(folder, monkeypatch):
    """On Windows such a folder can pass `os.access`, and `tempfile` then keeps trying other names."""
    attempts = []

    def refuse(path, *_, **__):
        attempts.append(path)
        assert len(attempts) == 1, "It was tried again."
        raise PermissionError(errno.EACCES, "Access is denied")

    with monkeypatch.context() as patch:
        patch.setattr(os, "mkdir", refuse)
        with pytest.raises(PermissionError) as caught:
            check_writable([folder / "new.csv"])
    assert caught.value.filename == str(folder)
