"""Information about ability under three ways of scoring (section 5 of the paper)."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from nedelsky.analysis.precision.form import Form
from nedelsky.arrays import Floats
from nedelsky.fitting.fitted import FittedModel
from nedelsky.fitting.scores import NO_INFORMATION
from nedelsky.models.base import Values
from nedelsky.models.elimination import Elimination, Mixture, subsets
from nedelsky.models.family import Family, fisher_sums
from nedelsky.models.nedelsky import Plain
from nedelsky.models.signal import Signal
from nedelsky.threads import serial_blas

SCORINGS = ("subset", "option", "right_wrong")
"""Each records less than the one before."""


@dataclass(frozen=True, eq=False)
class Information:
    """At each `theta`, a column for each scoring. One that the model does not define is null.

    `subset_extra_items` and `option_extra_items` are the gain over right/wrong scoring: how many more of
    the test's average items, scored right/wrong, would give as much.

    Attributes:
        items: A row for each item and ability.
        test: A row for each ability.
    """

    items: pl.DataFrame
    test: pl.DataFrame

    def tables(self) -> dict[str, pl.DataFrame]:
        return {"information_items": self.items, "information_test": self.test}


@serial_blas()
def information(
    fit: FittedModel, theta: ArrayLike | None = None, *, items: Iterable[str] | None = None
) -> Information:
    """What each item, and the test, tells of ability if the subset, the option or just right/wrong is kept.

    Args:
        theta: The abilities, on the scale of the scores. The default is 81 across the population.
        items: The names of the items that make up the test. The default is all.

    Example:
        >>> import nedelsky as nd
        >>> fit = nd.fit(nd.simulate(500, 20, seed=1).responses)
        >>> test = information(fit, 0.0).test.row(0, named=True)
        >>> test["subset"] > test["option"] > test["right_wrong"]
        True
    """
    form = Form.of(fit, items)
    line = form.line(theta)
    of_items = item_information(fit, line)[:, form.positions]
    of_test = finest(of_items).sum(1)

    def columns(values: Floats) -> dict[str, Floats]:
        gains = extra_items(values, of_test[-1] / len(form.positions))
        names = [*SCORINGS, *(f"{name}_extra_items" for name in SCORINGS[:-1])]
        return dict(zip(names, [*values, *gains[:-1]], strict=True))

    test = pl.DataFrame({"theta": line, **columns(of_test)}, nan_to_null=True)
    return Information(form.item_curves(line, columns(of_items)), test)


def item_information(fit: FittedModel, theta: Floats) -> Floats:
    """Scorings by items by abilities, on the reported scale. NaN where a scoring is not defined."""
    found = np.full((len(SCORINGS), len(fit.test), len(theta)), np.nan)
    for family in fit.measurement.families:
        for scoring, values in _scorings(family, fit.parameters, theta / fit.scale):
            found[SCORINGS.index(scoring), family.items] = values / fit.scale**2
    return found


def finest(of_items: Floats) -> Floats:
    """Beside items that have a scoring, one that came already scored gives what it has."""
    missing = np.isnan(of_items)
    return np.where(missing & ~missing.all(1, keepdims=True), of_items[-1], of_items)


def extra_items(values: Floats, of_an_item: Floats) -> Floats:
    """Each scoring's gain over the last, in items that have this information."""
    return np.asarray((values - values[-1]) / np.where(of_an_item > NO_INFORMATION, of_an_item, np.nan))


def _scorings(family: Family, parameters: Values, theta: Floats) -> Iterator[tuple[str, Floats]]:
    gathered = family.gather(parameters)
    if family.model.outcome == "subset":
        yield "subset", fisher_sums(*family.rates(gathered, theta))[0]
        # The choice among what is left standing is the plain model's.
        family = replace(family, model=Plain())
        gathered = family.gather(parameters)
    elif isinstance(family.model, Elimination):
        yield "subset", _of_subsets(family.model, family.values(gathered), theta)
    rates = family.rates(gathered, theta)
    if family.model.outcome == "option":
        yield "option", fisher_sums(*rates)[0]
    yield "right_wrong", fisher_sums(*(np.stack([r[:, 0], r[:, 1:].sum(1)], axis=1) for r in rates))[0]


def _of_subsets(model: Elimination, values: Values, theta: Floats) -> Floats:
    """The information in the set of distractors ruled out: eq. 24, with slopes."""
    slope, p, q = insights = model.insights(values, theta)
    if not isinstance(model, Signal):
        return np.asarray((slope[..., None] ** 2 * p * q).sum(1))
    # Different elements can rule out the same set, which then shows only their expected number.
    gone = model.ruled_out(values)
    numbers = 2 ** np.arange(gone.shape[1]) @ gone
    sets = Mixture(1.0 * (numbers[:, None] == np.arange(2 ** gone.shape[1])[:, None]), insights)
    surprise = sets.mean(subsets(p.shape[1]).sum(0, keepdims=True))[:, 0] - p.sum(1, keepdims=True)
    return np.asarray(slope**2 * (sets.prob * surprise**2).sum(1))
