"""The two parts of a fit that are saved: what users read, and what the library computes with."""

from dataclasses import dataclass, field

import polars as pl

from nedelsky.classical.points import MarkScheme
from nedelsky.classical.results import Distribution
from nedelsky.fitting.cuts import Cut
from nedelsky.fitting.fitted import FittedModel
from nedelsky.fitting.lineage import Lineage
from nedelsky.fitting.reporting_scale import ReportingScale
from nedelsky.fitting.settings import Settings
from nedelsky.fitting.topics.model import Topics


@dataclass(frozen=True, eq=False, repr=False)
class Outcome:
    """The public attributes of a `Fit`, which describes them."""

    loglik: float
    converged: bool
    n_persons: int
    n_parameters: int
    options: pl.DataFrame
    groups: pl.DataFrame | None
    elements: pl.DataFrame | None
    anchors: pl.DataFrame | None


@dataclass(frozen=True, eq=False)
class Calibration:
    """The rest, which users do not see.

    Attributes:
        model: The estimates, as something to compute with.
        settings: What the fit was asked for. `se` is the method that was used, or False.
        item_estimates: `Fit.items`, before any classical figures and their flags are added.
        figures: The estimates that belong to the whole test.
        caveats: What could not be estimated.
        scheme: How `Fit.scores` gives points.
        topics: The correlated abilities of the key's topics, if those were fitted.
        standard: The pass mark and the grades as abilities, once those are found. See `standard_of`.
        lineage: Where the items' parameters come from. A model from an earlier release has none.
        reporting_scale: How abilities are shown. Everything else here is on the model's own scale.
        distribution: In a saved model, the original sitting's percentages, among which new sheets are ranked.
    """

    model: FittedModel
    settings: Settings
    item_estimates: pl.DataFrame
    figures: dict[str, float | None]
    caveats: tuple[str, ...]
    scheme: MarkScheme | None = None
    topics: Topics | None = None
    standard: tuple[Cut, ...] = field(default=(), kw_only=True)
    lineage: Lineage | None = field(default=None, kw_only=True)
    reporting_scale: ReportingScale = field(default=ReportingScale(), kw_only=True)
    distribution: Distribution | None = field(default=None, kw_only=True)
