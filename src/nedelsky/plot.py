"""The report's plots, each as a Matplotlib figure.

>>> import nedelsky as nd
>>> figure = nd.plot.item(nd.fit(nd.simulate(500, 20, seed=1).responses), "q01")
>>> figure.axes[0].get_title()
'Item q01'
"""

from functools import lru_cache

import polars as pl
from matplotlib.figure import Figure

from nedelsky.analysis.blanks.diagnostics import section_tables
from nedelsky.analysis.populations.rules import groups_by_rule as _groups_by_rule
from nedelsky.analysis.precision.subtest import Subtest
from nedelsky.analysis.review import review
from nedelsky.errors import InputError
from nedelsky.fitting.result import Fit, model_of, sheets_of
from nedelsky.reporting import charts
from nedelsky.reporting.cards import Card, Cards
from nedelsky.reporting.figure import figure
from nedelsky.reporting.wright import of_wright_map


def scores(fit: Fit) -> Figure:
    """The distribution of scores, with the pass mark if there is one.

    Args:
        fit: A fit that holds its sheets.

    Returns:
        A histogram of the scores of those who sat the exam.
    """
    return figure(charts.of_scores(review(fit).sitting))


def item(fit: Fit, name: str) -> Figure:
    """Each option's or score's curve, over the shares that were observed and as far as those go.

    The curves take the key to be right. So where it is probably wrong, this gives `shares` instead.

    Args:
        fit: A fit that holds its sheets.
        name: The item's name.

    Returns:
        The model's chance of each option against ability, as lines, and the observed shares as dots.
    """
    card = _card(fit, name)
    return figure(card.chart if card.is_miskeyed else card.curves)


def shares(fit: Fit, name: str) -> Figure:
    """What weak and strong candidates did on an item, with no model.

    Args:
        fit: A fit that holds its sheets.
        name: The item's name.

    Returns:
        Each option's share in equal bands of the rest score. For an item with several marks, the share
        of those that was earned.
    """
    return figure(_card(fit, name).chart)


def information(fit: Fit) -> Figure:
    """How precisely the test measures at each ability.

    Args:
        fit: A fit, or a saved model.

    Returns:
        The test's information against ability, with a line for each scoring.
    """
    return figure(charts.of_information(fit))


def wright_map(fit: Fit, probability: float = 0.5) -> Figure:
    """Whether the items are as hard as the people are able.

    Args:
        fit: A fit that holds its sheets.
        probability: The chance of a score or more at its threshold.

    Returns:
        The distribution of ability, over a row for each item with a dot at each of its thresholds.
    """
    return figure(of_wright_map(fit, probability))


def finishers(fit: Fit, section: int = 1) -> Figure:
    """Whether those who did not finish did worse from the start: Longford's figure 1.

    Args:
        fit: A fit that holds its sheets.
        section: A block of a booklet, numbered from 1 as in `blank_diagnostics`.

    Returns:
        The shares who were right and who skipped at each position, for finishers and for the others.
    """
    return figure(charts.of_finishers(_section(section_tables(sheets_of(fit))[0], section)))


def not_reached(fit: Fit, section: int = 1) -> Figure:
    """Where people stopped: Longford's figure 2.

    Args:
        fit: A fit that holds its sheets.
        section: A block of a booklet, numbered from 1 as in `blank_diagnostics`.

    Returns:
        The shares who did not reach each position, and who reached it but not the end.
    """
    return figure(charts.of_not_reached(_section(section_tables(sheets_of(fit))[1], section)))


def groups(fit: Fit) -> Figure:
    """The groups' mean abilities.

    Args:
        fit: A fit with groups.

    Returns:
        A dot for each group's mean, with its 95% interval.
    """
    if fit.groups is None:
        raise InputError("This fit has no groups. Name them with `group` when reading.")
    return figure(charts.of_groups(fit.groups))


def groups_by_rule(fit: Fit) -> Figure:
    """Whether the treatment of blanks changes the groups' means. This refits under every rule.

    Args:
        fit: A fit with groups, which holds its sheets.

    Returns:
        A row for each group, with a dot for its mean under each blank rule.
    """
    return figure(charts.of_rules(_groups_by_rule(fit, se=False)))


def _card(fit: Fit, name: str) -> Card:
    return _cards(fit).card(int(Subtest.of(model_of(fit), [name]).positions[0]))


@lru_cache(maxsize=1)
def _cards(fit: Fit) -> Cards:
    """People plot one item after another, and the observed shares take a pass over all the sheets."""
    return Cards(review(fit))


def _section(table: pl.DataFrame, number: int) -> pl.DataFrame:
    if (rows := table.filter(section=number)).is_empty():
        raise InputError(f"There is no section {number}. They are numbered from 1 to {table['section'][-1]}.")
    return rows
