"""The contract between a blank rule and the rest."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from nedelsky.arrays import Bools, Floats, Ints
from nedelsky.data import Responses
from nedelsky.engine.circuit import Circuit
from nedelsky.engine.entries import Entries
from nedelsky.engine.factors import Factor
from nedelsky.engine.layout import Layout, Parameters
from nedelsky.engine.likelihood import Table
from nedelsky.engine.priors import Prior
from nedelsky.models.measurement import MeasurementModel

type BlankCounts = tuple[Ints, ...]
"""The counts that a rule starts from. They add across sets of people who have the same administrations."""


@dataclass(frozen=True)
class Start:
    """A rule's own parameters at their start values, the traits that it needs, and what it left out."""

    parameters: Parameters = field(default_factory=dict)
    n_traits: int = 1
    notes: tuple[str, ...] = ()


class Indicators(NamedTuple):
    """Something hidden about each item of a family, such as which distractors were ruled out.

    Attributes:
        columns: Where each element goes in the result: items by elements.
        given: Its mean in each state (see `Family.states`): items by elements by states by abilities.
        unseen: Its mean when the sheet says nothing about the item: items by elements by abilities.
    """

    columns: Ints
    given: Floats
    unseen: Floats


class Encoding(ABC):
    """A rule, applied to some sheets. It claims its factors' rows from the circuit, then adds gates."""

    factors: list[Factor]

    @abstractmethod
    def rows(self, persons: slice) -> Ints:
        """These people's table rows: one for each column of their `CellMatrix`, and then any others."""

    @abstractmethod
    def explain(self, table: Table, indicators: Sequence[Indicators]) -> Iterator[tuple[int, Entries]]:
        """For each row that tells of the families' indicators, their means less the `unseen` ones."""


class Rule(ABC):
    """How blanks enter the likelihood."""

    parameter_names: tuple[str, ...] = ()
    """All the parameters that the rule can have."""
    owned: tuple[str, ...] = ()
    """The parameters whose first axis is the item."""
    marking: str | None = None
    """The rule that gives individuals' scores, if this one would let quitting pay."""
    is_joint = False
    """Whether the likelihood is of the blanks as well as of the answers."""
    imputes = False
    """Whether blanks get scores that depend on the item model, so that each model has different data."""

    @property
    def scores_omits(self) -> bool:
        """Whether an omit counts as a response with a fixed score."""
        return self.imputes

    def blank_counts(self, measurement: MeasurementModel, data: Responses, counts: Ints) -> BlankCounts:
        return ()

    def start(
        self, measurement: MeasurementModel, data: Responses, counts: Ints, blank_counts: BlankCounts
    ) -> Start:
        """Only the `administrations` of `data` matter. Its people are known through the other two."""
        return Start()

    def fixed(self, parameters: Parameters) -> dict[str, Bools]:
        return {}

    def identifying_priors(self, layout: Layout) -> Iterator[Prior]:
        """Those without which the rule is not identified. Even a fit without priors has them."""
        yield from ()

    def shrinkage_priors(self, layout: Layout) -> Iterator[Prior]:
        """Those that a fit with priors adds."""
        yield from ()

    def simplified(self, parameters: Parameters) -> Start | None:
        """All the parameters of a simpler model, if these estimates show that a part is not there."""
        return None

    def suffices(self, parameters: Parameters) -> bool:
        """Whether the estimates of a `simplified` model show no need of the part that was dropped."""
        return True

    def revised(
        self, measurement: MeasurementModel, parameters: Parameters, theta: Floats, people: Floats
    ) -> Parameters:
        """New values for fixed parameters that follow from the estimates."""
        return {}

    def rescaled(self, parameters: Parameters, shift: float, stretch: float) -> Parameters:
        """See `ItemModel.rescaled`."""
        return {}

    @abstractmethod
    def encoding(
        self,
        measurement: MeasurementModel,
        data: Responses,
        layout: Layout,
        parameters: Parameters,
        circuit: Circuit,
    ) -> Encoding:
        pass
