"""What a fit gives to users, and how the rest of the library gets at what lies behind it."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property, partial
from html import escape
from typing import Any

import polars as pl

from nedelsky.arrays import Floats
from nedelsky.classical.boundaries import Grades
from nedelsky.classical.faults import faults
from nedelsky.classical.figures import Classical
from nedelsky.classical.findings import with_flags
from nedelsky.classical.points import MarkScheme
from nedelsky.classical.results import Distribution, percents_of, results
from nedelsky.data import Codes, Item, Responses
from nedelsky.errors import InputError
from nedelsky.fitting import saving
from nedelsky.fitting.cluster import Distributed
from nedelsky.fitting.cuts import Cut, merged, own_cuts
from nedelsky.fitting.eliminations import eliminations
from nedelsky.fitting.fitted import FittedModel
from nedelsky.fitting.outcome import Calibration, Outcome
from nedelsky.fitting.points_curve import PointsCurve
from nedelsky.fitting.published import Published
from nedelsky.fitting.reporting_scale import ReportingScale
from nedelsky.fitting.scores import scores
from nedelsky.fitting.topics.model import topic_names
from nedelsky.forks import fork_safe
from nedelsky.models import default_scored_model
lazy from nedelsky.fitting.bank import Bank
lazy from nedelsky.fitting.topics.scores import topic_scores


@dataclass(frozen=True, eq=False)
class Internals(Calibration):
    """What the library keeps of a fit, and users do not see.

    Attributes:
        data, distributed, anchor: The fitted sheets, here or on a cluster, and the fit that set the scale.
            None of these is saved.
        bank: The bank that set the scale, if one did. `anchor` is then its latest sitting with a standard.
        shifted_items: The common items of groups or booklets that had them at different positions.
        learnt: The covariances that the priors learnt, by pool. Nor are these saved.
        fixed_items: The table of parameters that set the scale, which is not saved either.
        unscaled: Under a reporting scale, the tables of the fit as they were without it.
    """

    data: Responses | None = None
    distributed: Distributed | None = None
    anchor: Fit | None = None
    bank: Bank | None = None
    shifted_items: pl.DataFrame | None = None
    learnt: Mapping[str | None, Floats | None] = field(default_factory=dict)
    fixed_items: Published | None = None
    unscaled: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Outcome):
    """What `nedelsky.fit` found. In the tables, each estimate `x` has a neighbour `x_se`.

    Attributes:
        loglik: The marginal log-likelihood, without the priors.
        converged: Whether the estimates are a stationary point.
        n_persons: The number of sheets that were fitted.
        n_parameters: The number of free parameters in the likelihood.
        options: One row for each option of each item, with its count and its estimates.
        groups: Each group's size, and its mean and SD of ability. None if the sheets had no groups. Under a
            joint rule, `mean_low` and `mean_high` are the range of the mean over models of the blanks that
            fit equally well. It leaves out sampling error.
        elements: For the signal model, one row for each content element. Otherwise None.
        anchors: If the fit is on an earlier one's scale, one row for each item that they share. With
            `fixed_items`, one for each of those.
    """

    _internals: Internals

    @property
    def model(self) -> str:
        """The name of the item model."""
        return self._internals.settings.model

    @property
    def missing(self) -> str:
        """The name of the rule for blank cells."""
        return self._internals.settings.missing

    @cached_property
    @fork_safe
    def items(self) -> pl.DataFrame:
        """Each item's estimates, its correlation with the rest score, and the flags that its counts raise."""
        table = reporting_scale(self).table(self._internals.item_estimates)
        if self._internals.data is None:
            return table
        table = table.with_columns(self._classical.item_rest)
        return with_flags(table, list(faults(self._classical)))

    @property
    def reference_group(self) -> str | None:
        """The group that sets the scale, with its mean at the origin. None without groups, or if anchored."""
        if self.groups is None or self.anchors is not None:
            return None
        return str(self.groups.filter(mean=reporting_scale(self).origin)["group"][0])

    @property
    def unlinked_groups(self) -> tuple[str, ...]:
        """The groups that common items do not put on the reported scale. They have no mean or SD."""
        return () if self.groups is None else tuple(self.groups.filter(pl.col("mean").is_null())["group"])

    @property
    def topic_correlations(self) -> pl.DataFrame | None:
        """The latent correlation within groups of each `topic` and each `other`. None without topics."""
        return self._internals.topics.correlations if self._internals.topics else None

    @property
    def topic_groups(self) -> pl.DataFrame | None:
        """Each group's mean and SD in each topic, and the `n` who answered in it. None without topics."""
        return reporting_scale(self).table(self._internals.topics.groups) if self._internals.topics else None

    @property
    def notes(self) -> tuple[str, ...]:
        """The notes on reading, and then on fitting. The former can name people, so they are not saved."""
        sheets = self._internals.distributed or self._internals.data
        return (*(sheets.notes if sheets else ()), *self._internals.caveats)

    @property
    def summary(self) -> dict[str, Any]:
        """The settings, the outcome, and the estimates for the whole test, as in `summary.json`."""
        settings, has_marks = self._internals.settings, any(item.scores for item in model_of(self).test)
        return {
            "model": settings.model,
            "missing": settings.missing,
            **(
                {"scored_model": settings.scored_model or default_scored_model(settings.model)}
                if has_marks
                else {}
            ),
            "priors": settings.priors,
            "n_persons": self.n_persons,
            "n_parameters": self.n_parameters,
            "loglik": self.loglik,
            "converged": self.converged,
            "estimator": settings.estimator,
            "se": settings.se or None,
            "replication": settings.replication,
            "n_items": len(model_of(self).test),
            **reporting_scale(self).figures(self._internals.figures),
            **({"scale": str(scale), "scale_unit": scale.unit} if (scale := reporting_scale(self)) else {}),
            "notes": list(self.notes),
        }

    @fork_safe
    def scores(self, data: Responses | None = None, method: str = "eap") -> pl.DataFrame:
        """Score answer sheets under this model and its key.

        Args:
            data: New sheets. The default is those that were fitted.
            method: "eap" for the posterior mean, "map" for its mode, "ml" for maximum likelihood, or "wle"
                for Warm's weighted likelihood.

        Returns:
            A row for each person, in input order, with `id`, `n_correct`, `points`, `max_points`, `theta`,
            `theta_se`, `loglik`, `flags`, `n_wrong`, `n_blank`, `percent`, `scaled_score` and the
            `percentile` in the fitted sitting. A joint rule for blanks adds `theta_inferred`, items with
            several marks `n_partial`, a pass mark `passed`, and grades `grade`.
        """
        if data is None and (distributed := self._internals.distributed):
            alone = with_internals(
                self, data=None, distributed=None, anchor=None, distribution=self._distribution
            )
            return distributed.rows(partial(alone.scores, method=method))
        model, scheme, sheets = model_of(self), self._internals.scheme or MarkScheme(), sheets_of(self, data)
        table = reporting_scale(self).table(scores(model, sheets, method))
        table = pl.concat([table[:, :2], scheme.apply(sheets), table[:, 2:]], how="horizontal")
        table = table.hstack(results(scheme, sheets, table, self._distribution))
        return table.select(pl.exclude("grade"), "^grade$")

    @fork_safe
    def topic_scores(self, data: Responses | None = None) -> pl.DataFrame:
        """Score answer sheets by topic.

        Args:
            data: New sheets. The default is those that were fitted.

        Returns:
            A row for each person and topic, in input order, with `id`, `topic`, `points`, `max_points`,
            `theta` and `theta_se`. `theta` is the posterior mean given the whole sheet.

        Raises:
            InputError: If the key has no topics.
        """
        if not topic_names(model_of(self).test):
            raise InputError("The key has no topics. Give it a column `topic`, and fit again.")
        if data is None and (distributed := self._internals.distributed):
            return distributed.rows(
                with_internals(self, data=None, distributed=None, anchor=None).topic_scores
            )
        topics, scheme = self._internals.topics, self._internals.scheme or MarkScheme()
        table = topic_scores(model_of(self), topics.model if topics else None, sheets_of(self, data), scheme)
        return reporting_scale(self).table(table)

    def marked(
        self,
        *,
        negative_marking: float | str = 0.0,
        pass_mark: float | str | None = None,
        grades: Grades | None = None,
        scaled_range: str | None = None,
    ) -> Fit:
        """Give the fit a `MarkScheme`, which is saved with it.

        Args:
            negative_marking: The share of an item's points that a wrong option loses, or "guessing".
            pass_mark: The fewest points that pass, or a percentage such as "60%".
            grades: Where each grade begins, from the highest down, such as "A=70%,B=60%,C=24,F=0".
            scaled_range: The scaled scores of no points, the pass mark and full marks, such as "200/500/800".

        Returns:
            The same fit, whose scores have these `points` and, if asked for, `passed` and `grade`.
        """
        scheme = MarkScheme(negative_marking, pass_mark, grades, scaled_range)
        is_same = scheme == replace(self._internals.scheme or MarkScheme(), scaled_range=scaled_range)
        return with_internals(self, scheme=scheme, standard=self._internals.standard if is_same else ())

    def scaled(self, mean: float, sd: float) -> Fit:
        """Report abilities on a scale such as 500/100, which is saved with the fit.

        Args:
            mean: The mean of the reference group, or of everyone if there are no groups. For an anchored
                fit, these are the anchor's people.
            sd: Their SD.

        Returns:
            The same fit, with its abilities, difficulties and their errors on that scale. Slopes and
            intercepts stay in logits.

        Raises:
            InputError: If the numbers are no scale, or an anchored fit already has another.
        """
        scale = ReportingScale.of(mean, sd, model_of(self).scale)
        if self.anchors is not None and reporting_scale(self):
            reporting_scale(self).require_same(mean, sd)
            return self
        return with_scale(self, scale)

    def eliminations(self, data: Responses | None = None) -> pl.DataFrame:
        """Find which distractors each person had probably ruled out, under one of the Nedelsky models.

        Args:
            data: New sheets. The default is those that were fitted.

        Returns:
            A row for each person and each distractor that they were shown, with `id`, `item`, `option` and
            the posterior probability that it was `eliminated`.
        """
        return eliminations(model_of(self), sheets_of(self, data))

    def sampled(self, n_persons: int = 250_000) -> Fit:
        """Fetch some of the sheets from a cluster, which reviews and reports need.

        Args:
            n_persons: About how many to fetch, at most.

        Returns:
            The same fit, holding a random sample of its sheets. A fit on one machine is returned as it is.
        """
        if self._internals.distributed is None:
            return self
        data, caveats = self._internals.distributed.sample(n_persons), self._internals.caveats
        if data.n_persons < self.n_persons:
            caveats += (
                "Flags, correlations, reliability, differential functioning and observed curves are from a "
                f"random {data.n_persons:,} of the people. Estimates and scores are from everyone.",
            )
        return with_internals(self, data=data, caveats=caveats)

    @fork_safe
    def save(self, path: str | os.PathLike[str]) -> None:
        """Write everything but the people to a JSON file, which `nedelsky.load` reads.

        Args:
            path: The file, by custom `model.json`. It is replaced whole or not at all.
        """
        saving.write(path, *saved_parts(self))

    def _items_and_codes(self) -> tuple[tuple[Item, ...], Codes]:
        """What lets a fit stand in for the key in `nedelsky.read`."""
        return model_of(self).test, model_of(self).codes

    @cached_property
    def _classical(self) -> Classical:
        return Classical.of(sheets_of(self))

    @cached_property
    def _distribution(self) -> Distribution | None:
        """The saved one, or else that of the fitted sheets under the present scheme."""
        inner, scheme = self._internals, self._internals.scheme or MarkScheme()
        if inner.distribution or (inner.data is None and inner.distributed is None):
            return inner.distribution
        work = partial(percents_of, scheme, model_of(self).test)
        return Distribution.of(
            inner.distributed.rows(work) if inner.distributed else work(sheets_of(self)), scheme
        )

    def __repr__(self) -> str:
        return (
            f"Fit(model={self.model!r}, missing={self.missing!r}, n_persons={self.n_persons}, "
            f"n_items={len(model_of(self).test)}, loglik={self.loglik:.3f}, converged={self.converged})"
        )

    def _repr_html_(self) -> str:
        outcome = "converged" if self.converged else "<strong>not converged</strong>"
        notes = "".join(f"<li>{escape(note)}</li>" for note in self.notes)
        tables = (table._repr_html_() for table in (self.groups, self.items) if table is not None)
        return (
            f"<p><code>{escape(self.model)}</code> with the blank rule <code>{escape(self.missing)}</code>: "
            f"{self.n_persons:,} people, {len(model_of(self).test):,} items, "
            f"log-likelihood {self.loglik:,.2f}, {outcome}.</p><ul>{notes}</ul>{''.join(tables)}"
        )


@fork_safe
def load(path: str | os.PathLike[str]) -> Fit:
    """Open a saved model.

    Args:
        path: A file that `Fit.save` or `nedelsky analyze` wrote, in this release or an earlier one.

    Returns:
        The fit, without its answer sheets.

    Raises:
        InputError: If the file is damaged, or comes from a later release.
    """
    return assembled(*saving.read(path))


def saved_parts(fit: Fit) -> tuple[Outcome, Calibration]:
    """All that is saved of a fit, on the model's own scale."""
    plain, inner = unscaled(fit), fit._internals
    standard = inner.standard if inner.data is None and inner.anchor is None else standard_of(fit)
    outcome = {each.name: getattr(plain, each.name) for each in fields(Outcome)}
    calibration = {each.name: getattr(inner, each.name) for each in fields(Calibration)}
    return Outcome(**outcome), replace(
        Calibration(**calibration),
        item_estimates=plain.items,
        standard=standard,
        distribution=fit._distribution,
    )


def assembled(outcome: Outcome, calibration: Calibration) -> Fit:
    """The fit that has these `saved_parts`."""
    fit = Fit(**vars(outcome), _internals=Internals(**vars(calibration)))
    return with_scale(fit, calibration.reporting_scale)


def internals(fit: Fit) -> Internals:
    return fit._internals


def with_internals(fit: Fit, **changes: Any) -> Fit:
    """The same fit with some of its `Internals` replaced, such as `data` or `scheme`."""
    return replace(fit, _internals=replace(fit._internals, **changes))


def reporting_scale(fit: Fit) -> ReportingScale:
    """How the fit's public tables show abilities. `model_of` and `internals` keep the model's own scale."""
    return fit._internals.reporting_scale


def with_scale(fit: Fit, scale: ReportingScale) -> Fit:
    """The same fit, shown on this scale in place of any that it had."""
    if not scale and not reporting_scale(fit):
        return fit
    plain = fit._internals.unscaled or {"options": fit.options, "groups": fit.groups}
    shown: dict[str, Any] = {
        name: None if each is None else scale.table(each) for name, each in plain.items()
    }
    return with_internals(replace(fit, **shown), reporting_scale=scale, unscaled=plain if scale else {})


def unscaled(fit: Fit) -> Fit:
    """The same fit on the model's own scale. Whatever computes with a fit's tables takes them from this."""
    return with_scale(fit, ReportingScale())


def model_of(fit: Fit) -> FittedModel:
    return fit._internals.model


def sheets_of(fit: Fit, data: Responses | None = None) -> Responses:
    """`data` in the terms of the fit's items, or else the fitted sheets."""
    if data is not None:
        return data.as_test(model_of(fit).test, model_of(fit).codes.credited)
    if fit._internals.data is not None:
        return fit._internals.data
    if fit._internals.distributed:
        raise InputError("The sheets are on a cluster. Fetch some with `fit.sampled()`.")
    raise InputError("A saved model holds no answer sheets. Pass the sheets to use as `data`.")


def sitters_of(fit: Fit) -> Responses:
    """The fitted sheets of those who sat the exam and are on its scale."""
    data = sheets_of(fit)
    kept = data.present
    if fit.unlinked_groups:
        kept = kept & ~data.persons["group"].is_in(fit.unlinked_groups).to_numpy()
    return data if kept.all() else data.take(kept)


def has_standard(fit: Fit) -> bool:
    """Whether it has a pass mark or grades, be they its own or carried from its anchor."""
    inner, scheme = fit._internals, fit._internals.scheme or MarkScheme()
    is_carried = inner.anchor is not None and has_standard(inner.anchor)
    return bool(inner.standard or scheme.pass_mark is not None or scheme.grades or is_carried)


def standard_of(fit: Fit) -> tuple[Cut, ...]:
    """Its pass mark and grades as abilities: its own or, where it has none, those carried from its anchor."""
    inner = fit._internals
    if inner.standard or not has_standard(fit):
        return inner.standard
    scheme = inner.scheme or MarkScheme()
    curve = (
        PointsCurve.of_counts(inner.model, scheme, fit.options)
        if inner.data is None
        else PointsCurve.of(inner.model, scheme, sitters_of(fit))
    )
    if curve is None:
        return ()
    earlier = standard_of(inner.anchor) if inner.anchor else ()
    return merged(own_cuts(curve), tuple(cut.carried(curve, error_from_anchor(fit)) for cut in earlier))


def error_from_anchor(fit: Fit) -> float:
    """The part of `link_error` that lies between the fit and its anchor, whose standard has the rest."""
    inner = fit._internals
    if inner.lineage and inner.anchor and (earlier := inner.anchor._internals.lineage):
        return inner.lineage.error_from(earlier)
    return inner.figures.get("link_error") or 0.0


def classical_of(fit: Fit) -> Classical:
    """The classical figures of the fitted sheets, which are computed once."""
    return fit._classical
