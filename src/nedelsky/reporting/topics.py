"""The topics' part of the page."""

from dataclasses import dataclass

import polars as pl

from nedelsky.analysis.topics.subscores import subscores
from nedelsky.fitting.result import Fit, model_of
from nedelsky.fitting.topics.model import topic_names
from nedelsky.reporting.groups import SMALLEST_GROUP, Groups
from nedelsky.text import in_full

type Matrix = dict[str, dict[str, float | None]]


@dataclass(frozen=True, eq=False)
class Topics:
    """`table` is `Subscores.topics`. The matrices have a column for each topic, and may be empty."""

    table: pl.DataFrame
    correlations: Matrix
    group_means: Matrix

    @classmethod
    def of(cls, fit: Fit, table: pl.DataFrame | None, groups: Groups | None) -> Topics | None:
        if not topic_names(model_of(fit).test):
            return None
        table = subscores(fit).topics if table is None else table
        correlations: Matrix = {}
        if fit.topic_correlations is not None and len(table) > 1:
            correlations = {name: {} for name in table["topic"]}
            for topic, other, value in fit.topic_correlations["topic", "other", "correlation"].rows():
                correlations[topic][other] = correlations[other][topic] = value
        means: Matrix = {}
        if groups and fit.topic_groups is not None:
            means = {name: {} for name in groups.names}
            for group, topic, n, mean in fit.topic_groups["group", "topic", "n", "mean"].rows():
                if group in means and n >= SMALLEST_GROUP:
                    means[group][topic] = mean
        return cls(table, correlations, means)

    @property
    def names(self) -> list[str]:
        return self.table["topic"].to_list()

    @property
    def sentence(self) -> str:
        """The outcome of Haberman's test."""
        forms = {
            True: "The points for {} tell more than the total does, and are worth reporting.",
            False: "For {}, the total tells at least as much as the topic's own points.",
            None: "For {}, the answers cannot tell whether the topic's own points add to the total.",
        }
        return " ".join(
            form.format("every topic" if names[1:] and names == self.names else in_full(names))
            for outcome, form in forms.items()
            if (names := [name for name, adds in self.table["topic", "adds_value"].rows() if adds is outcome])
        )
