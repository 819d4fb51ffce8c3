"""Item models and blank rules side by side. Only likelihoods of the same data are ranked together."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from nedelsky import progress
from nedelsky.analysis.candidates import Candidate, Target, candidates_for, targets_of
from nedelsky.analysis.folds import person_folds
from nedelsky.arrays import Bools, Floats, Ints
from nedelsky.data import Responses
from nedelsky.data.items import MAX_OPTIONS
from nedelsky.fitting.fit import fit as fit_model
from nedelsky.fitting.fitted import FittedModel
from nedelsky.fitting.result import Fit, model_of
from nedelsky.inference.hat_matrix import effective_parameters
from nedelsky.inference.right_wrong import right_wrong
from nedelsky.inference.sampling import Sample
from nedelsky.text import listed
from nedelsky.threads import serial_blas

PER = 1000


@dataclass(frozen=True, eq=False)
class Comparison:
    """What `nedelsky.compare` found.

    Attributes:
        table: A row for each model, rule and outcome. Rows are comparable only within a `set`, where the
            best `held_out` comes first.
        notes: What to bear in mind when reading it.
    """

    table: pl.DataFrame
    notes: tuple[str, ...]


@serial_blas()
def compare(
    data: Responses,
    models: str | Iterable[str] | None = None,
    missing: str | Iterable[str] | None = None,
    *,
    scored_model: str | Iterable[str] | None = None,
    folds: int = 3,
    priors: bool = True,
) -> Comparison:
    """Fit every model under every rule, and rank those of the same data by cross-validated log-likelihood.

    Args:
        data: The answer sheets.
        models: The names of the item models. The default is the Nedelsky family and its main rivals.
        missing: The names of the blank rules. The default is "ignore". If neither models nor rules are
            given and blanks are common, the default model is also fitted under each joint rule.
        scored_model: The names of the models for items with several marks. The default is each item model's
            own. If no item models are given either, the default one is also fitted with the other two.
        folds: The number of folds. A person's is their row number modulo this, unless that would split
            clusters or fall in step with the booklets or groups.
        priors: Whether the fits use priors, as for `nedelsky.fit`.

    Returns:
        The `table`, with a row for each model, rule and outcome, and its `notes`.

    Example:
        >>> import nedelsky as nd
        >>> data = nd.simulate(900, 12, seed=1).responses
        >>> compare(data, ["nedelsky-slope", "nominal"]).table["model"].to_list()
        ['nedelsky-slope', 'nominal']
    """
    targets, sample = targets_of(data, candidates_for(data, models, missing, scored_model)), Sample.of(data)
    answers = (data.answers >= 0).sum(1)
    fold = person_folds(data, folds)
    n_fits, done = len(targets) * (folds + 1), iter(range(len(targets) * (folds + 1)))

    def fitted(sheets: Responses, candidate: Candidate) -> Fit:
        progress.report("Comparing", next(done) / n_fits)
        with progress.listening(lambda _stage, _share: None):
            return fit_model(
                sheets,
                candidate.model,
                candidate.missing,
                scored_model=candidate.scored_model,
                priors=priors,
                se=False,
                topics=False,
            )

    n_persons = int(((sample.weights > 0) & data.present).sum())
    facts = {
        candidate: _facts(fitted(data, candidate), data, n_persons, priors=priors) for candidate in targets
    }
    sets: dict[Target, dict[Candidate, Floats]] = defaultdict(
        lambda: defaultdict(lambda: np.zeros(len(fold)))
    )
    unseen = np.zeros(data.n_items, bool)
    for number in range(folds):
        seen, held_out = data.take((fold != number) & (sample.weights > 0)), data.take(fold == number)
        unseen |= _answered(held_out) & ~_answered(seen)
        for candidate, judged_on in targets.items():
            fit = fitted(seen, candidate)
            facts[candidate]["converged"] &= fit.converged
            for target in judged_on:
                model = model_of(fit) if target == judged_on[0] else right_wrong(model_of(fit))
                sets[target][candidate][fold == number] = sheet_logliks(model, held_out)

    rows = []
    for number, (target, logliks) in enumerate(sets.items(), start=1):
        for candidate, figures in _ranked(logliks, answers, sample):
            # A likelihood that was maximised for another outcome has no AIC or BIC for this one.
            withheld = {} if target == targets[candidate][0] else dict.fromkeys(("loglik", "aic", "bic"))
            names = {"set": number, **target._asdict(), **candidate._asdict()}
            rows.append(names | facts[candidate] | withheld | figures)
    table = pl.DataFrame(rows, infer_schema_length=None).fill_nan(None)
    unused = [] if table["scored_model"].count() else ["scored_model"]
    return Comparison(
        table.select(pl.exclude("converged", *unused), "converged"),
        tuple(_notes(table, [item.name for item, lost in zip(data.items, unseen, strict=True) if lost])),
    )


def sheet_logliks(model: FittedModel, data: Responses) -> Floats:
    """Each sheet's marginal log-likelihood, under the prior of its person's group."""
    return np.concatenate(list(model.posteriors(data, lambda run: run.logliks, by_group=True)))


def _answered(data: Responses) -> Bools:
    return np.asarray(data.counts()[:, :MAX_OPTIONS].any(1))


def _facts(fit: Fit, data: Responses, n_persons: int, *, priors: bool) -> dict[str, Any]:
    """The columns that come from the fit to all the sheets."""
    n_effective = float(fit.n_parameters)
    if priors:
        n_effective = min(effective_parameters(model_of(fit), data), n_effective)
    return {
        "n_parameters": fit.n_parameters,
        "n_effective": n_effective,
        "loglik": fit.loglik,
        "aic": 2 * n_effective - 2 * fit.loglik,
        "bic": float(np.log(n_persons) * n_effective - 2 * fit.loglik),
        "converged": bool(fit.converged),
    }


def _ranked(
    logliks: dict[Candidate, Floats], answers: Ints, sample: Sample
) -> Iterator[tuple[Candidate, dict[str, float]]]:
    """One set, best first, from each person's held-out log-likelihood."""
    total = sample.weights @ answers / PER
    means = {candidate: float(sample.weights @ each / total) for candidate, each in logliks.items()}
    best, *_ = order = sorted(means, key=lambda candidate: -means[candidate])
    for candidate in order:
        difference = means[candidate] - means[best]
        influence = (logliks[candidate] - logliks[best] - difference * answers / PER) / total
        error = np.nan if candidate == best else float(sample.errors(influence)[0])
        yield candidate, {"held_out": means[candidate], "difference": difference, "difference_se": error}


def _notes(table: pl.DataFrame, unseen: list[str]) -> Iterator[str]:
    failed = table.filter(~pl.col("converged")).select(Candidate._fields).unique(maintain_order=True)
    if names := [f"{each.name} under '{each.missing}'" for each in map(Candidate._make, failed.iter_rows())]:
        yield f"Some fits of {listed(names)} did not converge, so treat those rows with caution."
    if unseen:
        yield (
            f"Everyone who answered {listed(unseen)} is in one fold, so those answers were predicted from no "
            "data."
        )
