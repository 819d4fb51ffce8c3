"""How neighbouring omits would go together if nobody were more prone to omit than anyone else.

The less able omit more because they know less, so a positive log-odds ratio does not by itself show a
propensity. Here all who do not know an item omit it at one rate, which matches its observed omits.
"""

from collections.abc import Sequence

import numpy as np

from nedelsky.analysis.blanks.neighbours import Pair
from nedelsky.analysis.blanks.outcomes import Outcome
from nedelsky.arrays import Bools, Cells, Floats
from nedelsky.data import Responses
from nedelsky.fitting.fitted import FittedModel, Posteriors
from nedelsky.fitting.groups import person_weights
from nedelsky.inference.sampling import ratio
from nedelsky.threads import serial_blas


@serial_blas()
def expected_tables(model: FittedModel, data: Responses, outcomes: Cells, pairs: Sequence[Pair]) -> Floats:
    """For each pair, the expected counts of (responded, omitted) by (responded, omitted)."""
    tables = np.zeros((len(pairs), 2, 2))
    weights = person_weights(data)
    omits = np.array([weights[column == Outcome.OMITTED.value].sum() for column in outcomes.T])
    if not omits.any():
        return tables
    people = _summed_posteriors(model, data, outcomes, weights)
    at_risk = np.zeros((data.n_items, len(model.abilities)))
    for administration, sums in zip(data.administrations, people, strict=True):
        at_risk[list(administration.section.items)] += sums[0]
    omitting = _omitting(model.knowing(model.abilities / model.scale), at_risk, omits)
    chances = np.stack([1 - omitting, omitting], axis=1)
    for table, pair in zip(tables, pairs, strict=True):
        for number, position in pair.places:
            _, both_at_risk, second_answered = people[number][:, position]
            table += chances[pair.first] * both_at_risk @ chances[pair.second].T
            table[:, 0] += chances[pair.first] @ second_answered
    return tables


def _omitting(knowing: Floats, people: Floats, omits: Floats) -> Floats:
    """Items by abilities. Omits beyond the number who do not know are shared among those who do."""
    unsure, sure = ((people * share).sum(axis=1) for share in (1 - knowing, knowing))
    rate, excess = (
        np.nan_to_num(ratio(top, bottom)).clip(0, 1)[:, None]
        for top, bottom in ((omits, unsure), (omits - unsure, sure))
    )
    return np.asarray(rate * (1 - knowing) + excess * knowing)


def _summed_posteriors(model: FittedModel, data: Responses, outcomes: Cells, weights: Floats) -> list[Floats]:
    """For each administration, the summed posteriors of three sets of people: sets by positions by abilities.

    The sets are those who could show an omit at the position; those who reached it and could show one at
    the next; and those who reached it and stopped after the next. Taking each set's own abilities allows
    for the less able stopping sooner.
    """
    ends_in_omit = [_ends_in_omit(outcomes[administration.index]) for administration in data.administrations]

    def summed(posteriors: Posteriors) -> list[Floats]:
        persons = posteriors.persons
        abilities = posteriors.probabilities * weights[persons, None]
        sums = []
        for administration, coded in zip(data.administrations, ends_in_omit, strict=True):
            rows = administration.within(persons) - persons.start
            reached = administration.cells(outcomes[persons], rows) < Outcome.NOT_REACHED.value
            # Unless a code says otherwise, a blank is an omit only if something later was answered.
            at_risk = reached if coded else reached & ~_last(reached)
            sets = np.stack([at_risk, reached & _next(at_risk), reached & _next(reached & ~at_risk)])
            sums.append(sets.swapaxes(1, 2).astype(float) @ abilities[rows])
        return sums

    totals: list[Floats] = [
        np.zeros((3, len(administration.section.items), len(model.abilities)))
        for administration in data.administrations
    ]
    for sums in model.posteriors(data, summed):
        for total, part in zip(totals, sums, strict=True):
            total += part
    return totals


def _ends_in_omit(met: Cells) -> bool:
    return bool((met[_last(met < Outcome.NOT_REACHED.value)] == Outcome.OMITTED.value).any())


def _last(mask: Bools) -> Bools:
    """Only the last true element of each row."""
    return mask & ~_next(np.logical_or.accumulate(mask[:, ::-1], axis=1)[:, ::-1])


def _next(mask: Bools) -> Bools:
    return np.pad(mask[:, 1:], ((0, 0), (0, 1)))
