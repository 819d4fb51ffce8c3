"""The tables that say whether scores by topic are worth reporting, and whom they tell something."""

from collections import Counter
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from nedelsky.analysis.topics import haberman
from nedelsky.analysis.topics.profiles import profiles
from nedelsky.classical.points import MarkScheme
from nedelsky.classical.weights import is_pretest
from nedelsky.data import Responses
from nedelsky.errors import InputError
from nedelsky.fitting.fit import fit as fit_model
from nedelsky.fitting.fitted import FittedModel
from nedelsky.fitting.groups import person_weights
from nedelsky.fitting.result import Fit, internals, model_of, sheets_of
from nedelsky.fitting.topics.tied import BLANKS
from nedelsky.forks import fork_safe
from nedelsky.inference.sampling import counted_sheets
from nedelsky.threads import serial_blas


@dataclass(frozen=True, eq=False)
class Subscores:
    """What `nedelsky.subscores` found.

    Attributes:
        topics: A row for each topic, with its points, its reliability and Haberman's test. `adds_value` is
            whether its points tell more of it than the total does, and null where the sample cannot tell.
        profiles: A row for each person and topic. The `verdict` is "strength", "weakness" or "neither", and
            null where no score could have been beyond chance.
    """

    topics: pl.DataFrame
    profiles: pl.DataFrame

    def tables(self) -> dict[str, pl.DataFrame]:
        """Name the tables for writing.

        Returns:
            Each table, under the stem of its file's name.
        """
        return {"topics": self.topics, "topic_profiles": self.profiles}


@fork_safe
@serial_blas()
def subscores(fit: Fit, data: Responses | None = None) -> Subscores:
    """Test whether each topic's score tells more than the total, and find people's strengths and weaknesses.

    Args:
        fit: A fit whose key has topics. It may be a loaded one.
        data: New sheets. The default is those that were fitted.

    Returns:
        The tables `topics` and `profiles`.

    Raises:
        InputError: If the key has no topics, or nobody answered anything.

    Example:
        >>> import nedelsky as nd
        >>> fit = nd.fit(nd.simulate(1000, 40, seed=1, topics=2, correlation=0.3).responses)
        >>> subscores(fit).topics["adds_value"].to_list()
        [True, True]
    """
    distributed = internals(fit).distributed if data is None else None
    if distributed and internals(fit).data is None:
        fit = fit.sampled()
    sheets = sheets_of(fit, data)
    topics = _topics(fit, counted_sheets(sheets))
    of_sheets = partial(profiles, _model_of_answers(fit), topics["topic"].to_list())
    return Subscores(topics, distributed.rows(of_sheets) if distributed else of_sheets(sheets))


def _model_of_answers(fit: Fit) -> FittedModel:
    """The rule `wrong` makes often-blank items look hard to those who answer, so they are fitted again."""
    data, settings = internals(fit).data, internals(fit).settings
    if fit.missing != "wrong" or data is None or not data.counts()[:, BLANKS].any():
        return model_of(fit)
    return model_of(
        fit_model(data, fit.model, "ignore", scored_model=settings.scored_model, se=False, topics=False)
    )


def _topics(fit: Fit, data: Responses) -> pl.DataFrame:
    scores = fit.topic_scores(data)
    if not data.present.any():
        raise InputError("Nobody on these sheets answered anything, so the topics cannot be described.")
    weight = pl.col("weight")

    def mean(values: pl.Expr, among: pl.Expr) -> pl.Expr:
        return (values * weight).filter(among).sum() / weight.filter(among).sum()

    theta, is_scored = pl.col("theta"), pl.col("theta").is_not_null()
    is_given = (pl.col("max_points") > 0) | (pl.col("max_points").max() == 0)
    variance = mean((theta - mean(theta, is_scored)) ** 2, is_scored)
    table = (
        scores.with_columns(weight=person_weights(data).repeat(len(scores) // data.n_persons))
        .group_by("topic", maintain_order=True)
        .agg(
            max_points=mean(pl.col("max_points"), is_given).round(9),
            mean_points=mean(pl.col("points"), is_given),
            theta_reliability=variance / (variance + mean(pl.col("theta_se") ** 2, is_scored)),
        )
    )
    figures = np.full((len(haberman.Prmse._fields), len(table)), np.nan)
    method, found = _haberman(fit, data)
    if found:
        figures[:, : len(found.own)] = found
    own, total, low, high = figures
    counts = Counter(item.topic for item in data.items if item.status != "pretest")
    counts.update(item.topic for item in data.codes.credited)
    return table.select(
        "topic",
        pl.Series("n_items", [counts[name] for name in table["topic"]]),
        "max_points",
        "mean_points",
        pl.Series("reliability", own),
        "theta_reliability",
        pl.Series("prmse_total", total),
        adds_value=pl.when(pl.Series(low > haberman.TINY))
        .then(True)
        .when(pl.Series(high < haberman.TINY))
        .then(False),
        method=pl.lit(method, pl.String),
    ).fill_nan(None)


def _haberman(fit: Fit, data: Responses) -> tuple[str | None, haberman.Prmse | None]:
    """The method that suits these sheets, and its figures."""
    scheme, topics, matrix = internals(fit).scheme or MarkScheme(), internals(fit).topics, data.matrix
    sets = matrix.item_sets(matrix.administered & ~is_pretest(data.items)[matrix.items], data.n_items)[1]
    is_usual = sets == np.bincount(sets).argmax()
    if is_usual.all():
        return "classical", haberman.classical(data, scheme)
    if topics:
        return "model", haberman.by_model(model_of(fit), topics, data, scheme)
    if is_usual.mean() > 1 / 2:
        return "classical", haberman.classical(data.take(is_usual), scheme)
    return None, None
