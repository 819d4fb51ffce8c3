"""Longford's first EM: an omit scores the item's chance of a correct guess.

A trailing blank is such an omit as far as the person had probably not yet abandoned the block. That chance
comes from the blanks alone, taking omits as independent, as the paper does.
"""

import numpy as np

from nedelsky.arrays import Bools, Floats, Ints
from nedelsky.data import Cell, Responses
from nedelsky.data.administrations import Administration, marked, per_item, reach
from nedelsky.engine.circuit import Circuit
from nedelsky.engine.layout import Layout, Parameters
from nedelsky.missing import sections
from nedelsky.missing.base import BlankCounts, Encoding, Rule, Start
from nedelsky.missing.fixed import Scored
from nedelsky.models.base import logistic, logit
from nedelsky.models.measurement import MeasurementModel

SCORE, OMIT_RATE = "imputed_score", "omit_rate"
EM_STEPS = 200
# A trailing blank that is less likely than this to be an omit is left out.
REMOTE = 1e-4


class Impute(Rule):
    parameter_names = (SCORE, OMIT_RATE, sections.HAZARD)
    owned = (SCORE, OMIT_RATE)
    imputes = True

    def blank_counts(self, measurement: MeasurementModel, data: Responses, counts: Ints) -> BlankCounts:
        stops = ((sections.stops(data, each)[0], len(each.persons)) for each in data.administrations)
        return _omits(data), *(np.r_[began, everyone - began.sum()] for began, everyone in stops)

    def start(
        self, measurement: MeasurementModel, data: Responses, counts: Ints, blank_counts: BlankCounts
    ) -> Start:
        (omits, people), *stops = blank_counts
        # The last item has nobody who answered a later one, and gets the test's rate.
        rates = (omits + (omits.sum() + 1e-3) / (people.sum() + 1)) / (people + 1)
        hazards = [logit(_hazards(*each, rates)) for each in zip(data.administrations, stops, strict=True)]
        return Start(
            {SCORE: measurement.blind_chance, OMIT_RATE: rates, sections.HAZARD: sections.padded(hazards)}
        )

    def fixed(self, parameters: Parameters) -> dict[str, Bools]:
        return dict.fromkeys((SCORE, OMIT_RATE, sections.HAZARD), np.array(True))

    def revised(
        self, measurement: MeasurementModel, parameters: Parameters, theta: Floats, people: Floats
    ) -> Parameters:
        """The share of those who do not know who guess right. A model without guessing gets a blind guess."""
        scores = measurement.blind_chance.copy()
        for family in (family for family in measurement.families if family.model.guesses):
            unsure = (family.states(family.gather(parameters), theta) @ people)[:, 1:]
            scores[family.items] = unsure[:, 0] / unsure.sum(1)
        return {SCORE: scores}

    def encoding(
        self,
        measurement: MeasurementModel,
        data: Responses,
        layout: Layout,
        parameters: Parameters,
        circuit: Circuit,
    ) -> Encoding:
        return Imputed(measurement, data, layout, parameters, circuit)


class Imputed(Scored):
    def __init__(
        self,
        measurement: MeasurementModel,
        data: Responses,
        layout: Layout,
        parameters: Parameters,
        circuit: Circuit,
    ) -> None:
        super().__init__(measurement, data, layout, circuit, [Cell.OMITTED, Cell.MULTIPLE], parameters[SCORE])
        self.tails: list[tuple[Administration, Ints]] = []
        for administration, hazards in zip(data.administrations, parameters[sections.HAZARD], strict=True):
            if administration.regular:
                items = list(administration.section.items)
                ends = _endings(logistic(hazards[: len(items)])[0], parameters[OMIT_RATE][items])
                omitted = 1 - ends.cumsum(1)[:, :-1]
                rows = np.zeros(len(items) + 1, np.uint32)
                for through, position in np.argwhere(np.triu(omitted) > REMOTE):
                    blank = self.lookup[items[position], Cell.OMITTED]
                    rows[through] = circuit.times(rows[through], blank, omitted[through, position])
                self.tails.append((administration, rows))

    def rows(self, persons: slice) -> Ints:
        rows = np.pad(super().rows(persons), ((0, 0), (0, len(self.data.blocks))))
        for administration, tails in self.tails:
            who, items = administration.within(persons), administration.section.items
            through, place = reach(administration.cells(self.data.cells, who)), who - persons.start
            rows[np.ix_(place, items)] *= np.arange(len(items)) < through[:, None]
            rows[place, self.data.n_items + self.data.blocks.index(administration.section.block)] = tails[
                through
            ]
        return rows


def _omits(data: Responses) -> Ints:
    """For each item, the omits and the people, among those who answered a later item."""
    omits, people = both = np.zeros((2, data.n_items), int)
    for administration in data.administrations:
        cells, items = administration.met(data.matrix)
        before_last = np.arange(1, cells.shape[1] + 1) < reach(cells)[:, None]
        before_last &= cells != Cell.NOT_ADMINISTERED.value
        omits += per_item(before_last & ~marked(cells), items, data.n_items)
        people += per_item(before_last, items, data.n_items)
    return both


def _endings(hazards: Floats, omit_rates: Floats) -> Floats:
    """For those whose trailing blanks begin at each position, the chance of abandoning at each, or never."""
    passed = np.r_[0.0, np.log((1 - hazards) * omit_rates).cumsum()]
    weights = np.where(np.tri(len(passed), dtype=bool).T, passed + np.log(np.r_[hazards, 1.0]), -np.inf)
    weights = np.exp(weights - weights.max(1, keepdims=True))
    return np.asarray(weights / weights.sum(1, keepdims=True))


def _hazards(administration: Administration, began: Ints, omit_rates: Floats) -> Floats:
    """`began` is how many people's trailing blanks begin at each position, or never."""
    abandoned = began.astype(float)
    for _ in range(EM_STEPS):
        hazards = ((abandoned + 1e-6) / (abandoned[::-1].cumsum()[::-1] + 1e-3))[:-1]
        if administration.regular:
            abandoned = began @ _endings(hazards, omit_rates[list(administration.section.items)])
    return np.asarray(hazards)
