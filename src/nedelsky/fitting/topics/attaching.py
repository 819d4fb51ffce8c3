"""Adds the topics to a finished fit."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from nedelsky.data import Responses
from nedelsky.fitting.groups import group_numbers
from nedelsky.fitting.result import Fit, internals, model_of, sheets_of, with_internals
from nedelsky.fitting.settings import Settings
from nedelsky.fitting.solution import Solution
from nedelsky.fitting.survey import Survey
from nedelsky.fitting.topics.fitting import TopicFit
from nedelsky.fitting.topics.model import MOST_TOPICS, topic_names
from nedelsky.fitting.topics.tied import is_tied
from nedelsky.models.pooling import with_levels_of


def with_topics(fit: Fit, solution: Solution, refit: Callable[[Responses, Settings, Fit], Fit]) -> Fit:
    """The `fit` that this solution reported, with its topics. On a cluster they are fitted to a sample."""
    model, caveats, problem = model_of(fit), internals(fit).caveats, solution.problem
    if (count := len(topic_names(model.test))) > MOST_TOPICS:
        note = (
            f"The key has {count} topics, and abilities can be fitted for {MOST_TOPICS}. So they get "
            "points only. Merge some to get abilities too."
        )
        return with_internals(fit, caveats=(*caveats, note))
    data, survey = sheets_of(fit.sampled()), problem.survey
    if data.n_persons < fit.n_persons:
        caveats += (f"The model of the topics is fitted to a random {data.n_persons:,} of the people.",)
    if internals(fit).distributed:
        survey = Survey.of(data, problem.settings.se).against_priors()
        survey = replace(survey, labels=problem.survey.labels, groups=group_numbers(data, model.group_names))
    plain, rule = fit, problem.settings.rule
    if is_tied(model, rule, data):
        fixed = replace(
            problem.settings, missing="ignore" if rule.is_joint else "naep", se=False, replication=None
        )
        plain = refit(data.as_test(with_levels_of(model.test, data.items)), fixed, fit)
    anchors = [] if fit.anchors is None else fit.anchors.filter(status="anchor")["item"].to_list()
    is_anchor, linking = np.isin([item.name for item in model.test], anchors), solution.linking
    reference, learnt = linking.references[0], internals(plain).learnt
    fitting = TopicFit(model, data, survey, reference, linking.unlinked, is_anchor, learnt)
    topics, notes = fitting.topics(model_of(plain))
    return with_internals(fit, topics=topics, caveats=(*caveats, *notes))
