"""The Nedelsky family (Bechger, Maris, Verstralen and Verhelst, 2003).

Distractor h is eliminated with chance `p_h = logistic(slope_h * theta - zeta_h)`, independently of the
others. The person guesses among the survivors in proportion to `tau`; the key's is 1.
"""

import numpy as np

from nedelsky.models.base import SCALE, Figures, Parameter, Values
from nedelsky.models.elimination import ZETA, Elimination

SIGMA = Parameter(SCALE, "test", typical=0.3, between=0.5)
LOG_SLOPE = Parameter("log_slope", "item", typical=0.3, between=0.5)


class Plain(Elimination):
    """The paper's model. Its slopes are all 1 and its SD is free, which is one common slope at SD 1."""

    name = "nedelsky"
    parameters: tuple[Parameter, ...] = (SIGMA, ZETA)

    def describe(self, values: Values) -> Figures:
        return Figures({"difficulty": values["zeta"].mean(1)}, {"zeta": values["zeta"]})


class Sloped(Elimination):
    """One slope an item (eq. 19)."""

    name = "nedelsky-slope"
    parameters = (LOG_SLOPE, ZETA)

    def describe(self, values: Values) -> Figures:
        slope, zeta = np.exp(values["log_slope"][:, 0]), values["zeta"]
        return Figures({"slope": slope, "difficulty": zeta.mean(1) / slope}, {"zeta": zeta})


class Full(Elimination):
    """A slope and an attractiveness for each distractor (eqs. 16 and 19)."""

    name = "nedelsky-full"
    parameters = (
        Parameter("log_slope", "distractor", typical=0.3, between=0.5, within=0.25),
        ZETA,
        # The mean of tau sets how often the least able guess right, and so how the low end of the scale is
        # stretched. Its log is 0 in the paper, and about 1 for items on which guessing does not help.
        Parameter("log_tau", "distractor", typical=0.0, between=0.5, within=0.5, pinned=0.6),
    )

    def describe(self, values: Values) -> Figures:
        slope, zeta = np.exp(values["log_slope"].mean(1)), values["zeta"]
        return Figures(
            {"slope": slope, "difficulty": zeta.mean(1) / slope},
            {"slope": np.exp(values["log_slope"]), "zeta": zeta, "tau": np.exp(values["log_tau"])},
        )
