"""Longford's reasons for a blank, modelled jointly with ability: parameters, priors and start values."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from nedelsky import population
from nedelsky.arrays import Bools, Floats, Ints
from nedelsky.data import Cell, Responses
from nedelsky.data.administrations import per_item, reach
from nedelsky.data.items import MAX_OPTIONS
from nedelsky.data.matrix import CellMatrix
from nedelsky.engine.circuit import Circuit
from nedelsky.engine.layout import Layout, Parameters
from nedelsky.engine.priors import Prior
from nedelsky.missing import effects, parts, sections
from nedelsky.missing.base import BlankCounts, Encoding, Rule, Start
from nedelsky.missing.effects import ABSENT, HUNCH, OMIT, OWN, PART, PART_PRIOR, SHARED, WRITTEN
from nedelsky.missing.fixed import Scored
from nedelsky.missing.paths import Paths
from nedelsky.missing.sections import HAZARD
from nedelsky.models.base import logit
from nedelsky.models.measurement import MeasurementModel
from nedelsky.population import FISHER_Z, LOG_SD, MEAN
from nedelsky.text import listed

# The propensity is estimated if this many people omit twice or more, with an omit to every 100 answers.
HABITUAL, COMMON = 50, 0.01
# Items have effects of their own if there are this many omits to an item.
OMITS_AN_ITEM = 5
# A propensity whose SD in logits is below the first of these is reduced to a level for each group. The grid
# needs each level to have some width, which is the second.
FAINT_PROPENSITY, LEVELS_SD = 0.35, 0.15
# Without the propensity, a `delta` below this may be standing in for it.
FAINT_DELTA = -0.25
# Stands for an infinite logit.
CERTAIN = 100.0
# The SD of the change in the hazard's logit from one position to the next.
SMOOTHNESS = 0.7


@dataclass(frozen=True)
class Joint(Rule):
    """Omitting and abandoning depend on ability and on a propensity.

    Attributes:
        delta: The change in the logit of omitting for someone who knows: at most 0, or None to estimate it.
        after_omit: Whether an omit changes the chances of omitting and of abandoning the next item. Among the
            parts of one question, it always changes that of omitting.
        hunch: The share of lucky guesses that are omitted as rarely as known answers. At 0 omitting depends
            on knowing, and at 1 on being right. None estimates it.
        by_item: Whether items may have effects of their own, and the `hunch` be estimated. Both need priors.
    """

    delta: float | None
    after_omit: bool = True
    hunch: float | None = 0.0
    by_item: bool = True
    parameter_names = (ABSENT, OMIT, HAZARD, PART, *SHARED, *OWN)
    owned = (OMIT, PART, *OWN)
    marking = "wrong"
    is_joint = True

    def blank_counts(self, measurement: MeasurementModel, data: Responses, counts: Ints) -> BlankCounts:
        """Empty if no cell is blank."""
        blanks = [Cell.OMITTED, Cell.NOT_REACHED, Cell.MULTIPLE]
        # To the subset model, a cell with crosses and no choice is an answer.
        codes = measurement.observe(data)[0]
        is_answered = data.crossed is not None and not any(kind.value in codes.answers for kind in blanks)
        if is_answered or not counts[:, blanks].any():
            return ()
        return *_inner_blanks(data, codes), *(
            np.array(sections.stops(data, each)) for each in data.administrations
        )

    def start(
        self, measurement: MeasurementModel, data: Responses, counts: Ints, blank_counts: BlankCounts
    ) -> Start:
        """Parts for which the sheets hold too few blanks are left out."""
        if not blank_counts:
            return Start(notes=("No cell is blank, so the fit is that of the rule 'ignore'.",))
        (omits, habitual, neighbours, *stops), answers = blank_counts, counts[:, :MAX_OPTIONS]
        abandons = any(began.any() for began, _ in stops)
        propensity = bool(habitual >= HABITUAL and omits.sum() >= COMMON * answers.sum())
        is_part = parts.continuing(neighbours)
        # A question that is left is one omit, however many parts it has.
        omits = omits - is_part * neighbours[-1]

        unsure = omits + 1.3 * (answers * (data.credit[:, :MAX_OPTIONS] < 1)).sum(1)
        overall = (omits.sum() + 0.5) / (unsure.sum() + 1)
        # The last item of a block has no inner blanks, whatever its rate.
        rates = np.where(omits, (omits + 2 * overall) / (unsure + 2), overall)
        parameters = {ABSENT: np.array(0.0), OMIT: logit(rates) - 0.5 * propensity}
        if abandons:
            parameters[HAZARD] = _rough_hazards(stops, sections.timings(data))
        wanted = {
            "omit_log_slope": propensity,
            "omit_after": propensity and self.after_omit,
            "hazard_theta": abandons,
            "hazard_xi": abandons and propensity,
            "hazard_after": abandons and propensity and self.after_omit,
        }
        parameters |= {name: np.array(SHARED[name][0]) for name, is_wanted in wanted.items() if is_wanted}
        parameters["omit_mean"] = np.array(parameters[OMIT].mean())
        are_many = self.by_item and bool(omits.sum() >= OMITS_AN_ITEM * data.n_items)
        parameters |= self._knowing_effects(measurement, are_many=are_many)
        if are_many:
            every = np.ones(data.n_items, bool)
            parameters |= effects.own_values(parameters, {"item_log_slope": every, "item_after": ~is_part})
        if is_part.any():
            parameters[PART] = np.where(is_part, PART_PRIOR[0], np.nan)

        notes = {
            "Omits are too few to show who is prone to them, so each item has one rate for all.": propensity,
            "Everyone reached the end, so abandoning is left out of the model.": abandons,
        }
        said = [note for note, kept in notes.items() if not kept]
        if names := [item.name for item, part in zip(measurement.items, is_part, strict=True) if part]:
            said.append(f"Taken as parts of a question, being omitted with the item before: {listed(names)}.")
        return Start(parameters, 1 + propensity, tuple(said))

    def _knowing_effects(self, measurement: MeasurementModel, *, are_many: bool) -> Parameters:
        """How omitting goes with knowing. Unless omits `are_many`, one `delta` is all that is estimated."""
        kept = SHARED["omit_logit_kept"][0] if self.delta is None else _logit(np.exp(self.delta))
        parameters = {ABSENT: np.array(0.0), "omit_logit_kept": np.array(kept)}
        can_guess = any(family.model.guesses for family in measurement.families)
        if can_guess and self.delta != 0 and (are_many if self.hunch is None else self.hunch):
            parameters[HUNCH] = np.array(SHARED[HUNCH][0] if self.hunch is None else _logit(self.hunch))
        if self.delta is None and are_many:
            # A choice can always be guessed, while a written answer has to be known.
            is_written = np.array([not item.blind_chance for item in measurement.items])
            is_apart = is_written & ~is_written.all()
            if is_apart.any():
                parameters[WRITTEN] = np.array(SHARED[WRITTEN][0])
            owners = {"item_shift": ~is_apart, "written_shift": is_apart}
            parameters |= effects.own_values(parameters, owners)
        return parameters

    def simplified(self, parameters: Parameters) -> Start | None:
        """If people hardly differ in omitting, the propensity is unidentified. Only groups' levels remain."""
        if "omit_log_slope" not in parameters:
            return None
        slopes = np.exp(parameters.get("item_log_slope", parameters["omit_log_slope"]))
        slope = np.sqrt(np.mean(slopes**2))
        if slope * np.exp(parameters[LOG_SD][:, 1].max()) > FAINT_PROPENSITY:
            return None
        loadings = ("item_log_slope", "omit_log_slope")
        simpler = {name: values.copy() for name, values in parameters.items() if name not in loadings}
        if len(simpler[MEAN]) == 1:
            simpler = {name: values for name, values in simpler.items() if name != "hazard_xi"}
            simpler |= population.ability_only(simpler)
        else:
            simpler[MEAN][:, 1] *= slope
            simpler[LOG_SD][:, 1], simpler[FISHER_Z][:] = np.log(LEVELS_SD), 0.0
            if "hazard_xi" in simpler:
                simpler["hazard_xi"] /= slope
        note = (
            "People hardly differ in how readily they omit, so only groups' differences in that are modelled."
        )
        return Start(simpler, notes=(note,))

    def suffices(self, parameters: Parameters) -> bool:
        """Even a faint propensity can go with ability. Without it, `delta` takes that for not knowing."""
        return self.delta is not None or float(parameters["omit_logit_kept"]) > _logit(np.exp(FAINT_DELTA))

    def fixed(self, parameters: Parameters) -> dict[str, Bools]:
        given = {ABSENT: True, "omit_logit_kept": self.delta is not None, HUNCH: self.hunch is not None}
        fixed = {name: np.array(is_given) for name, is_given in given.items()}
        if parameters[FISHER_Z].size and "omit_log_slope" not in parameters:
            fixed |= {LOG_SD: np.array([False, True]), FISHER_Z: np.array(True)}
        return fixed

    def identifying_priors(self, layout: Layout) -> Iterator[Prior]:
        at = layout.positions
        yield from effects.own_priors(layout)
        if HAZARD in at:
            # Without this, abandoning just before the last items cannot be told from omitting them.
            # The first position is left out: it is where wholly blank sheets stop.
            neighbours = np.stack([at[HAZARD][:, 1:-1], at[HAZARD][:, 2:]], axis=2)[at[HAZARD][:, 2:] >= 0]
            if len(neighbours):
                yield Prior(neighbours, np.array([[[1.0, -1.0]]]), np.array([SMOOTHNESS]))
            yield Prior.independent(at[HAZARD][:, :2], -5.0, 4.0)

    def shrinkage_priors(self, layout: Layout) -> Iterator[Prior]:
        if OMIT in layout.positions:
            yield from effects.shared_priors(layout)

    def rescaled(self, parameters: Parameters, shift: float, stretch: float) -> Parameters:
        if HAZARD not in parameters:
            return {}
        slope = parameters["hazard_theta"]
        return {HAZARD: parameters[HAZARD] + slope * shift, "hazard_theta": slope * stretch}

    def encoding(
        self,
        measurement: MeasurementModel,
        data: Responses,
        layout: Layout,
        parameters: Parameters,
        circuit: Circuit,
    ) -> Encoding:
        if OMIT in parameters:
            return Paths(measurement, data, layout, circuit)
        return Scored(measurement, data, layout, circuit, (), measurement.blind_chance)


def _inner_blanks(data: Responses, codes: CellMatrix) -> tuple[Ints, Ints, Ints]:
    """Counts the blanks and multiple marks before a person's last mark.

    Returns those of each item, how many people have several, and the items' `parts.neighbour_counts`.
    """
    of_items, of_persons = np.zeros(data.n_items, int), np.zeros(data.n_persons, int)
    neighbours = np.zeros((4, data.n_items), int)
    for administration in data.administrations:
        cells, items = administration.met(codes)
        reached = np.arange(cells.shape[1]) < reach(cells)[:, None]
        inner = (cells < 0) & (cells != Cell.NOT_ADMINISTERED.value) & reached
        of_items += per_item(inner, items, data.n_items)
        of_persons[administration.persons] += inner.sum(1)
        if administration.regular:
            neighbours[:, items[0]] += parts.neighbour_counts(inner & (cells != Cell.MULTIPLE.value), reached)
    return of_items, np.array((of_persons > 1).sum()), neighbours


def _logit(share: float) -> float:
    return float(np.log(share) - np.log1p(-share)) if 0 < share < 1 else CERTAIN if share else -CERTAIN


def _rough_hazards(stops: list[Ints], timings: Ints) -> Floats:
    """Trailing blanks at face value, less an allowance for those that are omits."""
    rows = []
    for timing in range(timings.max() + 1):
        counts = np.sum([stops[each] for each in np.flatnonzero(timings == timing)], axis=0)
        columns = sections.hazard_columns(counts.shape[1], min(counts.shape[1], sections.MOST_HAZARDS))
        began, came = (np.bincount(columns, each) for each in counts)
        rows.append(logit((began + 0.2) / (came + 1)) - 0.7)
    return sections.padded(rows)
