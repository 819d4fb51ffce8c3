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
from nedelsky.missing import sections
from nedelsky.missing.base import BlankCounts, Encoding, Rule, Start
from nedelsky.missing.fixed import Scored
from nedelsky.missing.paths import ABSENT, OMIT, Paths
from nedelsky.missing.sections import HAZARD
from nedelsky.models.base import logit
from nedelsky.models.measurement import MeasurementModel
from nedelsky.population import FISHER_Z, LOG_SD, MEAN

# The propensity is estimated if this many people omit twice or more, with an omit to every 100 answers.
HABITUAL, COMMON = 50, 0.01
# A propensity whose SD in logits is below the first of these is reduced to a level for each group. The grid
# needs each level to have some width, which is the second.
FAINT_PROPENSITY, LEVELS_SD = 0.35, 0.15
# Stands for an infinite logit.
CERTAIN = 100.0
# The SD of the change in the hazard's logit from one position to the next.
SMOOTHNESS = 0.7
# The mean and SD of each shared parameter's prior.
EFFECTS = {
    "omit_mean": (-2.0, 3.0),
    "omit_log_slope": (0.0, 0.7),
    "omit_logit_kept": (-1.5, 2.5),
    "omit_after": (0.0, 1.5),
    "hazard_theta": (0.0, 1.0),
    "hazard_xi": (0.0, 1.5),
    "hazard_after": (0.0, 1.5),
}


@dataclass(frozen=True)
class Joint(Rule):
    """Omitting and abandoning depend on ability and on a propensity.

    Attributes:
        delta: The change in the logit of omitting for someone who knows: 0, -inf, or None to estimate it.
        after_omit: Whether an omit changes the chances of omitting and of abandoning the next item.
    """

    delta: float | None
    after_omit: bool = True
    parameter_names = (ABSENT, OMIT, HAZARD, *EFFECTS)
    owned = (OMIT,)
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
        (omits, habitual, *stops), answers = blank_counts, counts[:, :MAX_OPTIONS]
        abandons = any(began.any() for began, _ in stops)
        propensity = bool(habitual >= HABITUAL and omits.sum() >= COMMON * answers.sum())

        unsure = omits + 1.3 * (answers * (data.credit[:, :MAX_OPTIONS] < 1)).sum(1)
        overall = (omits.sum() + 0.5) / (unsure.sum() + 1)
        # The last item of a block has no inner blanks, whatever its rate.
        rates = np.where(omits, (omits + 2 * overall) / (unsure + 2), overall)
        parameters = {ABSENT: np.array(0.0), OMIT: logit(rates) - 0.5 * propensity}
        if abandons:
            parameters[HAZARD] = _rough_hazards(stops, sections.timings(data))
        wanted = {
            "omit_log_slope": propensity,
            "omit_logit_kept": True,
            "omit_after": propensity and self.after_omit,
            "hazard_theta": abandons,
            "hazard_xi": abandons and propensity,
            "hazard_after": abandons and propensity and self.after_omit,
        }
        parameters |= {name: np.array(EFFECTS[name][0]) for name, is_wanted in wanted.items() if is_wanted}
        parameters["omit_mean"] = np.array(parameters[OMIT].mean())
        if self.delta is not None:
            parameters["omit_logit_kept"] = np.array(CERTAIN if self.delta == 0 else -CERTAIN)

        notes = {
            "Omits are too few to show who is prone to them, so each item has one rate for all.": propensity,
            "Everyone reached the end, so abandoning is left out of the model.": abandons,
        }
        return Start(parameters, 1 + propensity, tuple(note for note, kept in notes.items() if not kept))

    def simplified(self, parameters: Parameters) -> Start | None:
        """If people hardly differ in omitting, the propensity is unidentified. Only groups' levels remain."""
        if "omit_log_slope" not in parameters:
            return None
        slope = np.exp(parameters["omit_log_slope"])
        if slope * np.exp(parameters[LOG_SD][:, 1].max()) > FAINT_PROPENSITY:
            return None
        simpler = {name: values.copy() for name, values in parameters.items() if name != "omit_log_slope"}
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

    def fixed(self, parameters: Parameters) -> dict[str, Bools]:
        fixed = {ABSENT: np.array(True), "omit_logit_kept": np.array(self.delta is not None)}
        if parameters[FISHER_Z].size and "omit_log_slope" not in parameters:
            fixed |= {LOG_SD: np.array([False, True]), FISHER_Z: np.array(True)}
        return fixed

    def identifying_priors(self, layout: Layout) -> Iterator[Prior]:
        at = layout.positions
        if HAZARD in at:
            # Without this, abandoning just before the last items cannot be told from omitting them.
            # The first position is left out: it is where wholly blank sheets stop.
            neighbours = np.stack([at[HAZARD][:, 1:-1], at[HAZARD][:, 2:]], axis=2)[at[HAZARD][:, 2:] >= 0]
            if len(neighbours):
                yield Prior(neighbours, np.array([[[1.0, -1.0]]]), np.array([SMOOTHNESS]))
            yield Prior.independent(at[HAZARD][:, :2], -5.0, 4.0)

    def shrinkage_priors(self, layout: Layout) -> Iterator[Prior]:
        if OMIT in (at := layout.positions):
            around_mean = np.stack(np.broadcast_arrays(at[OMIT], at["omit_mean"]), axis=1)
            yield Prior(around_mean, np.array([[[1.0, -1.0]]]), np.ones(1), pool="omits")
            index, mean, sd = map(
                np.array, zip(*((at[n], *EFFECTS[n]) for n in EFFECTS if n in at), strict=True)
            )
            yield Prior(index[None], np.eye(len(index))[None], sd, mean)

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


def _inner_blanks(data: Responses, codes: CellMatrix) -> tuple[Ints, Ints]:
    """Each item's blanks and multiple marks before a person's last mark, and how many people have several."""
    of_items, of_persons = np.zeros(data.n_items, int), np.zeros(data.n_persons, int)
    for administration in data.administrations:
        cells, items = administration.met(codes)
        inner = (cells < 0) & (cells != Cell.NOT_ADMINISTERED.value)
        inner &= np.arange(cells.shape[1]) < reach(cells)[:, None]
        of_items += per_item(inner, items, data.n_items)
        of_persons[administration.persons] += inner.sum(1)
    return of_items, np.array((of_persons > 1).sum())


def _rough_hazards(stops: list[Ints], timings: Ints) -> Floats:
    """Trailing blanks at face value, less an allowance for those that are omits."""
    rows = []
    for timing in range(timings.max() + 1):
        counts = np.sum([stops[each] for each in np.flatnonzero(timings == timing)], axis=0)
        columns = sections.hazard_columns(counts.shape[1], min(counts.shape[1], sections.MOST_HAZARDS))
        began, came = (np.bincount(columns, each) for each in counts)
        rows.append(logit((began + 0.2) / (came + 1)) - 0.7)
    return sections.padded(rows)
