"""Solves a `Problem` by the estimator that it names, and turns the estimates into a `Fit`."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl

from nedelsky.arrays import Floats, Ints
from nedelsky.classical.figures import counted
from nedelsky.data import Item, Responses
from nedelsky.data.matrix import KINDS
from nedelsky.errors import InputError
from nedelsky.fitting import tables
from nedelsky.fitting.blank_range import half_ranges
from nedelsky.fitting.cluster import Distributed
from nedelsky.fitting.estimate import Estimate
from nedelsky.fitting.fitted import FittedModel
from nedelsky.fitting.item_error import ItemError
from nedelsky.fitting.lineage import Lineage, digest
from nedelsky.fitting.linking import Linking
from nedelsky.fitting.local import Local
from nedelsky.fitting.notes import caveats, substitutions
from nedelsky.fitting.optimism import optimism
from nedelsky.fitting.positions import Positions, compared
from nedelsky.fitting.problem import Problem
from nedelsky.fitting.result import Fit, Internals
from nedelsky.fitting.stages import estimate
from nedelsky.fitting.uncertainty import standard_errors, with_link_error
from nedelsky.missing.sections import HAZARD, timed_sections
from nedelsky.models.shrinkage import Means
lazy from nedelsky.fitting.anchoring import Anchors, anchored
lazy from nedelsky.fitting.earlier import Earlier
lazy from nedelsky.fitting.expected_counts import expected_counts
lazy from nedelsky.fitting.fixed_items import FixedItems
lazy from nedelsky.fitting.paper_estimate import by_paper_em


@dataclass(frozen=True, eq=False)
class Solution:
    """The estimates, and the scale that they are on.

    Attributes:
        common, anchors, scatter: For an anchored fit, the items that it shares with the earlier ones, their
            table, and the error in the scale's origin that their disagreement shows.
        fixed: The items that are held at published parameters, if any are. They are then the `anchors`.
    """

    problem: Problem
    found: Estimate
    linking: Linking
    common: Anchors | None = None
    anchors: pl.DataFrame | None = None
    scatter: float = 0.0
    fixed: FixedItems | None = None

    @classmethod
    def of(cls, problem: Problem, items: tuple[Item, ...] = ()) -> Solution:
        """On the scale of the reference group. See `Problem.starting_model` for `items`."""
        linking, settings = problem.linking(), problem.settings
        marginal = problem.starting_model(linking, items)
        if settings.estimator == "direct":
            found = estimate(marginal, problem.patterns(marginal), problem.typical_answers, settings)
        else:
            found = by_paper_em(marginal, problem.survey, settings)
        return cls(problem, found, linking)

    @classmethod
    def anchored(cls, problem: Problem, earlier: Earlier, names: Iterable[str] | None) -> Solution:
        """On the scale of earlier items, through those with these names or else all that it shares."""
        items = problem.items
        common = Anchors.of(earlier, problem, names)
        free = cls.of(problem, common.pooled_alike(items)).found
        marginal, anchors, scatter = anchored(common, free.exact(), problem.counts)
        is_anchor = np.isin([item.name for item in items], anchors.filter(status="anchor")["item"])
        linking = problem.linking(is_anchor)
        marginal = replace(marginal, references=linking.references, means=problem.means)
        found = estimate(marginal, free.patterns, problem.typical_answers, problem.settings)
        return cls(problem, found, linking, common, anchors, scatter)

    @classmethod
    def holding(cls, problem: Problem, fixed: FixedItems) -> Solution:
        """On the scale of items that keep their published parameters, however well those fit."""
        is_fixed = fixed.among(len(problem.items))
        if not problem.answers[is_fixed].any():
            raise InputError("Nobody answered any of the `fixed_items`, so they cannot set the scale.")
        linking = problem.linking(is_fixed)
        marginal = fixed.held(problem.starting_model(linking, fixed.modelled(problem.items)))
        found = estimate(marginal, problem.patterns(marginal), problem.typical_answers, problem.settings)
        solution = cls(problem, found, linking, fixed=fixed)
        model = solution._fitted_model().answers_only()
        counts = problem.source.total(partial(expected_counts, model))
        return replace(solution, anchors=fixed.drift(model, counts, problem.answers))

    def reported(self) -> Fit:
        """Find the standard errors, and make the tables and the notes."""
        problem, survey, source = self.problem, self.problem.survey, self.problem.source
        exact = self.found.exact()
        # However the means of the items' population were found, they are reported as estimates.
        marginal = replace(exact.marginal, means=Means.JOINT)
        measurement, layout, x = marginal.measurement, marginal.layout, exact.x

        covariance, se_method, on_errors = standard_errors(self.found, survey)
        counts = problem.counts - source.total(_uncounted)
        tallies = tables.Tallies(counts, problem.answers > 0, source.total(_credit_corrections))
        items, options, elements = tables.item_tables(measurement, tallies, layout, x, covariance)
        model, groups, positions = self._fitted_model(), None, Positions.of(problem)
        own = self._own_lineage(model, positions)
        lineage, anchors, on_positions, link = self._linked(own, model), self.anchors, list[str](), {}
        if self.common is not None and anchors is not None:
            covariance = with_link_error(covariance, layout, x, errors := lineage.link_errors())
            link = {"link_error": errors[0], "link_unit_error": errors[1]}
            pairs = {model.test[at].name: (was, own.items[at]) for at, was in self.common.origins.items()}
            anchors, on_positions = compared(anchors, pairs)
        if survey.labels:
            groups = tables.group_table(survey, self.linking.unlinked, layout, x, covariance)
            if marginal.rule.is_joint:
                reference = self.linking.references[0] if self.anchors is None else None
                groups = tables.with_range(groups, half_ranges(model, source, reference))

        notes = (
            *substitutions(measurement),
            *on_errors,
            *self._caveats(items, options, converged=exact.converged),
            *self.linking.notes(survey.labels, problem.answers_by_group, anchored=self.anchors is not None),
            *marginal.notes,
            *on_positions,
            *positions.notes(),
        )
        return Fit(
            loglik=self._loglik(exact),
            converged=exact.converged,
            n_persons=len(survey.weights),
            n_parameters=marginal.n_parameters,
            options=options,
            groups=groups,
            elements=elements,
            anchors=anchors,
            _internals=Internals(
                model=model,
                settings=replace(problem.settings, se=se_method or False),
                item_estimates=items,
                figures=tables.test_figures(layout, x, covariance) | link,
                caveats=notes,
                data=source.outline if isinstance(source, Local) else None,
                distributed=source if isinstance(source, Distributed) else None,
                anchor=self.common.earlier.standard if self.common else None,
                lineage=lineage,
                shifted_items=positions.table([item.name for item in model.test]),
                learnt={prior.pool: prior.learnt for prior in self.found.priors},
                fixed_items=self.fixed.table if self.fixed else None,
            ),
        )

    def _own_lineage(self, model: FittedModel, positions: Positions) -> Lineage:
        """As if this sitting had estimated every item."""
        survey = self.problem.survey
        weights = survey.weights[survey.present]
        answers = self.problem.answers_by_group[~self.linking.unlinked].sum(0)
        lineage = Lineage.of(model, answers, efficiency=float(weights.mean() ** 2 / (weights**2).mean()))
        if self.problem.means is Means.MARGINAL:
            lineage = lineage.overfitted(model.scale * optimism(self.found))
        return lineage.placed(positions.overall, are_stated=positions.are_stated)

    def _linked(self, own: Lineage, model: FittedModel) -> Lineage:
        """With the items that were held traced to where they came from."""
        if self.fixed is not None:
            rows = [(name, *row[2:]) for name, row in sorted(self.fixed.table.rows.items())]
            return own.published(model, digest(rows), list(self.fixed.rows))
        if self.common is None or self.anchors is None:
            return own
        earlier, names = self.common.earlier, set(self.anchors.filter(status="anchor")["item"])
        held = {at: origin for at, origin in self.common.origins.items() if model.test[at].name in names}
        distance = model.prior[0] - earlier.model.prior[0]
        return own.linked(model, earlier.lineage, held, scatter=self.scatter, distance=distance)

    def _caveats(self, items: pl.DataFrame, options: pl.DataFrame, *, converged: bool) -> Iterator[str]:
        """What could not be estimated. Fixed items need no estimates."""
        if self.fixed is not None and self.anchors is not None:
            yield from self.fixed.notes(self.problem.items, self.anchors)
            is_fixed = pl.Series(self.fixed.among(len(items)))
            if is_fixed.all() and converged:
                return
            items = items.with_columns(flags=pl.when(is_fixed).then(pl.lit("")).otherwise("flags"))
        n_persons = int(self.problem.survey.present.sum())
        yield from caveats(items, options, n_persons, self.problem.settings, converged=converged)

    def _loglik(self, exact: Estimate) -> float:
        """Under the weights as given, which need one more pass if the fit used others."""
        sampled = self.problem.sampled
        if np.allclose(self.problem.survey.weights, sampled.weights * sampled.enrolled, rtol=1e-12, atol=0):
            return exact.evaluation.loglik
        return exact.on(self.problem.source.patterns(exact.marginal, sampled)).evaluation.loglik

    def _fitted_model(self) -> FittedModel:
        problem, sampled, outline = self.problem, self.problem.sampled, self.problem.source.outline
        parameters = self.found.marginal.layout.named(self.found.x)
        # People of whom nothing is known have no say in the prior that everyone is scored against.
        weights = np.bincount(
            sampled.groups, sampled.weights * sampled.enrolled
        ) * problem.answers_by_group.any(1)
        are_items_uncertain = problem.means is Means.MARGINAL
        return FittedModel(
            model=problem.settings.model,
            missing=problem.settings.missing,
            test=tuple(self.found.marginal.measurement.items),
            codes=outline.codes,
            scored_model=problem.settings.scored_model,
            parameters=parameters,
            group_names=tuple(sampled.labels),
            group_shares=weights / weights.sum(),
            grid=self.found.grid,
            sections=timed_sections(outline, parameters[HAZARD]) if HAZARD in parameters else (),
            item_error=ItemError.of(self.found, problem.effective_answers) if are_items_uncertain else None,
        ).measuring(self.found.marginal.measurement.exact())


def _credit_corrections(data: Responses) -> Floats:
    """For each item, the total of `Responses.credit_corrections` over the people who count."""
    totals = np.zeros(data.n_items)
    for position, corrections in data.credit_corrections().items():
        totals[position] = corrections @ counted(data)
    return totals


def _uncounted(data: Responses) -> Ints:
    """The counts of absentees and of people without weight."""
    is_counted = counted(data)
    return np.zeros((data.n_items, KINDS), int) if is_counted.all() else data.take(~is_counted).counts()
