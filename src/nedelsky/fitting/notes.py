"""Plain statements of what a fit could not estimate."""

from collections.abc import Iterator

import polars as pl

from nedelsky.classical.key_evidence import FEWEST_RIGHT_OR_WRONG
from nedelsky.fitting.settings import Settings
from nedelsky.models.measurement import MeasurementModel
from nedelsky.text import listed

FEWEST_ITEMS = 4
FEWEST_PERSONS = 100
# No parameter of an item that the data describe has a standard error near this.
UNDETERMINED = 30.0


def caveats(
    items: pl.DataFrame, options: pl.DataFrame, n_persons: int, settings: Settings, *, converged: bool
) -> Iterator[str]:
    priors = settings.priors
    source = "come mostly from the priors" if priors else "are largely arbitrary"
    if not converged:
        advice = "Treat them with caution." if priors else "The optimum may not exist: drop `priors=False`."
        yield f"The estimates did not converge. {advice}"
    if len(items) < FEWEST_ITEMS:
        yield (
            f"Fewer than {FEWEST_ITEMS} items cannot show how each one depends on ability: "
            f"their estimates {source}, and the scores say little."
        )
    if n_persons < FEWEST_PERSONS:
        # An item with one wrong answer, such as one already scored, has no distractors to tell apart.
        is_choice = pl.col("threshold").is_null().all().over("item") if "threshold" in options else True
        has_distractors = options.filter(~pl.col("is_key"), is_choice)["item"].is_duplicated().any()
        yield (
            f"Fewer than {FEWEST_PERSONS} people cannot show how each "
            f"{'distractor' if has_distractors else 'item'} depends on ability: "
            f"those estimates {source}. Counts and shares correct are exact."
        )
    yield from _uninformative(items, options, source)
    if not priors and (names := _undetermined(items, options)):
        yield (
            f"The data do not determine every parameter of {listed(names)}: see the standard errors. "
            "The default priors would."
        )


def substitutions(measurement: MeasurementModel) -> Iterator[str]:
    """Name the items that could not take the test's model, and did not ask for another."""
    for part in measurement.parts:
        items = (measurement.items[position] for position in part.items)
        if part.model is not measurement.model and (
            names := [item.name for item in items if not (item.model or item.scores)]
        ):
            yield (
                f"Items already scored have no options for {measurement.model.name} to model, "
                f"so they took the {part.model.name}: {listed(names)}."
            )


def _uninformative(items: pl.DataFrame, options: pl.DataFrame, source: str) -> Iterator[str]:
    """Name the items that nobody answered, or whose answers are all right or all wrong."""
    if not any(items["flags"]):
        return
    counts = options.group_by("item", maintain_order=True).agg(
        answered=pl.col("count").sum(), right=pl.col("count").filter("is_key").sum()
    )
    answered, right = pl.col("answered"), pl.col("right")
    if names := counts.filter(answered == 0)["item"].to_list():
        yield f"Nobody answered {listed(names)}."
    alike = counts.filter(items["flags"].str.contains("all_correct|none_correct"))
    is_enough = answered >= FEWEST_RIGHT_OR_WRONG
    statements = {
        f"Fewer than {FEWEST_RIGHT_OR_WRONG} people answered": ~is_enough,
        "Every answer was right on": is_enough & (right > 0),
        "No answer was right on": is_enough & (right == 0),
    }
    for statement, applies in statements.items():
        if names := alike.filter(applies)["item"].to_list():
            yield f"{statement} {listed(names)}, whose estimates therefore {source}."


def _undetermined(*tables: pl.DataFrame) -> list[str]:
    vague = pl.any_horizontal(False, pl.col("^.*_se$") > UNDETERMINED)
    return list(dict.fromkeys(name for table in tables for name in table.filter(vague)["item"]))
