"""The faults that counts and correlations reveal. Each needs both a real size and strong evidence."""

from collections.abc import Iterator

import numpy as np

from nedelsky.arrays import Floats, Ints
from nedelsky.classical.figures import Classical
from nedelsky.classical.findings import Finding
from nedelsky.classical.key_evidence import FEWEST_ANSWERS, FEWEST_RIGHT_OR_WRONG
from nedelsky.classical.keys import check_keys, key_label
from nedelsky.data import Cell, Item, Responses
from nedelsky.data.items import MAX_OPTIONS
from nedelsky.text import percent

# An item is no use if its item-rest correlation is surely below this.
USEFUL = 0.15
# Outside these shares of the credit, a sound item's correlation is low too.
MEASURABLE = (0.05, 0.95)
# A distractor is unused below this share of all answers, and this part of an even share of the wrong ones.
RARE, OF_EVEN_SHARE = 0.02, 0.2
HEAVY_OMITTING, UNFINISHED = 0.1, 0.1
# The z score at which a bound on a share or a correlation counts as sure.
SURE = 2.5


def faults(figures: Classical) -> Iterator[Finding]:
    data, counts, keys = figures.data, figures.totals, check_keys(figures)
    for number, item in enumerate(data.items):
        if finding := (
            keys.findings.get(number)
            or _degenerate(item, counts[number])
            or _no_discrimination(figures, number)
        ):
            yield finding
        elif not item.scores:
            yield from _unused(item, counts[number])
    yield from _heavy_omitting(data, counts)
    yield from _too_long(data, counts)


def _degenerate(item: Item, counts: Ints) -> Finding | None:
    answered, correct = int(counts[:MAX_OPTIONS].sum()), int(counts[list(item.keys)].sum())
    if not answered:
        return Finding(
            "unanswered", (item.name,), "Nobody answered it.", "Check that it was printed and read in."
        )
    if item.scores:
        return _degenerate_marks(item, counts[: len(item.scores)])
    if answered < FEWEST_ANSWERS or (answered < FEWEST_RIGHT_OR_WRONG and correct in (0, answered)):
        problem = f"Only {answered} answered it, with {correct} right: too few to tell whether it is sound."
        return Finding("too_few_answers", (item.name,), problem, "Proofread its key.", -answered)
    if not correct:
        problem = f"Nobody chose the key, {key_label(item)}, of {answered:,} who answered."
        if item.scored:
            problem = f"Nobody got it right, of {answered:,} who answered."
        return Finding("none_correct", (item.name,), problem, "Check the key.", answered)
    if correct == answered:
        problem = f"All {answered:,} who answered got it right, so it separates nobody."
        return Finding("all_correct", (item.name,), problem, "Keep it only if it checks something essential.")
    return None


def _degenerate_marks(item: Item, counts: Ints) -> Finding | None:
    """Few full marks, or none, are no fault. The same mark for everyone is."""
    name, marked = (item.name,), int(counts.sum())
    is_constant = counts.max() == marked
    if marked < (FEWEST_RIGHT_OR_WRONG if is_constant else FEWEST_ANSWERS):
        problem = f"Only {marked} answered it: too few to tell whether it is sound."
        return Finding("too_few_answers", name, problem, "Proofread its marks.", -marked)
    if counts[0] == marked:
        problem = f"Nobody earned a mark, of {marked:,} who answered."
        return Finding("none_correct", name, problem, "Check that it was marked.", marked)
    if not is_constant:
        return None
    problem = f"All {marked:,} who answered scored {item.options[counts.argmax()]}, so it separates nobody."
    if counts[-1]:
        return Finding("all_correct", name, problem, "Keep it only if it checks something essential.")
    return Finding("no_discrimination", name, problem, "Check how it was marked.")


def _no_discrimination(figures: Classical, number: int) -> Finding | None:
    item, counts = figures.data.items[number], figures.counts[number]
    correlation, reached = float(figures.discrimination[number]), max(counts.sum(), 1)
    is_measurable = MEASURABLE[0] < counts @ figures.data.credit[number] / reached < MEASURABLE[1]
    best = np.fmax(correlation, figures.evenly.discrimination[number])
    if not (is_measurable and is_surely_low(best, reached)):
        return None
    extent = "hardly" if correlation > 0 else "no"
    problem = f"Strong candidates do {extent} better on it than weak ones (correlation {correlation:z.2f})."
    return Finding("no_discrimination", (item.name,), problem, "Reword or replace it.", -correlation)


def is_surely_low(correlation: float, n_persons: float) -> bool:
    return bool(correlation + SURE / np.sqrt(n_persons) < USEFUL)


def _unused(item: Item, counts: Ints) -> Iterator[Finding]:
    chosen, answered = counts[list(item.distractors)], counts[:MAX_OPTIONS].sum()
    is_unused = _bound(chosen, int(chosen.sum()), SURE) < OF_EVEN_SHARE / len(chosen)
    is_unused &= chosen < RARE * answered
    if is_unused.any():
        labels = " or ".join(item.options[option] for option in np.compress(is_unused, item.distractors))
        problem = f"Almost nobody chose option {labels} ({chosen[is_unused].sum():,} of {answered:,})."
        advice = "Put a more plausible mistake in its place next time."
        yield Finding("unused_distractor", (item.name,), problem, advice, int(is_unused.sum()), labels)


def _heavy_omitting(data: Responses, counts: Ints) -> Iterator[Finding]:
    omits = counts[:, Cell.OMITTED]
    reached = counts[:, :MAX_OPTIONS].sum(1) + omits + counts[:, Cell.MULTIPLE]
    rates = omits / reached.clip(1)
    usual = np.median(rates)
    for number in np.flatnonzero(
        (_bound(omits, reached, -SURE) > max(HEAVY_OMITTING, 2 * usual)) & (rates < 1)
    ):
        problem = f"{percent(rates[number])} skipped it, against {percent(usual)} for a typical item."
        advice = "Check that it is clear, and that its topic was taught."
        yield Finding("heavy_omitting", (data.items[number].name,), problem, advice, rates[number])


def _too_long(data: Responses, counts: Ints) -> Iterator[Finding]:
    if not counts[:, Cell.NOT_REACHED].any():
        return
    for administration in (
        administration
        for administration in data.administrations
        if administration.regular and len(administration.section.items) > 2
    ):
        unreached = administration.cells(data.cells) == Cell.NOT_REACHED.value
        # Someone who never began was absent, and a blank last item alone is as likely an omit.
        unreached = unreached[~np.asarray(unreached.all(1))]
        missed, began = unreached.sum(0), len(unreached)
        if (affected := _bound(missed, began, -SURE) > UNFINISHED)[-2]:
            booklet, block, items = administration.section
            where = (f"block {block}" if block else "the test") + (
                f" in booklet {booklet}" if booklet else ""
            )
            names = tuple(data.items[number].name for number in np.compress(affected, items))
            problem = f"{percent(missed[-2] / began)} did not reach the last two items of {where}."
            yield Finding(
                "too_long", names, problem, "Allow more time, or set fewer items.", missed[-2] / began
            )


def _bound(count: Ints, out_of: Ints | int, z: float) -> Floats:
    """Wilson's bound on a share: the upper for a positive z, the lower for a negative."""
    margin = z * np.sqrt(count * (out_of - count) / np.maximum(out_of, 1) + z**2 / 4)
    return np.asarray((count + z**2 / 2 + margin) / (out_of + z**2))
