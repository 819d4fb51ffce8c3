"""Person fit: the log-likelihood of the options that someone chose, against what their ability predicts.

Estimating ability from the same answers shrinks that statistic's variance. Snijders (2001) corrects for it by
removing the part that goes with the score for ability.

The choice among distractors is centred on its own mean. Otherwise every wrong answer would be charged for
that choice, the key would be the likeliest answer even for the least able, and their getting hard items
right would count as good fit.
"""

from dataclasses import replace

import numpy as np
import polars as pl

from nedelsky.analysis.blanks.patterns import FALSE_ALARMS
from nedelsky.analysis.checks.answers import RAREST, Answers, refitted, without_blanks
from nedelsky.arrays import Floats
from nedelsky.data import Responses
from nedelsky.engine.entries import Entries, RowFunctions
from nedelsky.fitting.adaptive import is_adaptive
from nedelsky.fitting.result import Fit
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


@serial_blas()
def person_fit(fit: Fit, data: Responses | None = None) -> pl.DataFrame:
    """A row for each person, in input order. A negative `lz` marks answers that are improbable together.

    Args:
        data: Sheets to judge by the fit's estimates, in place of the fitted ones.

    Returns:
        The table. `aberrant` is null for a sheet that could not be tested, or is too short to clear.

    Example:
        >>> import nedelsky as nd
        >>> person_fit(nd.fit(nd.simulate(500, 20, seed=1).responses)).columns
        ['id', 'n_answers', 'lz', 'p', 'aberrant']
    """
    data = fit.sheets(data)
    fit = without_blanks(fit) if fit.data is None else refitted(fit)
    answers, marginal = Answers.of(data, fit.measurement), fit.marginal(data)
    theta = replace(fit.grid.theta, size=FINER * fit.grid.size)
    functions = _functions(fit, answers, theta.nodes)

    def judged(who: slice, _: Floats, posteriors: Floats) -> Floats:
        # Each sum is read at the posterior mean, between the two nearest nodes.
        means = np.einsum("nq,q->n", posteriors, fit.grid.theta.nodes)
        nearest = np.maximum(1 - np.abs(theta.nodes - means[:, None]) / theta.step, 0.0)
        return _standardised(functions.means(answers.rows[who].astype(np.uint32), nearest))

    # The pooled prior, so that equal sheets get equal verdicts.
    chunks = marginal.patterns(fit.pooled(data)).each_chunk(marginal.table(fit.grid).prob, judged)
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


def _functions(fit: Fit, answers: Answers, theta: Floats) -> RowFunctions:
    """For each answer at each node: its centred log-likelihood, its score, and its item's `MOMENTS`."""
    entries, columns = [Entries.none(len(theta))] * (answers.n_rows + 1), np.arange(2 + len(MOMENTS))
    for family in fit.measurement.families:
        prob, rate, _ = family.rates(family.gather(fit.parameters), theta)
        prob = np.maximum(prob, RAREST)
        log, score = np.log(prob), rate / prob
        among_wrong = prob[:, 1:] / prob[:, 1:].sum(1, keepdims=True)
        log[:, 1:] -= (among_wrong * np.log(among_wrong)).sum(1, keepdims=True)
        log -= (prob * log).sum(1, keepdims=True)
        moments = [(prob * log**a * score**b).sum(1, keepdims=True) for a, b in MOMENTS]
        values = np.stack(np.broadcast_arrays(log, score, *moments), axis=2)
        for item, own in zip(family.items, values, strict=True):
            first = item * answers.width
            entries[first : first + len(own)] = [Entries(columns, each) for each in own]
    return RowFunctions(entries, len(columns))


def _standardised(sums: Floats) -> Floats:
    """Each person's statistic and its p-value, which allows for the skewness."""
    log, score, ll, ls, ss, lll, lls, lss, sss = sums.T
    slope = ls / (ss + RAREST)
    variance = ll - slope * ls
    sd = np.sqrt(np.where(variance > NO_VARIANCE, variance, np.nan))
    third = lll - 3 * slope * lls + 3 * slope**2 * lss - slope**3 * sss
    lz = (log - slope * score) / sd
    return np.stack([lz, upper_tail(-lz, -third / sd**3)])
