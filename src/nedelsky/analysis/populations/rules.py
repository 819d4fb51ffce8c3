"""How much the choice of blank rule matters to the groups' results."""

from dataclasses import replace

import polars as pl

from nedelsky.analysis.checks.refit import has_blanks
from nedelsky.errors import InputError
from nedelsky.fitting.fit import refit
from nedelsky.fitting.result import Fit, internals, reporting_scale, with_scale
from nedelsky.missing import RULES

COLUMNS = ("group", "n", "mean", "mean_se", "sd", "sd_se")


def groups_by_rule(fit: Fit, *, se: bool = True) -> pl.DataFrame:
    """`fit.groups` under every blank rule, from refits that keep the fit's other settings.

    Args:
        fit: A fit that has groups, and holds its sheets.
        se: Whether the refits have standard errors, in the fit's form. Without them they are quicker.

    Returns:
        A row for each rule (`missing`) and `group`: `n`, `mean`, `sd`, their errors, and `converged`.

    Example:
        >>> import nedelsky as nd
        >>> fit = nd.fit(nd.simulate(300, 8, seed=1, gap=0.3, blanks="random").responses, "2pl")
        >>> groups_by_rule(fit).filter(group="B")["missing"].to_list()
        ['model', 'longford', 'independent', 'impute', 'naep', 'wrong', 'ignore']
    """
    data, settings = internals(fit).data, internals(fit).settings
    if data is None or fit.groups is None:
        raise InputError(
            "Comparing the rules needs a fit that holds its sheets, as a saved one does not, and has groups. "
            "Name them with `group`."
        )
    tables, rules_differ = [], has_blanks(data)
    # Without blanks every rule gives the same fit.
    other = fit if se else None
    for rule in RULES:
        found = fit
        if rule != fit.missing:
            if rules_differ or other is None:
                other = _shown_as(
                    fit, refit(data, replace(settings, missing=rule, se=se and settings.se), fit)
                )
            found = other
        assert found.groups is not None
        tables.append(found.groups.select(pl.lit(rule).alias("missing"), *COLUMNS, converged=found.converged))
    return pl.concat(tables)


def _shown_as(fit: Fit, other: Fit) -> Fit:
    """On the scale that a fit of its own would have. Without an anchor, the reference group sets it."""
    scale = reporting_scale(fit)
    if scale.sd is None or fit.anchors is not None:
        return with_scale(other, scale)
    return other.scaled(scale.origin, scale.sd)
