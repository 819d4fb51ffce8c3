"""A fitted model, and its saved form."""

import os
from dataclasses import dataclass, fields, replace
from functools import cached_property, partial
from html import escape
from typing import Any

import polars as pl

from nedelsky.classical.faults import faults
from nedelsky.classical.figures import Classical
from nedelsky.classical.findings import with_flags
from nedelsky.classical.points import MarkScheme
from nedelsky.data import Responses
from nedelsky.errors import InputError
from nedelsky.fitting import saving
from nedelsky.fitting.cluster import Distributed
from nedelsky.fitting.eliminations import eliminations
from nedelsky.fitting.fitted import FittedModel
from nedelsky.fitting.scores import scores
from nedelsky.fitting.settings import Settings
from nedelsky.forks import fork_safe


@dataclass(frozen=True, eq=False, repr=False)
class Fit(FittedModel):
    """What `nedelsky.fit` found. In the tables, each estimate `x` has a neighbour `x_se`.

    Attributes:
        priors: Whether priors were used.
        loglik: The marginal log-likelihood, without the priors.
        converged: Whether the estimates are a stationary point.
        n_parameters: The number of free parameters in the likelihood.
        figures: The estimates that belong to the whole test.
        item_estimates: What `items` is made from.
        options, groups: One row for each; `groups` is None if the data had none.
        elements: For the signal model, one row for each content element.
        caveats: What could not be estimated.
        se: The form of the standard errors, or None if there are none.
        replication, after_omit, estimator: As given to `nedelsky.fit`.
        scheme: How `scores` gives points. See `marked`.
        anchors: If the fit was put on an earlier one's scale, one row for each item that they share.
        data, distributed, anchor: See `Internals`.
    """

    priors: bool
    loglik: float
    converged: bool
    n_persons: int
    n_parameters: int
    figures: dict[str, float | None]
    item_estimates: pl.DataFrame
    options: pl.DataFrame
    groups: pl.DataFrame | None
    elements: pl.DataFrame | None
    caveats: tuple[str, ...]
    se: str | None = None
    replication: str | None = None
    after_omit: bool = True
    estimator: str = "direct"
    scheme: MarkScheme | None = None
    anchors: pl.DataFrame | None = None
    data: Responses | None = None
    distributed: Distributed | None = None
    anchor: "Fit | None" = None

    @cached_property
    def _model(self) -> FittedModel:
        return FittedModel(**{field.name: getattr(self, field.name) for field in fields(FittedModel)})

    @cached_property
    def classical(self) -> Classical:
        return Classical.of(self.sheets())

    @cached_property
    @fork_safe
    def items(self) -> pl.DataFrame:
        """Each item's estimates, its correlation with the rest score, and the flags that its counts raise."""
        if self.data is None:
            return self.item_estimates
        table = self.item_estimates.with_columns(self.classical.item_rest)
        return with_flags(table, list(faults(self.classical)))

    @property
    def reference_group(self) -> str | None:
        """The group that sets the scale, and so has mean 0. None without groups, or on an anchor's scale."""
        if self.groups is None or self.anchors is not None:
            return None
        return str(self.groups.filter(mean=0.0)["group"][0])

    @property
    def unlinked_groups(self) -> tuple[str, ...]:
        """The groups that common items do not put on the reported scale. They have no mean or SD."""
        return () if self.groups is None else tuple(self.groups.filter(pl.col("mean").is_null())["group"])

    @property
    def notes(self) -> tuple[str, ...]:
        """The caveats, after the notes on reading. Those can name people, so they are not saved."""
        sheets = self.distributed or self.data
        return (*(sheets.notes if sheets else ()), *self.caveats)

    @property
    def summary(self) -> dict[str, Any]:
        """The content of `summary.json`."""
        names = ("model", "missing", "priors", "n_persons", "n_parameters", "loglik", "converged")
        facts = {name: getattr(self, name) for name in (*names, "estimator", "se", "replication")}
        return {**facts, "n_items": len(self.test), **self.figures, "notes": list(self.notes)}

    @fork_safe
    def scores(self, data: Responses | None = None, method: str = "eap") -> pl.DataFrame:
        """Each person's ability, in input order, by "eap", "map", "ml" or "wle". The model's key is used."""
        if data is None and self.distributed:
            return self.distributed.rows(
                partial(replace(self, data=None, distributed=None, anchor=None).scores, method=method)
            )
        sheets = self.sheets(data)
        table = scores(self, sheets, method)
        if self.scheme is None and all(item.points == 1 for item in self.test):
            return table
        return pl.concat(
            [table[:, :2], (self.scheme or MarkScheme()).apply(sheets), table[:, 2:]], how="horizontal"
        )

    def marked(self, *, negative_marking: float | str = 0.0, pass_mark: float | str | None = None) -> "Fit":
        """The same fit, whose scores have `points` and, given a pass mark, `passed`. See `MarkScheme`."""
        return replace(self, scheme=MarkScheme(negative_marking, pass_mark))

    def eliminations(self, data: Responses | None = None) -> pl.DataFrame:
        """For each person and distractor, the posterior chance that they had ruled it out."""
        return eliminations(self, self.sheets(data))

    def sampled(self, n_persons: int = 250_000) -> "Fit":
        """A fit on a cluster, with up to about this many of its sheets fetched for reviews and reports."""
        if self.distributed is None:
            return self
        data = self.distributed.sample(n_persons)
        note = (
            f"Flags, correlations, reliability, differential functioning and observed curves are from a "
            f"random {data.n_persons:,} of the people. Estimates and scores are from everyone."
        )
        return replace(self, data=data, caveats=(*self.caveats, *[note] * (data.n_persons < self.n_persons)))

    def sheets(self, data: Responses | None = None) -> Responses:
        """`data` in the terms of this model's items, or else the fitted sheets."""
        if data is not None:
            return data.as_test(self.test)
        if self.data is None and self.distributed:
            raise InputError("The sheets are on a cluster. Fetch some with `fit.sampled()`.")
        if self.data is None:
            raise InputError("A saved model holds no answer sheets. Pass the sheets to use as `data`.")
        return self.data

    @fork_safe
    def save(self, path: str | os.PathLike[str]) -> None:
        """Write everything but the people to a JSON file, which `nedelsky.load` reads."""
        saving.write(path, replace(self, item_estimates=self.items))

    def __repr__(self) -> str:
        return (
            f"Fit(model={self.model!r}, missing={self.missing!r}, n_persons={self.n_persons}, "
            f"n_items={len(self.test)}, loglik={self.loglik:.3f}, converged={self.converged})"
        )

    def _repr_html_(self) -> str:
        outcome = "converged" if self.converged else "<strong>not converged</strong>"
        notes = "".join(f"<li>{escape(note)}</li>" for note in self.notes)
        tables = (table._repr_html_() for table in (self.groups, self.items) if table is not None)
        return (
            f"<p><code>{escape(self.model)}</code> with the blank rule <code>{escape(self.missing)}</code>: "
            f"{self.n_persons:,} people, {len(self.test):,} items, log-likelihood {self.loglik:,.2f}, "
            f"{outcome}.</p><ul>{notes}</ul>{''.join(tables)}"
        )


@dataclass(frozen=True, eq=False)
class Internals:
    """What the library keeps of a fit, and users do not see.

    Attributes:
        model: The estimates, as something to compute with.
        settings: What the fit was asked for. `se` is the form that was used, or False.
        figures: The estimates that belong to the whole test.
        caveats: What could not be estimated.
        scheme: How `Fit.scores` gives points.
        data, distributed, anchor: The fitted sheets, here or on a cluster, and the fit that set the scale.
            None of these is saved.
    """

    model: FittedModel
    settings: Settings
    figures: dict[str, float | None]
    caveats: tuple[str, ...]
    scheme: MarkScheme | None = None
    data: Responses | None = None
    distributed: Distributed | None = None
    anchor: Fit | None = None


def internals(fit: Fit) -> Internals:
    settings = Settings(
        fit.model, fit.missing, fit.priors, fit.se or False, fit.replication, fit.after_omit, fit.estimator
    )
    return Internals(
        model_of(fit), settings, fit.figures, fit.caveats, fit.scheme, fit.data, fit.distributed, fit.anchor
    )


def with_internals(fit: Fit, **changes: Any) -> Fit:
    """The same fit with some of its `Internals` replaced, such as `data` or `scheme`."""
    return replace(fit, **changes)


def model_of(fit: Fit) -> FittedModel:
    return fit._model


def sheets_of(fit: Fit, data: Responses | None = None) -> Responses:
    """`data` in the terms of the fit's items, or else the fitted sheets."""
    return fit.sheets(data)


def classical_of(fit: Fit) -> Classical:
    """The classical figures of the fitted sheets."""
    return fit.classical


@fork_safe
def load(path: str | os.PathLike[str]) -> Fit:
    """Open a model that `Fit.save` or `nedelsky analyze` wrote."""
    return saving.read(path, Fit)
