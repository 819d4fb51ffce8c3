"""Plain statements of what a fit could not estimate."""

from collections.abc import Iterator

import polars as pl

from nedelsky.models.bank import Bank
from nedelsky.text import listed

FEWEST_ITEMS = 4
FEWEST_PERSONS = 100
# No parameter of an item that the data describe has a standard error near this.
UNDETERMINED = 30.0

FLAGGED = {
    "unanswered": "Nobody answered",
    "all_correct": "Everyone who answered chose the key of",
    "none_correct": "Nobody chose the key of",
}


def caveats(
    items: pl.DataFrame, options: pl.DataFrame, n_persons: int, *, priors: bool, converged: bool
) -> Iterator[str]:
    source = "come mostly from the priors" if priors else "are largely arbitrary"
    if not converged:
        advice = "Treat them with caution." if priors else "The optimum may not exist: drop --no-priors."
        yield f"The estimates did not converge. {advice}"
    if len(items) < FEWEST_ITEMS:
        yield (
            f"Fewer than {FEWEST_ITEMS} items cannot show how each one depends on ability: "
            f"their estimates {source}, and the scores say little."
        )
    if n_persons < FEWEST_PERSONS:
        yield (
            f"Fewer than {FEWEST_PERSONS} people cannot show how each distractor depends on ability: "
            f"those estimates {source}. Counts and shares correct are exact."
        )
    for flag, statement in FLAGGED.items():
        if names := items["item"].filter(items["flags"] == flag).to_list():
            yield f"{statement} {listed(names)}, whose estimates therefore {source}."
    if not priors and (names := _undetermined(items, options)):
        yield (
            f"The data do not determine every parameter of {listed(names)}: see the standard errors. "
            "The default priors would."
        )


def substitutions(bank: Bank) -> Iterator[str]:
    for part in bank.parts:
        if part.model is not bank.model:
            names = [item.name for item in bank.items if item.scored]
            yield (
                f"Items already scored have no options for {bank.model.name} to model, so they took the "
                f"{part.model.name}: {listed(names)}."
            )


def _undetermined(*tables: pl.DataFrame) -> list[str]:
    vague = pl.any_horizontal(False, pl.col("^.*_se$") > UNDETERMINED)
    return list(dict.fromkeys(name for table in tables for name in table.filter(vague)["item"]))
