"""Bayes factors for each distractor's being the right answer, from how many chose it and how able they are.

In a small class a correlation says little, but a key that 2 chose while 25 chose another option says much.
What a right answer looks like is learnt from the test itself, so a hard test is allowed its unpopular keys.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, gammaln, logit, logsumexp

from nedelsky.arrays import Bools, Floats
from nedelsky.classical.figures import Classical
from nedelsky.classical.weights import has_several_marks
from nedelsky.data.items import MAX_OPTIONS

# The grid for the log-odds of choosing the right answer.
LOG_ODDS = np.linspace(-6, 6, 97)
# Their usual centre and logistic scale over a test's items. Usual values weigh as much as this many items.
USUAL_CENTRE, USUAL_SCALE, PRIOR_ITEMS = 0.5, 0.55, 4
# Few items are so misleading that people do worse than chance. The prior falls as this power of the ratio.
BELOW_CHANCE = 1.5
# The Dirichlet concentration of the distractors' shares of the wrong answers.
CONCENTRATION = 1.5
# In SDs of the rest score: the usual gap between the right and the wrong, and the SD of distractors' means.
USUAL_GAP, DISTRACTOR_SD = 0.6, 0.2
# An item's gap, as a multiple of the test's typical one, has this discrete prior.
GAPS, GAP_WEIGHTS = np.array([0.0, 0.4, 0.8, 1.2, 1.6, 2.2]), np.array([0.03, 0.15, 0.32, 0.3, 0.15, 0.05])


class Choices(NamedTuple):
    """Items by options. Several keys count as one option, in the place of the first.

    Attributes:
        counts: How many chose it.
        means: Their mean rest score, in SDs.
        precisions: One over the variance of that mean, about what a typical distractor would have.
        exists, is_key: Whether the item has the option, and whether it is the key.
    """

    counts: Floats
    means: Floats
    precisions: Floats
    exists: Bools
    is_key: Bools

    @classmethod
    def of(cls, figures: Classical) -> Choices:
        keys = figures.data.credit[:, :MAX_OPTIONS] == 1
        first = keys & (keys.cumsum(1) == 1)
        sizes = np.array([[len(item.options)] for item in figures.data.items])

        # An item with several marks has no key, and must not teach what a key looks like.
        has_key = ~has_several_marks(figures.data.items)[:, None]

        def merged(table: Floats) -> Floats:
            table = table[:, :MAX_OPTIONS] * has_key
            return np.where(keys, first * (table * keys).sum(1, keepdims=True), table)

        # A rest score that does not vary is no evidence.
        ranked = merged(figures.counts) * figures.sums.any(1, keepdims=True)
        return cls(
            merged(figures.totals.astype(float)),
            merged(figures.sums) / ranked.clip(1),
            ranked / (1 + ranked * DISTRACTOR_SD**2),
            (np.arange(MAX_OPTIONS) < sizes) & (first | ~keys),
            first,
        )


def log_bayes_factors(figures: Classical) -> Floats:
    """Items by options: the evidence that the option is right rather than the key, or -inf if no distractor.

    For an item that came scored, option 0 stands for "some of those who were marked wrong are right".
    """
    choices = Choices.of(figures)
    scored = np.array([item.scored for item in figures.data.items])
    support = _from_counts(choices, scored) + _from_abilities(choices)
    factors = support - support[choices.is_key][:, None]
    return np.where(choices.exists & ~choices.is_key, factors, -np.inf)


def _from_counts(choices: Choices, scored: Bools) -> Floats:
    """The log marginal likelihood of an item's counts, if each option in turn is the right one."""
    counts, n_options = choices.counts, choices.exists.sum(1, keepdims=True)
    answered, shares = counts.sum(1, keepdims=True), expit(LOG_ODDS)
    # An option that most people chose shows how easy an item is, even if every key is wrong.
    has_majority = ~scored & (counts.max(1) > answered[:, 0] / 2)
    prior = _difficulty_prior(np.where(has_majority, counts.max(1), counts[choices.is_key]), answered[:, 0])
    # On a very hard test, doing worse than chance is ordinary.
    chance = np.where(scored[:, None], shares[0], np.minimum(1 / n_options, shares[prior.argmax()] * 0.75))
    prior = prior * np.minimum(shares / chance, 1) ** BELOW_CHANCE
    prior /= prior.sum(1, keepdims=True)

    def binomial(option: int, prior: Floats) -> Floats:
        right = counts[:, [option]]
        terms = right * np.log(shares) + (answered - right) * np.log1p(-shares) + np.log(prior)
        return np.asarray(logsumexp(terms, axis=1))

    support = np.zeros_like(counts)
    for option in np.flatnonzero(choices.exists.any(0)).tolist():
        support[:, option] = binomial(option, prior)
    if scored.any():
        # It was scored in reverse, or with a wrong key, which credits only a part of those who were wrong.
        wrong_key = sum(_scaled(prior, part) for part in (0.15, 0.3, 0.6)) / 3
        support[scored, 0] = binomial(0, (prior + wrong_key) / 2)[scored]

    # The Dirichlet-multinomial of the other options' counts, less what is common to all the hypotheses.
    others = answered - counts + CONCENTRATION * (n_options - 1)
    return np.asarray(support - gammaln(counts + CONCENTRATION) - gammaln(others))


def _difficulty_prior(right: Floats, answered: Floats) -> Floats:
    """A logistic density on `LOG_ODDS`, from the median and the upper quartile, which typos hardly move."""
    log_odds = logit((right + 0.5) / (answered + 1))[answered > 0]
    median, quartile = np.quantile(log_odds, [0.5, 0.75]) if len(log_odds) else (0.0, 0.0)
    centre = _shrunk(median, USUAL_CENTRE, len(log_odds))
    # A quartile is a rougher estimate than a median, and a prior that is too narrow would accuse hard items.
    scale = _shrunk(max((quartile - median) / np.log(3), USUAL_SCALE), USUAL_SCALE, len(log_odds) / 4)
    below = expit((LOG_ODDS - centre) / scale)
    return np.asarray(below * (1 - below))


def _scaled(prior: Floats, part: float) -> Floats:
    """From the prior of the share who are right, that of the share marked wrong under a wrong key."""
    places = np.searchsorted(LOG_ODDS, logit(1 - part * expit(-LOG_ODDS))).clip(max=len(LOG_ODDS) - 1)
    return np.asarray(prior @ np.eye(len(LOG_ODDS))[places])


def _from_abilities(choices: Choices) -> Floats:
    """The log-likelihood ratio that an option's choosers outscore the others, against no difference."""
    means, weights = choices.means, choices.precisions
    others = weights.sum(1, keepdims=True) - weights
    gap = means - ((weights * means).sum(1, keepdims=True) - weights * means) / others.clip(1e-9)
    precision = weights * others / (weights + others).clip(1e-9)
    of_keys = gap[choices.is_key & (precision > 0)]
    typical = _shrunk(max(np.median(of_keys), 0.0) if len(of_keys) else 0.0, USUAL_GAP, len(of_keys))
    expected = typical * GAPS[:, None, None]
    terms = precision * expected * (gap - expected / 2) + np.log(GAP_WEIGHTS)[:, None, None]
    return np.asarray(logsumexp(terms, axis=0))


def _shrunk(estimate: float, usual: float, n_items: float) -> float:
    return (n_items * estimate + PRIOR_ITEMS * usual) / (n_items + PRIOR_ITEMS)
