"""Simulated exams, with their true values."""

from dataclasses import dataclass
from functools import cached_property
from string import ascii_uppercase

import numpy as np
import polars as pl

from nedelsky.arrays import Cells, Floats
from nedelsky.data import Item, Responses
from nedelsky.data.items import MAX_OPTIONS
from nedelsky.data.persons import row_numbers
from nedelsky.engine.layout import Layout, Parameters
from nedelsky.errors import InputError, choose
from nedelsky.fitting.tables import item_tables
from nedelsky.models import MODELS
from nedelsky.models.bank import Bank
from nedelsky.models.base import SCALE

# Simulated items vary this much less than the priors allow, as those of a well-edited exam do.
EVENNESS = 0.6
# Cells times subsets that are drawn at once.
BATCH = 2**19


@dataclass(frozen=True, eq=False)
class Simulation:
    """Simulated sheets and the truth behind them.

    Attributes:
        items, options, persons: The true values, under the names that a fit gives its estimates.
        parameters: The same, on the scales on which they are estimated.
    """

    responses: Responses
    items: pl.DataFrame
    options: pl.DataFrame
    persons: pl.DataFrame
    parameters: Parameters

    @cached_property
    def sheet(self) -> pl.DataFrame:
        """The sheets as a file would hold them."""
        data = self.responses
        return data.persons.with_columns(
            pl.Series(item.name, item.options).gather(cells)
            for item, cells in zip(data.items, data.cells.T, strict=True)
        )

    @cached_property
    def key(self) -> pl.DataFrame:
        rows = [(item.name, item.options[item.keys[0]], len(item.options)) for item in self.responses.items]
        return pl.DataFrame(rows, ["item", "key", "n_options"], orient="row")


def simulate(
    persons: int, items: int, *, seed: int, model: str = "nedelsky-slope", n_options: int = 4
) -> Simulation:
    """Draw items, normal abilities and answers. The same seed gives the same exam."""
    if persons < 1 or items < 1 or seed < 0 or not 2 <= n_options <= MAX_OPTIONS:
        raise InputError(
            f"A simulation needs a person, an item, 2 to {MAX_OPTIONS} options and a seed of 0 or more."
        )
    rng = np.random.default_rng(seed)
    labels, digits = tuple(ascii_uppercase[:n_options]), len(str(items))
    keys = rng.integers(n_options, size=items).tolist()
    test = tuple(Item(f"q{i + 1:0{digits}}", labels, (key,)) for i, key in enumerate(keys))
    bank = Bank(MODELS[choose("model", model, MODELS)], test)
    parameters, theta = draw_parameters(bank, rng), rng.standard_normal(persons)
    data = Responses(test, draw_answers(bank, parameters, theta, rng), row_numbers(persons).to_frame())

    layout = Layout(parameters, (), {})
    true_items, true_options = item_tables(bank, data.counts(), layout, layout.vector(parameters), None)
    return Simulation(
        data,
        true_items.drop("flags", "p_correct", "^.*_se$"),
        true_options.drop("count", "^.*_se$"),
        data.persons.with_columns(theta=theta * np.exp(parameters.get(SCALE, 0.0))),
        parameters,
    )


def draw_parameters(bank: Bank, rng: np.random.Generator) -> Parameters:
    parameters = bank.start(np.zeros_like(bank.categories))
    for kind in bank.owned:
        slots = parameters[kind.name].reshape(len(bank.items), -1)
        departures = rng.normal(0, kind.between, (len(slots), 1)) + rng.normal(0, kind.within, slots.shape)
        slots[:] = np.where(np.isnan(slots), np.nan, kind.typical + EVENNESS * departures)
    return parameters


def draw_answers(bank: Bank, parameters: Parameters, theta: Floats, rng: np.random.Generator) -> Cells:
    """Persons by items: the option chosen. Options that share a category are equally likely."""
    cells = np.empty((len(theta), len(bank.items)), np.int8)
    for family in bank.families:
        values, categories = family.gather(parameters), bank.categories[family.items]
        members = categories[:, :, None] == np.arange(family.n_categories)
        up_to = (members / members.sum(1, keepdims=True)).cumsum(1)
        step = max(BATCH // (len(values) * 2**family.n_categories), 1)
        for first in range(0, len(theta), step):
            below = up_to @ family.chances(values, theta[first : first + step])
            draws = rng.random((len(values), 1, below.shape[2])) * below[:, -1:]
            cells[first : first + step, family.items] = (below < draws).sum(1).T
    return cells
