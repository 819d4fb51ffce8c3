"""What is known of a fit before the search begins: the counts, the sample, the links and the start values."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from nedelsky.arrays import Bools, Floats, Ints
from nedelsky.data import Cell, Item, Responses
from nedelsky.data.items import MAX_OPTIONS
from nedelsky.engine.patterns import Patterns
from nedelsky.errors import InputError
from nedelsky.fitting import hyperparameters
from nedelsky.fitting.adaptive import is_adaptive
from nedelsky.fitting.cluster import Distributed
from nedelsky.fitting.linking import Linking, count_answers
from nedelsky.fitting.local import Local
from nedelsky.fitting.marginal import MarginalModel
from nedelsky.fitting.settings import Settings
from nedelsky.fitting.survey import Survey
from nedelsky.models import MODELS
from nedelsky.models.measurement import MeasurementModel
from nedelsky.models.pooling import pooled
from nedelsky.models.shrinkage import Means


@dataclass(frozen=True, eq=False)
class Problem:
    """Some sheets, and the settings under which to fit them.

    Attributes:
        source: The sheets, in this process or on a cluster.
        sampled: The people, with their weights as given.
        counts: `Responses.counts` of everyone.
    """

    source: Local | Distributed
    settings: Settings
    sampled: Survey
    counts: Ints

    @classmethod
    def of(cls, source: Local | Distributed, settings: Settings) -> Problem:
        problem = cls(source, settings, source.survey(settings.se, settings.replication), source.counts())
        if not problem.answers.any():
            raise InputError("Nobody answered any item, so there is nothing to fit.")
        return problem

    @cached_property
    def survey(self) -> Survey:
        """The people, with the weights that the fit uses."""
        return self.sampled.against_priors() if self.settings.priors else self.sampled

    @cached_property
    def items(self) -> tuple[Item, ...]:
        """The test, with the rare scores of its items pooled."""
        counts = self.counts.copy()
        if self.settings.rule.scores_omits:
            counts[:, 0] += counts[:, Cell.OMITTED]
        return tuple(map(pooled, self.source.outline.items, counts, strict=True))

    @cached_property
    def answers(self) -> Ints:
        """The number of answers to each item. To the subset model, crosses without a choice are one."""
        choices = np.asarray(self.counts[:, :MAX_OPTIONS].sum(1))
        if MODELS[self.settings.model].outcome != "subset":
            return choices
        return np.asarray(choices + self.source.total(_count_crosses_alone))

    @cached_property
    def answers_by_group(self) -> Floats:
        """The same, groups by items."""
        if len(labels := self.survey.labels) > 1:
            return self.source.total(partial(count_answers, labels=labels))
        return self.answers[None].astype(float)

    @property
    def typical_answers(self) -> float:
        """The number of answers that three items in four have."""
        return float(np.percentile(self.answers, 25)) + 1

    @property
    def effective_answers(self) -> float:
        """What those are worth, if the weights are unequal."""
        return self.typical_answers * float(self.survey.weights[self.survey.present].mean())

    @cached_property
    def means(self) -> Means:
        """How the means of the items' population are to be found."""
        if not self.settings.priors:
            return Means.JOINT
        return hyperparameters.suited(self.effective_answers, self.answers.sum() / self.survey.present.sum())

    def linking(self, anchors: Bools | None = None) -> Linking:
        """Which groups share a scale, given which items are `anchors`."""
        return Linking.of(self.answers_by_group, self.survey.sizes, anchors)

    def starting_model(self, linking: Linking, items: tuple[Item, ...] = ()) -> MarginalModel:
        """The model to fit, at its start values. `items` may be pooled otherwise than this problem's."""
        outline, rule = self.source.outline, self.settings.rule
        measurement = MeasurementModel(
            MODELS[self.settings.model], items or self.items, self.settings.scored_model
        )
        blank_counts = self.source.blank_counts(rule, measurement, self.counts)
        n_groups = len(self.survey.labels) or 1
        return replace(
            MarginalModel.starting(measurement, rule, outline, self.counts, n_groups, blank_counts),
            references=linking.references,
            means=self.means,
            is_adaptive=self.settings.priors and bool(self.source.total(_count_adaptive)),
        )

    def patterns(self, marginal: MarginalModel) -> Patterns:
        return self.source.patterns(marginal, self.survey)


def _count_crosses_alone(data: Responses) -> Ints:
    if data.crossed is None:
        return np.zeros(data.n_items, int)
    return np.asarray(((data.crossed > 0) & (data.cells < 0)).sum(0))


def _count_adaptive(data: Responses) -> Ints:
    return np.array(int(is_adaptive(data)))
