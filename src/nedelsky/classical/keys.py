"""Which keys are probably wrong, which should be checked, and which the answers confirm.

Counts and correlations name the suspects. Everyone is then ranked without those items, and the very best
candidates decide: on a hard item a distractor can draw the strong, while the strongest find the key.
"""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from scipy.special import bdtrc

from nedelsky.arrays import Bools
from nedelsky.classical.figures import Classical
from nedelsky.classical.findings import Finding
from nedelsky.classical.key_evidence import FEWEST_ANSWERS, FEWEST_CHOOSERS, SUBSTANTIAL, Evidence
from nedelsky.data import Item

# From this item-rest correlation a distractor is tenable.
DEFENSIBLE = 0.08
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
