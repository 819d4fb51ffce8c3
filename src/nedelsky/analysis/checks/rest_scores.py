"""Each person's score on the other items, and counts of the answers by that score."""

from collections.abc import Callable

import numpy as np

from nedelsky.arrays import Floats, Ints
from nedelsky.classical.weights import is_pretest, score_weights
from nedelsky.inference.answers import AnswerLists
from nedelsky.inference.clusters import ALONE
from nedelsky.inference.sampling import ratio
from nedelsky.lanes import kernel
from nedelsky.threads import in_parallel, pieces, runs, shares

# A score on this many typical items has a reliability of one half.
HALF_RELIABLE = 5.0


class RestScores:
    """Rest scores on the scale of the longest sheet, from 0 to `size - 1`. See `score_weights`.

    A shorter sheet gets the score to expect on that one, by Kelley's formula and allowing for how easy its
    items were. That too depends only on the other answers, which is all that the tests need.
    """

    def __init__(self, answers: AnswerLists) -> None:
        self.answers, items, width = answers, answers.data.items, answers.width
        worth = score_weights(items) * ~is_pretest(items)
        counts = np.zeros((len(items), width))
        _add_answers(answers.rows, answers.lengths, answers.weights, counts.ravel())
        is_answered = counts.any(1)
        means = (counts * answers.credit).sum(1) / np.where(is_answered, counts.sum(1), 1)
        # For each row: what its item is worth, and what the answer earns less its item's mean.
        self._worth = np.append(worth.repeat(width), 0.0)
        self._excess = np.append((answers.credit - means[:, None]) * worth[:, None], 0.0)
        self._available = answers.lengths.astype(float)
        if (worth != 1).any():
            for who in runs(*answers.rows.shape):
                self._available[who] = self._worth.take(answers.rows[who]).sum(1)
        self._longest = float(self._available.max())
        self.size = max(round(self._longest - worth.min()), 0) + 1
        # For each row: its item's mean rest score.
        others = worth @ is_answered - worth
        typical = (means @ worth - means * worth) * (self._longest - worth) / np.where(others > 0, others, 1)
        self._typical = np.append(typical.repeat(width), 0.0)

    def of(self, who: slice) -> Ints:
        """The rest score for each of these people's `AnswerLists.rows`."""
        rows = self.answers.rows[who]
        scores, of_rows = np.empty(rows.shape, np.uint32), (self._worth, self._excess, self._typical)
        _score(rows, self._available[who], *of_rows, self._longest, self.size, scores)
        return scores

    def tally(self, weights: Floats) -> Floats:
        """The weight of the answers: items by rest scores by categories."""
        return self._count(self.of, self.size, weights).reshape(-1, self.answers.width, self.size).mT

    def tally_clusters(self, band_of: Ints, clusters: Ints, weights: Floats) -> Floats:
        """The same by items, clusters, bands and categories. `band_of` is items by rest scores."""
        rows, width = self.answers.rows, self.answers.width
        n_clusters, n_bands = int(clusters.max()) + 1, int(band_of.max()) + 1
        band_of_row = np.pad(band_of.repeat(width, axis=0), ((0, 1), (0, 0)))

        def bins(who: slice) -> Ints:
            return np.asarray(clusters[who, None] * n_bands + band_of_row[rows[who], self.of(who)], np.uint32)

        counts = self._count(bins, n_clusters * n_bands, weights)
        return np.moveaxis(counts.reshape(-1, width, n_clusters, n_bands), 1, 3)

    def _count(self, bins: Callable[[slice], Ints], bins_a_row: int, weights: Floats) -> Floats:
        """Rows by bins: the weight of the answers. `bins` gives each one's, for a run of people."""
        answers = self.answers

        def count(share: slice) -> Floats:
            counts = np.zeros((answers.n_rows, bins_a_row))
            for who in pieces(share, answers.rows.shape[1]):
                _add_binned(answers.rows[who], answers.lengths[who], weights[who], bins(who), counts)
            return counts

        jobs = shares(len(weights), answers.rows.shape[1], answers.n_rows * bins_a_row)
        return np.asarray(sum(in_parallel(count, jobs)))


@kernel
def _add_answers(rows: Ints, lengths: Ints, weights: Floats, counts: Floats) -> None:
    for n in range(len(rows)):
        for row in rows[n, : lengths[n]]:
            counts[row] += weights[n]


@kernel
def _add_binned(rows: Ints, lengths: Ints, weights: Floats, bins: Ints, counts: Floats) -> None:
    for n in range(len(rows)):
        weight = weights[n]
        for k in range(lengths[n]):
            counts[rows[n, k], bins[n, k]] += weight


@kernel
def _score(
    rows: Ints,
    available: Floats,
    worth: Floats,
    excess: Floats,
    typical: Floats,
    longest: float,
    size: int,
    scores: Ints,
) -> None:
    """`available` is what the items that each person answered are worth."""
    for n in range(len(rows)):
        whole = 0.0
        for row in rows[n]:
            whole += excess[row]
        is_short = available[n] < longest
        for k, row in enumerate(rows[n]):
            rest = whole - excess[row]
            if is_short:
                rest *= (longest - worth[row] + HALF_RELIABLE) / (available[n] - worth[row] + HALF_RELIABLE)
            scores[n, k] = min(max(int(typical[row] + rest + 0.5), 0), size - 1)


def cluster_residuals(counts: Floats) -> Floats:
    """From tests by clusters by bands by categories: each count, less what its band's shares would give.

    A cluster that fills much of a band has high leverage there, which shrinks its residuals. That is undone,
    as far as it exceeds the cluster's leverage in the whole test, for which `DesignEffect.of` allows.
    """
    sizes = counts.sum(3, keepdims=True)
    of_band = np.nan_to_num(ratio(sizes, sizes.sum(1, keepdims=True)))
    of_test = np.nan_to_num(ratio(sizes.sum(2, keepdims=True), sizes.sum((1, 2), keepdims=True)))
    residuals = counts - of_band * counts.sum(1, keepdims=True)
    residuals *= np.sqrt((1 - of_test).clip(0) / (1 - of_band.clip(max=ALONE)))
    return np.asarray(residuals)


def merged(counts: Floats | Ints, least: Floats | float) -> Ints:
    """Merge neighbours along the last axis into bands that each count at least `least`, and number them.

    A remainder that is too small joins the last band.
    """
    bands, left = np.zeros(counts.shape, int), counts.sum(-1)
    band, held = np.zeros(left.shape, int), np.zeros(left.shape)
    for place in range(counts.shape[-1]):
        is_full = (held >= least) & (left >= least)
        bands[..., place] = band = band + is_full
        held, left = held * ~is_full + counts[..., place], left - counts[..., place]
    return bands
