"""`nedelsky.fit`."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from nedelsky.data import Responses
from nedelsky.data.items import MAX_OPTIONS
from nedelsky.errors import InputError, choose
from nedelsky.fitting import tables, uncertainty
from nedelsky.fitting.estimate import estimate
from nedelsky.fitting.notes import caveats, substitutions
from nedelsky.fitting.result import Fit
from nedelsky.fitting.structure import Structure
from nedelsky.fitting.survey import Survey
from nedelsky.missing import DEFAULT_RULE, RULES
from nedelsky.missing.joint import Joint
from nedelsky.missing.sections import HAZARD
from nedelsky.models import DEFAULT_MODEL, MODELS
from nedelsky.models.bank import Bank
from nedelsky.threads import serial_blas

ESTIMATORS = ("direct", "em", "em-laplace")


@serial_blas()
def fit(
    data: Responses,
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

    Example:
        >>> import nedelsky as nd
        >>> nd.fit(nd.simulate(500, 20, seed=1).responses).converged
        True
    """
    bank = Bank(MODELS[choose("model", model, MODELS)], data.items)
    rule = RULES[choose("blank rule", missing, RULES)]
    if isinstance(rule, Joint) and not after_omit:
        rule = replace(rule, after_omit=False)
    survey = Survey.of(data, se, replication)
    counts = data.counts()
    if not counts[:, :MAX_OPTIONS].any():
        raise InputError("Nobody answered any item, so there is nothing to fit.")

    labels, groups, weights = survey.labels, survey.groups, survey.weights
    structure = Structure.starting(bank, rule, data, counts, len(labels) or 1)
    answers = float(np.percentile(counts[:, :MAX_OPTIONS].sum(1), 25)) + 1
    if anchor_items and anchor is None:
        raise InputError("--anchor-item names items of an earlier exam. Give its model.json with --anchor.")
    anchors, link = None, {}
    # The modules that SciPy makes slow to import wait until they are wanted.
    if choose("estimator", estimator, ESTIMATORS if anchor is None else ESTIMATORS[:1]) != "direct":
        from nedelsky.fitting.paper_estimate import by_paper_em

        found = by_paper_em(estimator, structure, survey, shrink=priors)
    elif anchor is None:
        found = estimate(structure, structure.sheets(groups, weights), answers, shrink=priors)
    else:
        from nedelsky.fitting.anchoring import Anchors, anchored

        common = Anchors.of(anchor, model, data.items, anchor_items)
        free = estimate(structure, structure.sheets(groups, weights), answers, shrink=priors)
        structure, anchors, link["link_error"] = anchored(common, free, counts)
        found = estimate(structure, free.sheets, answers, shrink=priors)
    structure = found.structure
    spread, form, remarks = uncertainty.errors(found, survey, shrink=priors)

    layout, x = structure.layout, found.evaluation.table.x
    items, options, elements = tables.item_tables(bank, counts, layout, x, spread)
    remarks = [*remarks, *caveats(items, options, data.n_persons, priors=priors, converged=found.converged)]
    return Fit(
        model=model,
        missing=missing,
        priors=priors,
        test=data.items,
        codes=data.codes,
        parameters=layout.named(x),
        group_names=tuple(labels),
        group_shares=np.bincount(groups, weights) / weights.sum(),
        grid=found.evaluation.table.grid,
        sections=tuple(p.section for p in data.passages) if HAZARD in layout.positions else (),
        loglik=found.evaluation.loglik,
        converged=found.converged,
        n_persons=data.n_persons,
        n_parameters=structure.n_parameters,
        figures=tables.test_figures(layout, x, spread) | link,
        item_estimates=items,
        options=options,
        groups=tables.group_table(survey, layout, x, spread) if labels else None,
        elements=elements,
        caveats=(*substitutions(bank), *remarks, *structure.notes),
        se=form,
        replication=replication,
        after_omit=after_omit,
        estimator=estimator,
        anchors=anchors,
        data=data,
        anchor=anchor,
    )
