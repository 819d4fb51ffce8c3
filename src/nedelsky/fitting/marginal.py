"""An item model, a blank rule, a population and some sheets, joined into what the engine needs."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from nedelsky import population
from nedelsky.arrays import Bools, Floats, Ints
from nedelsky.data import Responses
from nedelsky.data.items import MAX_OPTIONS
from nedelsky.engine.arrow import Sparsity
from nedelsky.engine.circuit import Circuit
from nedelsky.engine.factors import Factor
from nedelsky.engine.grid import Grid
from nedelsky.engine.layout import Layout, Parameters
from nedelsky.engine.likelihood import Table, WholeTable, Windows
from nedelsky.engine.patterns import ONE_TRAIT, TWO_TRAITS, PackedPatterns
from nedelsky.engine.priors import Prior
from nedelsky.engine.tiles import TiledTable
from nedelsky.fitting.settings import Settings
from nedelsky.missing.base import BlankCounts, Encoding, Rule
from nedelsky.models import shrinkage
from nedelsky.models.measurement import MeasurementModel
from nedelsky.models.shrinkage import Means

# Without priors an optimum can lie at infinity. Parameters stop here, where nothing is left to gain.
WALL = 25.0


@dataclass(frozen=True, eq=False)
class MarginalModel:
    """The table's first factor is the population, whose row for group g is `1 + g`. The rule's follow.

    Attributes:
        parameters: Their shapes, and the values from which to start.
        notes: The parts that the sheets could not support.
        held: Masks of the items' parameters that keep their values, and so set the scale of ability.
        references: The groups whose means and SDs are held. See `Linking`.
        means: How the means of the items' population are found.
        is_adaptive: Whether the choice of items followed the answers.
    """

    measurement: MeasurementModel
    rule: Rule
    data: Responses
    parameters: Parameters
    notes: tuple[str, ...] = ()
    held: Mapping[str, Bools] = field(default_factory=dict)
    references: tuple[int, ...] = (0,)
    means: Means = Means.JOINT
    is_adaptive: bool = False

    @classmethod
    def starting(
        cls,
        measurement: MeasurementModel,
        rule: Rule,
        data: Responses,
        counts: Ints,
        n_groups: int,
        blank_counts: BlankCounts | None = None,
    ) -> MarginalModel:
        """At start values that suit the people whose `counts` and `blank_counts` are given."""
        blanks = rule.start(
            measurement,
            data,
            counts,
            rule.blank_counts(measurement, data, counts) if blank_counts is None else blank_counts,
        )
        parameters = measurement.start(counts[:, :MAX_OPTIONS]) | blanks.parameters
        return cls(
            measurement, rule, data, parameters | population.start(n_groups, blanks.n_traits), blanks.notes
        )

    @property
    def n_groups(self) -> int:
        return len(self.parameters[population.MEAN])

    @property
    def n_traits(self) -> int:
        return int(self.parameters[population.MEAN].shape[1])

    @cached_property
    def layout(self) -> Layout:
        items = np.arange(len(self.measurement.items))
        owners: dict[str, Ints] = dict.fromkeys([*self.measurement.owned, *self.rule.owned], items)
        owners |= population.owners(self.n_groups, self.references, first=len(items))
        set_by_items = bool(self.held) or self.means is Means.SET_SCALE
        reference = population.fixed(self.parameters, self.references, set_by_items=set_by_items)
        fixed = {**reference, **shrinkage.fixed(self.measurement, self.means), **self.held}
        for name, mask in self.rule.fixed(self.parameters).items():
            fixed[name] = fixed.get(name, False) | mask
        return Layout(self.parameters, owners, fixed)

    @cached_property
    def sparsity(self) -> Sparsity:
        return Sparsity(self.layout)

    @cached_property
    def _wiring(self) -> tuple[Circuit, Encoding]:
        circuit = Circuit()
        circuit.claim(self.n_groups)
        return circuit, self.rule.encoding(self.measurement, self.data, self.layout, self.parameters, circuit)

    @property
    def encoding(self) -> Encoding:
        return self._wiring[1]

    @cached_property
    def factors(self) -> list[Factor]:
        return [population.Normal.of(self.layout), *self.encoding.factors]

    @property
    def n_parameters(self) -> int:
        """The free parameters of the likelihood, and so not those of the priors alone."""
        used = np.zeros(self.layout.size, bool)
        for factor in self.factors:
            used[factor.index] = True
        return int((used & self.layout.free).sum())

    def priors(self, settings: Settings) -> list[Prior]:
        """Those that the model needs to be identified, and the others if the `settings` ask for them."""
        if settings.priors:
            of_items = shrinkage.priors(self.measurement, self.layout, adaptive=self.is_adaptive)
            priors = [*of_items, *population.priors(self.layout)]
        else:
            priors = [replace(Prior.independent(self.sparsity.free, 0.0, 1.0), slack=WALL)]
        of_blanks = self.rule.shrinkage_priors(self.layout) if settings.priors else ()
        return [*priors, *self.rule.identifying_priors(self.layout), *of_blanks]

    def on_scale(self, parameters: Parameters, shift: float, stretch: float) -> Parameters:
        """The same model, on a scale of ability whose 0 and unit are `shift` and `stretch` on this one."""
        for part in (self.measurement, self.rule, population):
            parameters = parameters | part.rescaled(parameters, shift, stretch)
        return parameters

    def rescaled(self, x: Floats, shift: float, stretch: float) -> Floats:
        """The same for a vector of parameters."""
        return self.layout.vector(self.on_scale(self.layout.named(x), shift, stretch))

    @property
    def origin_and_unit(self) -> Ints:
        """The positions of the reference group's mean and log SD of ability."""
        at = self.layout.positions
        return np.array([at[name][self.references[0], 0] for name in (population.MEAN, population.LOG_SD)])

    def simplified(self, x: Floats) -> MarginalModel | None:
        """A model with the same rows and fewer parts, if the estimates show that one is not there."""
        if simpler := self.rule.simplified(self.layout.named(x)):
            return replace(self, parameters=simpler.parameters, notes=(*self.notes, *simpler.notes))
        return None

    def table(self, grid: Grid, x: Floats | None = None, windows: Windows | None = None) -> Table:
        circuit = self._wiring[0]
        kind = WholeTable if circuit.n_rows == circuit.first else TiledTable
        return kind(
            self.factors, circuit, self.layout.vector(self.parameters) if x is None else x, grid, windows
        )

    def patterns(self, groups: Ints | None, weights: Floats | None = None) -> PackedPatterns:
        """Without `groups` there is no population row: every node has the same weight."""

        def rows(persons: slice) -> Ints:
            rows = self.encoding.rows(persons)
            return rows if groups is None else np.vstack([rows.T, (1 + groups[persons]).astype(rows.dtype)]).T

        self.encoding  # noqa: B018 - built once here, rather than by each thread
        packing = TWO_TRAITS if self.n_traits == 2 else ONE_TRAIT
        return PackedPatterns(rows, np.ones(self.data.n_persons) if weights is None else weights, packing)
