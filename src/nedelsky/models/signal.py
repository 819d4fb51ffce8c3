"""The Nedelsky model as signal detection (section 8 of the paper).

An item has content elements, and each distractor lacks some. Recognising an element, with chance
`logistic(theta - zeta)`, rules out every distractor that lacks it, so those eliminations are dependent.
"""

from dataclasses import replace

import numpy as np

from nedelsky.arrays import Floats
from nedelsky.data import Item
from nedelsky.errors import InputError
from nedelsky.models.base import Figures, Shape, Values
from nedelsky.models.elimination import ZETA, Elimination, subsets
from nedelsky.models.nedelsky import SIGMA


class Signal(Elimination):
    name = "signal"
    parameters = (SIGMA, replace(ZETA, per="element"))

    def shape(self, item: Item) -> Shape:
        if not item.lacks:
            raise InputError(
                f"The signal model needs the content elements that each distractor lacks, and item "
                f"{item.name} has none. Give a table with the columns item,option,element as `elements`."
            )
        return super().shape(item)._replace(elements=len(item.elements))

    def constants(self, item: Item) -> Values:
        lacks = [[element in item.lacks[option] for element in item.elements] for option in item.distractors]
        return {"ruled_out": np.minimum(np.array(lacks) @ subsets(len(item.elements)), 1.0)}

    def ruled_out(self, values: Values) -> Floats:
        return values["ruled_out"]

    def start(self, shares: Floats) -> Values:
        return {"zeta": super().start(shares)["zeta"].mean(1, keepdims=True)}

    def describe(self, values: Values) -> Figures:
        return Figures({"difficulty": values["zeta"].mean(1)}, elements={"zeta": values["zeta"]})
