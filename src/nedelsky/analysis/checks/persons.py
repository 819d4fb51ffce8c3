"""Person fit: the log-likelihood of the options that someone chose, against what their ability predicts.

Estimating ability from the same answers shrinks that statistic's variance. Snijders (2001) corrects for it by
removing the part that goes with the score for ability.

The choice among distractors is centred on its own mean. Otherwise every wrong answer would be charged for
that choice, the key would be the likeliest answer even for the least able, and their getting hard items
right would count as good fit. An item with several marks has no distractors, so nothing of it is centred.
"""

import numpy as np
import polars as pl
from scipy.special import xlogy

from nedelsky.analysis.blanks.patterns import FALSE_ALARMS
from nedelsky.analysis.checks.refit import refitted
from nedelsky.arrays import Floats
from nedelsky.classical.weights import has_several_marks
from nedelsky.data import Responses
from nedelsky.fitting.adaptive import is_adaptive
from nedelsky.fitting.fitted import FittedModel, Posteriors
from nedelsky.fitting.result import Fit, internals, model_of, sheets_of
from nedelsky.inference.answers import RAREST, AnswerLists
from nedelsky.significance import upper_tail, verdicts
from nedelsky.threads import serial_blas

# The powers of an answer's log-likelihood and of its score whose means are needed.
MOMENTS = ((2, 0), (1, 1), (0, 2), (3, 0), (2, 1), (1, 2), (0, 3))
FEWEST_ANSWERS = 2
# Hardly any pattern of fewer answers than this is rare enough to be flagged, so none is cleared.
CLEARED_FROM = 10
# Interpolating on a grid this many times as fine as the fit's is good to about 0.02 in `lz`.
FINER = 2
# A variance below this is rounding error.
NO_VARIANCE = 1e-9


def person_fit(fit: Fit, data: Responses | None = None) -> pl.DataFrame:
    """Test whether each person's answers are probable together, given their ability.

    Args:
        fit: A fit that holds its sheets or, with `data`, a saved model.
        data: Sheets to judge by the fit's estimates, in place of the fitted ones.

    Returns:
        A row for each person, in input order. A negative `lz` marks answers that are improbable together.
        `aberrant` is null for a sheet that could not be tested, or is too short to clear.

    Example:
        >>> import nedelsky as nd
        >>> person_fit(nd.fit(nd.simulate(500, 20, seed=1).responses)).columns
        ['id', 'n_answers', 'lz', 'p', 'aberrant']
    """
    sheets = sheets_of(fit, data)
    is_saved = internals(fit).data is None
    return person_fit_of(model_of(fit).answers_only() if is_saved else refitted(fit).model, sheets)


@serial_blas()
def person_fit_of(model: FittedModel, data: Responses) -> pl.DataFrame:
    """`person_fit`, given a model of the answers alone."""
    answers, theta = AnswerLists.of(data, model.categories), model.abilities
    nodes = np.linspace(theta[0], theta[-1], FINER * len(theta))
    terms = _terms(model, answers, nodes)

    def judged(posteriors: Posteriors) -> Floats:
        means = posteriors.means(theta)
        return _standardised(answers.interpolated_sums(posteriors.persons, terms, nodes, means))

    # The prior is the pooled one, so that equal sheets get equal verdicts.
    chunks = model.posteriors(data, judged)
    lz, p = np.where(answers.lengths >= FEWEST_ANSWERS, np.hstack(list(chunks)), np.nan)
    if is_adaptive(data):
        p = np.full_like(p, np.nan)
    table = {
        "id": data.persons["id"],
        "n_answers": answers.lengths,
        "lz": lz,
        "p": p,
        "aberrant": verdicts(p, p < FALSE_ALARMS, answers.lengths >= CLEARED_FROM),
    }
    return pl.DataFrame(table, nan_to_null=True)


def _terms(model: FittedModel, answers: AnswerLists, theta: Floats) -> Floats:
    """Abilities by items by categories by terms: the centred log-likelihood, the score, and the `MOMENTS`."""
    prob = np.maximum(model.probabilities(theta), RAREST)
    log, score = np.log(prob), model.derivatives(theta) / prob
    exists = answers.exists
    is_wrong = (exists & (answers.credit < 1) & ~has_several_marks(model.test)[:, None])[..., None]
    prob *= exists[..., None]
    among_wrong = prob * is_wrong / (prob * is_wrong).sum(1, keepdims=True).clip(RAREST)
    log -= is_wrong * xlogy(among_wrong, among_wrong).sum(1, keepdims=True)
    log -= (prob * log).sum(1, keepdims=True)
    logs, scores = ([1.0, each, each * each, each * each * each] for each in (log, score))
    moments = [(prob * logs[a] * scores[b]).sum(1, keepdims=True) for a, b in MOMENTS]
    terms = np.empty((len(theta), *exists.shape, 2 + len(MOMENTS)))
    for k, term in enumerate((log, score, *moments)):
        terms[..., k] = term.transpose(2, 0, 1)
    return terms


def _standardised(sums: Floats) -> Floats:
    """Each person's statistic and its p-value, which allows for the skewness."""
    # A name such as `lls` is the summed mean of log-likelihood times log-likelihood times score.
    log, score, ll, ls, ss, lll, lls, lss, sss = sums.T
    slope = ls / (ss + RAREST)
    variance = ll - slope * ls
    sd = np.sqrt(np.where(variance > NO_VARIANCE, variance, np.nan))
    third = lll - slope * (3 * lls - slope * (3 * lss - slope * sss))
    lz = (log - slope * score) / sd
    return np.stack([lz, upper_tail(-lz, -third / (sd * variance))])
