"""Each person's chance of each option, working alone.

The fitted model gives a start. Among millions of pairs, any honest reason for two people to answer alike
would raise a flag, so the chances then take in the reasons that the sheets show.
"""

from dataclasses import replace

import numpy as np
from scipy.linalg import svd
from scipy.special import ndtri

from nedelsky.analysis.copying.printed import Printing
from nedelsky.arrays import Bools, Floats, Ints
from nedelsky.data import Cell, Responses
from nedelsky.fitting.fitted import FittedModel, Posteriors
from nedelsky.inference.matches import Choices, similar_pairs
from nedelsky.significance import LEVEL
from nedelsky.threads import runs

# Steps of iterative proportional fitting.
_STEPS = 4
# The share of people without a favourite letter who are taken to have one.
_LETTER_LEVEL = 0.02
# Shared tendencies are learnt from at most this many people, and there are at most this many.
_SAMPLE, _MOST_TENDENCIES = 20_000, 20
# A tendency must not rest on this many people or fewer.
_FEW = 4
# Twins differ on less than this share of the items on which they are expected to.
_TWINS = 0.4
# Twins are sought among this many people at a time. A ring that could pass for a tendency shows in each.
_TWIN_SEARCH = 1_000
# A tendency leaves an option at least this share of its chance.
_FLOOR = 0.25


def honest_choices(
    model: FittedModel, data: Responses, answers: Ints, is_lettered: Bools, printing: Printing
) -> Choices:
    """The `answers` that count as evidence, with their chances."""
    n_options = printing.letters.shape[2]
    keys = np.tile(data.credit[:, :n_options].argmax(1).astype(np.int8), (len(answers), 1))
    choices = Choices(answers, _model_chances(model, data, answers, n_options), keys)
    chunks = runs(len(answers), choices.chances[0].size)
    _match_option_counts(choices, chunks)
    is_distractor = (data.credit[:, :n_options] < 1) & is_lettered[:, None]
    for run in chunks:
        _favour_letters(choices, run, is_distractor, printing)
    directions, scales = _tendencies(choices)
    for run in chunks if len(directions) else ():
        chances = choices.chances[run]
        scores = _residuals(choices, run) / scales @ directions.T
        moved = chances + (scores @ directions * scales).reshape(chances.shape)
        chances[:] = _normalised(np.maximum(moved, _FLOOR * chances) * (chances > 0))
    return choices


def _model_chances(model: FittedModel, data: Responses, answers: Ints, n_options: int) -> Floats:
    """Averaged over each person's posterior. Options that the model does not tell apart share equally."""
    model = model.answers_only()
    categories = model.categories[:, :n_options]
    n_alike = (categories[:, :, None] == categories[:, None, :]).sum(2)
    curves = model.probabilities(model.abilities)[np.arange(len(categories))[:, None], categories]
    curves = (curves.clip(1e-6) * ((categories >= 0) / n_alike)[..., None]).astype(np.float32)
    chances = np.empty((*answers.shape, n_options), np.float32)

    def store(run: Posteriors) -> None:
        means = np.tensordot(run.probabilities.astype(np.float32), curves, (1, 2))
        chances[run.persons] = _normalised(means * (answers[run.persons, :, None] >= 0))

    # Ability is judged from the answers that are compared, and not from essays or patterns.
    cells = np.where(answers >= 0, answers, np.int8(Cell.OMITTED))
    list(model.posteriors(replace(data, answers=cells, shown=None, marks=data.marks[:0]), store))
    return chances


def _match_option_counts(choices: Choices, chunks: list[slice]) -> None:
    """Make each option as popular as it was. This gives a right/wrong model its distractors."""
    counts = sum(choices.indicators(run).sum(0) for run in chunks)
    # One more person, who answers as the model says, keeps every option possible.
    expected = choices.chances.sum(0)
    target = counts + _normalised(expected) + 1e-3
    for _ in range(_STEPS):
        ratios = target / (choices.chances.sum(0) + 1e-3)
        for run in chunks:
            choices.chances[run] = _normalised(choices.chances[run] * ratios)


def _favour_letters(choices: Choices, run: slice, is_distractor: Bools, printing: Printing) -> None:
    """For those who mark one letter whenever unsure, move a share of each wrong answer's chance to it."""
    letters, chances = printing.letters[printing.versions[run]], choices.chances[run]
    n_persons, _, n_letters = letters.shape
    places = (np.arange(n_persons)[:, None, None] * n_letters + letters).ravel()

    def by_letter(values: Floats) -> Floats:
        return np.bincount(places, values.ravel(), n_persons * n_letters).reshape(-1, n_letters)

    chosen, wrong = choices.indicators(run) * is_distractor, chances * is_distractor
    given_wrong = _normalised(wrong) * chosen.sum(2, keepdims=True)
    excess = by_letter(chosen - given_wrong)
    z = excess / np.sqrt(by_letter(given_wrong * (1 - given_wrong)) + 1e-6)
    # The most that the excess could have been: every wrong answer on that letter, unless it was the key.
    most = by_letter((given_wrong > 0) - given_wrong)
    people = np.flatnonzero(z.max(1) > -ndtri(_LETTER_LEVEL / n_letters))
    favourites = z[people].argmax(1)
    shares = (excess[people, favourites] / (most[people, favourites] + 1))[:, None, None]
    is_favourite = (letters[people] == favourites[:, None, None]) & (chances[people] > 0)
    moved = shares * wrong[people] * is_favourite.any(2, keepdims=True)
    chances[people] += is_favourite * moved.sum(2, keepdims=True) - moved


def _tendencies(choices: Choices) -> tuple[Floats, Floats]:
    """The principal components of the residuals that stand out from noise, and the options' scales.

    Topics, and classes that were taught the same mistakes, show as such components. So would a ring of
    copiers, which is why near twins are left out. Each component's squared length is its reliability, so
    that projecting on it shrinks a person's score as a best linear predictor would.
    """
    people = np.flatnonzero((choices.answers >= 0).any(1))
    people = people[:: len(people) // _SAMPLE + 1]
    people = np.setdiff1d(people, _twins(choices, people))
    expected = choices.chances[people].sum(0)
    scales = np.sqrt(expected + 1).ravel()
    if len(people) <= _FEW:
        return np.zeros((0, len(scales))), scales
    residuals = _residuals(choices, people) / scales
    is_tall = len(people) > len(scales)
    directions = svd(residuals.T @ residuals if is_tall else residuals, full_matrices=False)[2]
    directions = directions[:_MOST_TENDENCIES]
    # The Marchenko-Pastur edge: the largest eigenvalue that independent residuals would give.
    freedom = max(((expected > 0).sum(1) - 1).clip(0).sum(), 1)
    noise = np.square(residuals).sum() / freedom
    edge = noise * (1 + np.sqrt(freedom / len(people))) ** 2
    squares = np.sort(np.square(residuals @ directions.T), axis=0)
    stands_out = np.minimum(squares, squares[-_FEW - 1]).sum(0) > edge
    reliabilities = 1 - noise / squares.sum(0)[stands_out]
    return directions[stands_out] * np.sqrt(reliabilities)[:, None], scales


def _twins(choices: Choices, people: Ints) -> Ints:
    parts = np.array_split(people, len(people) // _TWIN_SEARCH + 1)
    pairs = similar_pairs(choices, parts, LEVEL / max(len(parts[0]), 1) ** 2)
    twins = [np.zeros(0, int)]
    for run in runs(len(pairs.p), choices.chances[0].size):
        first, second = pairs.first[run], pairs.second[run]
        chances = choices.match_chances(first, second)
        differences = ((choices.answers[first] != choices.answers[second]) & (chances > 0)).sum(1)
        are_twins = differences < _TWINS * ((chances > 0) - chances).sum(1)
        twins += [first[are_twins], second[are_twins]]
    return np.concatenate(twins)


def _residuals(choices: Choices, persons: slice | Ints) -> Floats:
    residuals = choices.indicators(persons) - choices.chances[persons]
    return residuals.reshape(len(residuals), -1)


def _normalised(weights: Floats) -> Floats:
    """Shares along the last axis. Rows of zeros stay."""
    totals = weights @ np.ones(weights.shape[-1], weights.dtype)
    return weights / np.maximum(totals, 1e-30)[..., None]
