"""The faults that counts and correlations reveal. Each needs both a real size and strong evidence."""

from collections.abc import Iterator
from statistics import NormalDist

import numpy as np

from nedelsky.arrays import Floats, Ints
from nedelsky.classical.figures import Classical
from nedelsky.classical.findings import Finding
from nedelsky.data import Cell, Item, Responses
from nedelsky.data.items import MAX_OPTIONS

# The chance that a test gets a false alarm about a distractor, if its items sit on the border of being sound.
FALSE_ALARM = 0.1
FEWEST_CHOOSERS = 5
# Item-rest correlations: a key below the first may be wrong, and an item surely below the second is no use.
DOUBTFUL_KEY, USEFUL = 0.1, 0.15
# A distractor is a second answer from this correlation.
DEFENSIBLE = 0.08
# Outside these shares correct, a sound item's correlation is low too.
MEASURABLE = (0.05, 0.95)
# A distractor is unused below this share of all answers, and this part of an even share of the wrong ones.
RARE, OF_EVEN_SHARE = 0.02, 0.2
HEAVY_OMITTING, UNFINISHED = 0.1, 0.1
# The z score at which a bound on a share or a correlation counts as sure.
SURE = 2.5


def faults(figures: Classical) -> Iterator[Finding]:
    data = figures.data
    counts, critical = figures.totals, NormalDist().inv_cdf(1 - FALSE_ALARM / max(data.n_items, 20))
    for number, item in enumerate(data.items):
        if degenerate := _degenerate(item, counts[number]):
            yield degenerate
        elif keyed := _wrong_key(figures, number, critical) or _no_discrimination(figures, number):
            yield keyed
        else:
            yield from _unused(item, counts[number])
    yield from _heavy_omitting(data, counts)
    yield from _too_long(data, counts)


def _degenerate(item: Item, counts: Ints) -> Finding | None:
    answered, correct = counts[:MAX_OPTIONS].sum(), counts[list(item.keys)].sum()
    if not answered:
        return Finding(
            "unanswered", (item.name,), "Nobody answered it.", "Check that it was printed and read in."
        )
    if not correct:
        problem = f"Nobody chose the key, {_key(item)}, of {answered:,} who answered."
        return Finding("none_correct", (item.name,), problem, "Check the key.", answered)
    if correct == answered:
        problem = f"All {answered:,} who answered got it right, so it separates nobody."
        return Finding("all_correct", (item.name,), problem, "Keep it only if it checks something essential.")
    return None


def _wrong_key(figures: Classical, number: int, critical: float) -> Finding | None:
    item, counts = figures.data.items[number], figures.counts[number]
    rival = max(item.distractors, key=lambda option: figures.evidence(number, (option,)))
    for_rival, for_key = figures.evidence(number, (rival,)), figures.evidence(number, item.keys)
    if counts[rival] < FEWEST_CHOOSERS or for_rival <= 0:
        return None
    label, name = item.options[rival], (item.name,)
    if for_key < critical and not figures.correlation(number, item.keys) >= DOUBTFUL_KEY:
        # Both tests are of the same swap, so they add up. The other options' choosers link them only weakly.
        swap = max(for_rival, -for_key, (for_rival - for_key) / np.sqrt(3))
        if swap < critical or for_rival < for_key:
            return None
        if item.scored:
            return Finding(
                "miskey", name, "Stronger candidates score less on it.", "Check how it was scored.", swap
            )
        problem = f"Stronger candidates choose option {label} rather than the key, {_key(item)}."
        return Finding(
            "miskey", name, problem, f"Check the key: it is probably {label}. If so, rescore.", swap, label
        )
    if for_rival >= critical and figures.correlation(number, (rival,)) >= DEFENSIBLE:
        problem = f"Stronger candidates are drawn to option {label} as well as to the key, {_key(item)}."
        advice = f"Check whether {label} can be defended. If so, credit both and reword it."
        return Finding("second_answer", name, problem, advice, for_rival, label)
    return None


def _no_discrimination(figures: Classical, number: int) -> Finding | None:
    item, counts = figures.data.items[number], figures.counts[number]
    correlation, reached = figures.correlation(number, item.keys), max(counts.sum(), 1)
    is_measurable = MEASURABLE[0] < counts[list(item.keys)].sum() / reached < MEASURABLE[1]
    if not (is_measurable and correlation + SURE / np.sqrt(reached) < USEFUL):
        return None
    problem = f"Strong candidates do hardly better on it than weak ones (correlation {correlation:z.2f})."
    return Finding("no_discrimination", (item.name,), problem, "Reword or replace it.", -correlation)


def _unused(item: Item, counts: Ints) -> Iterator[Finding]:
    chosen, answered = counts[list(item.distractors)], counts[:MAX_OPTIONS].sum()
    is_unused = _bound(chosen, chosen.sum(), SURE) < OF_EVEN_SHARE / len(chosen)
    is_unused &= chosen < RARE * answered
    if is_unused.any():
        labels = " or ".join(item.options[option] for option in np.compress(is_unused, item.distractors))
        problem = f"Almost nobody chose option {labels} ({chosen[is_unused].sum():,} of {answered:,})."
        advice = "Put a more plausible mistake in its place next time."
        yield Finding("unused_distractor", (item.name,), problem, advice, is_unused.sum(), labels)


def _heavy_omitting(data: Responses, counts: Ints) -> Iterator[Finding]:
    omits = counts[:, Cell.OMITTED]
    reached = counts[:, :MAX_OPTIONS].sum(1) + omits + counts[:, Cell.MULTIPLE]
    rates = omits / reached.clip(1)
    usual = np.median(rates)
    for number in np.flatnonzero(
        (_bound(omits, reached, -SURE) > max(HEAVY_OMITTING, 2 * usual)) & (rates < 1)
    ):
        problem = f"{rates[number]:.0%} skipped it, against {usual:.0%} for a typical item."
        advice = "Check that it is clear, and that its topic was taught."
        yield Finding("heavy_omitting", (data.items[number].name,), problem, advice, rates[number])


def _too_long(data: Responses, counts: Ints) -> Iterator[Finding]:
    if not counts[:, Cell.NOT_REACHED].any():
        return
    for passage in (
        passage for passage in data.passages if passage.regular and len(passage.section.items) > 2
    ):
        unreached = passage.cells(data.cells) == Cell.NOT_REACHED.value
        # Someone who never began was absent, and a blank last item alone is as likely an omit.
        unreached = unreached[~np.asarray(unreached.all(1))]
        missed, began = unreached.sum(0), len(unreached)
        if (affected := _bound(missed, began, -SURE) > UNFINISHED)[-2]:
            booklet, block, items = passage.section
            where = (f"block {block}" if block else "the test") + (
                f" in booklet {booklet}" if booklet else ""
            )
            names = tuple(data.items[number].name for number in np.compress(affected, items))
            problem = f"{missed[-2] / began:.0%} did not reach the last two items of {where}."
            yield Finding(
                "too_long", names, problem, "Allow more time, or set fewer items.", missed[-2] / began
            )


def _bound(count: Ints, out_of: Ints | int, z: float) -> Floats:
    """Wilson's bound on a share: the upper for a positive z, the lower for a negative."""
    margin = z * np.sqrt(count * (out_of - count) / np.maximum(out_of, 1) + z**2 / 4)
    return np.asarray((count + z**2 / 2 + margin) / (out_of + z**2))


def _key(item: Item) -> str:
    return "/".join(item.options[key] for key in item.keys)
