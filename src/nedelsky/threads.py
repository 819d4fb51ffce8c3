"""Runs fixed pieces of work on all cores, so that results do not depend on how many there are."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

RUN_CELLS = 2**18
POOL = "nedelsky-pool"
PIECE_CELLS, SHARE_CELLS = 2**16, 2**21


class _Process:
    """What one process's fits share. Threads and locks do not survive a fork, so a child makes its own."""

    def __init__(self) -> None:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        self.pool = ThreadPoolExecutor(int(os.environ.get("NEDELSKY_THREADS", 0)) or cores, POOL)
        self.libraries = ThreadpoolController()
        self.lock = threading.Lock()
        self.users = 0
        self.limit = ExitStack()


@cache
def _process(pid: int) -> _Process:
    return _Process()


def in_parallel[Job, Result](work: Callable[[Job], Result], jobs: Sequence[Job]) -> Iterator[Result]:
    """Results in the jobs' order. Jobs not yet begun are dropped if the caller is interrupted.

    One of the pool's own jobs runs these in turn, since waiting for the pool could block it.
    """
    is_serial = len(jobs) == 1 or threading.current_thread().name.startswith(POOL)
    return map(work, jobs) if is_serial else _process(os.getpid()).pool.map(work, jobs)


def runs(n_rows: int, width: int, least: int = 0) -> list[slice]:
    """Split the rows into chunks that fit in the processor's cache, or of `least` cells if that is more."""
    step = max(RUN_CELLS, least) // max(width, 1) + 1
    return [slice(first, min(first + step, n_rows)) for first in range(0, n_rows, step)]


def shares(n_rows: int, width: int, least: int = 0) -> list[slice]:
    """Split the rows into a few equal jobs, for work in which each job has large sums of its own.

    Long jobs have up to `SHARE_CELLS` cells, or `least` if that is more.
    """
    cells = n_rows * width
    count = 1 if cells < RUN_CELLS else min(2 * -(-cells // (2 * max(SHARE_CELLS, least))), n_rows)
    return [slice(n_rows * k // count, n_rows * (k + 1) // count) for k in range(count)]


def pieces(share: slice, width: int) -> list[slice]:
    """Split one job's rows into chunks so small that several arrays of that size stay in the cache."""
    step = PIECE_CELLS // width + 1
    return [slice(first, min(first + step, share.stop)) for first in range(share.start, share.stop, step)]


@contextmanager
def serial_blas() -> Iterator[None]:
    """Keep BLAS to one thread, since its idle threads spin on the cores that the pass needs."""
    process = _process(os.getpid())
    with process.lock:
        if not process.users:
            process.limit.enter_context(process.libraries.limit(limits=1, user_api="blas"))
        process.users += 1
    try:
        yield
    finally:
        with process.lock:
            process.users -= 1
            if not process.users:
                process.limit.close()
