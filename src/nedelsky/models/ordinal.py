"""Models for items that a marker scores from 0 to some maximum.

As everywhere, category 0 is the best, so the categories run from full marks down to none.
"""

from dataclasses import replace

import numpy as np

from nedelsky.arrays import Floats, Ints
from nedelsky.data import Item
from nedelsky.engine.factors import Curves
from nedelsky.models.base import SCALE, Figures, ItemModel, Parameter, Shape, Values, logistic, logit
from nedelsky.models.logistic import INTERCEPT, SLOPE

STEP = Parameter("step", "distractor", typical=0.2, between=1.2, within=1.2, locates=True)
LOG_GAP = Parameter("log_gap", "contrast", within=0.7)
COMMON_SLOPE = Parameter(SCALE, "test", typical=0.0, between=0.5)


class Ordinal(ItemModel):
    """Its categories are the item's levels, with the rare ones pooled as `Item.modelled_as` says."""

    outcome = "score"
    no_credit = slice(-1, None)

    def option_codes(self, item: Item) -> Ints:
        return np.unique(-_modelled_scores(item), return_inverse=True)[1]

    def shape(self, item: Item) -> Shape:
        size = len(np.unique(_modelled_scores(item)))
        return Shape(size, size - 1)


def _modelled_scores(item: Item) -> Floats:
    levels = np.array(item.levels)
    return levels[list(item.modelled_as)] if item.modelled_as else levels


class GeneralisedPartialCredit(Ordinal):
    """Muraki's (1992) model: `P(score k)` is proportional to `exp(k * slope * theta + intercept_k)`.

    The parameters are steps, the differences between neighbouring intercepts. The slope for each mark falls
    as marks grow finer, so it is estimated for `sqrt(max_score)` marks, at which all items are alike.
    """

    name = "gpcm"
    parameters: tuple[Parameter, ...] = (SLOPE, STEP)

    def constants(self, item: Item) -> Values:
        """`rises` has the marks that each step gains."""
        rises = -np.diff(np.unique(_modelled_scores(item))[::-1])
        return {"rises": rises, "per_mark": np.array([item.max_score**-0.5])}

    def slope(self, values: Values) -> Floats:
        """For each mark: a column."""
        return values["slope"] * values["per_mark"]

    def slope_derivative(self, values: Values) -> Floats:
        """The derivative of `slope` in the first parameter."""
        return values["per_mark"]

    def start(self, shares: Floats) -> Values:
        return {"step": np.log(shares[:, :-1] / shares[:, 1:])}

    def curves(self, values: Values, theta: Floats) -> Curves:
        n_steps = values["step"].shape[1]
        # Steps by categories: whether a category has taken the step.
        has_taken = np.tri(n_steps, n_steps + 1)
        scores, intercepts = values["rises"] @ has_taken, values["step"] @ has_taken
        logits = (self.slope(values) * scores)[..., None] * theta + intercepts[..., None]
        prob = np.exp(logits - logits.max(1, keepdims=True))
        prob /= prob.sum(1, keepdims=True)
        dlog = np.empty((len(prob), 1 + n_steps, *prob.shape[1:]))
        residuals = scores[..., None] - scores[:, None] @ prob
        dlog[:, 0] = residuals * (self.slope_derivative(values)[..., None] * theta)
        np.subtract(has_taken[..., None], (has_taken @ prob)[:, :, None], out=dlog[:, 1:])
        return Curves(prob, dlog)

    def rescaled(self, values: Values, shift: float, stretch: float) -> Values:
        return {"slope": values["slope"] * stretch, "step": self._shifted(values, shift)}

    def _shifted(self, values: Values, shift: float) -> Floats:
        return values["step"] + self.slope(values) * values["rises"] * shift

    def describe(self, values: Values) -> Figures:
        return _figures(values, self.slope(values))


def _figures(values: Values, slope: Floats) -> Figures:
    """A threshold is the ability at which a score and the next below it are equally likely."""
    step, rises = values["step"], values["rises"]
    intercepts = step[:, ::-1].cumsum(1)[:, ::-1]
    return Figures(
        {"slope": slope[:, 0], "difficulty": -step.sum(1) / (slope * rises).sum(1)},
        categories={"intercept": intercepts, "threshold": -step / (slope * rises)},
    )


class PartialCredit(GeneralisedPartialCredit):
    """Masters's (1982) model, in which all the items have one slope.

    Args:
        sets_scale: Whether that is also the Rasch items' slope, and so 1 on the reported scale.
    """

    name = "pcm"

    def __init__(self, *, sets_scale: bool) -> None:
        self.sets_scale = sets_scale
        self.parameters = (replace(COMMON_SLOPE, is_shared=sets_scale), STEP)

    def slope(self, values: Values) -> Floats:
        return np.exp(values[SCALE])

    def slope_derivative(self, values: Values) -> Floats:
        return self.slope(values)

    def rescaled(self, values: Values, shift: float, stretch: float) -> Values:
        return {SCALE: values[SCALE] + np.log(stretch), "step": self._shifted(values, shift)}

    def describe(self, values: Values) -> Figures:
        if not self.sets_scale:
            return super().describe(values)
        figures = _figures(values, np.ones_like(values[SCALE]))
        return figures._replace(items={"difficulty": figures.items["difficulty"]})


class Graded(Ordinal):
    """Samejima's (1969) model: `P(score k or more) = logistic(slope * theta + intercept_k)`.

    The parameters are the intercepts' mean and the logs of the gaps between them, which keeps them in order.
    """

    name = "graded"
    parameters = (replace(SLOPE, typical=1.3), INTERCEPT, LOG_GAP)

    def start(self, shares: Floats) -> Values:
        intercepts = 1.3 * logit(shares.cumsum(1)[:, :-1])
        return {"intercept": intercepts.mean(1, keepdims=True), "log_gap": np.log(np.diff(intercepts))}

    def curves(self, values: Values, theta: Floats) -> Curves:
        gaps, n_gaps = np.exp(values["log_gap"]), values["log_gap"].shape[1]
        at_least, below = logistic(values["slope"][..., None] * theta + _intercepts(values)[..., None])
        # A difference of two logistic curves is this product, which loses no digits in the tails.
        openings = -np.expm1(-gaps)
        prob = np.ones((len(gaps), n_gaps + 2, len(theta)))
        prob[:, :-1] *= at_least
        prob[:, 1:] *= below
        prob[:, 1:-1] *= openings[..., None]

        # For the intercepts' mean and then each gap: how far it moves each intercept.
        moves = np.concatenate(
            [np.ones((len(gaps), 1, n_gaps + 1)), gaps[..., None] * _offsets(n_gaps)], axis=1
        )
        dlog = np.zeros((len(gaps), n_gaps + 2, *prob.shape[1:]))
        dlog[:, 1:, :-1] = moves[..., None] * below[:, None]
        dlog[:, 1:, 1:] -= moves[..., None] * at_least[:, None]
        dlog[:, 0] = dlog[:, 1] * theta
        inner = np.arange(n_gaps)
        dlog[:, 2 + inner, 1 + inner] += (gaps * np.exp(-gaps) / openings)[..., None]
        return Curves(prob, dlog)

    def rescaled(self, values: Values, shift: float, stretch: float) -> Values:
        return {
            "slope": values["slope"] * stretch,
            "intercept": values["intercept"] + values["slope"] * shift,
        }

    def describe(self, values: Values) -> Figures:
        """A threshold is the ability at which a score or more is as likely as not."""
        slope, intercepts = values["slope"], _intercepts(values)
        return Figures(
            {"slope": slope[:, 0], "difficulty": -(values["intercept"] / slope)[:, 0]},
            categories={"intercept": intercepts, "threshold": -intercepts / slope},
        )


def _offsets(n_gaps: int) -> Floats:
    """Gaps by intercepts: what a gap of 1 adds to each, with their mean kept at 0."""
    is_above = 1 - np.tri(n_gaps, n_gaps + 1)
    return np.asarray(is_above - is_above.mean(1, keepdims=True))


def _intercepts(values: Values) -> Floats:
    return np.asarray(values["intercept"] + np.exp(values["log_gap"]) @ _offsets(values["log_gap"].shape[1]))
