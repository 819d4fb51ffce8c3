"""Item models and blank rules side by side. Only likelihoods of the same data are ranked together."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from nedelsky import progress
from nedelsky.analysis.folds import person_folds
from nedelsky.arrays import Bools, Floats, Ints
from nedelsky.data import Cell, Responses
from nedelsky.data.items import MAX_OPTIONS
from nedelsky.errors import choose
from nedelsky.fitting.fit import fit as fit_model
from nedelsky.fitting.fitted import FittedModel
from nedelsky.fitting.result import Fit, model_of
from nedelsky.inference.hat_matrix import effective_parameters
from nedelsky.inference.right_wrong import right_wrong
from nedelsky.inference.sampling import Sample
from nedelsky.missing import RULES
from nedelsky.models import DEFAULT_MODEL, MODELS
from nedelsky.models.measurement import MeasurementModel
from nedelsky.text import listed
from nedelsky.threads import serial_blas

OPTION_MODELS = ("nedelsky", "nedelsky-slope", "nedelsky-full", "nominal", "nested-3pl")
RIGHT_WRONG_MODELS = ("rasch", "2pl", "3pl")
JOINT_RULES = tuple(name for name, rule in RULES.items() if rule.is_joint)
RIGHT_WRONG, JOINT = "right/wrong", "joint"
# With at least this many blanks to an answer, the joint rules are compared without being asked for.
MANY_BLANKS = 0.01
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


class Candidate(NamedTuple):
    model: str
    missing: str


class Target(NamedTuple):
    """The data that a likelihood is of: what it records of an answer, and how it counts a blank."""

    outcome: str
    blanks: str


@serial_blas()
def compare(
    data: Responses,
    models: str | Iterable[str] | None = None,
    missing: str | Iterable[str] | None = None,
    *,
    folds: int = 3,
    priors: bool = True,
) -> Comparison:
    """Fit every model under every rule, and rank those of the same data by cross-validated log-likelihood.

    Args:
        data: The answer sheets.
        models: The names of the item models. The default is the Nedelsky family and its main rivals.
        missing: The names of the blank rules. The default is "ignore". If neither models nor rules are
            given and blanks are common, the default model is also fitted under each joint rule.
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
    targets, sample = _targets(data, _candidates(data, models, missing)), Sample.of(data)
    answers = (data.answers >= 0).sum(1)
    fold = person_folds(data, folds)
    n_fits, done = len(targets) * (folds + 1), iter(range(len(targets) * (folds + 1)))

    def fitted(sheets: Responses, candidate: Candidate) -> Fit:
        progress.report("Comparing", next(done) / n_fits)
        with progress.listening(lambda _stage, _share: None):
            return fit_model(sheets, *candidate, priors=priors, se=False)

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
    return Comparison(
        table.select(pl.exclude("converged"), "converged"),
        tuple(_notes(table, [item.name for item, lost in zip(data.items, unseen, strict=True) if lost])),
    )


def sheet_logliks(model: FittedModel, data: Responses) -> Floats:
    """Each sheet's marginal log-likelihood, under the prior of its person's group."""
    return np.concatenate(list(model.posteriors(data, lambda run: run.logliks, by_group=True)))


def _candidates(
    data: Responses, models: str | Iterable[str] | None, missing: str | Iterable[str] | None
) -> list[Candidate]:
    def names(given: str | Iterable[str] | None) -> list[str]:
        return [given] if isinstance(given, str) else [] if given is None else list(given)

    chosen = [choose("model", name, MODELS) for name in names(models)]
    rules = [choose("blank rule", name, RULES) for name in names(missing)]
    raw = [item for item in data.items if not item.scored]
    signal = ["signal"] * all(bool(item.lacks) for item in raw)
    usual = [*OPTION_MODELS, *signal, *RIGHT_WRONG_MODELS] if raw else RIGHT_WRONG_MODELS
    pairs = list(product(rules or ["ignore"], chosen or usual))
    if not chosen and not rules:
        counts = data.counts().sum(0)
        if counts[[Cell.OMITTED, Cell.NOT_REACHED]].sum() >= MANY_BLANKS * counts[:MAX_OPTIONS].sum():
            pairs += product(JOINT_RULES, [DEFAULT_MODEL if raw else "2pl"])
    return [Candidate(model, rule) for rule, model in pairs]


def _targets(data: Responses, candidates: list[Candidate]) -> dict[Candidate, list[Target]]:
    """The data that each is fitted to and, if it has a rival there, their right/wrong form."""
    fitted_to = {}
    for model, rule in candidates:
        # An item with two categories, such as one already scored, is right/wrong under any model.
        outcome = (
            RIGHT_WRONG
            if MeasurementModel(MODELS[model], data.items).sizes.max() == 2
            else MODELS[model].outcome
        )
        # Each model imputes scores of its own, and so is fitted to data of its own.
        blanks = f"{rule} by {model}" if RULES[rule].imputes else rule
        fitted_to[Candidate(model, rule)] = Target(outcome, JOINT if rule in JOINT_RULES else blanks)
    targets = {candidate: [target] for candidate, target in fitted_to.items()}
    for candidate, (outcome, blanks) in fitted_to.items():
        if outcome == "option" and (reduced := Target(RIGHT_WRONG, blanks)) in fitted_to.values():
            targets[candidate].append(reduced)
    return targets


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
    failed = table.filter(~pl.col("converged")).select("model", "missing").unique(maintain_order=True)
    if names := [f"{model} under '{rule}'" for model, rule in failed.iter_rows()]:
        yield f"Some fits of {listed(names)} did not converge, so treat those rows with caution."
    if unseen:
        yield (
            f"Everyone who answered {listed(unseen)} is in one fold, so those answers were predicted from no "
            "data."
        )
