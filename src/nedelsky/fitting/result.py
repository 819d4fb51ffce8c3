"""A fitted model, and its saved form."""

import os
from dataclasses import dataclass
from typing import Any

import polars as pl

from nedelsky.data import Responses
from nedelsky.errors import InputError
from nedelsky.fitting import saving
from nedelsky.fitting.calibration import Calibration
from nedelsky.fitting.eliminations import eliminations
from nedelsky.fitting.scores import scores


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Calibration):
    """What `nedelsky.fit` found. In the tables, each estimate `x` has a neighbour `x_se`.

    Attributes:
        priors: Whether priors were used.
        loglik: The marginal log-likelihood, without the priors.
        converged: Whether the estimates are a stationary point.
        n_parameters: The number of free parameters in the likelihood.
        figures: The estimates that belong to the whole test.
        items, options, groups: One row for each; `groups` is None if the data had none.
        elements: For the signal model, one row for each content element.
        caveats: What could not be estimated.
        se: The form of the standard errors, or None if there are none.
        replication, after_omit, estimator: As given to `nedelsky.fit`.
        data: The fitted sheets. They are never saved, so a loaded model has none.
    """

    priors: bool
    loglik: float
    converged: bool
    n_persons: int
    n_parameters: int
    figures: dict[str, float | None]
    items: pl.DataFrame
    options: pl.DataFrame
    groups: pl.DataFrame | None
    elements: pl.DataFrame | None
    caveats: tuple[str, ...]
    se: str | None = None
    replication: str | None = None
    after_omit: bool = True
    estimator: str = "direct"
    data: Responses | None = None

    @property
    def notes(self) -> tuple[str, ...]:
        """The caveats, after the notes on reading. Those can name people, so they are not saved."""
        return (*(self.data.notes if self.data else ()), *self.caveats)

    @property
    def summary(self) -> dict[str, Any]:
        """The content of `summary.json`."""
        names = ("model", "missing", "priors", "n_persons", "n_parameters", "loglik", "converged")
        facts = {name: getattr(self, name) for name in (*names, "estimator", "se", "replication")}
        return {**facts, "n_items": len(self.test), **self.figures, "notes": list(self.notes)}

    def scores(self, data: Responses | None = None, method: str = "eap") -> pl.DataFrame:
        """Each person's ability, in input order, by "eap", "map", "ml" or "wle". The model's key is used."""
        return scores(self, self.sheets(data), method)

    def eliminations(self, data: Responses | None = None) -> pl.DataFrame:
        """For each person and distractor, the posterior chance that they had ruled it out."""
        return eliminations(self, self.sheets(data))

    def sheets(self, data: Responses | None = None) -> Responses:
        """`data` in the terms of this model's items, or else the fitted sheets."""
        if data is not None:
            return data.as_test(self.test)
        if self.data is None:
            raise InputError("A saved model holds no answer sheets. Pass the sheets to use as `data`.")
        return self.data

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write everything but the people to a JSON file, which `nedelsky.load` reads."""
        saving.write(path, self)

    def __repr__(self) -> str:
        return (
            f"Fit(model={self.model!r}, missing={self.missing!r}, n_persons={self.n_persons}, "
            f"n_items={len(self.test)}, loglik={self.loglik:.3f}, converged={self.converged})"
        )


def load(path: str | os.PathLike[str]) -> Fit:
    """Open a model that `Fit.save` or `nedelsky analyze` wrote."""
    return saving.read(path, Fit)
