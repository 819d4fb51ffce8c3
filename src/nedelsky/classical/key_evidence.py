"""What the answers say for and against each key."""

from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist

import numpy as np
from scipy.special import logsumexp

from nedelsky.arrays import Bools, Floats, Ints
from nedelsky.classical.figures import Classical
from nedelsky.classical.key_odds import log_bayes_factors
from nedelsky.classical.tally import tally
from nedelsky.classical.weights import has_several_marks, is_pretest
from nedelsky.data.items import MAX_OPTIONS

FEWEST_ANSWERS = 5
# It takes this many to say much from right and wrong alone.
FEWEST_RIGHT_OR_WRONG = 10
# The Bayes factor, for or against, from which a key is confirmed or suspect.
SUBSTANTIAL = 5.0
# The factor that names a distractor as the key is this times the square of their number. With more of them,
# a slip is less likely to have hit this one, and a sound item is likelier to have a tempting one.
STRONG = 10.0
# The chance that a test gets a false alarm from a correlation, if its items sit on the border of being sound.
FALSE_ALARM = 0.1
FEWEST_CHOOSERS = 5
# Below this item-rest correlation a key is doubtful.
DOUBTFUL_KEY = 0.1
# An item's very best candidates are the square root of its number of answers, and at least this many.
FEWEST_BEST = 10


@dataclass(frozen=True, eq=False)
class Evidence:
    """What the answers say of each key, with the items that are `set_aside` left out of the rest scores."""

    figures: Classical
    set_aside: Bools | None = None

    @cached_property
    def answered(self) -> Ints:
        return np.asarray(self.figures.totals[:, :MAX_OPTIONS].sum(1))

    @cached_property
    def critical(self) -> float:
        """The one-sided critical value of a z score, with Bonferroni's adjustment for the items."""
        return NormalDist().inv_cdf(1 - FALSE_ALARM / max(self.figures.data.n_items, 20))

    @cached_property
    def for_key(self) -> Floats:
        """Each item's correlation with the rest score, as a z score."""
        return self.figures.discrimination_z

    @cached_property
    def has_key(self) -> Bools:
        return ~has_several_marks(self.figures.data.items)

    @cached_property
    def runs_backwards(self) -> Bools:
        """Whether an item has several marks, and stronger candidates surely earn fewer of them."""
        return np.asarray(~self.has_key & (self.for_key <= -self.critical) & self.ranks_people)

    @cached_property
    def log_factors(self) -> Floats:
        return log_bayes_factors(self.figures)

    @cached_property
    def against_key(self) -> Floats:
        """The log Bayes factor that some distractor is the right answer."""
        return np.asarray(logsumexp(self.log_factors, axis=1) - np.log(np.isfinite(self.log_factors).sum(1)))

    @cached_property
    def ranks_people(self) -> bool:
        """Whether the trusted items agree on who is strong. If not, a correlation cannot accuse a key."""
        if self.set_aside is None:
            return True
        trusted = self.for_key[~self.set_aside]
        return bool(trusted.sum() > self.critical * np.sqrt(len(trusted)))

    @cached_property
    def rivals(self) -> dict[int, int]:
        """For each item whose key is suspect, the option that looks right."""
        rivals = {}
        is_open = self.has_key & (self.answered >= FEWEST_ANSWERS) & (self.for_key < self.critical)
        for number in np.flatnonzero(is_open).tolist():
            if self.correlations_are_swapped(number) and not self.odds_are_strong(number):
                rivals[number] = self.strongest(number)
            elif self.against_key[number] >= np.log(SUBSTANTIAL):
                rivals[number] = int(self.log_factors[number].argmax())
        return rivals

    def odds_are_strong(self, number: int) -> bool:
        """Whether one distractor is far likelier than the key to be right, and likelier than all the rest."""
        factors = self.log_factors[number][np.isfinite(self.log_factors[number])]
        if len(factors) == 1 and self.answered[number] < FEWEST_RIGHT_OR_WRONG:
            return False
        is_alone = factors.max() >= logsumexp(factors) - np.log(2)
        return bool(is_alone and factors.max() >= np.log(STRONG * len(factors) ** 2))

    def strongest(self, number: int) -> int:
        """The distractor that correlates most with the rest score."""
        distractors = self.figures.data.items[number].distractors
        return max(distractors, key=lambda option: self.figures.z_score(number, (option,)))

    def correlations_are_swapped(self, number: int) -> bool:
        """Whether a distractor correlates with the rest score as a key should, and the key does not.

        With many people this finds a wrong key however popular it is.
        """
        figures, rival, for_key = self.figures, self.strongest(number), self.for_key[number]
        for_rival = figures.z_score(number, (rival,))
        if not self.ranks_people or figures.counts[number, rival] < FEWEST_CHOOSERS:
            return False
        if figures.correlation(number, figures.data.items[number].keys) >= DOUBTFUL_KEY:
            return False
        # Both tests are of the same swap, so they add up. The other options' choosers link them only weakly.
        swap = max(for_rival, -for_key, (for_rival - for_key) / np.sqrt(3))
        return bool(swap >= self.critical and for_rival > max(for_key, 0))

    @cached_property
    def _top_counts(self) -> Ints:
        """Items by ever larger groups of the top candidates, by options: how many chose it."""
        mean_scores = self.figures.mean_scores
        # Each group is about a fifth larger than the last. Equal scores stay together.
        sizes = np.unique(np.geomspace(1, len(mean_scores), int(5 * np.log(len(mean_scores))) + 2).round())
        cuts = np.unique(np.sort(-mean_scores)[sizes.astype(int) - 1])
        counts = tally(self.figures.data, np.searchsorted(cuts, -mean_scores), len(cuts))
        return counts[..., :MAX_OPTIONS].cumsum(1).astype(int)

    @cached_property
    def _mastery(self) -> Floats:
        """For each of those groups, the share of its answers to the trusted items that are right."""
        trusted = self.has_key & ~is_pretest(self.figures.data.items)
        if self.set_aside is not None:
            trusted &= ~self.set_aside
        counts, keys = self._top_counts[trusted], self.figures.data.credit[trusted, None, :MAX_OPTIONS]
        return np.asarray((counts * keys).sum((0, 2)) / counts.sum((0, 2)).clip(1))

    def best(self, number: int) -> tuple[Ints, float]:
        """How many of an item's very best candidates chose each option, and their share right on the rest."""
        counts, answered = self._top_counts[number], self.answered[number]
        group = np.searchsorted(counts.sum(1), min(max(FEWEST_BEST, np.sqrt(answered)), answered))
        return counts[group], float(self._mastery[group])
