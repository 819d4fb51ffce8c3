"""The one error that users are meant to see."""

from collections.abc import Collection


class InputError(ValueError):
    """The input cannot be used. The message names the place, the cause and, where known, the fix."""


def choose(kind: str, name: str, known: Collection[str]) -> str:
    """`name`, if it is one of `known`."""
    if name not in known:
        raise InputError(f"There is no {kind} called {name!r}. Choose from {', '.join(known)}.")
    return name
