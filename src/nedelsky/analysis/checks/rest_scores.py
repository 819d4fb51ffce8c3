"""Each person's score on the other items, and counts of the answers by that score."""

from collections.abc import Callable

import numpy as np

from nedelsky.arrays import Floats, Ints
from nedelsky.classical.weights import is_pretest, score_weights
from nedelsky.inference.answers import AnswerLists
from nedelsky.inference.clusters import ALONE
from nedelsky.inference.sampling import ratio
from nedelsky.threads import in_parallel, runs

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
        counts = self._count(answers.rows.__getitem__, 1, answers.weights).reshape(-1, width)
        is_answered = counts.any(1)
        means = (counts * answers.credit).sum(1) / np.where(is_answered, counts.sum(1), 1)
        # For each row: what its item is worth, and what the answer earns less its item's mean.
        self._worth = None if (worth == 1).all() else np.append(worth.repeat(width), 0.0)
        self._excess = np.append((answers.credit - means[:, None]) * worth[:, None], 0.0)
        self._longest = max(self._available(who).max() for who in runs(*answers.rows.shape))
        self.size = max(round(self._longest - worth.min()), 0) + 1
        # For each row: its item's mean rest score.
        others = worth @ is_answered - worth
        typical = (means @ worth - means * worth) * (self._longest - worth) / np.where(others > 0, others, 1)
        self._typical = np.append(typical.repeat(width), 0.0)

    def _available(self, who: slice) -> Floats:
        """What the items that each of these people answered are worth, as a column."""
        if self._worth is None:
            return self.answers.lengths[who, None].astype(float)
        return np.asarray(self._worth.take(self.answers.rows[who]).sum(1, keepdims=True))

    def of(self, who: slice) -> Ints:
        """The rest score for each of these people's `AnswerLists.rows`."""
        rows = self.answers.rows[who].astype(np.intp)
        excess, own = self._excess.take(rows), 1.0 if self._worth is None else self._worth.take(rows)
        stretch = (self._longest - own + HALF_RELIABLE) / (self._available(who) - own + HALF_RELIABLE)
        scores = self._typical.take(rows) + stretch * (excess.sum(1, keepdims=True) - excess)
        return np.asarray((scores + 0.5).astype(np.intp).clip(0, self.size - 1))

    def tally(self, weights: Floats) -> Floats:
        """The weight of the answers: items by rest scores by categories."""
        rows, size = self.answers.rows, self.size
        counts = self._count(lambda who: rows[who] * np.intp(size) + self.of(who), size, weights)
        return counts.reshape(-1, self.answers.width, size).mT

    def tally_clusters(self, band_of: Ints, clusters: Ints, weights: Floats) -> Floats:
        """The same by items, clusters, bands and categories. `band_of` is items by rest scores."""
        rows, width = self.answers.rows, self.answers.width
        n_clusters, n_bands = int(clusters.max()) + 1, int(band_of.max()) + 1
        band_of_row = np.pad(band_of.repeat(width, axis=0), ((0, 1), (0, 0)))

        def bins(who: slice) -> Ints:
            chosen = rows[who].astype(np.intp)
            return np.asarray(
                (chosen * n_clusters + clusters[who, None]) * n_bands + band_of_row[chosen, self.of(who)]
            )

        counts = self._count(bins, n_clusters * n_bands, weights)
        return np.moveaxis(counts.reshape(-1, width, n_clusters, n_bands), 1, 3)

    def _count(self, bins: Callable[[slice], Ints], bins_a_row: int, weights: Floats) -> Floats:
        n_bins = self.answers.n_rows * bins_a_row

        def count(who: slice) -> Floats:
            counts = np.bincount(bins(who).ravel(), weights[who].repeat(self.answers.rows.shape[1]), n_bins)
            return np.asarray(counts[:n_bins], float)

        return np.asarray(
            sum(in_parallel(count, runs(len(self.answers.rows), self.answers.rows.shape[1], n_bins)))
        )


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
