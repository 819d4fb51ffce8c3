"""Simulated topics, with correlated abilities."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from nedelsky.arrays import Floats
from nedelsky.data import Item
from nedelsky.engine.layout import Parameters
from nedelsky.errors import InputError
from nedelsky.models.measurement import MeasurementModel
from nedelsky.simulation.draws import DrawnAnswers, draw_answers


def dealt_into_topics(test: tuple[Item, ...], n_topics: int) -> tuple[Item, ...]:
    if not 1 <= n_topics <= len(test):
        raise InputError("`topics` must be from 0 to the number of items.")
    return tuple(replace(item, topic=f"T{place % n_topics + 1}") for place, item in enumerate(test))


def draw_abilities(n_persons: int, n_topics: int, correlation: ArrayLike, rng: np.random.Generator) -> Floats:
    """Persons by topics, each with mean 0 and SD 1."""
    try:
        matrix = np.where(np.eye(n_topics), 1.0, correlation)
        return rng.multivariate_normal(
            np.zeros(n_topics), matrix, n_persons, check_valid="raise", method="eigh"
        )
    except ValueError as error:
        raise InputError(f"`correlation` is not one that {n_topics} topics can have.") from error


def draw_by_topic(
    measurement: MeasurementModel, parameters: Parameters, abilities: Floats, rng: np.random.Generator
) -> DrawnAnswers:
    """Each item's answers come from the ability in its topic, as `dealt_into_topics`."""
    drawn, n_topics = draw_answers(measurement, parameters, abilities[:, 0], rng), abilities.shape[1]
    for topic in range(1, n_topics):
        for whole, part in zip(
            drawn, draw_answers(measurement, parameters, abilities[:, topic], rng), strict=True
        ):
            if whole is not None and part is not None:
                whole[:, topic::n_topics] = part[:, topic::n_topics]
    return drawn
