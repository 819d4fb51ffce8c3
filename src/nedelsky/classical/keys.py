"""Which keys are probably wrong, which should be checked, and which the answers confirm.

Counts and correlations name the suspects. Everyone is then ranked without those items, and the very best
candidates decide: on a hard item a distractor can draw the strong, while the strongest find the key.
"""

from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from scipy.special import bdtrc, logsumexp

from nedelsky.arrays import Bools, Floats, Ints
from nedelsky.classical.figures import Classical
from nedelsky.classical.findings import Finding
from nedelsky.classical.key_odds import log_bayes_factors
from nedelsky.classical.tally import tally
from nedelsky.classical.weights import has_several_marks, is_pretest
from nedelsky.data import Item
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
# Item-rest correlations: below the first a key is doubtful; from the second, a distractor tenable.
DOUBTFUL_KEY, DEFENSIBLE = 0.1, 0.08
# An item's very best candidates are the square root of its number of answers, and at least this many.
FEWEST_BEST = 10
# With the first share of the other items right their choice decides, and below the second it says little.
MASTERY, COMPETENCE = 0.8, 0.6
# An option that this share of everyone chose is no trap for the strong alone.
CONSENSUS = 0.65
# The levels of the tests that a key gains or loses ground among the best: two chances and a z score.
VERY_UNLIKELY, UNLIKELY, CLEARLY = 0.001, 0.025, 1.96


class KeyCheck(NamedTuple):
    """`findings` are by the item's position. A key can be neither flagged nor `confirmed`."""

    findings: dict[int, Finding]
    confirmed: Bools


# The table of items, the findings and the verdict all ask, and it can take two passes over the sheets.
_CHECKED: WeakKeyDictionary[Classical, KeyCheck] = WeakKeyDictionary()


def check_keys(figures: Classical) -> KeyCheck:
    if figures not in _CHECKED:
        _CHECKED[figures] = _check(figures.evenly)
    return _CHECKED[figures]


def _check(figures: Classical) -> KeyCheck:
    evidence = Evidence(figures)
    suspect = np.isin(np.arange(figures.data.n_items), list(evidence.rivals)) | evidence.runs_backwards
    if suspect.any():
        evidence = Evidence(Classical.of(figures.data, set_aside=suspect, evenly=True), suspect)
    findings = {
        number: finding
        for number in range(figures.data.n_items)
        if (finding := _wrong_key(evidence, number) or _second_answer(evidence, number))
    }
    confirmed = evidence.has_key & (evidence.against_key < -np.log(SUBSTANTIAL))
    confirmed |= evidence.for_key >= evidence.critical
    confirmed &= evidence.answered >= FEWEST_ANSWERS
    confirmed[list(findings)] = False
    return KeyCheck(findings, confirmed)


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


def _is_miskeyed(evidence: Evidence, number: int, rival: int) -> bool:
    """Whether the evidence is strong, and the very best candidates bear it out."""
    if not (evidence.odds_are_strong(number) or evidence.correlations_are_swapped(number)):
        return False
    keys, answered = list(evidence.figures.data.items[number].keys), evidence.answered[number]
    everyone = evidence.figures.totals[number]
    best, mastery = evidence.best(number)
    if best[rival] <= best[keys].sum() or best[rival] < best.max():
        return False
    # Even the best may miss a hard item, but its key gains ground among them. A wrong key loses ground.
    share, n_best, best_right = everyone[keys].sum() / answered, best.sum(), best[keys].sum()

    def chance_of_so_many(share_of_best: float) -> float:
        return float(bdtrc(best_right - 1, n_best, share_of_best)) if best_right else 1.0

    if mastery >= MASTERY:
        return chance_of_so_many(share) > VERY_UNLIKELY
    if everyone[rival] >= CONSENSUS * answered:
        return chance_of_so_many(share / 2) > UNLIKELY
    loses_ground = best_right / n_best < share and evidence.for_key[number] < -CLEARLY
    return bool(loses_ground and best[rival] >= n_best / 2 and mastery >= COMPETENCE)


def _wrong_key(evidence: Evidence, number: int) -> Finding | None:
    if evidence.runs_backwards[number]:
        problem = "Strong candidates earn fewer marks on it than weak ones."
        advice = "Check how it was marked and entered: its scale may be in reverse."
        name = (evidence.figures.data.items[number].name,)
        return Finding("doubtful_scoring", name, problem, advice, -float(evidence.for_key[number]))
    if (rival := evidence.rivals.get(number)) is None:
        return None
    item, answered = evidence.figures.data.items[number], evidence.answered[number]
    everyone, best = evidence.figures.totals[number], evidence.best(number)[0]
    right, best_right = everyone[list(item.keys)].sum(), best[list(item.keys)].sum()
    name, label, size = (item.name,), item.options[rival], float(evidence.against_key[number])
    is_miskeyed = _is_miskeyed(evidence, number, rival)
    if not right and not is_miskeyed:
        return None  # That nobody chose the key is a finding of its own.

    if item.scored:
        problem = f"Of {answered:,} who answered, {right:,} were marked right."
        if best.sum() < answered:
            problem += f" So were {best_right:,} of the best {best.sum():,}."
        if is_miskeyed:
            advice = "Check how it was scored: probably with a wrong key, or in reverse."
            return Finding("miskey", name, problem, advice, size)
        advice = "Have it checked: a very hard item looks like this, and so does one scored with a wrong key."
        return Finding("doubtful_scoring", name, problem, advice, size)

    problem = (
        f"Of {answered:,} who answered, {everyone[rival]:,} chose option {label} and {right:,} the key, "
        f"{key_label(item)}."
    )
    if best.sum() < answered:
        problem += f" Of the best {best.sum():,}, {best[rival]:,} chose {label} and {best_right:,} the key."
    if is_miskeyed:
        advice = f"Check the key: it is probably {label}. If so, rescore."
        return Finding("miskey", name, problem, advice, size, label)
    advice = (
        "Have it checked: on a hard item a distractor can draw strong candidates though the key is right."
    )
    return Finding("strong_distractor", name, problem, advice, size, label)


def _second_answer(evidence: Evidence, number: int) -> Finding | None:
    figures, item, rival = evidence.figures, evidence.figures.data.items[number], evidence.strongest(number)
    for_rival = figures.z_score(number, (rival,))
    if item.scored or for_rival < evidence.critical or figures.counts[number, rival] < FEWEST_CHOOSERS:
        return None
    if figures.correlation(number, (rival,)) < DEFENSIBLE or not evidence.ranks_people:
        return None
    label = item.options[rival]
    problem = f"Stronger candidates are drawn to option {label} as well as to the key, {key_label(item)}."
    advice = f"Check whether {label} can be defended. If so, credit both and reword it."
    return Finding("second_answer", (item.name,), problem, advice, for_rival, label)


def key_label(item: Item) -> str:
    return "/".join(item.options[key] for key in item.keys)
