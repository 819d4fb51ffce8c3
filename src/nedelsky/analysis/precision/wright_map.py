"""The Wright map: the items and the people on one scale."""

import numpy as np
import polars as pl

from nedelsky.arrays import Floats
from nedelsky.classical.figures import counted
from nedelsky.data import Responses
from nedelsky.data.items import MAX_OPTIONS
from nedelsky.errors import InputError
from nedelsky.fitting.groups import person_weights
from nedelsky.fitting.result import Fit, internals, model_of, reporting_scale, sheets_of
from nedelsky.models.base import logit

# Thresholds are sought this far on either side of the people's mean, among this many abilities.
REACH, NODES = 12.0, 481
_NEAR_CERTAIN = 1e-12


def wright_map(fit: Fit, probability: float = 0.5) -> pl.DataFrame:
    """Find the ability at which each score on each item comes within reach: its Thurstonian threshold.

    Args:
        fit: A fit, or a saved model.
        probability: The chance of that score or more at the threshold. PISA's maps use 0.62.

    Returns:
        A row for each `item` and each `score` above 0, in the test's order, with its `threshold` on the
        reporting scale. That is null if the chance never rises through `probability`, or if the item has
        no estimates on the reported scale.

    Example:
        >>> import nedelsky as nd
        >>> wright_map(nd.fit(nd.simulate(500, 20, seed=1).responses, "rasch")).columns
        ['item', 'score', 'threshold']
    """
    if not 0 < probability < 1:
        raise InputError(f"`probability` is {probability}. It must be between 0 and 1.")
    model, rows = model_of(fit), []
    theta = model.prior[0] + np.linspace(-REACH, REACH, NODES)
    chances, off_scale = model.probabilities(theta), _off_scale(fit)
    for item, credit, of_item in zip(model.test, model.credit, chances, strict=True):
        for share in np.unique(credit)[1:]:
            found = (
                None if item.name in off_scale else _crossing(theta, (credit >= share) @ of_item, probability)
            )
            rows.append((item.name, round(share * item.max_score, 9), found))
    table = pl.DataFrame(
        rows, {"item": pl.String, "score": pl.Float64, "threshold": pl.Float64}, orient="row"
    )
    return reporting_scale(fit).table(table)


def ability_shares(fit: Fit) -> tuple[Floats, Floats]:
    """Abilities on the reporting scale, and the weighted share of the people at each, by their posteriors."""
    model, data = model_of(fit), _on_scale(fit)
    weights = person_weights(data)
    totals = np.sum(
        list(model.posteriors(data, lambda run: weights[run.persons] @ run.probabilities, by_group=True)),
        axis=0,
    )
    return reporting_scale(fit).location(model.abilities), totals / totals.sum()


def _crossing(theta: Floats, chances: Floats, probability: float) -> float | None:
    """The ability above which the chances stay over the `probability`."""
    gaps = logit(chances.clip(_NEAR_CERTAIN, 1 - _NEAR_CERTAIN)) - logit(np.array(probability))
    if gaps[-1] <= 0 or not len(below := np.flatnonzero(gaps <= 0)):
        return None
    around = slice(below[-1], below[-1] + 2)
    return float(np.interp(0.0, gaps[around], theta[around]))


def _on_scale(fit: Fit) -> Responses:
    """The sheets of the people who count, and whose group is linked to the reported scale."""
    data = sheets_of(fit)
    is_kept = counted(data)
    if fit.unlinked_groups:
        is_kept = is_kept & ~data.persons["group"].is_in(fit.unlinked_groups).to_numpy()
    return data if is_kept.all() else data.take(is_kept)


def _off_scale(fit: Fit) -> set[str]:
    """The items that nobody on the reported scale answered, unless their parameters were given."""
    items = internals(fit).item_estimates
    is_off = items["flags"].str.contains("unanswered").to_numpy()
    if fit.unlinked_groups:
        is_off = _on_scale(fit).counts()[:, :MAX_OPTIONS].sum(1) == 0
    held = () if fit.anchors is None else fit.anchors.filter(status="anchor")["item"]
    return set(items["item"].filter(is_off)) - set(held)
