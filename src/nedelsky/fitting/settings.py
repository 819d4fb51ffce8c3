"""The choices that define a fit, apart from the sheets."""

from dataclasses import dataclass, replace

from nedelsky.errors import InputError, choose
from nedelsky.missing import DEFAULT_RULE, RULES
from nedelsky.missing.base import Rule
from nedelsky.missing.joint import Joint
from nedelsky.models import DEFAULT_MODEL, MODELS, SCORED_MODELS

ESTIMATORS = ("direct", "em", "em-laplace")


@dataclass(frozen=True)
class Settings:
    """The arguments of `nedelsky.fit`, checked. `help(nedelsky.fit)` lists their values.

    Attributes:
        model: The item model.
        missing: The rule for blank cells.
        priors: Whether to shrink each item towards the others.
        se: Whether, or by which method, to find standard errors.
        replication: How the replicate weights were made.
        after_omit: Whether, in the joint model, an omit changes what happens next.
        estimator: How the likelihood is maximised.
        scored_model: The model for items with several marks. None is the default for `model`.
    """

    model: str = DEFAULT_MODEL
    missing: str = DEFAULT_RULE
    priors: bool = True
    se: bool | str = True
    replication: str | None = None
    after_omit: bool = True
    estimator: str = "direct"
    scored_model: str | None = None

    def __post_init__(self) -> None:
        if self.model in SCORED_MODELS:
            raise InputError(
                f'{self.model} is a model for items with several marks. Say `scored_model="{self.model}"`, '
                "and name the other items' with `model`."
            )
        choose("model", self.model, MODELS)
        if self.scored_model is not None:
            choose("model for several marks", self.scored_model, SCORED_MODELS)
        choose("blank rule", self.missing, RULES)
        choose("estimator", self.estimator, ESTIMATORS)

    @property
    def rule(self) -> Rule:
        """The blank rule that `missing`, `after_omit` and `priors` describe."""
        rule = RULES[self.missing]
        if isinstance(rule, Joint):
            return replace(rule, after_omit=self.after_omit, by_item=self.priors)
        return rule
