"""How well abilities by topic predict a person's held-out answers, on TIMSS 2011 in Austria.

Usage: python benchmarks/topic_prediction.py FOLDER, which has `responses.csv` and `key.csv`.

Each answer is held out once, in one of five random folds, and the 2PL is fitted to the rest. Every method's
prediction is averaged over a normal posterior with the person's `theta` and `theta_se`.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
from numpy.polynomial.hermite_e import hermegauss

import nedelsky as nd
from nedelsky.arrays import Floats
from nedelsky.fitting.fitted import FittedModel
from nedelsky.fitting.result import internals, model_of
from nedelsky.fitting.topics.model import topic_names, topic_numbers

FOLDS = 5
METHODS = ("correlated topics", "separate fits", "one ability")
GRID = np.linspace(-8, 8, 641)


def chances(model: FittedModel, scores: pl.DataFrame) -> Floats:
    """Persons by items: the chance of a right answer. Someone with no ability gets the prior."""
    (nodes, weights), (mean, sd) = hermegauss(15), model.prior
    theta = scores["theta"].fill_null(mean).to_numpy()[:, None]
    theta = theta + scores["theta_se"].fill_null(sd).to_numpy()[:, None] * nodes
    curves = model.probabilities(GRID)[:, 0]
    weights /= weights.sum()
    return np.column_stack([np.interp(theta, GRID, curve) @ weights for curve in curves])


def predictions(data: nd.Responses) -> Floats:
    """`METHODS` by persons by items."""
    fit = nd.fit(data, "2pl", "ignore", se=False)
    overall, topics, scores = model_of(fit), internals(fit).topics, fit.topic_scores()
    assert topics is not None
    by_topic = replace(overall, parameters=overall.parameters | topics.model.parameters)
    found = np.stack([chances(overall, fit.scores())] * len(METHODS))
    for number, name in enumerate(topic_names(data.items)):
        its = topic_numbers(data.items) == number
        own = data.as_test(tuple(item for item in data.items if item.topic == name))
        alone = nd.fit(own, "2pl", "ignore", se=False, topics=False)
        found[0][:, its] = chances(by_topic, scores.filter(topic=name))[:, its]
        found[1][:, its] = chances(model_of(alone), alone.scores())
    return found


def main(folder: Path) -> None:
    data = nd.read(folder / "responses.csv", folder / "key.csv", booklet="IDBOOK", blank="not-administered")
    folds = np.where(data.cells >= 0, np.random.default_rng(0).integers(FOLDS, size=data.cells.shape), -1)
    losses = np.zeros((len(METHODS), data.n_persons))
    for fold in range(FOLDS):
        right = predictions(data.with_answers(np.where(folds == fold, np.int8(nd.Cell.OMITTED), data.cells)))
        losses -= (np.log(np.where(data.correct, right, 1 - right)) * (folds == fold)).sum(2)
    counts = (folds >= 0).sum(1)
    print(f"{counts.sum():,} answers of {data.n_persons:,} people. Log loss per 1,000 answers:")
    for name, loss in zip(METHODS, 1000 * losses, strict=True):
        excess = loss - 1000 * losses[0]
        mean = excess.sum() / counts.sum()
        error = np.linalg.norm(excess - mean * counts) / counts.sum()
        print(f"{name:18} {loss.sum() / counts.sum():6.1f}  excess {mean:+5.1f} (SE {error:.1f})")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
