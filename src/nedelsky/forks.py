"""Keeps the main calls working in a forked process.

Polars's threads do not survive a fork, and it then waits for them for ever. A process in that state hands
these calls to a fresh interpreter.
"""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from functools import cache, wraps
from importlib import import_module
from io import BufferedReader
from pathlib import Path
from typing import IO, Any, cast

import polars as pl

# Seconds. Taking a busy Polars for a stuck one costs only time.
PATIENCE = 2.0

_functions: dict[tuple[str, str], Callable[..., Any]] = {}


def fork_safe[**Arguments, Result](function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    _functions[name := (function.__module__, function.__qualname__)] = function

    @wraps(function)
    def call(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        helper = _helper(os.getpid())
        return function(*args, **kwargs) if helper is None else cast(Result, helper.call(name, args, kwargs))

    return call


class _Helper:
    def __init__(self) -> None:
        code = f"import sys; sys.path[:] = {sys.path!r}; import {__name__} as forks; forks.serve()"
        self._process = subprocess.Popen(
            [sys.executable, "-c", code], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        self._lock = threading.Lock()

    def call(self, *request: object) -> object:
        with self._lock:
            _send((Path.cwd(), *request), cast(IO[bytes], self._process.stdin))
            result, error = pickle.load(cast(IO[bytes], self._process.stdout))
        if error:
            raise error
        return result


@cache
def _helper(pid: int) -> _Helper | None:
    probe = threading.Thread(target=_use_polars_threads, daemon=True)
    probe.start()
    probe.join(PATIENCE)
    return _Helper() if probe.is_alive() else None


def _use_polars_threads() -> None:
    """With one thread, Polars sorts in the caller's own, but still hands a lazy query to its pool."""
    pl.DataFrame({"a": [2, 1], "b": [1, 2]}).sort("a").lazy().drop("b").collect()


def serve() -> None:
    """The helper's loop. It ends with the process that started it."""
    while cast(BufferedReader, sys.stdin.buffer).peek(1):
        folder, name, args, kwargs = pickle.load(sys.stdin.buffer)
        os.chdir(folder)
        import_module(name[0])
        try:
            _send((_functions[name](*args, **kwargs), None), sys.stdout.buffer)
        except Exception as error:
            _send((None, error), sys.stdout.buffer)


def _send(message: object, pipe: IO[bytes]) -> None:
    pipe.write(pickle.dumps(message))
    pipe.flush()
