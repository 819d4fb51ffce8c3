"""The errors that users are meant to see."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any, NamedTuple, Self


class InputError(ValueError):
    """The input cannot be used. The message names the place, the cause and, where known, the fix."""

    def reworded(self, message: str) -> Self:
        """The same error, and any question that it asks, with another message."""
        return type(self)(message, *self.args[1:])


class Answer(NamedTuple):
    """One way to go on: what it means, in plain words, and the options of `read` that say so."""

    label: str
    reading: Mapping[str, Any]


class AmbiguityError(InputError):
    """The input could mean several things. The message names arguments, and the `question` does not."""

    def __init__(self, message: str, question: str, answers: tuple[Answer, ...]) -> None:
        super().__init__(message, question, answers)
        self.question, self.answers = question, answers

    def __str__(self) -> str:
        return str(self.args[0])


def asking(message: str, question: str, answers: Iterable[Answer]) -> InputError:
    """The error with its question or, if no option would settle it, without."""
    offered = tuple(answers)
    return AmbiguityError(message, question, offered) if offered else InputError(message)


def choose(kind: str, name: str, known: Collection[str]) -> str:
    """`name`, if it is one of `known`."""
    if name not in known:
        raise InputError(f"There is no {kind} called {name!r}. Choose from {', '.join(known)}.")
    return name
