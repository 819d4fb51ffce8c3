"""Puts an exam on an earlier one's scale, through the items that they share.

The exam is first fitted on its own. Laying its curves over the earlier ones (Haebara, 1980) shows which
items have drifted. The rest keep their earlier parameters in a second fit, whose population is free.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl
from scipy.optimize import least_squares
from scipy.special import chdtrc

from nedelsky import population
from nedelsky.arrays import Bools, Floats, Ints
from nedelsky.data import Item
from nedelsky.data.items import MAX_OPTIONS
from nedelsky.engine.layout import Parameters
from nedelsky.errors import InputError
from nedelsky.fitting.earlier import Earlier
from nedelsky.fitting.estimate import Estimate
from nedelsky.fitting.lineage import Provenance
from nedelsky.fitting.marginal import MarginalModel
from nedelsky.fitting.problem import Problem
from nedelsky.models import default_scored_model
from nedelsky.models.base import SCALE
from nedelsky.significance import LEVEL, holm
from nedelsky.text import fold, listed

FEWEST = 3
# An anchor has drifted if, beyond chance, one of its curves has moved this far in root mean square.
MATTERS = 0.05
# If a smaller share of the items with the same names are unchanged, the names are a coincidence.
CREDIBLE = 0.6
_ADVICE = "Give each item the same name in every exam, or list the common items with `anchor_items`."


class Stable(tuple[str, ...]):
    """The names of anchors that a fit of the same sheets has found stable, and which are not tested again."""


@dataclass(frozen=True)
class Anchors:
    """The `names` that both exams use, and where each has the items whose options and key are the same."""

    earlier: Earlier
    names: list[str]
    old: Ints
    new: Ints
    are_stable: bool

    @classmethod
    def of(cls, earlier: Earlier, problem: Problem, names: Iterable[str] | None) -> Anchors:
        before, settings, items = earlier.model, problem.settings, problem.items
        if settings.model != before.model:
            raise InputError(f'The anchor was fitted as {before.model}, so say `model="{before.model}"`.')
        default = default_scored_model(before.model)
        are_comparable = all(any(item.scores for item in test) for test in (before.test, items))
        if are_comparable and (settings.scored_model or default) != (name := before.scored_model or default):
            raise InputError(f'The anchor was fitted with {name}, so say `scored_model="{name}"`.')
        old, new = ({fold(item.name): at for at, item in enumerate(test)} for test in (before.test, items))
        wanted = [names] if isinstance(names, str) else list(names or ())
        if absent := [name for name in wanted if fold(name) not in old.keys() & new.keys()]:
            raise InputError(f"`anchor_items` {listed(absent)} is not an item of both exams.")
        shared = [name for name in new if name in old and (not wanted or name in map(fold, wanted))]
        # An item that nobody on the scale answered was not really in that exam.
        origins = earlier.lineage.items
        shared = [name for name in shared if origins[old[name]].answers and problem.answers[new[name]]]
        same = [
            name for name in shared if _content(earlier.model.test[old[name]]) == _content(items[new[name]])
        ]
        earlier_places, places = (np.array([each[name] for name in same], int) for each in (old, new))
        anchors = cls(
            earlier,
            [items[new[name]].name for name in shared],
            earlier_places,
            places,
            isinstance(names, Stable),
        )
        anchors.require(len(same), "have the same options and key")
        return anchors

    @property
    def origins(self) -> dict[int, Provenance]:
        """Where the earlier parameters come from, by the items' places in the new exam."""
        return {int(at): self.earlier.lineage.items[old] for at, old in zip(self.new, self.old, strict=True)}

    def pooled_alike(self, items: Sequence[Item]) -> tuple[Item, ...]:
        """The new exam's items, with the anchors' rare scores pooled as they were in the earlier one."""
        test, old = self.earlier.model.test, dict(zip(self.new.tolist(), self.old.tolist(), strict=True))
        return tuple(
            replace(item, modelled_as=test[old[at]].modelled_as) if at in old else item
            for at, item in enumerate(items)
        )

    def require(self, number: int, what: str) -> None:
        if number < max(FEWEST, CREDIBLE * len(self.names)):
            raise InputError(
                f"{len(self.names)} items have the same name in both exams, and {number} of them {what}. "
                f"Anchoring needs {CREDIBLE:.0%} of them, and at least {FEWEST}. {_ADVICE}"
            )


def _content(item: Item) -> tuple[object, ...]:
    return tuple(map(fold, item.options)), item.keys, item.scored, item.lacks, item.model


@dataclass(frozen=True)
class Link:
    """Compares the anchors' curves. The earlier ability `theta` is `shift + stretch * theta` in `free`."""

    anchors: Anchors
    free: Estimate
    counts: Ints

    @cached_property
    def parameters(self) -> Parameters:
        return self.free.marginal.layout.named(self.free.x)

    @cached_property
    def _earlier(self) -> tuple[Floats, Floats, Floats]:
        """Abilities, the anchors' curves at them, and how many of the earlier people answered there."""
        model, origins = self.anchors.earlier.model, self.anchors.earlier.lineage.items
        pooled = population.pooled(model.parameters, model.group_shares)
        z = np.linspace(-4, 4, 33)
        theta = pooled[population.MEAN][0, 0] + np.exp(pooled[population.LOG_SD][0, 0]) * z
        answers = np.array([origin.answers for origin in origins])
        people = answers[self.anchors.old, None] * _density(z) * (z[1] - z[0])
        return (
            theta,
            model.measurement.chances(model.parameters, theta)[self.anchors.old],
            people,
        )

    def frame(self, free: Floats) -> tuple[float, float]:
        """The shift and the stretch. Where all items share one slope, that settles the stretch."""
        if SCALE in self.parameters:
            return free[0], float(
                np.exp(self.anchors.earlier.model.parameters[SCALE] - self.parameters[SCALE])
            )
        return free[0], np.exp(free[1])

    def gaps(self, free: Floats) -> tuple[Floats, Floats]:
        """New less old chances, and their means: anchors by categories by abilities."""
        (shift, stretch), (theta, old, _) = self.frame(free), self._earlier
        new = self.free.marginal.measurement.chances(self.parameters, shift + stretch * theta)[
            self.anchors.new
        ]
        width = min(old.shape[1], new.shape[1])
        return new[:, :width] - old[:, :width], (new[:, :width] + old[:, :width]) / 2

    def solve(self, used: Bools) -> tuple[Floats, float]:
        """The best frame for these anchors, and the error in its origin that comes from their choice."""
        weights = np.sqrt(_density(np.linspace(-4, 4, len(self._earlier[0]))))
        start = np.zeros(1 if SCALE in self.parameters else 2)

        def residuals(free: Floats) -> Floats:
            return np.ravel(self.gaps(free)[0][used] * weights)

        found = least_squares(residuals, start)
        slopes = np.asarray(found.jac)
        pulls = (slopes * found.fun[:, None]).reshape(used.sum(), -1, len(start)).sum(1)
        shifts = (pulls @ np.linalg.pinv(slopes.T @ slopes))[:, 0] / self.frame(found.x)[1]
        return found.x, float(np.sqrt(len(shifts) * shifts.var(ddof=1))) * self.anchors.earlier.model.scale

    def drift(self, free: Floats) -> dict[str, Floats | Bools]:
        """Pearson's test of each anchor. Each ability counts by the people that both exams have there."""
        (gaps, means), (shift, stretch), (theta, _, old) = self.gaps(free), self.frame(free), self._earlier
        people = self.free.evaluation.people.sum(0)
        axis = self.free.grid.theta
        density = np.interp(shift + stretch * theta, axis.nodes, people / people.sum() / axis.step, 0, 0)
        new = (
            self.counts[self.anchors.new, :MAX_OPTIONS].sum(1)[:, None]
            * density
            * stretch
            * (theta[1] - theta[0])
        )
        both = old * new / (old + new + 1e-9)
        chi_square = np.einsum("icq,iq->i", gaps**2 / (means + 1e-9), both)
        layout = self.free.marginal.layout
        df = np.zeros(len(self.counts))
        for family in self.free.marginal.measurement.families:
            df[family.items] = (layout.owner[family.gather(layout.positions)] >= 0).sum(1)
        shares = both / both.sum(1, keepdims=True).clip(1e-9)
        rmsd = np.sqrt(np.einsum("icq,iq->ic", gaps**2, shares).max(1))
        p = holm(chdtrc(df[self.anchors.new], chi_square))
        credit = self.anchors.earlier.model.credit[self.anchors.old, : gaps.shape[1]]
        easier = np.einsum("ic,icq,iq->i", credit, gaps, shares)
        return {
            "easier_by": easier,
            "rmsd": rmsd,
            "p_adjusted": p,
            "drifted": (p < LEVEL) & (rmsd >= MATTERS) & (not self.anchors.are_stable),
        }


def anchored(anchors: Anchors, free: Estimate, counts: Ints) -> tuple[MarginalModel, pl.DataFrame, float]:
    """The model to fit with the stable anchors held, the table of anchors, and the error that they show."""
    link, used = Link(anchors, free, counts), np.ones(len(anchors.new), bool)
    while True:
        frame, error = link.solve(used)
        drift = link.drift(frame)
        if not len(suspects := np.flatnonzero(used & (drift["drifted"] > 0))):
            break
        # The worst go first, because they pull the link and so make sound anchors look drifted.
        used[suspects[np.argsort(drift["rmsd"][suspects])[::-1][: -(-len(suspects) // 4)]]] = False
        anchors.require(int(used.sum()), "behave as they did")
    used = drift["drifted"] == 0

    marginal = free.marginal
    tested = pl.DataFrame({"item": [marginal.measurement.items[at].name for at in anchors.new], **drift})
    table = pl.DataFrame({"item": anchors.names}).join(tested, on="item", how="left", maintain_order="left")
    status = (
        pl.when(pl.col("drifted")).then(pl.lit("drifted")).when(~pl.col("drifted")).then(pl.lit("anchor"))
    )
    table = table.with_columns(status=status.otherwise(pl.lit("changed"))).drop("drifted")
    parameters = marginal.on_scale(link.parameters, *link.frame(frame))
    held = _hold(parameters, anchors, used, marginal)
    return (
        replace(marginal, parameters=parameters, held=held, notes=(*marginal.notes, *_notes(table))),
        table,
        error,
    )


def _hold(parameters: Parameters, anchors: Anchors, used: Bools, marginal: MarginalModel) -> dict[str, Bools]:
    """Give the anchors their earlier values, in place, and return the masks of those."""
    earlier, held = anchors.earlier.model.parameters, {SCALE: np.array(True)}
    for name in set(marginal.measurement.owned) & earlier.keys():
        ours, theirs = (each[name].reshape(len(each[name]), -1) for each in (parameters, earlier))
        width = min(ours.shape[1], theirs.shape[1])
        ours[anchors.new[used], :width] = theirs[anchors.old[used], :width]
        held[name] = np.zeros(parameters[name].shape, bool)
        held[name][anchors.new[used]] = True
    return held


def _notes(table: pl.DataFrame) -> list[str]:
    names = {
        status: table.filter(status=status)["item"].to_list() for status in ("anchor", "drifted", "changed")
    }
    notes = {
        "anchor": "The scale is the anchor's, through {}.",
        "drifted": "Estimated afresh, because they have drifted: {}.",
        "changed": "Estimated afresh, because their options or key differ from the anchor's: {}.",
    }
    return [note.format(listed(names[status])) for status, note in notes.items() if names[status]]


def _density(z: Floats) -> Floats:
    return np.asarray(np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi))
