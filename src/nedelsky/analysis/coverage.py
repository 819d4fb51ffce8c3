"""What each check covered, and what it could not tell. A check without power clears nothing."""

from typing import NamedTuple

import numpy as np
import polars as pl

from nedelsky.analysis.checks.items import ItemFit
from nedelsky.analysis.dif.tables import LARGE, ONE_SIDED, Dif
from nedelsky.classical.faults import SURE, USEFUL
from nedelsky.classical.figures import Classical
from nedelsky.classical.findings import ABOUT_THE_KEY, Finding
from nedelsky.classical.keys import check_keys
from nedelsky.text import counted, listed


class Coverage(NamedTuple):
    """Sentences on one check: what it `checked`, and what it left `unsettled`."""

    checked: list[str]
    unsettled: list[str]


def of_keys(figures: Classical, findings: list[Finding]) -> Coverage:
    flagged = {finding.items[0] for finding in findings if finding.flag in ABOUT_THE_KEY}
    items = zip(figures.data.items, check_keys(figures).confirmed, strict=True)
    confirmed = {item.name: is_sure for item, is_sure in items if not item.scores}
    unsure = [name for name, is_sure in confirmed.items() if not is_sure and name not in flagged]
    n_confirmed = len(confirmed.keys() - flagged) - len(unsure)
    coverage = Coverage([], [])
    if n_confirmed:
        coverage.checked.append(f"Keys: the answers support {n_confirmed:,} of {len(confirmed):,}.")
    if unsure:
        coverage.unsettled.append(
            f"Keys: the answers leave {listed(unsure, 10)} open. Proofread "
            f"{'those keys' if unsure[1:] else 'that key'}."
        )
    return coverage


def of_discrimination(figures: Classical) -> Coverage:
    """An item that does not correlate with the rest at all is flagged only with enough answers."""
    needed = int(np.ceil((SURE / USEFUL) ** 2))
    reached, coverage = figures.counts.sum(1), Coverage([], [])
    unsure = int(((reached < needed) & (figures.discrimination_z < SURE)).sum())
    if settled := len(reached) - unsure:
        coverage.checked.append(
            f"Discrimination: {counted(settled, 'item')} had enough answers to show whether strong "
            "candidates do better."
        )
    if unsure:
        coverage.unsettled.append(
            f"Discrimination: for {counted(unsure, 'item')}, too few answered to tell a weak item or a "
            f"second right answer from chance. That takes about {round(needed, -1):,}."
        )
    return coverage


def of_item_fit(item_fit: ItemFit) -> Coverage:
    tested, coverage = item_fit.items.filter(pl.col("p").is_not_null()), Coverage([], [])
    if settled := tested["misfit"].count():
        coverage.checked.append(
            f"Fit to the model: {counted(settled, 'item')} had enough answers to show a large misfit."
        )
    if weak := tested["misfit"].null_count():
        coverage.unsettled.append(
            f"Fit to the model: for {counted(weak, 'item')}, too few answered to rule out a large misfit."
        )
    if untested := item_fit.items.filter(pl.col("p").is_null())["item"].to_list():
        coverage.unsettled.append(f"Fit to the model: {listed(untested)} could not be tested.")
    return coverage


def of_groups(dif: Dif) -> Coverage:
    """An item is cleared if, for every group, ETS class C lies outside the one-sided 95% bound."""
    bound = pl.col("delta").abs() + ONE_SIDED * pl.col("delta_se")
    is_bounded = ((bound < LARGE) & pl.col("flagged").is_not_null()).fill_null(False)
    items = dif.items.group_by("item", maintain_order=True).agg(
        pl.col("flagged").any(),
        untested=pl.col("p").is_null().all(),
        partly=pl.col("p").is_null().any(),
        bounded=(is_bounded | pl.col("p").is_null()).all(),
    )
    unflagged, coverage = items.filter(~pl.col("flagged")), Coverage([], [])
    if cleared := len(unflagged.filter("bounded", partly=False)):
        coverage.checked.append(
            f"Group differences: at the same total score, {cleared:,} of {counted(len(items), 'item')} "
            f"{'are' if cleared > 1 else 'is'} not markedly harder or easier for any group than for "
            f"{dif.reference}."
        )
    if weak := len(unflagged.filter(bounded=False)):
        coverage.unsettled.append(
            f"Group differences: for {counted(weak, 'item')}, the answers cannot rule out a marked one."
        )
    for rows, extent in (
        (items.filter("untested"), ""),
        (items.filter("partly", untested=False), " for every group"),
    ):
        if len(rows):
            coverage.unsettled.append(
                f"Group differences: {listed(rows['item'].to_list())} could not be tested{extent}."
            )
    return coverage
