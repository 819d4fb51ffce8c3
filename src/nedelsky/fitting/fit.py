"""`nedelsky.fit`."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from nedelsky.arrays import Ints
from nedelsky.data import Responses
from nedelsky.data.items import MAX_OPTIONS
from nedelsky.errors import InputError, choose
from nedelsky.fitting import tables, uncertainty
from nedelsky.fitting.cluster import Partitions, Spread
from nedelsky.fitting.estimate import estimate
from nedelsky.fitting.linking import Linking, count_answers
from nedelsky.fitting.local import Local
from nedelsky.fitting.notes import caveats, substitutions
from nedelsky.fitting.result import Fit
from nedelsky.fitting.structure import Structure
from nedelsky.forks import fork_safe
from nedelsky.missing import DEFAULT_RULE, RULES
from nedelsky.missing.joint import Joint
from nedelsky.missing.sections import HAZARD
from nedelsky.models import DEFAULT_MODEL, MODELS
from nedelsky.models.bank import Bank
from nedelsky.threads import serial_blas

ESTIMATORS = ("direct", "em", "em-laplace")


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
    outline, survey, counts = source.outline, source.survey(se, replication), source.counts()
    bank = Bank(item_model, outline.items)
    answered = counts[:, :MAX_OPTIONS].sum(1)
    if not answered.any():
        raise InputError("Nobody answered any item, so there is nothing to fit.")

    labels, groups, weights = survey.labels, survey.groups, survey.weights
    structure = Structure.starting(
        bank, rule, outline, counts, len(labels) or 1, source.census(rule, bank, counts)
    )
    by_group = (
        source.total(partial(count_answers, labels=labels)) if len(labels) > 1 else answered[None] * 1.0
    )
    linking = Linking.of(by_group, survey.sizes)
    structure = replace(structure, references=linking.references)
    answers = float(np.percentile(answered, 25)) + 1
    if anchor_items and anchor is None:
        raise InputError("--anchor-item names items of an earlier exam. Give its model.json with --anchor.")
    anchors, link = None, {}
    # The modules that SciPy makes slow to import wait until they are wanted.
    if choose("estimator", estimator, ESTIMATORS if anchor is None else ESTIMATORS[:1]) != "direct":
        from nedelsky.fitting.paper_estimate import by_paper_em

        found = by_paper_em(estimator, structure, survey, shrink=priors)
    elif anchor is None:
        found = estimate(structure, source.sheets(structure, survey), answers, shrink=priors)
    else:
        from nedelsky.fitting.anchoring import Anchors, anchored

        common = Anchors.of(anchor, model, outline.items, anchor_items)
        free = estimate(structure, source.sheets(structure, survey), answers, shrink=priors)
        structure, anchors, link["link_error"] = anchored(common, free, counts)
        is_anchor = np.isin([item.name for item in bank.items], anchors.filter(status="anchor")["item"])
        linking = Linking.of(by_group, survey.sizes, is_anchor)
        structure = replace(structure, references=linking.references)
        found = estimate(structure, free.sheets, answers, shrink=priors)
    structure = found.structure
    spread, form, remarks = uncertainty.errors(found, survey, shrink=priors)

    layout, x = structure.layout, found.evaluation.table.x
    items, options, elements = tables.item_tables(
        bank, counts - source.total(_absentees_counts), layout, x, spread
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
        sections=tuple(p.section for p in outline.passages) if HAZARD in layout.positions else (),
        loglik=found.evaluation.loglik,
        converged=found.converged,
        n_persons=len(weights),
        n_parameters=structure.n_parameters,
        figures=tables.test_figures(layout, x, spread) | link,
        item_estimates=items,
        options=options,
        groups=tables.group_table(survey, linking.unlinked, layout, x, spread) if labels else None,
        elements=elements,
        caveats=(*substitutions(bank), *remarks, *structure.notes),
        se=form,
        replication=replication,
        after_omit=after_omit,
        estimator=estimator,
        anchors=anchors,
        data=data if isinstance(data, Responses) else None,
        spread=source if isinstance(source, Spread) else None,
        anchor=anchor,
    )


def _absentees_counts(data: Responses) -> Ints:
    return data.take(~data.present).counts()


def _source(data: Responses | Partitions, scheduler: Any, *, needs_sheets: bool) -> Local | Spread:
    if isinstance(data, Responses) and scheduler is None:
        return Local(data)
    if not isinstance(data, Partitions) or scheduler is None:
        raise InputError("fit takes sheets from nedelsky.read, or those from nedelsky.scan with a scheduler.")
    if needs_sheets:
        raise InputError("--replication and the paper's EM run on one machine only. Leave out --scheduler.")
    return Spread(data, scheduler)
