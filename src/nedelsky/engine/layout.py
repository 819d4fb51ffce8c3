"""Named parameters, laid out as the one vector that the optimiser moves."""

from collections.abc import Mapping

import numpy as np

from nedelsky.arrays import Bools, Floats, Ints

type Parameters = dict[str, Floats]
"""Arrays by name. NaN marks a place with no parameter, such as a three-option item's third distractor."""


class Layout:
    """Gives each parameter a position.

    Args:
        parameters: Their shapes and start values.
        owners: For some names, the block that each row belongs to, such as its item, or else -1. No
            probability depends on two blocks. The other parameters are shared.
        fixed: Masks of the parameters that keep their start values.
    """

    def __init__(
        self, parameters: Parameters, owners: Mapping[str, Ints], fixed: Mapping[str, Bools]
    ) -> None:
        self.positions: dict[str, Ints] = {}
        self.size = 0
        blocks, held = [], []
        for name, values in parameters.items():
            exists = ~np.isnan(values)
            self.positions[name] = np.where(exists, self.size + exists.cumsum().reshape(exists.shape) - 1, -1)
            self.size += int(exists.sum())
            blocks.append(
                owners[name][np.nonzero(exists)[0]] if name in owners else np.full(exists.sum(), -1)
            )
            held.append(np.broadcast_to(fixed.get(name, False), exists.shape)[exists])
        self.owner: Ints = np.concatenate(blocks)
        self.free: Bools = ~np.concatenate(held)

    def vector(self, parameters: Parameters) -> Floats:
        return np.concatenate([parameters[name][at >= 0] for name, at in self.positions.items()])

    def named(self, vector: Floats) -> Parameters:
        return {name: np.where(at >= 0, vector[at], np.nan) for name, at in self.positions.items()}
