"""Runs work beside each partition's data, which stays in its worker's memory and is never sent on.

A task says how to make what it needs from the files. So if a worker dies, Dask gives its task to another,
which reads the files for itself.
"""

import weakref
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, cast
from uuid import uuid4

lazy from dask.config import set as configured

from nedelsky.errors import InputError
from nedelsky.threads import serial_blas

PATIENCE = 60

# In a worker: for each `Workers` that owns some, what has been made, by its recipe's name and its partition.
_made: dict[str, dict[tuple[str, int], Any]] = defaultdict(dict)


@dataclass(frozen=True)
class Recipe[Value]:
    """`make(number)` or, with a `source`, `make(number, that one's value)`. A worker makes it once."""

    make: Callable[..., Value]
    source: Recipe[Any] | None = None
    name: str = field(default_factory=lambda: uuid4().hex)

    def value(self, owner: str, number: int) -> Value:
        made = _made[owner]
        if (self.name, number) not in made:
            sources = () if self.source is None else (self.source.value(owner, number),)
            made[self.name, number] = self.make(number, *sources)
        value: Value = made[self.name, number]
        return value


class Workers:
    """A cluster's workers, each with its share of the partitions."""

    def __init__(self, scheduler: Any, sizes: Sequence[int]) -> None:
        self._client, is_ours = _connected(scheduler)
        self._sizes, self._owner, self._homes = sizes, uuid4().hex, dict[int, str]()
        weakref.finalize(self, _release, self._client, self._owner, is_ours)

    def each[Value, Result](self, recipe: Recipe[Value], work: Callable[[Value], Result]) -> list[Result]:
        """`work` on each partition's value, in order."""
        results = {
            number: result for part in self._run(recipe, work, dict) for number, result in part.items()
        }
        return [results[number] for number in sorted(results)]

    def total[Value, Sums: tuple[Any, ...]](
        self, recipe: Recipe[Value], work: Callable[[Value], Sums]
    ) -> Sums:
        """The sum of those. Each worker sends back only its own sum."""
        sums: list[Sums] = self._run(recipe, work, _added)
        return _added(enumerate(sums))

    def _run[Result](
        self, recipe: Recipe[Any], work: Callable[[Any], Any], combine: Callable[[Any], Result]
    ) -> list[Result]:
        job, shares = _Job(self._owner, recipe, work, combine), self._shares()
        # A job may hold an array of counts, which is large and is meant to be sent.
        with configured({"distributed.admin.large-graph-warning-threshold": "1 GB"}):
            futures = [
                self._client.submit(job, share, workers=[home], allow_other_workers=True, key=uuid4().hex)
                for home, share in shares.items()
            ]
        results: list[Result] = self._client.gather(futures)
        return results

    def _shares(self) -> dict[str, list[int]]:
        """A partition stays with its worker while that lives. The rest go to those with the least."""
        try:
            self._client.wait_for_workers(1, timeout=PATIENCE)
        except TimeoutError as error:
            raise InputError(
                f"The scheduler has had no worker for {PATIENCE} seconds. Start one with `dask worker`."
            ) from error
        shares: dict[str, list[int]] = {address: [] for address in sorted(self._client.nthreads())}
        settled_first = sorted(
            range(len(self._sizes)), key=lambda n: (self._homes.get(n) not in shares, -self._sizes[n])
        )
        loads = dict.fromkeys(shares, 0)
        for number in settled_first:
            if self._homes.get(number) not in shares:
                self._homes[number] = min(loads, key=loads.__getitem__)
            shares[self._homes[number]].append(number)
            loads[self._homes[number]] += self._sizes[number]
        return {home: sorted(numbers) for home, numbers in shares.items() if numbers}


def _connected(scheduler: Any) -> tuple[Any, bool]:
    """A client, and whether it is ours to close."""
    try:
        from distributed import Client
        from distributed.comm import get_address_host_port
    except ImportError as error:
        raise InputError('A cluster needs Dask. Install it with: pip install ".[cluster]".') from error
    if isinstance(scheduler, Client):
        return scheduler, False
    try:
        get_address_host_port(getattr(scheduler, "scheduler_address", str(scheduler)))
        return Client(scheduler, set_as_default=False), True
    except (ValueError, OSError) as error:
        raise InputError(
            f"No Dask scheduler answers at {scheduler}. Give the address that `dask scheduler` printed."
        ) from error


@dataclass(frozen=True)
class _Job:
    owner: str
    recipe: Recipe[Any]
    work: Callable[[Any], Any]
    combine: Callable[[Any], Any]

    @serial_blas()
    def __call__(self, numbers: Sequence[int]) -> Any:
        return self.combine((number, self.work(self.recipe.value(self.owner, number))) for number in numbers)


def _added[Sums: tuple[Any, ...]](results: Iterable[tuple[int, Sums]]) -> Sums:
    total: Any = None
    for _, result in results:
        total = result if total is None else tuple(a + b for a, b in zip(total, result, strict=True))
    return cast(Sums, total)


def _forget(owner: str) -> None:
    _made.pop(owner, None)


def _release(client: Any, owner: str, is_ours: bool) -> None:
    if client.status == "running":
        with suppress(OSError):
            client.run(_forget, owner, on_error="ignore")
    if is_ours:
        client.close()
