"""`nedelsky.fit`."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

from nedelsky.data import Responses
from nedelsky.data.reading.options import TableSource
from nedelsky.errors import InputError, choose
from nedelsky.fitting.anchoring import Stable
from nedelsky.fitting.bank import Bank, as_anchor, earlier_of
from nedelsky.fitting.cluster import Distributed, Partitions
from nedelsky.fitting.fixed_items import FixedItems
from nedelsky.fitting.local import Local
from nedelsky.fitting.problem import Problem
from nedelsky.fitting.published import Published
from nedelsky.fitting.replication import scheme_of
from nedelsky.fitting.result import Fit, internals, reporting_scale, unscaled, with_internals, with_scale
from nedelsky.fitting.settings import Settings
from nedelsky.fitting.solution import Solution
from nedelsky.fitting.topics.model import topic_names
from nedelsky.forks import fork_safe
from nedelsky.missing import DEFAULT_RULE
from nedelsky.models import DEFAULT_MODEL
from nedelsky.threads import serial_blas
lazy from nedelsky.fitting.topics.attaching import with_topics


@fork_safe
@serial_blas()
def fit(
    data: Responses | Partitions,
    model: str = DEFAULT_MODEL,
    missing: str = DEFAULT_RULE,
    *,
    scored_model: str | None = None,
    priors: bool = True,
    se: bool | str = True,
    replication: str | None = None,
    after_omit: bool = True,
    estimator: str = "direct",
    anchor: Fit | Bank | Iterable[Fit | Bank] | None = None,
    anchor_items: Iterable[str] | None = None,
    fixed_items: TableSource | None = None,
    scaling_constant: float | None = None,
    step_sign: str | None = None,
    scheduler: Any = None,
    topics: bool = True,
) -> Fit:
    """Fit an item model by marginal likelihood.

    Args:
        data: The answer sheets. Their groups, weights, clusters and replicate weights, if any, are used.
        model: The item model.

            - "nedelsky": people rule out distractors, and guess among the rest. All slopes are equal.
            - "nedelsky-slope": the same, with a slope for each item.
            - "nedelsky-full": the same, with a slope and an attractiveness for each distractor.
            - "signal": recognising a content element rules out every distractor that lacks it.
            - "subset": "nedelsky", for sheets on which people crossed options out.
            - "decide": Revuelta's model of the odds of the key against each distractor.
            - "nominal": Bock's nominal response model.
            - "nested-2pl", "nested-3pl": right or wrong, and then a nominal choice of distractor.
            - "rasch", "2pl", "3pl": the logistic models of right or wrong.

        missing: The rule for blank cells.

            - "model": omitting and abandoning are modelled jointly with ability.
            - "longford": the same, where nobody who knows the answer omits it.
            - "independent": the same, where omitting is unrelated to knowing.
            - "impute": an omit scores the item's chance of a correct guess.
            - "naep": an omit scores 1/K for K options, and items not reached are ignored.
            - "wrong": every blank is wrong.
            - "ignore": every blank is left out.

        scored_model: The model for items with several marks: "gpcm" for generalised partial credit, "pcm" for
            partial credit, or "graded". The default is "pcm" under "rasch", and otherwise "gpcm".
        priors: Shrink each item towards the others. False is plain marginal maximum likelihood.
        se: True for the standard errors that suit how people were sampled, or False for none. Or a method:
            "observed", "outer-product", "sandwich", "cluster" or "replicates".
        replication: How the replicate weights were made: "jk1", "jk2", "jkn", "brr" or "fay".
            "clusters" builds jackknife replicates from the clusters instead. Sheets with zones need none, and
            get "jk2"; "jkn" gives them two replicates a zone.
        after_omit: In the joint model, let an omit change the chances of omitting and abandoning next.
        estimator: "direct" maximises the likelihood by L-BFGS. "em" and "em-laplace" are the paper's EM, with
            quadrature or Laplace's integrals, for `fit(data, "nedelsky", "ignore", priors=False)`.
        anchor: An earlier fit of the same model or a `Bank`, on whose scale this one is to be; or several
            that share a scale. Its reporting scale is taken over too.
        anchor_items: The items that the two share. The default is all that have the same name.
        fixed_items: A file or frame of published parameters, with a row for each `item` that is to keep them:
            `slope`, `difficulty` or `intercept`, `guessing`, and `step1`, `step2`... or `threshold1`...
            The other items and the groups are estimated on their scale.
        scaling_constant: What multiplies that table's logits: 1 or 1.7. It has no default.
        step_sign: If that table has steps: "minus" where a threshold is the difficulty minus the step, as in
            TIMSS, or "plus".
        scheduler: For sheets from `nedelsky.scan`: a Dask client, or the address of a scheduler.
        topics: Whether to fit an ability for each of the key's topics as well.

    Returns:
        The estimates and their standard errors, as a `Fit` that can score sheets and be saved.

    Raises:
        InputError: If the sheets cannot be fitted as asked.

    Example:
        >>> import nedelsky as nd
        >>> nd.fit(nd.simulate(500, 20, seed=1).responses).converged
        True
    """
    replication = scheme_of(data, replication) if isinstance(data, Responses) else replication
    settings = Settings(model, missing, priors, se, replication, after_omit, estimator, scored_model)
    anchor = None if anchor is None else as_anchor(anchor)
    earlier = None if anchor is None else earlier_of(anchor)
    if earlier is not None and isinstance(data, Responses):
        data = data.as_test(earlier.alike(data.items))
    source = _source(data, scheduler, settings)
    if fixed_items is not None:
        if anchor is not None or anchor_items:
            raise InputError("`anchor` and `fixed_items` would each set the scale. Give one of them.")
        solution = _holding(source, settings, Published.read(fixed_items, scaling_constant, step_sign))
    elif scaling_constant is not None or step_sign is not None:
        raise InputError("`scaling_constant` and `step_sign` describe a table. Give it with `fixed_items`.")
    elif earlier is not None:
        choose("estimator", estimator, ["direct"])
        solution = Solution.anchored(Problem.of(source, settings), earlier, anchor_items)
    elif anchor_items:
        raise InputError("`anchor_items` names items of an earlier exam. Give its model with `anchor`.")
    else:
        solution = Solution.of(Problem.of(source, settings))
    overall = solution.reported()
    if isinstance(anchor, Bank):
        overall = with_internals(overall, bank=anchor)
    if topics and topic_names(solution.problem.items):
        overall = with_topics(overall, solution, refit)
    return with_scale(overall, reporting_scale(earlier.standard)) if earlier else overall


@fork_safe
@serial_blas()
def refit(data: Responses, settings: Settings, anchored_as: Fit | None = None) -> Fit:
    """Fit under these settings and, if `anchored_as` was put on an anchor's scale, through the same items.

    The result has no reporting scale.
    """
    if anchored_as is None or anchored_as.anchors is None:
        return fit(data, **asdict(settings), topics=False)
    if (table := internals(anchored_as).fixed_items) is not None:
        return _holding(Local(data), settings, table).reported()
    # Another blank rule moves the curves of items that have not changed, which would look like drift.
    names = Stable(anchored_as.anchors.filter(status="anchor")["item"])
    anchor = internals(anchored_as).bank or internals(anchored_as).anchor
    return unscaled(fit(data, **asdict(settings), anchor=anchor, anchor_items=names, topics=False))


def _holding(source: Local | Distributed, settings: Settings, table: Published) -> Solution:
    choose("estimator", settings.estimator, ["direct"])
    fixed = FixedItems.of(table, source.outline.items, settings)
    if isinstance(source, Local):
        source = Local(source.outline.as_test(fixed.modelled(source.outline.items)))
    return Solution.holding(Problem.of(source, fixed.settings), fixed)


def _source(data: Responses | Partitions, scheduler: Any, settings: Settings) -> Local | Distributed:
    if isinstance(data, Responses) and scheduler is None:
        return Local(data)
    if not isinstance(data, Partitions) or scheduler is None:
        raise InputError("fit takes sheets from nedelsky.read, or those from nedelsky.scan with a scheduler.")
    if settings.replication or settings.estimator != "direct":
        raise InputError("`replication` and the paper's EM run on one machine only. Leave out `scheduler`.")
    return Distributed(data, scheduler)
