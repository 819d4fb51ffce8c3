"""Which fits `compare` makes, and which of them are fitted to the same data."""

from collections.abc import Iterable
from itertools import product
from typing import NamedTuple

from nedelsky.classical.weights import has_several_marks
from nedelsky.data import Cell, Responses
from nedelsky.data.items import MAX_OPTIONS
from nedelsky.errors import choose
from nedelsky.missing import RULES
from nedelsky.models import DEFAULT_MODEL, MODELS, SCORED_MODELS, default_scored_model
from nedelsky.models.measurement import MeasurementModel

OPTION_MODELS = ("nedelsky", "nedelsky-slope", "nedelsky-full", "nominal", "nested-3pl")
RIGHT_WRONG_MODELS = ("rasch", "2pl", "3pl")
JOINT_RULES = tuple(name for name, rule in RULES.items() if rule.is_joint)
RIGHT_WRONG, JOINT = "right/wrong", "joint"
# The outcomes of a test of several-mark items alone, and of right or wrong beside some items' own options.
SCORE, MIXED = "score", "mixed"
# With at least this many blanks to an answer, the joint rules are compared without being asked for.
MANY_BLANKS = 0.01


class Candidate(NamedTuple):
    model: str
    missing: str
    scored_model: str | None

    @property
    def name(self) -> str:
        return f"{self.model} with {self.scored_model}" if self.scored_model else self.model


class Target(NamedTuple):
    """The data that a likelihood is of: what it records of an answer, and how it counts a blank."""

    outcome: str
    blanks: str


def candidates_for(
    data: Responses,
    models: str | Iterable[str] | None,
    missing: str | Iterable[str] | None,
    scored_models: str | Iterable[str] | None,
) -> list[Candidate]:
    def names(given: str | Iterable[str] | None) -> list[str]:
        return [given] if isinstance(given, str) else [] if given is None else list(given)

    chosen = [choose("model", name, MODELS) for name in names(models)]
    rules = [choose("blank rule", name, RULES) for name in names(missing)]
    for_marks = [choose("model for several marks", name, SCORED_MODELS) for name in names(scored_models)]
    raw = [item for item in data.items if not item.scored]
    signal = ["signal"] * all(bool(item.lacks) for item in raw)
    usual = [*OPTION_MODELS, *signal, *RIGHT_WRONG_MODELS] if raw else RIGHT_WRONG_MODELS
    main = DEFAULT_MODEL if raw else "2pl"
    if all(item.scores for item in data.items):
        usual = [main]
    pairs = list(product(rules or ["ignore"], chosen or usual))
    if not chosen and not rules:
        counts = data.counts().sum(0)
        if counts[[Cell.OMITTED, Cell.NOT_REACHED]].sum() >= MANY_BLANKS * counts[:MAX_OPTIONS].sum():
            pairs += product(JOINT_RULES, [main])
    if not any(item.scores and not item.model for item in data.items):
        return [Candidate(model, rule, None) for rule, model in pairs]
    candidates = [
        Candidate(model, rule, name)
        for rule, model in pairs
        for name in for_marks or [default_scored_model(model)]
    ]
    if not chosen and not for_marks:
        candidates += [Candidate(main, rule, name) for rule in rules or ["ignore"] for name in SCORED_MODELS]
    return candidates


def targets_of(data: Responses, candidates: list[Candidate]) -> dict[Candidate, list[Target]]:
    """The data that each is fitted to and, if it has a rival there, their right/wrong form."""
    fitted_to = {}
    for each in candidates:
        # Each model imputes scores of its own, and so is fitted to data of its own.
        blanks = f"{each.missing} by {each.name}" if RULES[each.missing].imputes else each.missing
        fitted_to[each] = Target(_outcome(data, each.model), JOINT if each.missing in JOINT_RULES else blanks)
    targets = {candidate: [target] for candidate, target in fitted_to.items()}
    for candidate, (outcome, blanks) in fitted_to.items():
        if outcome == "option" and (reduced := Target(RIGHT_WRONG, blanks)) in fitted_to.values():
            targets[candidate].append(reduced)
    return targets


def _outcome(data: Responses, model: str) -> str:
    """What the model records of the items that are right or wrong. Several marks are always kept whole."""
    sizes = MeasurementModel(MODELS[model], data.items).sizes[~has_several_marks(data.items)]
    if not len(sizes):
        return SCORE
    # An item with two categories, such as one already scored, is right/wrong under any model.
    if sizes.max() == 2:
        return RIGHT_WRONG
    return MIXED if MODELS[model].outcome == RIGHT_WRONG else MODELS[model].outcome
