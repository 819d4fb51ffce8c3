"""An item bank: sittings on one scale, and the versions of their items."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from nedelsky import population
from nedelsky.errors import InputError
from nedelsky.fitting.earlier import Earlier, lineage_of
from nedelsky.fitting.reporting_scale import ReportingScale
from nedelsky.fitting.result import (
    Fit,
    assembled,
    internals,
    load,
    model_of,
    reporting_scale,
    saved_parts,
    with_internals,
    with_scale,
)
from nedelsky.fitting.saving import bank_files
from nedelsky.forks import fork_safe
from nedelsky.output.locks import exclusive
from nedelsky.text import fold

type AnchorSource = Fit | Bank | str | os.PathLike[str]


class _Use(NamedTuple):
    """One item in one sitting. `at` is its place in that test."""

    sitting: str
    at: int
    item: str
    version: int
    status: str


@dataclass(frozen=True, eq=False, repr=False)
class Bank:
    """Items from several sittings, on one scale. It holds no people, and no groups. `Bank()` is empty."""

    _sittings: tuple[tuple[str, Fit], ...] = ()

    def added(self, fit: Fit, sitting: str | None = None) -> Bank:
        """Add a sitting, in memory. `add_to_bank` does so in a file.

        Args:
            fit: Its fit. Unless it is the first, it must have been anchored on this scale.
            sitting: A name for it. The default is its number.

        Returns:
            The larger bank. If it has these sheets already, it is the same but for any new pass mark.

        Raises:
            InputError: If the fit is on another scale, or another sitting has the name.
        """
        fit, sittings = _anonymous(fit), list(self._sittings)
        self._require_same_scale(fit)
        for place, (name, other) in enumerate(sittings):
            if _tallies(other).equals(_tallies(fit)):
                if (scheme := internals(fit).scheme) in (None, internals(other).scheme):
                    return self
                sittings[place] = name, with_internals(other, scheme=scheme, standard=internals(fit).standard)
                return Bank(tuple(sittings))
        taken = {fold(name) for name, _ in sittings}
        numbers = map(str, range(len(taken) + 1, 2 * len(taken) + 2))
        name = (sitting or "").strip() or next(number for number in numbers if number not in taken)
        if fold(name) in taken:
            raise InputError(f"The bank has other sheets under the name {name}. Give another with `sitting`.")
        # One that is added late still comes before those that were anchored on it.
        later = [lineage_of(other).descends_from(lineage_of(fit).sitting) for _, other in sittings]
        sittings.insert([*later, True].index(True), (name, fit))
        return Bank(tuple(sittings))

    @property
    def sittings(self) -> pl.DataFrame:
        """A row for each `sitting`: `n_persons`, `n_items`, `mean`, `sd`, `link_error` and `pass_mark`."""
        rows = []
        for name, fit in self._sittings:
            model, scheme = model_of(fit), internals(fit).scheme
            mark = None if scheme is None or scheme.pass_mark is None else str(scheme.pass_mark)
            error = lineage_of(fit).link_errors()[0]
            rows.append((name, fit.n_persons, len(model.test), *model.prior, error, mark))
        schema = {"sitting": str, "n_persons": int, "n_items": int}
        figures = dict.fromkeys(("mean", "sd", "link_error"), float)
        return self._scale.table(pl.DataFrame(rows, {**schema, **figures, "pass_mark": str}, orient="row"))

    @property
    def history(self) -> pl.DataFrame:
        """A row for each `item` in each `sitting`, with its `version`, `status`, `n` and `p_correct`."""
        answers = {
            name: fit.options.group_by("item", maintain_order=True).agg(pl.sum("count"))["count"]
            for name, fit in self._sittings
        }
        shares = {name: internals(fit).item_estimates["p_correct"] for name, fit in self._sittings}
        rows = [
            (item, sitting, version, status, answers[sitting][at], shares[sitting][at])
            for sitting, at, item, version, status in self._uses
        ]
        schema = {"item": str, "sitting": str, "version": int, "status": str, "n": int, "p_correct": float}
        return pl.DataFrame(rows, schema, orient="row").sort(
            pl.int_range(pl.len()).min().over("item"), maintain_order=True
        )

    @property
    def items(self) -> pl.DataFrame:
        """Each item's current `version`: its `sitting`, `n` answers, estimates, errors and `link_error`."""
        tables = []
        for name, fit in self._sittings:
            uses, lineage = [use for use in self._current if use.sitting == name], lineage_of(fit)
            origins = [lineage.items[use.at] for use in uses]
            about = {
                "item": pl.Series([use.item for use in uses], dtype=pl.String),
                "version": np.array([use.version for use in uses], int),
                "sitting": pl.Series([name] * len(uses), dtype=pl.String),
                "n": np.array([origin.answers for origin in origins], int),
            }
            estimates = internals(fit).item_estimates.select(
                pl.exclude("item", "flags", "item_rest", "^omit.*$")
            )
            # A sitting that held an item has no errors for it.
            is_own = pl.Series([origin.sitting == lineage.sitting for origin in origins], dtype=pl.Boolean)
            tables.append(
                pl.DataFrame(about)
                .hstack(
                    estimates.select(pl.all().gather(pl.Series([use.at for use in uses], dtype=pl.Int64)))
                )
                .with_columns(
                    pl.when(is_own).then(pl.col("^.*_se$")).name.keep(),
                    link_error=np.array(
                        [lineage.link_errors(origin.sitting)[0] for origin in origins], float
                    ),
                )
            )
        return self._scale.table(pl.concat(tables, how="diagonal_relaxed")) if tables else pl.DataFrame()

    @cached_property
    def _uses(self) -> list[_Use]:
        """A version is one set of estimates, which later sittings hold until the item drifts or changes."""
        uses, names, versions = [], dict[str, str](), dict[str, list[str]]()
        for sitting, fit in self._sittings:
            statuses = {} if fit.anchors is None else dict(fit.anchors["item", "status"].rows())
            for at, (item, origin) in enumerate(zip(model_of(fit).test, lineage_of(fit).items, strict=True)):
                if origin.answers:
                    known = versions.setdefault(fold(item.name), [])
                    status = statuses.get(item.name, "re-estimated" if known else "new")
                    if origin.sitting not in known:
                        known.append(origin.sitting)
                    name = names.setdefault(fold(item.name), item.name)
                    uses.append(_Use(sitting, at, name, known.index(origin.sitting) + 1, status))
        return uses

    @cached_property
    def _current(self) -> list[_Use]:
        """The first use of each item's last version."""
        current = dict[str, _Use]()
        for use in self._uses:
            if use.version > current.setdefault(use.item, use).version:
                current[use.item] = use
        return list(current.values())

    @property
    def _scale(self) -> ReportingScale:
        return next(filter(None, (reporting_scale(fit) for _, fit in self._sittings)), ReportingScale())

    def _require_same_scale(self, fit: Fit) -> None:
        for name, other in self._sittings:
            if lineage_of(fit).scale != lineage_of(other).scale or fit.model != other.model:
                raise InputError(
                    f"This sitting is not on the scale of sitting {name}, so their items cannot be mixed. "
                    "Analyse it again with the earlier model or the bank as its `anchor`."
                )
            if len({each.summary.get("scored_model") for each in (fit, other)} - {None}) > 1:
                raise InputError(f"This sitting and sitting {name} differ in `scored_model`. Use the same.")
        if self._scale and (scale := reporting_scale(fit)) and str(scale) != str(self._scale):
            raise InputError(f"This sitting is reported on {scale}, but the earlier ones on {self._scale}.")

    def __repr__(self) -> str:
        return f"Bank(n_sittings={len(self._sittings)}, n_items={len(self._current)})"


@fork_safe
def load_bank(path: str | os.PathLike[str]) -> Bank:
    """Open an item bank.

    Args:
        path: A file that `add_to_bank` or `nedelsky bank add` wrote.

    Returns:
        The bank, which `fit` takes as its `anchor`.

    Raises:
        InputError: If the file is damaged, or comes from a later release.
    """
    return Bank(tuple((name, assembled(*parts)) for name, parts in bank_files.read(path).items()))


@fork_safe
def add_to_bank(path: str | os.PathLike[str], fit: Fit, sitting: str | None = None) -> bool:
    """Add a sitting to a bank's file, which is replaced whole or not at all. Writers take turns.

    Args:
        path: The file. It is made if need be.
        fit, sitting: As for `Bank.added`.

    Returns:
        Whether the bank changed.

    Raises:
        InputError: If the file is not a sound bank, or the fit is on another scale.
    """
    with exclusive(Path(path)):
        before = load_bank(path) if Path(path).exists() else Bank()
        if (after := before.added(fit, sitting)) is not before:
            bank_files.write(path, {name: saved_parts(each) for name, each in after._sittings})
    return after is not before


def as_anchor(given: AnchorSource | Iterable[AnchorSource]) -> Fit | Bank:
    """Open any files, and gather several anchors into one bank if they are on one scale."""
    if isinstance(given, Fit | Bank):
        return given
    if isinstance(given, str | os.PathLike):
        return load_bank(given) if bank_files.is_bank(given) else load(given)
    if len(sources := list(given)) == 1:
        return as_anchor(sources[0])
    bank = Bank()
    for number, source in enumerate(sources, 1):
        anchor = as_anchor(source)
        try:
            for fit in [anchor] if isinstance(anchor, Fit) else dict(anchor._sittings).values():
                bank = bank.added(fit)
        except InputError as error:
            name = source if isinstance(source, str | os.PathLike) else f"number {number}"
            raise InputError(f"`anchor` {name} cannot be combined with those before it. {error}") from None
    return bank


def earlier_of(anchor: Fit | Bank) -> Earlier:
    """The items to anchor on."""
    if isinstance(anchor, Fit):
        return Earlier.of(anchor)
    if not anchor._current:
        raise InputError("`anchor` has no items. Add a sitting to the bank first.")
    fits = {name: with_scale(fit, anchor._scale) for name, fit in anchor._sittings}
    return Earlier.gathering(list(fits.values()), [(fits[use.sitting], use.at) for use in anchor._current])


def _anonymous(fit: Fit) -> Fit:
    """Without the sheets, their totals, the notes and the groups, of which one could be a single person."""
    lineage, (outcome, calibration) = lineage_of(fit), saved_parts(fit)
    model = calibration.model
    parameters = model.parameters | population.pooled(model.parameters, model.group_shares)
    model = replace(model, parameters=parameters, group_names=(), group_shares=np.ones(1))
    calibration = replace(
        calibration, model=model, caveats=(), topics=None, distribution=None, lineage=lineage
    )
    return assembled(replace(outcome, groups=None), calibration)


def _tallies(fit: Fit) -> pl.DataFrame:
    """What tells one sitting from another, however it was analysed."""
    return fit.options.select("item", "option", "is_key", "count").sort("item", "option")
