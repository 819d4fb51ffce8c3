"""Where each item's parameters were estimated, and so how far a chain of links may have strayed.

An item's error is its own, from the answers that it had, plus that of the link which put its sitting on the
scale. A link's error is the weighted mean of its anchors' errors, plus the noise of the new answers to them.
So every error is a sum of independent sources. Keeping the sources apart makes errors add up along a chain,
but not when the same anchors serve again.

Errors come in pairs: in the scale's origin, and in the logarithm of its unit.
"""

import hashlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from nedelsky.arrays import Floats
from nedelsky.fitting.fitted import FittedModel
from nedelsky.models.base import SCALE
from nedelsky.text import fold

type Pair = tuple[float, float]
type Sources = dict[str, Pair]
"""The SD that each independent source adds to an error. A source is a sitting, `sitting/item`, or
the `optimism` that all small sittings share."""

_Z = np.linspace(-4, 4, 17)
_NO_INFORMATION = 1e-9


@dataclass(frozen=True)
class Provenance:
    """Where one item's parameters come from.

    Attributes:
        sitting: The id of the sitting that estimated them.
        answers: How many people on the scale answered it there. With none, it cannot anchor.
        errors: Its own errors, as moves of the scale that would mimic them.
        position: How far through the test it came there, from 0 to 1.
        is_position_stated: Whether a design or the key said so. Otherwise it is only the key's order.
        optimism: How much abler it made that sitting's people look than it would others. See `optimism`.
    """

    sitting: str
    answers: int
    errors: Pair
    position: float | None = None
    is_position_stated: bool = False
    optimism: float = 0.0


@dataclass(frozen=True)
class Lineage:
    """The provenance of a test's items.

    Attributes:
        scale: The id of whatever set the scale: the first sitting, or a table of parameters.
        sitting: This sitting's id.
        items: In the test's order.
        links: By sitting, the error of the link that put it on the scale. One that set the scale has none.
    """

    scale: str
    sitting: str
    items: tuple[Provenance, ...]
    links: dict[str, Sources]

    @classmethod
    def of(cls, model: FittedModel, answers: Floats, efficiency: float = 1.0) -> Lineage:
        """That of a sitting on its own scale. Unequal weights make an answer worth only `efficiency`."""
        values = [np.round(model.parameters[name], 4) + 0.0 for name in sorted(model.measurement.owned)]
        sitting = digest([item.name for item in model.test], answers.tolist(), [v.tolist() for v in values])
        errors = (_information(model, answers * efficiency) + _NO_INFORMATION) ** -0.5
        items = tuple(
            Provenance(sitting, int(n), _pair(pair)) for n, pair in zip(answers, errors, strict=True)
        )
        return cls(sitting, sitting, items, {})

    def overfitted(self, optimism: Floats) -> Lineage:
        """With each item's `Provenance.optimism`."""
        pairs = zip(self.items, optimism.tolist(), strict=True)
        return replace(self, items=tuple(replace(item, optimism=shift) for item, shift in pairs))

    def placed(self, positions: Floats, *, are_stated: bool) -> Lineage:
        """With the items' positions, which are NaN for those that nobody was given."""
        items = tuple(
            item if np.isnan(at) else replace(item, position=float(at), is_position_stated=are_stated)
            for item, at in zip(self.items, positions, strict=True)
        )
        return replace(self, items=items)

    def linked(
        self,
        model: FittedModel,
        earlier: Lineage,
        anchors: Mapping[int, Provenance],
        *,
        scatter: float = 0.0,
        distance: float = 0.0,
    ) -> Lineage:
        """The same sitting, on an earlier scale.

        Args:
            model: Its estimates.
            earlier: The lineage of the items that set the scale.
            anchors: Those that were held, by their places in this test.
            scatter: The error in the origin that the anchors' disagreement shows. It counts where it exceeds
                what sampling explains.
            distance: How far these people's mean is from the earlier ones', over which the unit's error acts.
        """
        information = np.array([self.items[at].errors for at in anchors]) ** -2.0
        weights, noise = information / information.sum(0), 1 / information.sum(0)
        sources = defaultdict[str, Floats](lambda: np.zeros(2))
        for (at, item), weight in zip(anchors.items(), weights, strict=True):
            sources[f"{item.sitting}/{fold(model.test[at].name)}"] += weight * item.errors
            sources["optimism"] += weight * (item.optimism, 0.0)
            for source, errors in earlier.links.get(item.sitting, {}).items():
                sources[source] += weight * errors
        sampling = noise + np.square(weights * [item.errors for item in anchors.values()]).sum(0)
        is_free = np.array([1, SCALE not in model.parameters])
        noise[0] += max(scatter**2 - sampling[0], distance**2 * sampling[1] * is_free[1])
        sources[self.sitting] += np.sqrt(noise)

        items = tuple(anchors.get(at, item) for at, item in enumerate(self.items))
        used = {item.sitting for item in items}
        links = {sitting: link for sitting, link in earlier.links.items() if sitting in used}
        links[self.sitting] = {source: _pair(errors * is_free) for source, errors in sources.items()}
        return Lineage(earlier.scale, self.sitting, items, links)

    def published(self, model: FittedModel, scale: str, fixed: Sequence[int]) -> Lineage:
        """The same sitting, on the `scale` of a table whose items, at the places `fixed`, count as exact."""
        exact = {at: replace(self.items[at], sitting=scale, errors=(0.0, 0.0), optimism=0.0) for at in fixed}
        return self.linked(model, Lineage(scale, scale, (), {}), exact)

    def link_errors(self, sitting: str | None = None) -> Pair:
        """How far a sitting's origin and unit may be from the scale's. The default is this sitting."""
        errors = np.reshape(list(self.links.get(sitting or self.sitting, {}).values()), (-1, 2))
        return _pair(np.linalg.norm(errors, axis=0))

    def error_from(self, other: Lineage) -> float:
        """The error in the origin between two sittings. What their links have in common cancels."""
        ours, theirs = (each.links.get(each.sitting, {}) for each in (self, other))
        gaps = [ours.get(name, (0.0,))[0] - theirs.get(name, (0.0,))[0] for name in sorted(ours | theirs)]
        return float(np.linalg.norm(gaps))

    def descends_from(self, sitting: str) -> bool:
        """Whether that sitting's estimates helped to put this one on the scale."""
        return any(source.partition("/")[0] == sitting for source in self.links.get(self.sitting, {}))


def digest(*parts: object) -> str:
    """A short id for whatever has this `repr`."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]


def _information(model: FittedModel, answers: Floats) -> Floats:
    """Items by the origin and the unit: what the answers tell of those.

    The priors add nothing here. They draw all of a test's items the same way, so what they save in noise does
    not average out over the anchors.
    """
    (mean, sd), shares = model.prior, np.exp(-(_Z**2) / 2) / np.exp(-(_Z**2) / 2).sum()
    information = answers[:, None] * np.nan_to_num(model.information(mean + sd * _Z)).clip(0) * shares
    of_origin, of_unit = information.sum(1), information @ (sd * _Z) ** 2
    # Only the reliable part of the people's spread shows an item's slope.
    signal = sd**2 * of_origin.sum() / max(answers.max(), 1)
    return np.stack([of_origin, of_unit * signal / (1 + signal)], axis=1)


def _pair(values: Floats) -> Pair:
    return float(values[0]), float(values[1])
