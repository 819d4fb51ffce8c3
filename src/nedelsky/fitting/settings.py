"""The choices that define a fit, apart from the sheets."""

from dataclasses import dataclass, replace

from nedelsky.errors import choose
from nedelsky.missing import DEFAULT_RULE, RULES
from nedelsky.missing.base import Rule
from nedelsky.missing.joint import Joint
from nedelsky.models import DEFAULT_MODEL, MODELS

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
    """

    model: str = DEFAULT_MODEL
    missing: str = DEFAULT_RULE
    priors: bool = True
    se: bool | str = True
    replication: str | None = None
    after_omit: bool = True
    estimator: str = "direct"

    def __post_init__(self) -> None:
        choose("model", self.model, MODELS)
        choose("blank rule", self.missing, RULES)
        choose("estimator", self.estimator, ESTIMATORS)

    @property
    def rule(self) -> Rule:
        """The blank rule that `missing` and `after_omit` describe."""
        rule = RULES[self.missing]
        return replace(rule, after_omit=self.after_omit) if isinstance(rule, Joint) else rule
