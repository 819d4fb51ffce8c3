"""`nedelsky.fit`."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from nedelsky.arrays import Ints
from nedelsky.classical.figures import counted
from nedelsky.data import Responses
from nedelsky.data.items import MAX_OPTIONS
from nedelsky.errors import InputError, choose
from nedelsky.fitting import hyperparameters, tables, uncertainty
from nedelsky.fitting.adaptive import is_adaptive
from nedelsky.fitting.cluster import Distributed, Partitions
from nedelsky.fitting.item_error import ItemError
from nedelsky.fitting.linking import Linking, count_answers
from nedelsky.fitting.local import Local
from nedelsky.fitting.marginal import MarginalModel
from nedelsky.fitting.notes import caveats, substitutions
from nedelsky.fitting.result import Fit
from nedelsky.fitting.settings import ESTIMATORS, Settings
from nedelsky.fitting.stages import estimate
from nedelsky.forks import fork_safe
from nedelsky.missing import DEFAULT_RULE, RULES
from nedelsky.missing.joint import Joint
from nedelsky.missing.sections import HAZARD
from nedelsky.models import DEFAULT_MODEL, MODELS
from nedelsky.models.measurement import MeasurementModel
from nedelsky.models.shrinkage import Means
from nedelsky.threads import serial_blas


@fork_safe
@serial_blas()
def fit(
    data: Responses | Partitions,
    model: str = DEFAULT_MODEL,
    missing: str = DEFAULT_RULE,
    *,
    priors: bool = True,
    se: bool | str = True,
    replication: str | None = None,
    after_omit: bool = True,
    estimator: str = "direct",
    anchor: Fit | None = None,
    anchor_items: Iterable[str] | None = None,
    scheduler: Any = None,
) -> Fit:
    """Fit an item model by marginal likelihood.

    Args:
        data: The answer sheets. Their groups, weights, clusters and replicate weights, if any, are used.
        model: The item model.
        missing: The rule for blank cells.
        priors: Shrink each item towards the others. False is plain marginal maximum likelihood.
        se: True for the standard errors that suit how people were sampled, or False for none. Or a form:
            "observed", "outer-product", "sandwich", "cluster" or "replicates".
        replication: How the replicate weights were made: "jk1", "jk2", "jkn", "brr" or "fay".
            "clusters" builds jackknife replicates from the clusters instead.
        after_omit: In the joint model, let an omit change the chances of omitting and abandoning next.
        estimator: "direct" climbs the likelihood. "em" and "em-laplace" are the paper's EM, with quadrature
            or Laplace's integrals, for `fit(data, "nedelsky", "ignore", priors=False)`.
        anchor: An earlier fit of the same model, on whose scale this one is to be.
        anchor_items: The items that the two share. The default is all that have the same name.
        scheduler: For sheets from `nedelsky.scan`: a Dask client, or the address of a scheduler.

    Example:
        >>> import nedelsky as nd
        >>> nd.fit(nd.simulate(500, 20, seed=1).responses).converged
        True
    """
    item_model = MODELS[choose("model", model, MODELS)]
    rule = RULES[choose("blank rule", missing, RULES)]
    if isinstance(rule, Joint) and not after_omit:
        rule = replace(rule, after_omit=False)
    source = _source(data, scheduler, needs_sheets=bool(replication) or estimator != "direct")
    outline, sampled, counts = source.outline, source.survey(se, replication), source.counts()
    measurement = MeasurementModel(item_model, outline.items)
    answered = counts[:, :MAX_OPTIONS].sum(1)
    if not answered.any():
        raise InputError("Nobody answered any item, so there is nothing to fit.")

    survey = sampled.against_priors() if priors else sampled
    labels, groups, weights = sampled.labels, sampled.groups, sampled.weights
    marginal = MarginalModel.starting(
        measurement, rule, outline, counts, len(labels) or 1, source.census(rule, measurement, counts)
    )
    by_group = (
        source.total(partial(count_answers, labels=labels)) if len(labels) > 1 else answered[None] * 1.0
    )
    linking = Linking.of(by_group, survey.sizes)
    answers = float(np.percentile(answered, 25)) + 1
    effective_answers = answers * survey.weights[survey.present].mean()
    a_sheet = answered.sum() / survey.present.sum()
    means = hyperparameters.suited(effective_answers, a_sheet) if priors else Means.JOINT
    adaptive = priors and bool(source.total(lambda sheets: np.array(int(is_adaptive(sheets)))))
    marginal = replace(marginal, references=linking.references, means=means, is_adaptive=adaptive)
    if anchor_items and anchor is None:
        raise InputError("--anchor-item names items of an earlier exam. Give its model.json with --anchor.")
    anchors, link = None, {}
    # The modules that SciPy makes slow to import wait until they are wanted.
    if choose("estimator", estimator, ESTIMATORS if anchor is None else ESTIMATORS[:1]) != "direct":
        from nedelsky.fitting.paper_estimate import by_paper_em

        found = by_paper_em(estimator, marginal, survey, shrink=priors)
    elif anchor is None:
        found = estimate(marginal, source.patterns(marginal, survey), answers, shrink=priors)
    else:
        from nedelsky.fitting.anchoring import Anchors, anchored

        common = Anchors.of(anchor, model, outline.items, anchor_items)
        free = estimate(marginal, source.patterns(marginal, survey), answers, shrink=priors)
        marginal, anchors, link["link_error"] = anchored(common, free.exact(), counts)
        is_anchor = np.isin(
            [item.name for item in measurement.items], anchors.filter(status="anchor")["item"]
        )
        linking = Linking.of(by_group, survey.sizes, is_anchor)
        marginal = replace(marginal, references=linking.references, means=means)
        found = estimate(marginal, free.patterns, answers, shrink=priors)
    exact = found.exact()
    marginal = replace(exact.marginal, means=Means.JOINT)
    covariance, form, remarks = uncertainty.errors(found, survey, shrink=priors)

    layout, x = marginal.layout, found.evaluation.table.x
    loglik = exact.evaluation.loglik
    if not np.allclose(survey.weights, weights * sampled.enrolled, rtol=1e-12, atol=0):
        loglik = exact.on(source.patterns(marginal, sampled)).evaluation.loglik
    of_groups = uncertainty.with_link_error(covariance, layout, x, link["link_error"]) if link else covariance
    items, options, elements = tables.item_tables(
        measurement, counts - source.total(_absentees_counts), layout, x, covariance
    )
    remarks = [
        *remarks,
        *caveats(items, options, int(survey.present.sum()), priors=priors, converged=found.converged),
    ]
    remarks += linking.notes(labels, by_group, anchored=anchor is not None)
    # People of whom nothing is known have no say in the prior that everyone is scored against.
    group_weights = np.bincount(groups, weights * survey.enrolled) * by_group.any(1)
    return Fit(
        model=model,
        missing=missing,
        priors=priors,
        test=outline.items,
        codes=outline.codes,
        parameters=layout.named(x),
        group_names=tuple(labels),
        group_shares=group_weights / group_weights.sum(),
        grid=found.evaluation.table.grid,
        sections=tuple(p.section for p in outline.administrations) if HAZARD in layout.positions else (),
        item_error=ItemError.of(found, effective_answers) if means is Means.MARGINAL else None,
        loglik=loglik,
        converged=found.converged,
        n_persons=len(weights),
        n_parameters=marginal.n_parameters,
        figures=tables.test_figures(layout, x, of_groups) | link,
        item_estimates=items,
        options=options,
        groups=tables.group_table(survey, linking.unlinked, layout, x, of_groups) if labels else None,
        elements=elements,
        caveats=(*substitutions(measurement), *remarks, *marginal.notes),
        se=form,
        replication=replication,
        after_omit=after_omit,
        estimator=estimator,
        anchors=anchors,
        data=data if isinstance(data, Responses) else None,
        distributed=source if isinstance(source, Distributed) else None,
        anchor=anchor,
    )


def refit(data: Responses, settings: Settings, anchored_as: Fit | None = None) -> Fit:
    """Fit under these settings and, if `anchored_as` was put on an anchor's scale, on the same scale."""
    if anchored_as is None or anchored_as.anchors is None:
        return fit(data, **vars(settings))
    return fit(
        data, **vars(settings), anchor=anchored_as.anchor, anchor_items=anchored_as.anchors["item"].to_list()
    )


def _absentees_counts(data: Responses) -> Ints:
    return data.take(~counted(data)).counts()


def _source(data: Responses | Partitions, scheduler: Any, *, needs_sheets: bool) -> Local | Distributed:
    if isinstance(data, Responses) and scheduler is None:
        return Local(data)
    if not isinstance(data, Partitions) or scheduler is None:
        raise InputError("fit takes sheets from nedelsky.read, or those from nedelsky.scan with a scheduler.")
    if needs_sheets:
        raise InputError("--replication and the paper's EM run on one machine only. Leave out --scheduler.")
    return Distributed(data, scheduler)
