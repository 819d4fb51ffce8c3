"""The joint model's effects: their names, their priors, and which of them each item uses.

An effect on omitting has a typical value for the test. Where the sheets hold enough omits, each item also has
its own, which is shrunk towards that. An item without its own uses the typical one, and an effect that is
left out altogether is 0.
"""

from collections.abc import Iterator

import numpy as np

from nedelsky.arrays import Bools, Ints
from nedelsky.engine.layout import Layout, Parameters
from nedelsky.engine.priors import Prior

OMIT = "omit"
"""Each item's logit of omitting, for someone who does not know."""
ABSENT = "absent"
"""A parameter fixed at 0, which stands in for the effects that are left out."""
HUNCH = "omit_logit_hunch"
"""The logit of the share of lucky guesses that are omitted as rarely as known answers."""
PART = "part_after"
"""For a later part of a question, the effect of omitting the part before."""
WRITTEN = "omit_written_shift"
"""In a test of both choices and written items, what is added to `delta` for a typical written item."""

# The mean and SD of each shared parameter's prior.
SHARED = {
    "omit_mean": (-2.0, 3.0),
    "omit_log_slope": (0.0, 0.7),
    "omit_logit_kept": (-1.5, 2.5),
    WRITTEN: (0.0, 2.0),
    "omit_after": (0.0, 1.5),
    HUNCH: (-2.0, 1.5),
    "hazard_theta": (0.0, 1.0),
    "hazard_xi": (0.0, 1.5),
    "hazard_after": (0.0, 1.5),
}
# For each effect that items own, the typical value around which they lie, and their SD before it is learnt.
OWN = {
    "item_log_slope": ("omit_log_slope", 0.3),
    # These are added to `delta`. Were each item's sum held below 0 as `delta` is, noise could only lower it.
    "item_shift": (ABSENT, 0.5),
    "written_shift": (WRITTEN, 0.5),
    "item_after": ("omit_after", 0.5),
}
PART_PRIOR = (5.0, 3.0)
# Where an item looks for each of b, log s, logit(exp(delta)), the after-omit effect, and its shift.
SOURCES = (
    (OMIT,),
    ("item_log_slope", "omit_log_slope"),
    ("omit_logit_kept",),
    (PART, "item_after", "omit_after"),
    ("item_shift", "written_shift"),
)


def own_values(typical: Parameters, owners: dict[str, Bools]) -> Parameters:
    """Start values of the effects in `OWN`, for the items that are to own each: those of the test."""
    return {
        name: np.where(mask, typical[OWN[name][0]], np.nan)
        for name, mask in owners.items()
        if mask.any() and OWN[name][0] in typical
    }


def of_items(layout: Layout) -> Ints:
    """The positions of each item's effects, in the order of `SOURCES`, and then of any `HUNCH`."""
    at = layout.positions
    positions = np.full((len(at[OMIT]), len(SOURCES)), at[ABSENT])
    for column, names in zip(positions.T, SOURCES, strict=True):
        for name in filter(at.__contains__, reversed(names)):
            np.copyto(column, at[name], where=at[name] >= 0)
    return np.insert(positions, len(SOURCES), at[HUNCH], axis=1) if HUNCH in at else positions


def own_priors(layout: Layout) -> Iterator[Prior]:
    """Those that tie the items' own effects to the typical ones, which have no other meaning."""
    at = layout.positions
    for name, (typical, sd) in OWN.items():
        if name in at:
            yield _around(at[name], at[typical], sd, pool=name)
    if PART in at:
        yield Prior.independent(at[PART], *PART_PRIOR)


def shared_priors(layout: Layout) -> Iterator[Prior]:
    """Those of the items' levels of omitting, and of the typical effects."""
    at = layout.positions
    yield _around(at[OMIT], at["omit_mean"], 1.0, pool="omits")
    index, mean, sd = map(np.array, zip(*((at[n], *SHARED[n]) for n in SHARED if n in at), strict=True))
    yield Prior(index[None], np.eye(len(index))[None], sd, mean)


def _around(own: Ints, typical: Ints, sd: float, pool: str) -> Prior:
    pairs = np.stack(np.broadcast_arrays(own[own >= 0], typical), axis=1)
    return Prior(pairs, np.array([[[1.0, -1.0]]]), np.array([sd]), pool=pool)
