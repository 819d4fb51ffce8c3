"""How much the choice of blank rule matters to the groups' results."""

import polars as pl

from nedelsky.errors import InputError
from nedelsky.fitting.fit import fit as fit_model
from nedelsky.fitting.result import Fit
from nedelsky.missing import RULES

COLUMNS = ("group", "n", "mean", "mean_se", "sd", "sd_se")


def groups_by_rule(fit: Fit, *, se: bool = True) -> pl.DataFrame:
    """`fit.groups` under every blank rule, from refits that keep the fit's other settings.

    Example:
        >>> import nedelsky as nd
        >>> fit = nd.fit(nd.simulate(300, 8, seed=1, gap=0.3, blanks="random").responses, "2pl")
        >>> groups_by_rule(fit).filter(group="B")["missing"].to_list()
        ['model', 'longford', 'independent', 'impute', 'naep', 'wrong', 'ignore']
    """
    if fit.data is None or fit.groups is None:
        raise InputError(
            "Comparing the rules needs a fit that holds its sheets, as a saved one does not, and has groups. "
            "Name them with --group."
        )
    tables = []
    for rule in RULES:
        found = fit
        if rule != fit.missing:
            found = fit_model(
                fit.data,
                fit.model,
                rule,
                priors=fit.priors,
                se=(se and fit.se) or False,
                replication=fit.replication,
                after_omit=fit.after_omit,
                anchor=fit.anchor,
                anchor_items=None if fit.anchors is None else fit.anchors["item"].to_list(),
            )
        assert found.groups is not None
        tables.append(found.groups.select(pl.lit(rule).alias("missing"), *COLUMNS, converged=found.converged))
    return pl.concat(tables)
