"""The questions that several parts of reading ask, each with the options that answer it."""

from collections.abc import Collection, Iterable, Sequence

from nedelsky.data.items import Cell
from nedelsky.errors import Answer, InputError, asking
from nedelsky.text import listed, shortened

_KINDS = {
    Cell.OMITTED: "a question that was skipped",
    Cell.NOT_REACHED: "a question that was not reached in time",
    Cell.MULTIPLE: "more than one option marked",
    Cell.NOT_ADMINISTERED: "a question that the person was not given, which does not count against them",
}
ROLES = ("ignore", "group", "covariates", "id")
"""What a column that is no item may be."""


def as_codes(text: str, kinds: Iterable[Cell] = Cell) -> list[Answer]:
    """The kinds of cell that this text may stand for."""
    return [
        Answer(f"“{shortened(text.strip())}” stands for {_KINDS[kind]}", {kind.name.lower(): [text.strip()]})
        for kind in kinds
    ]


def about_code(message: str, place: str, text: str, fault: str, kinds: Iterable[Cell] = Cell) -> InputError:
    """Ask what a cell that is no answer stands for. `fault` says why it is none."""
    question = (
        f"“{shortened(text.strip())}” in {place} {fault}. If that is a slip there or in the key, correct the "
        "file. Otherwise, what does it stand for, wherever it occurs?"
    )
    return asking(message, question, as_codes(text, kinds))


def about_blanks(message: str, finding: str, gap: str) -> InputError:
    """Ask what a `gap`, such as an empty cell, is."""
    return asking(
        message,
        f"{finding}. What does {gap} mean?",
        [
            Answer(
                "The person had the question and left it blank: it earns nothing", {"blank": "unanswered"}
            ),
            Answer(
                "The person was not given the question: it does not count against them",
                {"blank": "not-administered"},
            ),
        ],
    )


def as_roles(names: Sequence[str], roles: Collection[str] = ("ignore",)) -> list[Answer]:
    """Those of the `roles` that these columns, which are no items, can have."""
    shown = listed(names)
    answers = [
        Answer(f"Leave out {shown}", {"ignore": list(names)}),
        Answer(f"Keep {shown} as background about each person", {"covariates": list(names)}),
    ]
    if len(names) == 1:
        answers += [
            Answer(f"{shown} has groups to compare", {"group": names[0]}),
            Answer(f"{shown} identifies each person", {"id": names[0]}),
        ]
    return [answer for answer in answers if all(role in roles for role in answer.reading)]
