"""The estimates, as the tables that users read."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from nedelsky.arrays import Bools, Floats, Ints
from nedelsky.data import Cell
from nedelsky.data.items import MAX_OPTIONS
from nedelsky.data.matrix import credit_table
from nedelsky.engine.covariance import Covariance
from nedelsky.engine.layout import Layout
from nedelsky.fitting.survey import Survey
from nedelsky.fitting.uncertainty import with_errors
from nedelsky.missing.effects import OMIT
from nedelsky.models.base import SCALE, Figures, Values
from nedelsky.models.family import Family
from nedelsky.models.measurement import MeasurementModel
from nedelsky.population import FISHER_Z, LOG_SD, MEAN

Figure = Callable[[Floats, Floats], Floats]
"""What users see, from a parameter and the log of the reported ability for each unit of the grid."""

# Each figure's parameter. It is shown if that was estimated.
OF_PROPENSITY: dict[str, tuple[str, Figure]] = {
    "propensity_mean": (MEAN, lambda mean, _: mean),
    "propensity_sd": (LOG_SD, lambda log, _: np.exp(log)),
    "propensity_correlation": (FISHER_Z, lambda z, _: np.tanh(z)),
}
OF_TEST: dict[str, tuple[str, Figure]] = {
    "sigma": (SCALE, lambda log, _: np.exp(log)),
    "delta": ("omit_logit_kept", lambda logit, _: -np.logaddexp(0.0, -logit)),
    "delta_written_shift": ("omit_written_shift", lambda shift, _: shift),
    "omit_hunch": ("omit_logit_hunch", lambda logit, _: 1 / (1 + np.exp(-logit))),
    "omit_propensity": ("omit_log_slope", lambda log, _: np.exp(log)),
    "omit_after_omit": ("omit_after", lambda effect, _: effect),
    "abandon_ability": ("hazard_theta", lambda slope, unit: slope / np.exp(unit)),
    "abandon_propensity": ("hazard_xi", lambda slope, _: slope),
    "abandon_after_omit": ("hazard_after", lambda effect, _: effect),
    # Only where there is one group, and so one correlation.
    "propensity_correlation": OF_PROPENSITY["propensity_correlation"],
}


class ItemTables(NamedTuple):
    """One row an item, one row an option and, if the model has them, one row a content element."""

    items: pl.DataFrame
    options: pl.DataFrame
    elements: pl.DataFrame | None


class Tallies(NamedTuple):
    """What those who sat the exam did on each item.

    Attributes:
        counts: Their `Responses.counts`.
        is_answered: Whether the model had any response to go on.
        credit_corrections: The total of their `Responses.credit_corrections`.
    """

    counts: Ints
    is_answered: Bools
    credit_corrections: Floats | float = 0.0


def item_tables(
    measurement: MeasurementModel, tallies: Tallies, layout: Layout, x: Floats, covariance: Covariance | None
) -> ItemTables:
    """The estimates, beside what people did. An item that nobody answered gets none."""
    counts, is_answered, credit_corrections = tallies
    answered = counts[:, :MAX_OPTIONS].sum(1)
    of_items, of_distractors, of_elements, of_categories = (
        _figures(measurement, level, layout, x, covariance) for level in Figures._fields
    )
    has_element = ~np.isnan(next(iter(of_elements.values()), np.nan))
    for values in (
        *of_items.values(),
        *of_distractors.values(),
        *of_elements.values(),
        *of_categories.values(),
    ):
        values[~is_answered] = np.nan
    of_items = {name: values[:, 0] for name, values in of_items.items()}
    if OMIT in layout.positions:
        of_items |= _carried(lambda b, _: b, "omit", layout.positions[OMIT], layout, x, covariance)

    item, option = np.nonzero(measurement.option_codes >= 0)
    credit = credit_table(measurement.items)
    code = measurement.option_codes[item, option]
    correct = (counts * credit).sum(1) + credit_corrections
    reached = answered + counts[:, Cell.OMITTED] + counts[:, Cell.MULTIPLE]
    flags = {
        "unanswered": ~is_answered,
        "all_correct": (answered > 0) & (correct == answered),
        "none_correct": (answered > 0) & (correct == 0),
    }
    names = pl.Series([item.name for item in measurement.items])
    items = {"item": names, "p_correct": correct / np.where(reached, reached, np.nan), **of_items}
    options: dict[str, Any] = {
        "item": names.gather(item),
        "option": [label for item in measurement.items for label in item.options],
        "is_key": credit[item, option] == 1,
        "count": counts[item, option],
        **{name: np.where(code, values[item, code - 1], np.nan) for name, values in of_distractors.items()},
    }
    # Of scores that are pooled, the one that stands for the rest has the estimates.
    stands = [
        at == place
        for each in measurement.items
        for place, at in enumerate(each.modelled_as or range(len(each.options)))
    ]
    for name, values in of_categories.items():
        of_scores = np.where(stands, values[item, code], np.nan)
        options[name] = np.where(np.isnan(of_scores), options.get(name, np.nan), of_scores)
    elements = None
    if of_elements:
        item, element = np.nonzero(has_element)
        labels = [
            measurement.items[i].elements[e] for i, e in zip(item.tolist(), element.tolist(), strict=True)
        ]
        columns = {name: values[item, element] for name, values in of_elements.items()}
        elements = pl.DataFrame({"item": names.gather(item), "element": labels, **columns}, nan_to_null=True)
    tables = (pl.DataFrame(each, nan_to_null=True) for each in (items | {"flags": joined(flags)}, options))
    return ItemTables(next(tables), next(tables), elements)


def _figures(
    measurement: MeasurementModel, level: str, layout: Layout, x: Floats, covariance: Covariance | None
) -> dict[str, Floats]:
    """One level of the models' `Figures`, with their standard errors: items by places."""
    figures: dict[str, Floats] = defaultdict(lambda: np.full(measurement.option_codes.shape, np.nan))
    for family in measurement.families:
        index = family.gather(layout.positions)
        for name, values in with_errors(partial(_describe, family, level), x, index, covariance).items():
            values = values.reshape(len(values), -1)
            figures[name][family.items, : values.shape[1]] = values
    return figures


def _describe(family: Family, level: str, gathered: Floats) -> Values:
    figures: Values = getattr(family.model.describe(family.values(gathered)), level)
    return figures


def group_table(
    survey: Survey, unlinked: Bools, layout: Layout, x: Floats, covariance: Covariance | None
) -> pl.DataFrame:
    """Each group's mean and SD of ability, on the scale of the scores, and those of its propensity.

    What the design cannot identify is null: every figure of an `unlinked` group, and one person's SD.
    """
    at = layout.positions
    estimates = _abilities(layout, x, covariance)
    for name, (parameter, figure) in OF_PROPENSITY.items():
        if at[FISHER_Z].size and layout.free[index := at[parameter][:, -1]].any():
            estimates |= _carried(figure, name, index, layout, x, covariance)
    is_one_person = survey.sizes < 1 + 1e-9
    for name, values in estimates.items():
        unknown = (
            unlinked | (is_one_person & ("mean" not in name)) | (survey.unmeasured & name.endswith("_se"))
        )
        estimates[name] = np.where(unknown, np.nan, values)
    sizes = np.bincount(survey.groups, survey.enrolled).astype(int)
    return pl.DataFrame({"group": survey.labels, "n": sizes, **estimates}, nan_to_null=True)


def with_range(groups: pl.DataFrame, half_ranges: Floats) -> pl.DataFrame:
    """A `group_table`, with the ends of each mean's range beside its standard error."""
    mean, half = pl.col("mean"), pl.Series(half_ranges)
    ends = {"mean_low": mean - half, "mean_high": mean + half}
    at = groups.columns.index("mean_se") + 1
    return groups.with_columns(**ends).select(*groups.columns[:at], *ends, *groups.columns[at:])


def _abilities(layout: Layout, x: Floats, covariance: Covariance | None) -> dict[str, Floats]:
    at = layout.positions
    means = _carried(lambda mean, unit: mean * np.exp(unit), "mean", at[MEAN][:, 0], layout, x, covariance)
    return means | _carried(lambda sd, unit: np.exp(sd + unit), "sd", at[LOG_SD][:, 0], layout, x, covariance)


def test_figures(layout: Layout, x: Floats, covariance: Covariance | None) -> dict[str, float | None]:
    """The estimates that belong to the whole test."""
    means = layout.positions[MEAN][:, 0]
    figures = _abilities(layout, x, covariance) if len(means) == 1 and layout.free[means[0]] else {}
    for name, (parameter, figure) in OF_TEST.items():
        index = np.ravel(layout.positions.get(parameter, []))
        if len(index) == 1 and layout.free[index].all():
            figures |= _carried(figure, name, index, layout, x, covariance)
    return {name: None if np.isnan(value[0]) else float(value[0]) for name, value in figures.items()}


def _carried(
    figure: Figure, name: str, index: Ints, layout: Layout, x: Floats, covariance: Covariance | None
) -> dict[str, Floats]:
    """The figure of each parameter in `index`, and its standard error."""
    scale = [layout.positions[SCALE]] if SCALE in layout.positions else []
    columns = np.stack(np.broadcast_arrays(index, *scale), axis=1)
    return with_errors(
        lambda values: {name: figure(values[:, 0], values[:, 1:].sum(1))}, x, columns, covariance
    )


def joined(flags: Mapping[str, Bools]) -> pl.Series:
    """For each row, the names of its raised flags, joined by `;`."""
    patterns = sum(raised.astype(np.int64) << bit for bit, raised in enumerate(flags.values()))
    texts = [";".join(name for bit, name in enumerate(flags) if n >> bit & 1) for n in range(2 ** len(flags))]
    return pl.Series("flags", texts).gather(patterns)
