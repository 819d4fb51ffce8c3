"""What every command gets: shared groups of options, and one line in place of a traceback."""

import functools
import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import fields, is_dataclass
from typing import Any

import typer

from nedelsky.cli import flags, terminal
from nedelsky.errors import InputError
lazy from nedelsky.readers import text_encoding


def as_command(function: Callable[..., None]) -> Callable[..., None]:
    """Prepare a function for Typer, which has no way to share options between commands.

    A parameter whose type is a dataclass shows as one option for each field, and arrives as an instance.
    """
    parameters = inspect.signature(function).parameters.values()
    groups: dict[str, Any] = {
        each.name: each.annotation for each in parameters if is_dataclass(each.annotation)
    }
    flat = [each for each in parameters if each.name not in groups]
    flat += [each for group in groups.values() for each in inspect.signature(group).parameters.values()]
    flags.register(each.name for each in flat)

    @functools.wraps(function)
    def command(**values: Any) -> None:
        encoding = values.get("encoding")
        for name, group in groups.items():
            values[name] = group(**{field.name: values.pop(field.name) for field in fields(group)})
        with _explaining_failures(), text_encoding(encoding):
            function(**values)

    signature = inspect.Signature([each.replace(kind=each.KEYWORD_ONLY) for each in flat])
    command.__signature__ = signature  # type: ignore[attr-defined]
    command.__annotations__ = {each.name: each.annotation for each in flat}
    return command


@contextmanager
def _explaining_failures() -> Iterator[None]:
    """Report what the user can put right. Anything else is a bug, and keeps its traceback."""
    try:
        yield
    except InputError as error:
        message = flags.as_flags(str(error))
    except OSError as error:
        message = f"{error.filename}: {error.strerror}." if error.filename else str(error)
    except MemoryError:
        message = "This machine has too little memory for the job."
    else:
        return
    terminal.error(message)
    raise typer.Exit(1)
