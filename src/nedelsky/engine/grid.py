"""The latent nodes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nedelsky.arrays import Floats
from nedelsky.lanes import WIDTH


@dataclass(frozen=True)
class Axis:
    """Equally spaced nodes. Their error on a bell of SD s falls like exp(-2 (pi s / step)^2)."""

    low: float
    high: float
    size: int

    @classmethod
    def spanning(cls, low: float, high: float, step: float, multiple: int = 1) -> Axis:
        return cls(float(low), float(high), int(np.ceil(((high - low) / step + 1) / multiple)) * multiple)

    @cached_property
    def nodes(self) -> Floats:
        return np.linspace(self.low, self.high, self.size)

    @property
    def step(self) -> float:
        return (self.high - self.low) / max(self.size - 1, 1)


POINT = Axis(0.0, 0.0, 1)


@dataclass(frozen=True)
class Grid:
    """Ability `theta` by a second trait `xi`. Nodes are numbered with `theta` running fastest."""

    theta: Axis
    xi: Axis = POINT

    def __post_init__(self) -> None:
        if self.theta.size % WIDTH:
            raise ValueError(f"the number of ability nodes must be a multiple of {WIDTH}")

    @classmethod
    def spanning(cls, bounds: Floats, steps: Floats) -> Grid:
        """`bounds` has a (low, high) for each trait, and `steps` the widest spacing that will do."""
        axes = zip(bounds, steps, (WIDTH, 1), strict=False)
        return cls(*(Axis.spanning(low, high, step, multiple) for (low, high), step, multiple in axes))

    @property
    def axes(self) -> tuple[Axis, ...]:
        return (self.theta,) if self.xi == POINT else (self.theta, self.xi)

    @property
    def shape(self) -> tuple[int, int]:
        return self.xi.size, self.theta.size

    @property
    def size(self) -> int:
        return self.xi.size * self.theta.size

    @cached_property
    def nodes(self) -> Floats:
        """Traits by nodes."""
        return np.stack([np.tile(self.theta.nodes, self.xi.size), np.repeat(self.xi.nodes, self.theta.size)])
