"""The exam that is open, and the one piece of work that is being done on it."""

import logging
import secrets
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from nedelsky import progress
from nedelsky.app.exam import Exam
from nedelsky.errors import InputError

type Speller = Callable[[str, Mapping[str, object]], str]
"""Gives the command that analyses a file with some arguments."""


class _Cancelled(BaseException):
    """Unwinds the work. It is no `Exception`, so that nothing on the way takes it for a failure."""


@dataclass
class Job:
    """Work that is under way, and how far it has got."""

    stage: str = "Getting ready"
    share: float | None = None
    is_cancelled: bool = False
    ended: threading.Event = field(default_factory=threading.Event)

    def hear(self, stage: str, share: float | None) -> None:
        if self.is_cancelled:
            raise _Cancelled
        self.stage, self.share = stage, share


class Desk:
    """All that the pages show, so that a reload or a second tab finds it as it was.

    Attributes:
        folder: Holds the uploads, and is deleted on exit.
        exam: The exam that is open. Only a job that succeeds replaces it.
        revision: Changes with the exam, so that a form from before can be told.
        job: The work that the user is waiting for.
        problem: Why the last change was not made.
    """

    def __init__(self, folder: Path, spell: Speller) -> None:
        self.folder, self.spell = folder, spell
        self.exam: Exam | None = None
        self.revision = secrets.token_hex(8)
        self.job: Job | None = None
        self.problem: str | None = None
        # Held while the fields above change, and while a form is turned into a job.
        self.lock = threading.RLock()
        # Cancelled work runs on to its next report of progress, and new work waits for that.
        self._turn = threading.Lock()
        self._preparation = Job()

    def prepare(self, work: Callable[[Path], object]) -> None:
        """Do work that changes nothing, ahead of any job."""
        self._spawn(self._preparation, lambda: work(self.folder))

    def start(self, draft: Exam, step: Callable[[Exam], Exam]) -> Job:
        """Open `step(draft)` in place of the exam, unless that fails or is cancelled."""
        job = self.job = Job()

        def work() -> None:
            exam, problem = None, "Something went wrong, and nothing was changed. The terminal has details."
            try:
                job.hear("Reading", None)
                exam = step(draft)
            except InputError as error:
                problem = draft.reword(str(error))
            except MemoryError:
                problem = "This computer has too little memory for the job."
            finally:
                self._finish(job, exam, problem)

        self._spawn(job, work)
        return job

    def cancel(self) -> None:
        with self.lock:
            if self.job is not None:
                self.job.is_cancelled, self.job = True, None
                self.problem = "Cancelled. Nothing was changed."
                self.tidy()

    def close(self) -> None:
        self._preparation.is_cancelled = True
        self.cancel()

    def tidy(self) -> None:
        """Delete the uploads that the exam does not use."""
        used = {file.path for file in self.exam.files.values()} if self.exam else set()
        for path in set(self.folder.glob("upload-*")) - used:
            # Windows keeps a file that cancelled work has open. It goes with the folder.
            with suppress(OSError):
                path.unlink()

    def _finish(self, job: Job, exam: Exam | None, problem: str) -> None:
        with self.lock:
            if self.job is not job:
                return
            if exam is not None:
                self.exam, self.revision = exam, secrets.token_hex(8)
            self.problem, self.job = problem if exam is None else None, None
            self.tidy()

    def _spawn(self, job: Job, work: Callable[[], object]) -> None:
        def run() -> None:
            try:
                with self._turn, progress.listening(job.hear), suppress(_Cancelled):
                    work()
            except Exception:
                # Cancelled work may have lost its files.
                if not job.is_cancelled:
                    logging.getLogger(__name__).exception("The work failed.")
            finally:
                job.ended.set()

        threading.Thread(target=run, daemon=True).start()
