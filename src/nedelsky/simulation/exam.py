"""Draws items, people and their answers."""

from dataclasses import dataclass, replace
from functools import cached_property
from string import ascii_uppercase

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from nedelsky.arrays import Bools
from nedelsky.data import Cell, Item, Responses
from nedelsky.data.items import MAX_OPTIONS, SCORED
from nedelsky.data.levels import with_levels
from nedelsky.data.reading.blanks import classify_blanks
from nedelsky.data.reading.persons import row_numbers
from nedelsky.engine.layout import Layout, Parameters
from nedelsky.errors import InputError, choose
from nedelsky.fitting.tables import Tallies, item_tables
from nedelsky.forks import fork_safe
from nedelsky.models import MODELS, SCORED_MODELS
from nedelsky.models.base import SCALE
from nedelsky.models.measurement import MeasurementModel
from nedelsky.simulation.blanks import BLANKS, Candidates
from nedelsky.simulation.draws import draw_answers, draw_parameters, with_elements
from nedelsky.simulation.topics import dealt_into_topics, draw_abilities, draw_by_topic


@dataclass(frozen=True, eq=False)
class Simulation:
    """Simulated sheets and the truth behind them.

    Attributes:
        responses: The sheets, ready to fit.
        items, options, persons: The true values, under the names that a fit gives its estimates. With topics,
            a person has `theta_T1` and so on, and `theta` is their mean.
        elements: For the signal model, those of the content elements.
        parameters: The same, on the scales on which they are estimated.
        knows: Persons by items: whether the person knew the answer.
    """

    responses: Responses
    items: pl.DataFrame
    options: pl.DataFrame
    persons: pl.DataFrame
    parameters: Parameters
    knows: Bools
    elements: pl.DataFrame | None = None

    @cached_property
    def sheet(self) -> pl.DataFrame:
        """The sheets as a file would hold them."""
        data = self.responses
        return data.persons.with_columns(
            pl.Series(item.name, [*item.options, None]).gather(cells.clip(-1))
            for item, cells in zip(data.items, data.cells.T, strict=True)
        )

    @cached_property
    def key(self) -> pl.DataFrame:
        """The key as a file would hold it."""
        rows = [
            (item.name, SCORED, None, int(item.max_score))
            if item.scored
            else (item.name, item.options[item.keys[0]], len(item.options), None)
            for item in self.responses.items
        ]
        columns = {"item": pl.String, "key": pl.String, "n_options": pl.Int64, "max_score": pl.Int64}
        key = pl.DataFrame(rows, columns, orient="row")
        if any(topics := [item.topic for item in self.responses.items]):
            key = key.with_columns(topic=pl.Series(topics))
        return key if key["max_score"].is_not_null().any() else key.drop("max_score")

    @cached_property
    def lacks(self) -> pl.DataFrame | None:
        """For the signal model, the table to give as `elements`."""
        rows = [
            (item.name, item.options[option], element)
            for item in self.responses.items
            for option, lacking in enumerate(item.lacks)
            for element in lacking
        ]
        return pl.DataFrame(rows, ["item", "option", "element"], orient="row") if rows else None

    @cached_property
    def crossed(self) -> pl.DataFrame | None:
        """For the subset model, the table to give as `crossed`."""
        data = self.responses
        if data.crossed is None:
            return None
        labels = data.items[0].options
        sets = ("".join(x for bit, x in enumerate(labels) if n >> bit & 1) for n in range(2 ** len(labels)))
        texts = pl.Series([text or None for text in sets])
        return data.persons.select("id").with_columns(
            texts.gather(masks).alias(item.name)
            for item, masks in zip(data.items, data.crossed.T, strict=True)
        )


@fork_safe
def simulate(
    persons: int,
    items: int,
    *,
    seed: int,
    model: str = "nedelsky-slope",
    n_options: int = 4,
    gap: float | None = None,
    blanks: str | None = None,
    scored: int = 0,
    max_score: int = 3,
    scored_model: str | None = None,
    topics: int = 0,
    correlation: float | ArrayLike = 0.8,
) -> Simulation:
    """Draw items, normal abilities and answers. The same seed gives the same exam.

    Args:
        persons, items: How many of each.
        seed: Where the random numbers start.
        model: The item model that gives the answers. See `nedelsky.fit`.
        n_options: How many options each item has.
        gap: Make two groups, A and B, with B this many SDs abler.
        blanks: Who leaves cells blank: the "unsure", "anyone" prone to it, people at "random", those
            short of "time", the "cautious" under negative marking, or those who work in two "rounds".
            Group B leaves more.
        scored: How many of the items, the last ones, a marker scores from 0 to `max_score`.
        max_score: From 1 to 9.
        scored_model: Their item model. See `nedelsky.fit`.
        topics: Deal the items in turn into this many topics, each with its own ability.
        correlation: That of every two topics, or a matrix of them.

    Returns:
        The sheets, and the true values behind them.
    """
    if persons < 1 or items < 1 or seed < 0 or not 2 <= n_options <= MAX_OPTIONS:
        raise InputError(
            f"A simulation needs a person, an item, 2 to {MAX_OPTIONS} options and a seed of 0 or more."
        )
    if not (0 <= scored <= items and 1 <= max_score < MAX_OPTIONS):
        raise InputError(
            f"`scored` must be from 0 to the number of items, and `max_score` from 1 to {MAX_OPTIONS - 1}."
        )
    if scored_model is not None:
        choose("model for several marks", scored_model, SCORED_MODELS)
    rng = np.random.default_rng(seed)
    labels, digits = tuple(ascii_uppercase[:n_options]), len(str(items))
    keys = rng.integers(n_options, size=items).tolist()
    test = tuple(Item(f"q{i + 1:0{digits}}", labels, (key,)) for i, key in enumerate(keys))
    test = tuple(with_elements(item, rng) for item in test) if model == "signal" else test
    written = (replace(item, points=float(max_score), lacks=()) for item in test[items - scored :])
    test = (*test[: items - scored], *(with_levels(item, float(max_score), np.zeros(0)) for item in written))
    measurement = MeasurementModel(MODELS[choose("model", model, MODELS)], test, scored_model)
    parameters, theta = draw_parameters(measurement, rng), rng.standard_normal(persons)
    second, people = np.arange(persons) % 2 * (gap is not None) > 0, row_numbers(persons).to_frame()
    if gap is not None:
        theta, people = theta + gap * second, people.with_columns(group=np.where(second, "B", "A"))
    scale, of_topics = np.exp(parameters.get(SCALE, 0.0)), {}
    if topics:
        test, gaps = dealt_into_topics(test, topics), (gap or 0.0) * second[:, None]
        abilities = gaps + draw_abilities(persons, topics, correlation, rng)
        cells, knows, crossed = draw_by_topic(measurement, parameters, abilities, rng)
        theta = abilities.mean(1)
        of_topics = {
            f"theta_{item.topic}": scale * each for item, each in zip(test, abilities.T, strict=False)
        }
    else:
        cells, knows, crossed = draw_answers(measurement, parameters, theta, rng)
    if blanks is not None:
        right = cells == [item.keys[0] for item in test]
        leave_blanks = BLANKS[choose("way of leaving blanks", blanks, BLANKS)]
        empty = leave_blanks(Candidates(theta, second, knows, right), rng)
        cells[empty] = Cell.OMITTED
        classify_blanks(cells, empty, test, None)
    data = Responses(test, cells, people, crossed=None if crossed is None else crossed * (cells >= 0))

    layout = Layout(parameters, {}, {})
    true_items, true_options, elements = item_tables(
        measurement, Tallies(data.counts(), np.ones(items, bool)), layout, layout.vector(parameters), None
    )
    return Simulation(
        data,
        true_items.drop("flags", "p_correct", "^.*_se$"),
        true_options.drop("count", "^.*_se$"),
        data.persons.with_columns(theta=theta * scale, **of_topics),
        parameters,
        knows,
        None if elements is None else elements.drop("^.*_se$"),
    )
